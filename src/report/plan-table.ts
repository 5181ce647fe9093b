import { amountOf } from "../model/resources.ts";
import { type Column, formatColumns } from "./columns.ts";
import { countByWorkload, firstOf, type Layout, MOST_ROWS, section } from "./layout.ts";
import type { LaunchView, NodeView, PlanView, PodView, Priced } from "./plan-view.ts";
import {
  formatCount,
  formatHourly,
  formatMonthly,
  formatShare,
  groupBy,
  listWithin,
  plural,
  sumOf,
  wrap,
} from "./text.ts";

/** One thing, or several that share a row. */
type Group<T> = readonly [T, ...T[]];

interface Page extends Layout {
  /** What is left of the width within a section. */
  readonly room: number;
  readonly podNames: (pods: readonly PodView[], room: number) => string;
}

const MOST_REASONS = 10;

function cost(nodes: readonly Priced[], format: typeof formatMonthly): string {
  const isKnown = nodes.some(({ pricePerHour }) => pricePerHour !== undefined);
  const isEstimate = nodes.some(({ priceIsEstimate }) => priceIsEstimate);
  return format(isKnown ? sumOf(nodes, ({ pricePerHour }) => pricePerHour) : undefined, isEstimate);
}

function oneOrCount(values: readonly string[], noun: string): string {
  const { size } = new Set(values);
  return size === 1 ? (values[0] ?? "") : plural(size, noun);
}

/** A row for each item while they fit a screen; past that a row for each key, the dearest first. */
function rowsOf<T extends Priced>(items: readonly T[], page: Page, keyOf: (item: T) => string): Group<T>[] {
  if (page.all || items.length <= MOST_ROWS) return items.map((item) => [item]);
  const price = (group: Group<T>): number => sumOf(group, ({ pricePerHour }) => pricePerHour);
  return groupBy(items, keyOf).sort((a, b) => price(b) - price(a));
}

function table<Row>(columns: readonly Column<Row>[], rows: readonly Row[], page: Page): string[] {
  return firstOf(rows, MOST_ROWS, page, (shown) => formatColumns(columns, shown, page.room));
}

function fullness(title: string, resource: string): Column<Group<LaunchView>> {
  const cell = (group: Group<LaunchView>): string => {
    const room = sumOf(group, ({ allocatable }) => amountOf(allocatable, resource));
    return room > 0 ? formatShare(sumOf(group, ({ requested }) => amountOf(requested, resource)) / room) : "-";
  };
  return { title, alignRight: true, cell };
}

function launches({ launches: all }: PlanView, page: Page): string | undefined {
  if (all.length === 0) return undefined;
  const rows = rowsOf(all, page, (each) => [each.nodePool, each.instanceType, each.capacityType].join(" "));
  const podsOf = (group: readonly LaunchView[]): PodView[] => group.flatMap(({ pods }) => pods);
  const usesGpus = all.some(({ requested }) => amountOf(requested, "nvidia.com/gpu") > 0);
  const naming: Column<Group<LaunchView>>[] =
    rows.length === all.length
      ? [{ title: "NODE", cell: ([{ name }]) => name }]
      : [
          { title: "NODES", alignRight: true, cell: (group) => formatCount(group.length) },
          { title: "NODEPOOL", cell: ([{ nodePool }]) => nodePool },
        ];
  const columns: Column<Group<LaunchView>>[] = [
    ...naming,
    { title: "TYPE", cell: ([{ instanceType }]) => instanceType },
    {
      title: "ZONE",
      cell: (group) =>
        oneOrCount(
          group.map(({ zone }) => zone),
          "zone",
        ),
    },
    { title: "CAPACITY", cell: ([{ capacityType }]) => capacityType },
    fullness("CPU", "cpu"),
    fullness("MEM", "memory"),
    ...(usesGpus ? [fullness("GPU", "nvidia.com/gpu")] : []),
    { title: "HOUR", alignRight: true, cell: (group) => cost(group, formatHourly) },
    { title: "MONTH", alignRight: true, cell: (group) => cost(group, formatMonthly) },
    { title: "PODS", cell: (group, room) => page.podNames(podsOf(group), room) },
  ];
  const heading = `Launch ${plural(all.length, "node")} for ${plural(podsOf(all).length, "pod")}`;
  return section(heading, table(columns, rows, page), page);
}

