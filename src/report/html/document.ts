import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { printableLines } from "../text.ts";
import type { Page } from "./page.ts";

/** Where `npm run build` bundles `browser/`. The path holds from `src/` too. */
const BUNDLE = new URL("../../../dist/report/html/browser/", import.meta.url);

function hashOf(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** With no `<` in it, nothing in the data can end its element or open a comment. */
function dataOf(page: Page): string {
  const json = JSON.stringify(page, (_, value) => (typeof value === "string" ? printableLines(value) : value));
  return json.replaceAll("<", "\\u003c");
}

/** One file that loads nothing. Its policy lets only its own script and style run, and no text become markup. */
export function htmlDocument(page: Page): string {
  const script = readFileSync(new URL("main.js", BUNDLE), "utf8");
  const style = readFileSync(new URL("style.css", BUNDLE), "utf8");
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tenon</title>
<style>${style}</style>
</head>
<body>
<p id="undrawn">This report is drawn by a script in the file itself. If this line stays, save the file and open it in a browser.</p>
<script type="application/json" id="page">${dataOf(page)}</script>
<script>${script}</script>
</body>
</html>
`;
}
