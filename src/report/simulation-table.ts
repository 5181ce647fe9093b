import type { Comparison, Sample, SimulationResult, SimulationSummary, WorkloadOutcome } from "../simulate/result.ts";
import { type Column, formatColumns } from "./columns.ts";
import { firstOf, type Layout } from "./layout.ts";
import { sections, sentences } from "./sections.ts";
import { formatSpan } from "./span.ts";
import { formatCount, formatShare, groupBy, plural } from "./text.ts";

const BARS = "▁▂▃▄▅▆▇█";
const MOST_BARS = 72;
const MOST_LISTED = 8;

function money(dollars: number, { costIsEstimate }: SimulationSummary): string {
  return `${costIsEstimate ? "~" : ""}$${dollars < 100 ? dollars.toFixed(2) : formatCount(Math.round(dollars))}`;
}

function heading({ scenario, durationSeconds, start, seed }: SimulationResult): string {
  return `Scenario ${scenario}: ${formatSpan(durationSeconds)} from ${start}, seed ${seed}`;
}

/** The highest value of each stretch, so that no peak is lost. */
function bars(values: readonly number[], top: number, room: number): string {
  const each = Math.ceil(values.length / Math.max(Math.min(room, MOST_BARS), 1));
  return Array.from({ length: Math.ceil(values.length / each) }, (_, index) => {
    const value = Math.max(...values.slice(index * each, (index + 1) * each));
    return value > 0 ? BARS[Math.ceil((value / top) * BARS.length) - 1] : "·";
  }).join("");
}

function overview({ summary, series }: SimulationResult): string[] {
  const { pendingSeconds: waits, podsDelayed, podsNeverPlaced, launchesOverLimit } = summary;
  const limits = [...new Set(series.flatMap(({ maxNodes }) => maxNodes ?? []))];
  const atLimit = summary.secondsAtLimit > 0 ? `full for ${formatSpan(summary.secondsAtLimit)}` : "never reached";
  const over = launchesOverLimit > 0 ? `${launchesOverLimit} launches went over it` : "no launch went over it";
  const unplaced = podsNeverPlaced > 0 ? `; ${formatCount(podsNeverPlaced)} never got one` : "";
  const rows = [
    ["Cost", `${money(summary.cost, summary)}, or ${money(summary.monthlyCost, summary)} a month`],
    ["Requested", `${formatShare(summary.cpuUtilisation)} of CPU, ${formatShare(summary.memoryUtilisation)} of memory`],
    [
      "Nodes",
      `${summary.meanNodes.toFixed(1)} on average, ${summary.peakNodes} at most; ${formatCount(summary.launches)} launched`,
    ],
    ...(limits.length > 0 ? [["Limit", `${limits.join(", then ")} nodes: ${atLimit}, and ${over}`]] : []),
    [
      "Pending",
      `${formatCount(podsDelayed)} of ${plural(summary.podsCreated, "new pod")} waited over 5s for a node, at most ${formatSpan(waits.max)}${unplaced}`,
    ],
    ["Evictions", formatCount(summary.evictions)],
  ];
  return rows.map(([label = "", text]) => `${label.padEnd(11)}${text}`);
}

function overTime({ series }: SimulationResult, { width }: Layout): string[] {
  const line = (label: string, read: (sample: Sample) => number, format: (value: number) => string): string => {
    const values = series.map(read);
    const top = Math.max(...values);
    return `${label.padEnd(11)}${bars(values, top, width - 32)}  up to ${format(top)}`;
  };
  return [
    line("Pods", (sample) => sample.runningPods, formatCount),
    line("Pending", (sample) => sample.pendingPods, formatCount),
    line("Nodes", (sample) => sample.nodes, formatCount),
    line(
      "Cost",
      (sample) => sample.hourlyCost,
      (dollars) => `$${dollars.toFixed(2)}/h`,
    ),
  ];
}

const WORKLOAD_COLUMNS: readonly Column<WorkloadOutcome>[] = [
  { title: "WORKLOAD", cell: ({ workload }) => workload },
  { title: "NEW PODS", alignRight: true, cell: ({ podsCreated }) => formatCount(podsCreated) },
  { title: "EVICTIONS", alignRight: true, cell: ({ evictions }) => formatCount(evictions) },
  { title: "MEAN WAIT", alignRight: true, cell: (row) => formatSpan(row.pendingSeconds / (row.podsCreated || 1)) },
  { title: "LONGEST WAIT", alignRight: true, cell: ({ longestPendingSeconds }) => formatSpan(longestPendingSeconds) },
];

function decisionLines({ decisions }: SimulationResult, layout: Layout): string[] {
  const shown = layout.all ? decisions : decisions.filter(({ action }) => action === "Event");
  const timeline = firstOf(shown, MOST_LISTED, layout, (listed) =>
    listed.map(({ atSeconds, action, node, reason, message }) => {
      const what = action === "Event" ? "" : `${action} ${node} (${reason}): `;
      return `${formatSpan(atSeconds).padEnd(11)}${what}${message}`;
    }),
  );
  const counts = (["Launch", "Remove"] as const).flatMap((wanted) => {
    const groups = groupBy(
      decisions.filter(({ action }) => action === wanted),
      ({ reason }) => reason,
    );
    const parts = groups
      .sort((a, b) => b.length - a.length)
      .map((group) => `${formatCount(group.length)} ${group[0].reason}`);
    return parts.length > 0 ? [`${(wanted === "Launch" ? "Launched" : "Removed").padEnd(11)}${parts.join(", ")}`] : [];
  });
  return [...timeline, ...counts];
}

