import type { Layout } from "../report/layout.ts";
import { printable, printableLines } from "../report/text.ts";
import type { OutputOptions } from "./options.ts";

export const EXIT = { done: 0, failed: 1, badInput: 2, podsWithoutPlace: 3 } as const;

const MOST_WARNINGS = 20;
const WIDTH_OFF_TERMINAL = 120;

export function terminalLayout(all = false): Layout {
  const { isTTY, columns } = process.stdout;
  return {
    width: Math.max(columns || WIDTH_OFF_TERMINAL, 60),
    bold: Boolean(isTTY) && process.stdout.hasColors(),
    all,
  };
}

export async function formatData(data: unknown, format: "json" | "yaml"): Promise<string> {
  // JSON leaves some control characters as they are. The escapes that replace them mean the same in JSON.
  if (format === "json") return `${printableLines(JSON.stringify(data, null, 2))}\n`;
  const { dump } = await import("js-yaml");
  return dump(data, { noRefs: true, lineWidth: -1, skipInvalid: true });
}

/** Prints a result in the form that `-o` asks for. */
export async function print({ output }: OutputOptions, data: () => unknown, table: () => string): Promise<void> {
  process.stdout.write(output === "table" ? table() : await formatData(data(), output));
}

export function warn(warnings: readonly string[], all = false): void {
  const shown = all ? warnings : warnings.slice(0, MOST_WARNINGS);
  for (const warning of shown) process.stderr.write(`warning: ${printable(warning)}\n`);
  if (shown.length < warnings.length) process.stderr.write(`warning: … and ${warnings.length - shown.length} more\n`);
}