function scalings(view: PlanView, page: Page): string | undefined {
  if (view.scalings.length === 0) return undefined;
  const lines = view.scalings.flatMap(({ pool, from, to, message }) => [
    `${pool}: ${from} → ${to}`,
    ...wrap(message, page.room, "  "),
  ]);
  return section(`Scale ${plural(view.scalings.length, "machine pool")}`, lines, page);
}

function placements(view: PlanView, page: Page): string | undefined {
  if (view.placements.length === 0) return undefined;
  const rows = groupBy(view.placements, ({ node }) => node);
  const columns: Column<(typeof rows)[number]>[] = [
    { title: "NODE", cell: ([{ node }]) => node },
    { title: "PODS", cell: page.podNames },
  ];
  const heading = `Place ${plural(view.placements.length, "pod")} on ${plural(rows.length, "existing node")}`;
  return section(heading, table(columns, rows, page), page);
}

function nodeColumns<T extends NodeView & { node: string; reason: string }>(): Column<Group<T>>[] {
  return [
    {
      title: "NODE",
      cell: (group) =>
        oneOrCount(
          group.map(({ node }) => node),
          "node",
        ),
    },
    {
      title: "TYPE",
      cell: (group) =>
        oneOrCount(
          group.map(({ instanceType }) => instanceType ?? "?"),
          "type",
        ),
    },
    { title: "PODS", alignRight: true, cell: (group) => formatCount(sumOf(group, ({ podCount }) => podCount)) },
    { title: "MONTH", alignRight: true, cell: (group) => cost(group, formatMonthly) },
    { title: "REASON", cell: ([{ reason }]) => reason },
  ];
}

function removals({ removals: all, summary }: PlanView, page: Page): string | undefined {
  if (all.length === 0) return undefined;
  type Row = Group<(typeof all)[number]>;
  const waves = (group: Row): string => {
    const [first, ...later] = [...new Set(group.map(({ wave }) => wave))].sort((a, b) => a - b);
    return later.length > 0 ? `${first}-${later.at(-1)}` : `${first}`;
  };
  const replacements = (group: Row): string[] => [...new Set(group.flatMap(({ replacedBy }) => replacedBy))];
  const columns: Column<Row>[] = [
    ...nodeColumns(),
    ...(summary.waves > 1 ? [{ title: "WAVE", alignRight: true, cell: waves }] : []),
    { title: "REPLACED BY", cell: (group, room) => listWithin(replacements(group), room) || "-" },
  ];
  const rows = rowsOf(all, page, ({ reason, instanceType }) => `${reason} ${instanceType}`);
  return section(`Remove ${plural(all.length, "node")}`, table(columns, rows, page), page);
}

function kept({ kept: all }: PlanView, page: Page): string | undefined {
  if (all.length === 0) return undefined;
  const rows = rowsOf(all, page, ({ reason }) => reason);
  const [titles = "", ...lines] = formatColumns(nodeColumns(), rows, page.room);
  const explained = rows.flatMap(([first, ...others], index) => {
    const next = rows[index + 1]?.[0];
    // Neighbours that stay for the same reason share its sentence.
    if (others.length === 0 && next?.message === first.message) return [lines[index] ?? ""];
    const example = others.some(({ message }) => message !== first.message) ? `For example ${first.node}: ` : "";
    return [lines[index] ?? "", ...wrap(example + first.message, page.room, "  ")];
  });
  return section(`Keep ${plural(all.length, "node")}`, [titles, ...explained], page);
}

function relaxations(view: PlanView, page: Page): string | undefined {
  if (view.relaxations.length === 0) return undefined;
  const groups = groupBy(view.relaxations, ({ dropped }) => dropped.join("; "));
  const lines = firstOf(groups, MOST_REASONS, page, (shown) =>
    shown.flatMap((group) => [page.podNames(group, page.room), ...wrap(group[0].dropped.join("; "), page.room, "  ")]),
  );
  return section(`Give up preferences of ${plural(view.relaxations.length, "pod")}`, lines, page);
}

