// Numbers and dates as spreadsheets write them. Where one cell could mean two things, the rest of the file decides.

export type DecimalMark = "." | ",";
export type DateOrder = "day-first" | "month-first";

/** A cell cannot be read. The message reads on from the cell's text. */
export class CellError extends Error {
  readonly fix: string | undefined;

  constructor(message: string, fix?: string) {
    super(message);
    this.fix = fix;
  }
}

const NUMBER: Readonly<Record<DecimalMark, RegExp>> = {
  ".": /^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i,
  ",": /^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:e[+-]?\d+)?$/i,
};
const SPACED_THOUSANDS = /(?<=\d)[\s'’](?=\d{3}(?!\d))/g;

function numberWith(mark: DecimalMark, cell: string): number | undefined {
  const text = cell.replace(SPACED_THOUSANDS, "");
  if (!NUMBER[mark].test(text)) return undefined;
  const value = Number(mark === "." ? text.replaceAll(",", "") : text.replaceAll(".", "").replace(",", "."));
  return Number.isFinite(value) ? value : undefined;
}

/** The mark with which some of the cells can be read, while none needs the other. */
export function decimalMarkOf(cells: Iterable<string>): DecimalMark | "mixed" | undefined {
  const needed = new Set<DecimalMark>();
  for (const cell of cells) {
    if (!/[.,]/.test(cell)) continue;
    const [point, comma] = [numberWith(".", cell), numberWith(",", cell)];
    if ((point === undefined) !== (comma === undefined)) needed.add(point === undefined ? "," : ".");
  }
  return needed.size > 1 ? "mixed" : [...needed][0];
}

/** `undefined` for a cell that is no plain number under either mark. */
export function readNumber(cell: string, mark: DecimalMark | undefined): number | undefined {
  const [point, comma] = [numberWith(".", cell), numberWith(",", cell)];
  if (point === undefined && comma === undefined) return undefined;
  if (mark) {
    const value = mark === "." ? point : comma;
    if (value === undefined)
      throw new CellError(`does not use "${mark}" as its decimal mark`, "Use one mark throughout.");
    return value;
  }
  if (point === undefined || comma === undefined || point === comma) return point ?? comma;
  throw new CellError(`could be ${point} or ${comma}`, `Set the trace's decimalMark to "." or ",".`);
}

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const TIME_OF_DAY =
  /(?:t|[\s,]+(?:at\s+)?)(\d{1,2}):(\d{2})(?::(\d{2}(?:[.,]\d+)?))?\s*(am|pm)?\s*(?:z|utc|gmt)?\s*(?:([+-])(\d{2}):?(\d{2})?)?(?:\s*utc)?$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[\s,.]+/;
const NOT_A_TIME = "is neither a number nor a date";

function datePartsOf(cell: string): { parts: string[]; time: RegExpExecArray | null; dotted: boolean } {
  const text = cell.toLowerCase().replace(WEEKDAY, "");
  const time = TIME_OF_DAY.exec(text);
  const date = text.slice(0, time?.index).replace(/(?<=\d)(st|nd|rd|th)\b/, "");
  return { parts: date.split(/[\s,./-]+/).filter(Boolean), time, dotted: /^\d+\.\s?\d+\./.test(date) };
}

/** The order that some date proves, by a number above 12. */
export function dateOrderOf(cells: Iterable<string>): DateOrder | undefined {
  for (const cell of cells) {
    const [, first, second] = /^(\d{1,2})[./-](\d{1,2})[./-]\d{2}/.exec(cell.toLowerCase().replace(WEEKDAY, "")) ?? [];
    if (Number(first) > 12) return "day-first";
    if (Number(second) > 12) return "month-first";
  }
  return undefined;
}

function yearMonthDay(parts: readonly string[], order: DateOrder | undefined): number[] {
  const [a = 0, b = 0, c = 0] = parts.map((part) =>
    /^\d+$/.test(part) ? Number(part) : MONTHS.indexOf(part.slice(0, 3)) + 1,
  );
  if (parts[0]?.length === 4 && a > 12) return [a, b, c];
  const year = c < 100 ? 2000 + c : c;
  const named = parts.findIndex((part) => /^[a-z]/.test(part));
  if (named === 0) return [year, a, b];
  if (named === 1 || a === b || order === "day-first") return [year, b, a];
  if (order) return [year, a, b];
  throw new CellError(
    "could have the day or the month first",
    "Set the trace's dateOrder to day-first or month-first.",
  );
}

/** Milliseconds since 1970. A time without a zone is in UTC. */
export function readDate(cell: string, order: DateOrder | undefined): number {
  const { parts, time, dotted } = datePartsOf(cell);
  const fix = "Write seconds, or a date such as 2026-03-02T14:30:00Z.";
  if (parts.length !== 3 || parts.some((part) => !/^(\d+|[a-z]+)$/.test(part))) throw new CellError(NOT_A_TIME, fix);
  const [year = 0, month = 0, day = 0] = yearMonthDay(parts, order ?? (dotted ? "day-first" : undefined));
  const midnight = new Date(Date.UTC(year, month - 1, day));
  const seconds = time ? secondsIntoDay(time) : 0;
  if (midnight.getUTCMonth() !== month - 1 || midnight.getUTCDate() !== day || seconds === undefined)
    throw new CellError("is no date that exists", fix);
  return midnight.getTime() + seconds * 1000;
}

/** In UTC. `undefined` for a time that no clock shows; 24:00 and a leap second are times. */
function secondsIntoDay([, hh, mm, ss = "0", half, sign, zoneHh = "0", zoneMm = "0"]: RegExpExecArray):
  | number
  | undefined {
  const [hours, minutes, seconds] = [Number(hh), Number(mm), Number(ss.replace(",", "."))];
  const isHour = half ? hours <= 12 : hours < 24 || (hours === 24 && minutes + seconds === 0);
  if (!isHour || minutes > 59 || seconds >= 61 || Number(zoneHh) > 23 || Number(zoneMm) > 59) return undefined;
  const hour = half ? (hours % 12) + (half === "pm" ? 12 : 0) : hours;
  const offset = (sign === "-" ? -1 : 1) * (Number(zoneHh) * 60 + Number(zoneMm));
  return (hour * 60 + minutes - offset) * 60 + seconds;
}
