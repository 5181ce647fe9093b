import { CsvError, type Options, parse } from "csv-parse/sync";
import { closestWord } from "../../api/schema/spelling.ts";
import type { Source } from "../../manifests/files.ts";
import { InputError } from "../../manifests/input-error.ts";

export interface Row {
  readonly line: number;
  /** The trimmed cell of a column that was asked for. */
  cell(column: string): string;
}

interface Parsed {
  readonly line: number;
  readonly cells: readonly string[];
}

const DELIMITERS = [",", ";", "\t", "|"];
/** A comment, a Markdown fence or a spreadsheet's totals. */
const NOT_DATA = /^(# |```|(grand )?(totals?|sum):?$)/i;
const MOST_LINES_ABOVE_HEADER = 50;

/** Letter case, and what stands between words, make no difference. */
function normalised(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]+/g, "");
}

function parseRows(text: string, options: Options): Parsed[] {
  const rows: Parsed[] = [];
  const lenient = { relax_column_count: true, relax_quotes: true, record_delimiter: ["\r\n", "\n", "\r"], ltrim: true };
  parse(text, {
    ...lenient,
    ...options,
    on_record: (cells, { lines }) => {
      if (cells.some((cell) => cell.trim()))
        rows.push({ line: lines, cells: cells.map((cell) => cell.normalize("NFKC").trim()) });
      return null;
    },
  });
  return rows;
}

/** The line, under any separator, that names the most of the columns. */
function findHeader({ file, text }: Source, columns: readonly string[]): Parsed & { delimiter: string } {
  const candidates = DELIMITERS.flatMap((delimiter) => {
    const rows = parseRows(text.slice(0, 2 ** 16), {
      delimiter,
      to_line: MOST_LINES_ABOVE_HEADER,
      skip_records_with_error: true,
    });
    return rows.map((row) => {
      const names = row.cells.map(normalised);
      return { ...row, delimiter, missing: columns.filter((column) => !names.includes(normalised(column))) };
    });
  });
  const [best] = candidates.sort(
    (a, b) => a.missing.length - b.missing.length || b.cells.length - a.cells.length || a.line - b.line,
  );
  if (!best) throw new InputError({ file, message: "is empty" });
  const { line, cells, missing } = best;
  const twice = columns.find((column) => cells.filter((cell) => normalised(cell) === normalised(column)).length > 1);
  if (twice) throw new InputError({ file, line, message: `has two columns named ${twice}`, fix: "Rename one." });
  if (missing.length === 0) return best;
  const meant = closestWord(missing[0] ?? "", cells);
  const fix = meant ? `Did you mean ${meant}?` : `This line has ${cells.slice(0, 30).join(", ").slice(0, 500)}.`;
  throw new InputError({ file, line, message: `the header has no column ${missing.join(", ")}`, fix });
}

/** The rows below the header. Titles above it, empty rows, totals and repeats of the header are passed over. */
export function readTable(source: Source, columns: readonly string[]): { rows: Row[]; delimiter: string } {
  const { file, text } = source;
  const { delimiter, ...header } = findHeader(source, columns);
  const names = header.cells.map(normalised);
  const indexes = new Map(columns.map((column) => [column, names.indexOf(normalised(column))]));
  let parsed: Parsed[];
  try {
    parsed = parseRows(text, { delimiter });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError({
      file,
      line: Number(error.lines) || undefined,
      message: `is not valid CSV: ${error.message}`,
    });
  }
  const isData = ({ line, cells }: Parsed): boolean =>
    line > header.line &&
    !NOT_DATA.test(cells.find(Boolean) ?? "") &&
    cells.some((cell, at) => cell !== header.cells[at]);
  const rows = parsed.filter(isData).map(({ line, cells }): Row => {
    if (cells.slice(names.length).some(Boolean)) {
      const message = `has ${cells.length} cells, but the header has ${names.length}`;
      throw new InputError({ file, line, message, fix: `Put quotes around a value that contains "${delimiter}".` });
    }
    return { line, cell: (column) => cells[indexes.get(column) ?? -1] ?? "" };
  });
  return { rows, delimiter };
}
