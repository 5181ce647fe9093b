/** Control characters, and those that reorder text, which a name or a label could use to forge a terminal's output. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export const HOURS_PER_MONTH = 730;

/** One line of text that shows as it is. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The same for text of several lines. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `~` marks an estimate, and `?` a price that is not known. */
export function formatHourly(dollars: number | undefined, isEstimate = false, digits?: number): string {
  if (dollars === undefined) return "?";
  return `${isEstimate ? "~" : ""}$${dollars.toFixed(digits ?? (dollars < 10 ? 4 : 2))}`;
}

export function formatMonthly(dollarsPerHour: number | undefined, isEstimate = false): string {
  if (dollarsPerHour === undefined) return "?";
  return `${isEstimate ? "~" : ""}$${formatCount(Math.round(dollarsPerHour * HOURS_PER_MONTH))}`;
}

export function formatShare(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** As many items as fit in `width`, but at least one, then how many are left out. */
export function listWithin(items: readonly string[], width: number): string {
  const shown: string[] = [];
  let used = 0;
  for (const item of items) {
    used += item.length + 2;
    const room = shown.length + 1 === items.length ? width + 2 : width - " +9 more".length;
    if (shown.length > 0 && used > room) return `${shown.join(", ")}, +${items.length - shown.length} more`;
    shown.push(item);
  }
  return shown.join(", ");
}

/** Breaks text between words. Each line starts with `indent`. */
export function wrap(text: string, width: number, indent = ""): string[] {
  const lines: string[] = [];
  let line = "";
  for (const word of text.split(" ")) {
    if (line && indent.length + line.length + 1 + word.length > width) {
      lines.push(indent + line);
      line = word;
    } else line = line ? `${line} ${word}` : word;
  }
  return [...lines, indent + line];
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

export function sumOf<T>(items: readonly T[], amountOf: (item: T) => number | undefined): number {
  return items.reduce((sum, item) => sum + (amountOf(item) ?? 0), 0);
}
