// Builds dist/ when the package is packed, or installed from a checkout or a git URL.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

// A global install hands its settings down, which would send the build's tools to the global prefix as well.
const INHERITED = /^npm_config_(global|location|prefix|omit|dry_run|json)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));

/** Standard output is left to `npm pack`, whose callers read the file's name from it. */
function npm(...args) {
  execFileSync("npm", args, { env, stdio: ["ignore", 2, 2], shell: process.platform === "win32" });
}

/**
 * For a global install from a git URL, npm replaces the package's folder with a link to a clone that it then deletes.
 * This puts the folder back. Nothing was in it yet, since npm unpacks a package with `bundleDependencies` before its
 * dependencies: that is the only reason why package.json bundles one.
 */
function unlinkClone() {
  const { _PACOTE_NO_PREPARE_: isClone, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
  if (!isClone || !prefix || !name) return;
  const folder = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", name);
  if (!existsSync(folder) || !lstatSync(folder).isSymbolicLink() || realpathSync(folder) !== realpathSync(".")) return;
  unlinkSync(folder);
  mkdirSync(folder);
}

unlinkClone();
// `npm install --global` from a git URL runs this without the development dependencies.
if (!existsSync("node_modules/typescript")) npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
npm("run", "--silent", "build");
