import {
  type Advice,
  type Estimate,
  type FloorPool,
  type Risk,
  VERDICT_TITLES,
  VERDICTS,
  type WorkloadAdvice,
} from "../advise/result.ts";
import { type Column, formatColumns } from "./columns.ts";
import { firstOf, type Layout, MOST_ROWS } from "./layout.ts";
import { sections, sentences } from "./sections.ts";
import { formatCount, formatMonthly, formatShare, groupBy, listWithin, plural, sumOf, wrap } from "./text.ts";

const GIB = 1024 ** 3;
const MOST_RISKS_OF_A_RULE = 5;

/** The last column wraps, and its further lines start where it does. */
function workloadLines(rows: readonly WorkloadAdvice[], layout: Layout): string[] {
  const columns: Column<WorkloadAdvice>[] = [
    { title: "WORKLOAD", cell: ({ workload }) => workload },
    { title: "KIND", cell: ({ kind }) => kind },
    { title: "PODS", alignRight: true, cell: ({ pods }) => formatCount(pods) },
    { title: "CPU", alignRight: true, cell: ({ cpuMillicores }) => (cpuMillicores / 1000).toFixed(2) },
    { title: "GiB", alignRight: true, cell: ({ memoryBytes }) => (memoryBytes / GIB).toFixed(1) },
    { title: "EVIDENCE", cell: () => "" },
  ];
  const [head = "", ...lines] = formatColumns(columns, rows, layout.width);
  const indent = head.length - "EVIDENCE".length;
  const width = Math.max(layout.width - 2, indent + 40);
  const told = new Set<string>();
  const body = rows.flatMap(({ evidence }, index) => {
    // A sentence is spelled out once. After that, its rule's name says the same.
    const parts = evidence.map(({ rule, message }) =>
      told.has(message) && !layout.all ? `${rule}.` : `${rule}: ${message}`,
    );
    for (const { message } of evidence) told.add(message);
    const [first = "", ...more] = wrap(parts.join(" "), width, " ".repeat(indent));
    return [(lines[index] ?? "").padEnd(indent) + first.trimStart(), ...more];
  });
  return [head, ...body];
}

const FLOOR_COLUMNS: readonly Column<FloorPool>[] = [
  { title: "POOL", cell: ({ pool }) => pool },
  { title: "TYPE", cell: ({ instanceType, capacityType }) => instanceType + (capacityType === "spot" ? " spot" : "") },
  {
    title: "TODAY",
    alignRight: true,
    cell: ({ nodesToday }) => (nodesToday === undefined ? "-" : formatCount(nodesToday)),
  },
  { title: "NODES", alignRight: true, cell: ({ nodes }) => formatCount(nodes) },
  { title: "OF WHICH SPARE", alignRight: true, cell: ({ spareNodes }) => formatCount(spareNodes) },
  { title: "A MONTH", alignRight: true, cell: (pool) => formatMonthly(pool.hourlyCost, pool.costIsEstimate) },
  { title: "ZONES", cell: ({ zones }, room) => listWithin(zones, room) },
];

function estimateLines(estimates: readonly Estimate[], { width }: Layout): string[] {
  const [first] = estimates;
  if (!first) return [];
  const saving = (estimate: Estimate): string => {
    if (estimate === first || first.hourlyCost === 0) return "";
    const amount = formatMonthly(Math.abs(estimate.hourlySaving), estimate.costIsEstimate || first.costIsEstimate);
    const share = formatShare(Math.abs(estimate.hourlySaving) / first.hourlyCost);
    if (/\$0$/.test(amount)) return "the same";
    return `${amount} ${estimate.hourlySaving > 0 ? "less" : "more"} (${share})`;
  };
  const unplaced: Column<Estimate> = {
    title: "UNPLACED",
    alignRight: true,
    cell: (row) => formatCount(row.unplacedPods),
  };
  const columns: Column<Estimate>[] = [
    { title: "SET-UP", cell: ({ title }) => title },
    { title: "NODES", alignRight: true, cell: ({ nodes }) => formatCount(nodes) },
    {
      title: "ON SPOT",
      alignRight: true,
      cell: ({ machines }) => formatCount(sumOf(machines, (each) => (each.capacityType === "spot" ? each.nodes : 0))),
    },
    { title: "A MONTH", alignRight: true, cell: (row) => formatMonthly(row.hourlyCost, row.costIsEstimate) },
    ...(estimates.some(({ unplacedPods }) => unplacedPods > 0) ? [unplaced] : []),
    { title: "AGAINST THE FIRST", cell: saving },
  ];
  return formatColumns(columns, estimates, width);
}

function riskLines(risks: readonly Risk[], layout: Layout): string[] {
  return groupBy(risks, ({ rule }) => rule).flatMap((ofRule) =>
    firstOf(
      groupBy(ofRule, ({ problem, fix }) => problem + fix),
      MOST_RISKS_OF_A_RULE,
      layout,
      (groups) =>
        sentences(
          groups.map((group) => {
            const [{ rule, problem, fix }] = group;
            const objects = listWithin(
              group.map(({ object }) => object),
              layout.all ? Number.POSITIVE_INFINITY : 2 * layout.width,
            );
            return `${rule}: ${objects}. ${problem} ${fix}`;
          }),
          layout,
        ),
    ),
  );
}

export function adviceTable(
  { workloads, floor, estimates, risks, steps, assumptions }: Advice,
  layout: Layout,
): string {
  const verdicts = VERDICTS.map((verdict) => {
    const rows = workloads.filter((each) => each.verdict === verdict);
    const title = `${VERDICT_TITLES[verdict]}: ${plural(rows.length, "workload")}, ${plural(
      sumOf(rows, ({ pods }) => pods),
      "pod",
    )}`;
    return [
      title,
      rows.length > 0 ? firstOf(rows, MOST_ROWS, layout, (shown) => workloadLines(shown, layout)) : [],
    ] as const;
  });
  const numbered = steps.flatMap((step, index) =>
    wrap(step, layout.width - 5).map((line, at) => (at === 0 ? `${index + 1}. ${line}` : `   ${line}`)),
  );
  return sections(
    [
      ...verdicts,
      [
        "The floor that remains",
        floor.length === 0
          ? []
          : firstOf(floor, MOST_ROWS, layout, (rows) => formatColumns(FLOOR_COLUMNS, rows, layout.width)),
      ],
      ["Cost", estimateLines(estimates, layout)],
      [`Risky settings: ${formatCount(risks.length)}`, riskLines(risks, layout)],
      ["Steps", numbered],
      ["Assumptions", sentences(assumptions, layout)],
    ],
    layout,
  );
}
