import type { PodTemplate } from "../../api/core/pod.ts";
import { scaledQuantity } from "../../api/quantity.ts";
import type { Source } from "../../manifests/files.ts";
import { InputError, MOST_PROBLEMS, type Problem } from "../../manifests/input-error.ts";
import { formatResources } from "../../model/resources.ts";
import {
  CellError,
  type DateOrder,
  type DecimalMark,
  dateOrderOf,
  decimalMarkOf,
  readDate,
  readNumber,
} from "./cells.ts";
import type { Task } from "./scenario.ts";
import { spanMillis, type TraceSpec } from "./schema.ts";
import { type Row, readTable } from "./table.ts";

export interface TracedTask extends Task {
  /** From the earliest start in the trace. */
  readonly atMillis: number;
}

interface Spelling {
  readonly mark: DecimalMark | undefined;
  readonly order: DateOrder | undefined;
}

const TIME_UNITS = { us: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6, d: 8.64e7 };
const MEMORY_UNITS = { bytes: 1, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const NO_VALUE = /^(|-|n\/?a|null|none)$/i;
/** As in `1,5Gi`. Before three digits it might separate thousands. */
const COMMA_BEFORE_UNIT = /(?<=^\d+),(?=\d\d?[a-z])/i;
/** No trace is like this; one that seems so was read in the wrong unit. */
const IMPLAUSIBLE = { largestMemoryBelow: 2 ** 22, typicalMillicoresAbove: 400_000 };
/** The years 2009 to 2050. */
const SERIAL_DATES = { from: 40_000, until: 55_000 };

/** `prefix` keeps the pods of several traces apart. */
export function readTrace(source: Source, spec: TraceSpec, prefix: string): TracedTask[] {
  const { resources, ...named } = spec.columns;
  const { rows: all, delimiter } = readTable(source, [...Object.values(named), ...Object.values(resources)]);
  // A row of units may stand below the header.
  const rows = all.filter(
    (row, index) => index > 0 || [named.start, named.cpu, named.memory].some((column) => /\d/.test(row.cell(column))),
  );
  if (rows.length === 0) throw new InputError({ file: source.file, message: "has no row below its header" });
  const spelling = spellingOf(rows, spec, delimiter);
  const problems: Problem[] = [];
  const entries = rows.flatMap((row) => {
    if (problems.length > MOST_PROBLEMS) return [];
    const read = <T>(column: string, parse: (cell: string) => T): T | undefined => {
      try {
        return parse(row.cell(column));
      } catch (error) {
        if (!(error instanceof CellError)) throw error;
        const message = row.cell(column)
          ? `${JSON.stringify(row.cell(column).slice(0, 80))} ${error.message}`
          : "is empty";
        problems.push({ file: source.file, line: row.line, field: `column ${column}`, message, fix: error.fix });
        return undefined;
      }
    };
    return [{ row, ...readRow(read, spec, spelling) }];
  });
  if (problems.length > 0) throw new InputError(...problems);
  checkUnits(
    source,
    entries.map(({ requests }) => requests),
  );
  if (spec.units.time === undefined)
    checkForSerialDates(
      source,
      entries.map(({ start }) => start / 1000),
    );
  const origin = entries.reduce((earliest, { start }) => Math.min(earliest, start), Number.POSITIVE_INFINITY);
  const templates = new Map<string, PodTemplate>();
  return entries.map(({ row, start, runsForMillis, requests }, index) => {
    const key = JSON.stringify(requests);
    const template = templates.get(key) ?? templateOf(spec, requests);
    templates.set(key, template);
    const name = `${dnsName(named.name && row.cell(named.name)) || prefix}-${prefix.replace("trace", "")}${index}`;
    const workload = (named.workload && row.cell(named.workload).toLowerCase()) || prefix;
    return {
      atMillis: Math.round(start - origin),
      ref: { namespace: spec.namespace, name },
      workload,
      template,
      runsForMillis,
    };
  });
}

function spellingOf(rows: readonly Row[], spec: TraceSpec, delimiter: string): Spelling {
  const { name: _, workload: __, resources, ...measured } = spec.columns;
  const columns = [...Object.values(measured), ...Object.values(resources)];
  const cells = rows.flatMap((row) => columns.map((column) => row.cell(column)));
  const shown = decimalMarkOf(cells);
  // Where commas separate and no cell has one, a point can only be a decimal point.
  const usual = delimiter === "," && !cells.some((cell) => /^[\d.]+,[\d.,]+$/.test(cell)) ? "." : undefined;
  return {
    mark: spec.decimalMark ?? (shown === "mixed" ? undefined : (shown ?? usual)),
    order: spec.dateOrder ?? dateOrderOf(cells),
  };
}

type Read = <T>(column: string, parse: (cell: string) => T) => T | undefined;

function readRow(
  read: Read,
  { columns, units }: TraceSpec,
  { mark, order }: Spelling,
): { start: number; runsForMillis: number; requests: Record<string, number> } {
  const millis = (cell: string): number | undefined => {
    const amount = readNumber(cell, mark);
    return amount === undefined ? undefined : amount * TIME_UNITS[units.time ?? "s"];
  };
  const instant = (cell: string): number => millis(cell) ?? readDate(cell, order);
  const start = read(columns.start, instant);
  const length = read(columns.end ?? columns.duration ?? "", (cell) => {
    if (NO_VALUE.test(cell)) return Number.POSITIVE_INFINITY;
    const span = columns.end ? instant(cell) - (start ?? Number.NEGATIVE_INFINITY) : (millis(cell) ?? readSpan(cell));
    if (span < 0) throw new CellError(columns.end ? "is before the start" : "is negative");
    return Math.round(span);
  });
  const amount =
    (name: string, unit: number) =>
    (cell: string): number => {
      if (name !== "cpu" && name !== "memory" && NO_VALUE.test(cell)) return 0;
      const plain = readNumber(cell, mark);
      const quantity = cell
        .replace(/\s/g, "")
        .replace(/(?<=[KMGT]i?)B$/, "")
        .replace(COMMA_BEFORE_UNIT, ".");
      const value =
        plain === undefined ? scaledQuantity(quantity, name === "cpu" ? 3 : 0) : Math.ceil(plain * unit - 1e-6);
      if (value === undefined || !Number.isFinite(value))
        throw new CellError("is neither a number nor a quantity such as 500m or 2Gi");
      if (value < 0) throw new CellError("is negative");
      return value;
    };
  const asked: [string, string, number][] = [
    ["cpu", columns.cpu, units.cpu === "m" ? 1 : 1000],
    ["memory", columns.memory, MEMORY_UNITS[units.memory]],
    ...Object.entries(columns.resources).map(([name, column]): [string, string, number] => [name, column, 1]),
  ];
  const amounts = asked.map(([name, column, unit]) => [name, read(column, amount(name, unit)) ?? 0] as const);
  return {
    start: start ?? 0,
    runsForMillis: length ?? 0,
    requests: Object.fromEntries(amounts.filter(([, value]) => value > 0)),
  };
}

function readSpan(cell: string): number {
  const [, hours, minutes, seconds] = /^(\d+):(\d\d):(\d\d(?:\.\d+)?)$/.exec(cell) ?? [];
  const span = spanMillis(hours ? `${hours}h${minutes}m${seconds}s` : cell.toLowerCase().replace(/\s/g, ""));
  if (span === undefined) throw new CellError("is neither a number nor a duration such as 1h30m or 01:30:00");
  return span;
}

function checkUnits({ file }: Source, requests: readonly Record<string, number>[]): void {
  const memory = requests.reduce((most, each) => Math.max(most, each.memory ?? 0), 0);
  if (memory > 0 && memory < IMPLAUSIBLE.largestMemoryBelow) {
    throw new InputError({
      file,
      message: `no pod asks for more than ${memory} bytes of memory`,
      fix: "Set the trace's units.memory, to Mi for example.",
    });
  }
  if (2 * requests.filter(({ cpu = 0 }) => cpu > IMPLAUSIBLE.typicalMillicoresAbove).length > requests.length) {
    throw new InputError({
      file,
      message: "most pods ask for more than 400 cores",
      fix: "Set the trace's units.cpu to m if the column holds millicores.",
    });
  }
}

/** A spreadsheet may save a date as days since 1900, which would pass for seconds. */
function checkForSerialDates({ file }: Source, starts: readonly number[]): void {
  const { from, until } = SERIAL_DATES;
  if (!starts.every((start) => start > from && start < until)) return;
  const fix = "Set the trace's units.time to d if they are, and to s if they are not.";
  throw new InputError({ file, message: "the times look like a spreadsheet's day numbers, not seconds", fix });
}

function templateOf(spec: TraceSpec, requests: Record<string, number>): PodTemplate {
  const given = spec.template as PodTemplate | undefined;
  const [first, ...others] = given?.spec.containers ?? [];
  const main = { name: "main", ...first, resources: { requests: formatResources(requests) } };
  return { ...given, spec: { ...given?.spec, containers: [main, ...others] } };
}

function dnsName(text: string | undefined): string {
  return (text ?? "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 63)
    .replace(/^-|-$/g, "");
}
