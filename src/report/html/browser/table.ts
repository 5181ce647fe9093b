import { formatCount } from "../../text.ts";
import type { Cell, Column, Table } from "../page.ts";
import { badge, box, button, compareNames, element, fill, matcher, searchBox, select, text } from "./dom.ts";

type Row = readonly Cell[];

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

function textOf(cell: Cell = ""): string {
  return typeof cell === "string" ? cell : cell.text;
}

function numberOf(cell: Cell = ""): number {
  return typeof cell === "string" ? 0 : (cell.value ?? 0);
}

function isNumeric({ kind }: Column): boolean {
  return kind === "number" || kind === "bar";
}

function cellOf(cell: Cell, { kind }: Column, longestBar: number): HTMLTableCellElement {
  const content = typeof cell !== "string" && cell.tone ? badge(cell.text, cell.tone) : textOf(cell);
  if (kind !== "bar") return element("td", { className: kind }, [content]);
  const bar = text("length", "");
  bar.style.width = `${(100 * numberOf(cell)) / (longestBar || 1)}%`;
  return element("td", { className: kind }, [box("gauge", [text("amount", textOf(cell)), box("track", [bar])])]);
}

/** For each category column with a choice to make, a menu and the test that it stands for. */
function categoryFilters({ columns, rows }: Table, onChange: () => void) {
  return columns.flatMap(({ title, kind }, at) => {
    const values = kind === "category" ? [...new Set(rows.map((row) => textOf(row[at])))].sort(compareNames) : [];
    if (values.length < 2) return [];
    const menu = select(title, [`${title}: all`, ...values], onChange);
    const keeps = (row: Row): boolean => menu.selectedIndex === 0 || textOf(row[at]) === values[menu.selectedIndex - 1];
    return [{ menu, keeps }];
  });
}

/** Sorts by any column. A long one can be searched, and shows its rows a part at a time. */
export function drawTable(table: Table): HTMLElement {
  const { title, columns } = table;
  let rows = table.rows;
  let limit = FIRST_ROWS;
  const longestBar = rows
    .flatMap((row) => row.filter((_, at) => columns[at]?.kind === "bar"))
    .reduce((most, cell) => Math.max(most, numberOf(cell)), 0);
  const body = element("tbody");
  const count = element("span", { className: "muted", role: "status" });
  const more = button("Show more", () => show(limit + MORE_ROWS));
  const search = searchBox("Search", () => show(FIRST_ROWS));
  search.ariaLabel = `Search ${title}`;
  const filters = categoryFilters(table, () => show(FIRST_ROWS));

  function show(most: number): void {
    limit = most;
    const matches = matcher(search);
    const found = rows.filter((row) => filters.every(({ keeps }) => keeps(row)) && matches(row.map(textOf).join(" ")));
    const cellsOf = (row: Row): Node[] => columns.map((column, at) => cellOf(row[at] ?? "", column, longestBar));
    fill(
      body,
      found.slice(0, limit).map((row) => element("tr", {}, cellsOf(row))),
    );
    count.textContent = `${formatCount(Math.min(limit, found.length))} of ${formatCount(found.length)} shown`;
    more.hidden = found.length <= limit;
  }

  const heads = columns.map((column, at) => {
    const head = element("th", { scope: "col", className: column.kind });
    const sort = (): void => {
      const isDescending = head.ariaSort ? head.ariaSort === "ascending" : isNumeric(column);
      const compare = (a: Row, b: Row): number =>
        isNumeric(column) ? numberOf(a[at]) - numberOf(b[at]) : compareNames(textOf(a[at]), textOf(b[at]));
      rows = table.rows.toSorted((a, b) => (isDescending ? compare(b, a) : compare(a, b)));
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = isDescending ? "descending" : "ascending";
      show(limit);
    };
    head.append(button(column.title, sort));
    return head;
  });

  show(FIRST_ROWS);
  const isLong = rows.length > FIRST_ROWS;
  const drawn = element("table", { ariaLabel: title }, [element("thead", {}, [element("tr", {}, heads)]), body]);
  return box("panel", [
    box("toolbar", [element("h3", {}, [title]), ...(isLong ? [...filters.map(({ menu }) => menu), search] : [])]),
    box("scroller", [drawn]),
    isLong && box("toolbar foot", [count, more]),
  ]);
}
