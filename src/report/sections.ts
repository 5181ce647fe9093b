import { type Layout, section } from "./layout.ts";
import { wrap } from "./text.ts";

/** A list with a dash before each. */
export function sentences(texts: readonly string[], { width }: Layout): string[] {
  return texts.flatMap((text) => wrap(text, width - 4).map((line, index) => (index === 0 ? `- ${line}` : `  ${line}`)));
}

/** A whole report. A heading without lines is left out. */
export function sections(parts: readonly (readonly [string, readonly string[]])[], layout: Layout): string {
  const filled = parts.filter(([, lines]) => lines.length > 0);
  return `${filled.map(([title, lines]) => section(title, lines, layout)).join("\n\n")}\n`;
}
