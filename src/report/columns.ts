import { printable } from "./text.ts";

export interface Column<Row> {
  readonly title: string;
  readonly alignRight?: boolean;
  /** The last column is told how much of the line is left for it. */
  readonly cell: (row: Row, room: number) => string;
}

const GAP = "  ";
const LEAST_ROOM = 28;

/** Lines of aligned columns under their titles, as kubectl prints them. */
export function formatColumns<Row>(columns: readonly Column<Row>[], rows: readonly Row[], width: number): string[] {
  let room = width;
  const padded = columns.map(({ title, alignRight, cell }) => {
    const cells = [title, ...rows.map((row) => printable(cell(row, Math.max(room, LEAST_ROOM))))];
    const widest = cells.reduce((most, text) => Math.max(most, text.length), 0);
    room -= widest + GAP.length;
    return cells.map((text) => (alignRight ? text.padStart(widest) : text.padEnd(widest)));
  });
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    padded
      .map((cells) => cells[line])
      .join(GAP)
      .trimEnd(),
  );
}
