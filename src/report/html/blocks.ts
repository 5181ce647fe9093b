import { formatSpan } from "../span.ts";
import { formatCount, formatMonthly, formatShare } from "../text.ts";
import type { Block, Cell, Column, List, RichCell, Section, Table } from "./page.ts";

// Builders that give nothing for an empty list, so that a page leaves out what has nothing to say.

export type ColumnOf<Row> = readonly [title: string, kind: Column["kind"], cell: (row: Row) => Cell];

export function table<Row>(title: string, rows: readonly Row[], columns: readonly ColumnOf<Row>[]): Table | undefined {
  if (rows.length === 0) return undefined;
  return {
    kind: "table",
    title,
    columns: columns.map(([title, kind]) => ({ title, kind })),
    rows: rows.map((row) => columns.map(([, , cell]) => cell(row))),
  };
}

export function list(items: readonly string[], more: Pick<List, "title" | "ordered"> = {}): List | undefined {
  return items.length > 0 ? { kind: "list", items, ...more } : undefined;
}

export function section(
  title: string,
  blocks: readonly (Block | undefined)[],
  more: Pick<Section, "intro" | "tone"> = {},
): Section[] {
  const present = blocks.filter((block) => block !== undefined);
  return present.length > 0 ? [{ title, blocks: present, ...more }] : [];
}

export function countCell(value: number): RichCell {
  return { text: formatCount(value), value };
}

export function shareCell(value: number): RichCell {
  return { text: formatShare(value), value };
}

export function spanCell(seconds: number): RichCell {
  return { text: formatSpan(seconds), value: seconds };
}

export function monthlyCell(dollarsPerHour: number | undefined, isEstimate: boolean): RichCell {
  return { text: formatMonthly(dollarsPerHour, isEstimate), value: dollarsPerHour ?? 0 };
}

/** A cost against another, such as `−12%`. */
export function changeCell(cost: number, baseline: number): RichCell {
  const percent = baseline > 0 ? Math.round((cost / baseline - 1) * 100) : 0;
  if (percent === 0) return { text: "", value: 0 };
  return {
    text: `${percent > 0 ? "+" : "−"}${Math.abs(percent)}%`,
    value: percent,
    tone: percent > 0 ? "caution" : "good",
  };
}
