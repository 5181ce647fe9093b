// Builds dist/ when the package is packed, or installed from a checkout or a git URL.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

// A global install hands its settings down, which would send the build's tools to the global prefix as well.
const INHERITED = /^npm_config_(global|location|prefix|omit|dry_run|json)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));

/** Standard output is left to `npm pack`, whose callers read the file's name from it. */
function npm(...args) {
  execFileSync("npm", args, { env, stdio: ["ignore", 2, 2], shell: process.platform === "win32" });
}

// `npm install --global` from a git URL runs this without the development dependencies.
if (!existsSync("node_modules/typescript")) npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
npm("run", "--silent", "build");