function whyPending({ pod, message }: SimulationResult["unschedulable"][number]): string {
  return message.includes(pod) ? message : `${pod}: ${message}`;
}

export function simulationTable(result: SimulationResult, layout: Layout): string {
  const disturbed = result.workloads.filter(({ evictions, pendingSeconds }) => evictions > 0 || pendingSeconds > 0);
  const workloads = firstOf(disturbed, MOST_LISTED, layout, (rows) =>
    rows.length > 0 ? formatColumns(WORKLOAD_COLUMNS, rows, layout.width) : [],
  );
  const alike = groupBy(result.unschedulable, ({ pod, message }) => (layout.all ? pod : message.replaceAll(pod, "")));
  const stuck = firstOf(alike, MOST_LISTED, layout, (groups) =>
    sentences(
      groups.map(
        ([first, ...more]) =>
          whyPending(first) + (more.length > 0 ? ` The same goes for ${plural(more.length, "other pod")}.` : ""),
      ),
      layout,
    ),
  );
  return sections(
    [
      [`${heading(result)}; ${result.title}`, overview(result)],
      ["Over time", overTime(result, layout)],
      ["What happened", decisionLines(result, layout)],
      ["Workloads that were disturbed", workloads],
      ["Pending at the end", stuck],
      ["Assumptions", sentences(result.assumptions, layout)],
    ],
    layout,
  );
}

function comparisonColumns(first: SimulationSummary): Column<SimulationResult>[] {
  const figure = (title: string, cell: (summary: SimulationSummary) => string): Column<SimulationResult> => ({
    title,
    alignRight: true,
    cell: ({ summary }) => cell(summary),
  });
  const change = ({ cost }: SimulationSummary): string =>
    `${cost > first.cost ? "+" : ""}${formatShare(cost / first.cost - 1)}`;
  return [
    { title: "SET-UP", cell: ({ title }) => title },
    figure("A MONTH", (summary) => money(summary.monthlyCost, summary)),
    figure("CHANGE", (summary) => (summary === first || first.cost === 0 ? "" : change(summary))),
    figure("CPU", (summary) => formatShare(summary.cpuUtilisation)),
    figure("MEMORY", (summary) => formatShare(summary.memoryUtilisation)),
    figure("NODES", ({ meanNodes }) => meanNodes.toFixed(1)),
    figure("PEAK", ({ peakNodes }) => formatCount(peakNodes)),
    figure("WAIT P95", ({ pendingSeconds }) => formatSpan(pendingSeconds.p95)),
    figure("MAX", ({ pendingSeconds }) => formatSpan(pendingSeconds.max)),
    figure("UNPLACED", ({ podsNeverPlaced }) => formatCount(podsNeverPlaced)),
    figure("EVICTIONS", ({ evictions }) => formatCount(evictions)),
  ];
}

/** What makes a set-up's cost no fair match for the others'. */
export function cautionsOf(setups: readonly SimulationResult[]): string[] {
  return setups.flatMap(({ title, unschedulable: [stuck, ...more], summary }) => [
    ...(stuck
      ? [
          `${title}: ${plural(more.length + 1, "pod")} had no place at the end, so its cost buys less. ${whyPending(stuck)}`,
        ]
      : []),
    ...(!stuck && summary.podsNeverPlaced > 0
      ? [`${title}: ${plural(summary.podsNeverPlaced, "pod")} waited until no longer wanted, so its cost buys less.`]
      : []),
    ...(summary.launchesOverLimit > 0
      ? [`${title}: ${summary.launchesOverLimit} of its launches went over the limit.`]
      : []),
  ]);
}

export function comparisonTable({ setups, assumptions }: Comparison, layout: Layout): string {
  const [first] = setups;
  if (!first) return "";
  const top = Math.max(...setups.flatMap(({ series }) => series.map(({ hourlyCost }) => hourlyCost)));
  const indent = Math.max(...setups.map(({ title }) => title.length)) + 2;
  const costs = setups.map(
    ({ title, series }) =>
      title.padEnd(indent) +
      bars(
        series.map(({ hourlyCost }) => hourlyCost),
        top,
        layout.width - indent - 2,
      ),
  );
  return sections(
    [
      [heading(first), formatColumns(comparisonColumns(first.summary), setups, layout.width)],
      [`Cost over time, up to $${top.toFixed(2)} an hour`, costs],
      ["Take care", sentences(cautionsOf(setups), layout)],
      ["Assumed for all", sentences(assumptions, layout)],
      ...setups.map(({ title, assumptions: own }) => [`Assumed for: ${title}`, sentences(own, layout)] as const),
    ],
    layout,
  );
}
