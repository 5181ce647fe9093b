// Bundles the script and the style that `--html` puts into every page.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const licence = readFileSync(new URL(import.meta.resolve("uplot/LICENSE")), "utf8");

await build({
  entryPoints: ["src/report/html/browser/main.ts", "src/report/html/browser/style.css"],
  outdir: "dist/report/html/browser",
  bundle: true,
  minify: true,
  // A browser reads a carriage return as a line feed, which would change the script's hash.
  banner: { js: `/* The charts are uPlot's.\n\n${licence.replaceAll("\r", "")}*/` },
  logLevel: "warning",
});