function unschedulable({ unschedulable: all }: PlanView, page: Page): string | undefined {
  const [first] = all;
  if (!first) return undefined;
  const groups = groupBy(all, ({ pod, reason, message }) => `${reason} ${message.replaceAll(pod, "")}`);
  const lines = firstOf(groups, MOST_REASONS, page, (shown) =>
    shown.flatMap((group) => [
      `${listWithin(countByWorkload(group, true), page.room - 24)} (${group[0].reason})`,
      ...wrap(group[0].message, page.room, "  "),
    ]),
  );
  const hint = `In full, with the same inputs: tenon explain pod/${first.pod}`;
  return section(`No place for ${plural(all.length, "pod")}`, [...lines, hint], page);
}

function costLine({ summary }: PlanView): string {
  const { nodesBefore, hourlyCostBefore: before, hourlyCost: after, costBeforeIsEstimate, costIsEstimate } = summary;
  const isChange = nodesBefore > 0 && Math.abs(after - before) > 1e-9;
  // Both sides of the arrow get the same digits.
  const digits = Math.max(before, after) < 10 ? 4 : 2;
  const perHour = (dollars: number, isEstimate: boolean): string => formatHourly(dollars, isEstimate, digits);
  const [hourly, monthly] = [perHour, formatMonthly].map(
    (format) => (isChange ? `${format(before, costBeforeIsEstimate)} → ` : "") + format(after, costIsEstimate),
  );
  const change =
    isChange && before > 0 ? ` (${after > before ? "+" : "-"}${formatShare(Math.abs(after / before - 1))})` : "";
  return `Cost   ${hourly} an hour, ${monthly} a month${change}`;
}

function totals(view: PlanView, page: Page): string {
  const { limit, summary } = view;
  const { nodesBefore, nodesAfter, peakNodes, evictions, waves, unpricedNodes } = summary;
  const peak = peakNodes > Math.max(nodesBefore, nodesAfter) ? `, at most ${formatCount(peakNodes)} on the way` : "";
  const lines = [`Nodes  ${formatCount(nodesBefore)} → ${formatCount(nodesAfter)}${peak}`];
  if (limit) {
    const slots = limit.replacementSlots > 0 ? `, ${limit.replacementSlots} of them kept for replacements` : "";
    lines.push(`Limit  ${plural(limit.maxNodes, "node")}${slots} (${limit.source})`);
  }
  if (view.removals.length > 0) lines.push(`Moves  ${plural(evictions, "eviction")} in ${plural(waves, "wave")}`);
  lines.push(costLine(view));
  const isEstimate = summary.costIsEstimate || summary.costBeforeIsEstimate;
  lines.push(`       Instances only, without disks.${isEstimate ? " Prices with ~ are estimates." : ""}`);
  if (unpricedNodes > 0) lines.push(`       Leaves out ${plural(unpricedNodes, "node")} of unknown price.`);
  const changes = view.launches.length + view.removals.length + view.scalings.length;
  return section(changes > 0 ? "Total" : "No node to launch or remove", lines, page);
}

/** The plan for a terminal. What matters most comes last, where it stays in sight. */
export function planTable(view: PlanView, layout: Layout): string {
  const workloads = new Set([...view.launches.flatMap(({ pods }) => pods), ...view.placements].map((p) => p.workload));
  const isAmbiguous = new Set([...workloads].map((workload) => workload.split("/")[1])).size < workloads.size;
  const podNames = (pods: readonly PodView[], room: number): string =>
    listWithin(countByWorkload(pods, isAmbiguous), layout.all ? Number.POSITIVE_INFINITY : room) || "-";
  const page = { ...layout, room: layout.width - 2, podNames };
  const sections = [launches, scalings, placements, removals, kept, relaxations, unschedulable, totals];
  return `${sections.flatMap((render) => render(view, page) ?? []).join("\n\n")}\n`;
}
