import type { Comparison, Sample, SimulationResult } from "../../simulate/result.ts";
import { cautionsOf } from "../simulation-table.ts";
import { formatMonthly, HOURS_PER_MONTH, plural } from "../text.ts";
import {
  type ColumnOf,
  changeCell,
  countCell,
  list,
  monthlyCell,
  section,
  shareCell,
  spanCell,
  table,
} from "./blocks.ts";
import { NODE_MAP_INTRO, nodeMap } from "./node-map.ts";
import type { Chart, Figure, Page, Series, Table } from "./page.ts";
import {
  DECISION_COLUMNS,
  limitSeries,
  mappedNodes,
  seriesOf,
  subtitleOf,
  timeline,
  WORKLOAD_COLUMNS,
} from "./simulation-parts.ts";

function figureOf({ title, summary }: SimulationResult, first: SimulationResult): Figure {
  const change = changeCell(summary.cost, first.summary.cost);
  const unplaced = summary.podsNeverPlaced > 0 && `${plural(summary.podsNeverPlaced, "pod")} never placed`;
  return {
    label: title,
    value: formatMonthly(summary.monthlyCost / HOURS_PER_MONTH, summary.costIsEstimate),
    note: ["a month", change.text, unplaced].filter(Boolean).join(", "),
    tone: unplaced ? "bad" : change.tone,
  };
}

function sideBySide(setups: readonly SimulationResult[], first: SimulationResult): Table | undefined {
  return table("Set-ups", setups, [
    ["Set-up", "name", ({ title }) => title],
    ["A month", "bar", ({ summary }) => monthlyCell(summary.monthlyCost / HOURS_PER_MONTH, summary.costIsEstimate)],
    ["Change", "number", ({ summary }) => changeCell(summary.cost, first.summary.cost)],
    ["CPU", "number", ({ summary }) => shareCell(summary.cpuUtilisation)],
    ["Memory", "number", ({ summary }) => shareCell(summary.memoryUtilisation)],
    ["Nodes", "number", ({ summary }) => ({ text: summary.meanNodes.toFixed(1), value: summary.meanNodes })],
    ["Peak", "number", ({ summary }) => countCell(summary.peakNodes)],
    ["Wait p95", "number", ({ summary }) => spanCell(summary.pendingSeconds.p95)],
    ["Longest", "number", ({ summary }) => spanCell(summary.pendingSeconds.max)],
    ["Unplaced", "number", ({ summary }) => countCell(summary.podsNeverPlaced)],
    ["Evictions", "number", ({ summary }) => countCell(summary.evictions)],
  ]);
}

function chartsOf(setups: readonly SimulationResult[], first: SimulationResult): Chart[] {
  const each = (read: (sample: Sample) => number): Series[] =>
    setups.map((result) => seriesOf(result, result.title, "line", read));
  return [
    { title: "Cost an hour", unit: "dollars", series: each(({ hourlyCost }) => hourlyCost) },
    { title: "Nodes", unit: "count", series: [...each(({ nodes }) => nodes), ...limitSeries(first)] },
    { title: "Pending pods", unit: "count", series: each(({ pendingPods }) => pendingPods) },
  ];
}

/** The rows of all set-ups in one table, which can be narrowed to one of them. */
function merged<Row>(
  title: string,
  setups: readonly SimulationResult[],
  rowsOf: (result: SimulationResult) => readonly Row[],
  columns: readonly ColumnOf<Row>[],
): Table | undefined {
  const rows = setups.flatMap((result) => rowsOf(result).map((row) => ({ setup: result.title, row })));
  type Merged = (typeof rows)[number];
  const own = columns.map(([name, kind, cell]): ColumnOf<Merged> => [name, kind, ({ row }) => cell(row)]);
  return table(title, rows, [["Set-up", "category", ({ setup }) => setup], ...own]);
}

export function comparisonPage({ scenario, setups, assumptions, warnings }: Comparison): Page {
  const [first] = setups;
  if (!first) throw new RangeError("A comparison has at least one set-up.");
  const views = setups.map((result) => ({ title: result.title, nodes: mappedNodes(result, result.busiest) }));
  const overTime = timeline(first, chartsOf(setups, first));
  const decided = ({ decisions }: SimulationResult): typeof decisions =>
    decisions.filter(({ action }) => action !== "Event");
  return {
    command: "compare",
    title: `${scenario} under ${plural(setups.length, "set-up")}`,
    subtitle: subtitleOf(first),
    figures: setups.map((result) => figureOf(result, first)),
    sections: [
      ...section("Take care", [list(cautionsOf(setups))], { tone: "bad" }),
      ...section("Side by side", [sideBySide(setups, first)]),
      ...section(
        "Over time",
        [overTime],
        overTime.events.length > 0
          ? { intro: `Events are told as they went for the first set-up: ${first.title}.` }
          : {},
      ),
      ...section("Nodes", [nodeMap(views)], { intro: `Each set-up at its busiest. ${NODE_MAP_INTRO}` }),
      ...section("Decisions", [merged("Launches and removals", setups, decided, DECISION_COLUMNS)]),
      ...section("Workloads", [merged("Waits and evictions", setups, ({ workloads }) => workloads, WORKLOAD_COLUMNS)]),
      ...section("Assumptions", [
        list(assumptions, { title: "For all" }),
        ...setups.map((result) => list(result.assumptions, { title: result.title })),
      ]),
      ...section("Warnings", [list(warnings)], { tone: "caution" }),
    ],
  };
}
