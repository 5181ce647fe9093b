import { statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { InvalidArgumentError, Option } from "commander";
import { InputError } from "../manifests/input-error.ts";
import type { Page } from "../report/html/page.ts";
import { printable } from "../report/text.ts";
import { messageOf } from "../runtime/log.ts";

export interface HtmlOptions {
  readonly html?: string;
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Checked before the work, which may be long. `--html day.yaml`, with the report's name forgotten, must not eat the input. */
function parseFile(file: string): string {
  if (file === "" || file.startsWith("-") || /(\.(ya?ml|json|[ct]sv)|[/\\])$/i.test(file) || isFolder(file)) {
    throw new InvalidArgumentError("Give the name of the page to write, such as report.html.");
  }
  if (!isFolder(dirname(file))) throw new InvalidArgumentError(`There is no folder ${dirname(file)}.`);
  return file;
}

export function htmlOption(): Option {
  return new Option("--html <file>", "also write a page that works offline").argParser(parseFile);
}

/** Does nothing without `--html`, so `page` can load its code only then. */
export async function writeHtml({ html }: HtmlOptions, page: () => Promise<Page>): Promise<void> {
  if (html === undefined) return;
  const { htmlDocument } = await import("../report/html/document.ts");
  const text = htmlDocument(await page());
  try {
    writeFileSync(html, text);
  } catch (error) {
    throw new InputError({ file: html, message: `cannot be written: ${messageOf(error)}` });
  }
  process.stderr.write(`Wrote ${printable(html)}\n`);
}
