// Joins the command's several hundred modules into a few files. Loading them one by one takes as long as a small plan.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** Every plan loads these. The other dependencies stay where npm put them. */
const INLINED = ["zod", "js-yaml"];
/** As deep as the source of the page that `--html` writes, which finds its script from there. */
const CHUNKS = "dist/cli/chunks";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
rmSync(CHUNKS, { recursive: true, force: true });
await build({
  entryPoints: ["src/cli/main.ts"],
  outdir: "dist/cli",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
  logLevel: "warning",
});
const licences = INLINED.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
writeFileSync(`${CHUNKS}/LICENSES.txt`, licences.join("\n\n"));
