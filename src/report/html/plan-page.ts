import { timestampOf } from "../../api/core/meta.ts";
import { amountOf } from "../../model/resources.ts";
import { countByWorkload } from "../layout.ts";
import { type Planned, type PlanView, type PodView, planView } from "../plan-view.ts";
import { formatCount, formatHourly, formatMonthly, formatShare, groupBy, listWithin, plural, sumOf } from "../text.ts";
import { type ColumnOf, changeCell, countCell, list, monthlyCell, section, table } from "./blocks.ts";
import { type MappedNode, NODE_MAP_INTRO, nodeMap } from "./node-map.ts";
import type { Figure, Page, RichCell, Table } from "./page.ts";
import { planNodes } from "./plan-nodes.ts";

const LIST_WIDTH = 160;

function workloadsOf(pods: readonly PodView[]): string {
  return listWithin(countByWorkload(pods, true), LIST_WIDTH);
}

function titleOf({ launches, removals, scalings, placements }: PlanView): string {
  const steps = [
    launches.length > 0 && `launch ${plural(launches.length, "node")}`,
    removals.length > 0 && `remove ${plural(removals.length, "node")}`,
    scalings.length > 0 && `scale ${plural(scalings.length, "machine pool")}`,
  ].filter(Boolean);
  const text =
    steps.join(", ") || (placements.length > 0 ? "use the room that there is" : "no node to launch or remove");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function fullness(nodes: readonly MappedNode[], resource: string): string {
  const room = sumOf(nodes, ({ allocatable }) => amountOf(allocatable, resource));
  const asked = sumOf(nodes, ({ pods }) => sumOf(pods, ({ requests }) => amountOf(requests, resource)));
  return room > 0 ? formatShare(asked / room) : "–";
}

function figuresOf({ summary, limit, unschedulable }: PlanView, after: readonly MappedNode[]): Figure[] {
  const { nodesBefore, nodesAfter, peakNodes, hourlyCost, hourlyCostBefore, costIsEstimate, evictions } = summary;
  const change = changeCell(hourlyCost, hourlyCostBefore);
  const costNote = change.text
    ? `${change.text} from ${formatMonthly(hourlyCostBefore, summary.costBeforeIsEstimate)}`
    : `${formatHourly(hourlyCost, costIsEstimate)} an hour`;
  const nodeNotes = [
    peakNodes > Math.max(nodesBefore, nodesAfter) && `at most ${formatCount(peakNodes)} on the way`,
    limit && `limit ${formatCount(limit.maxNodes)}`,
  ];
  return [
    { label: "Cost a month", value: formatMonthly(hourlyCost, costIsEstimate), note: costNote, tone: change.tone },
    {
      label: "Nodes",
      value: `${formatCount(nodesBefore)} → ${formatCount(nodesAfter)}`,
      note: nodeNotes.filter(Boolean).join(", "),
    },
    { label: "CPU requested", value: fullness(after, "cpu"), note: `memory ${fullness(after, "memory")}` },
    {
      label: "Evictions",
      value: formatCount(evictions),
      note: evictions > 0 ? `in ${plural(summary.waves, "wave")}` : undefined,
    },
    {
      label: "Pods with no place",
      value: formatCount(unschedulable.length),
      tone: unschedulable.length > 0 ? "bad" : undefined,
    },
  ];
}

function noPlace({ unschedulable }: PlanView): Table | undefined {
  const groups = groupBy(unschedulable, ({ pod, reason, message }) => `${reason} ${message.replaceAll(pod, "")}`);
  return table("Pods with no place", groups, [
    ["Pods", "number", (group) => countCell(group.length)],
    ["Workloads", "sentence", workloadsOf],
    ["Reason", "category", ([{ reason }]) => ({ text: reason, tone: "bad" })],
    ["Why", "sentence", ([{ message }]) => message],
  ]);
}

function costs(before: readonly MappedNode[], after: readonly MappedNode[]): Table | undefined {
  const isBefore = new Set(before);
  const groups = groupBy([...after, ...before], ({ pool, traits }) => `${pool} ${traits[0]}`).map((nodes) => ({
    example: nodes[0],
    was: nodes.filter((node) => isBefore.has(node)),
    is: nodes.filter((node) => !isBefore.has(node)),
  }));
  const price = (nodes: readonly MappedNode[]): number => sumOf(nodes, ({ pricePerHour }) => pricePerHour);
  const cost = (nodes: readonly MappedNode[]): RichCell =>
    monthlyCell(
      nodes.some(({ pricePerHour }) => pricePerHour === undefined) ? undefined : price(nodes),
      nodes.some(({ priceIsEstimate }) => priceIsEstimate),
    );
  const earlier: ColumnOf<(typeof groups)[number]>[] = [
    ["Nodes before", "number", ({ was }) => countCell(was.length)],
    ["A month before", "bar", ({ was }) => cost(was)],
  ];
  groups.sort((a, b) => price(b.is) - price(a.is) || price(b.was) - price(a.was));
  return table("By pool and instance type", groups, [
    ["Pool", "category", ({ example }) => example.pool],
    ["Type", "name", ({ example }) => example.traits[0] ?? "?"],
    ...(before.length > 0 ? earlier : []),
    ["Nodes", "number", ({ is }) => countCell(is.length)],
    ["A month", "bar", ({ is }) => cost(is)],
  ]);
}

function decisions(view: PlanView): (Table | undefined)[] {
  const placed = groupBy(view.placements, ({ node }) => node);
  const relaxed = groupBy(view.relaxations, ({ dropped }) => dropped.join("; "));
  return [
    table("Launch", view.launches, [
      ["Node", "name", ({ name }) => name],
      ["Type", "category", ({ instanceType }) => instanceType],
      ["Zone", "category", ({ zone }) => zone],
      ["Capacity", "category", ({ capacityType }) => capacityType],
      ["A month", "number", (each) => monthlyCell(each.pricePerHour, each.priceIsEstimate)],
      ["For", "sentence", ({ pods }) => workloadsOf(pods)],
    ]),
    table("Scale machine pools", view.scalings, [
      ["Pool", "name", ({ pool }) => pool],
      ["From", "number", ({ from }) => countCell(from)],
      ["To", "number", ({ to }) => countCell(to)],
      ["Why", "sentence", ({ message }) => message],
    ]),
    table("Remove", view.removals, [
      ["Node", "name", ({ node }) => node],
      ["A month", "number", (each) => monthlyCell(each.pricePerHour, each.priceIsEstimate)],
      ["Wave", "number", ({ wave }) => countCell(wave)],
      ["Reason", "category", ({ reason }) => reason],
      ["Why", "sentence", ({ message }) => message],
      ["Replaced by", "sentence", ({ replacedBy }) => listWithin(replacedBy, LIST_WIDTH)],
    ]),
    table("Keep", view.kept, [
      ["Node", "name", ({ node }) => node],
      ["A month", "number", (each) => monthlyCell(each.pricePerHour, each.priceIsEstimate)],
      ["Reason", "category", ({ reason }) => reason],
      ["Why", "sentence", ({ message }) => message],
    ]),
    table("Place on existing nodes", placed, [
      ["Node", "name", ([{ node }]) => node],
      ["Pods", "number", (group) => countCell(group.length)],
      ["Workloads", "sentence", workloadsOf],
    ]),
    table("Give up preferences", relaxed, [
      ["Workloads", "sentence", workloadsOf],
      ["Given up", "sentence", ([{ dropped }]) => dropped.join("; ")],
    ]),
  ];
}

export function planPage(planned: Planned, settled = false): Page {
  const view = planView(planned);
  const { before, after } = planNodes(planned);
  const { unpricedNodes } = view.summary;
  const unpriced = unpricedNodes > 0 ? ` They leave out ${plural(unpricedNodes, "node")} of unknown price.` : "";
  const what = settled ? "Where the controller would settle" : "The controller's next step";
  const views = [
    { title: "After the plan", nodes: after },
    { title: "Before", nodes: before },
  ];
  return {
    command: settled ? "plan --settle" : "plan",
    title: titleOf(view),
    subtitle: `${what}, as of ${timestampOf(planned.snapshot.nowMillis)}`,
    figures: figuresOf(view, after),
    sections: [
      ...section("No place", [noPlace(view)], { tone: "bad" }),
      ...section("Nodes", [nodeMap(views)], { intro: NODE_MAP_INTRO }),
      ...section("Cost", [costs(before, after)], {
        intro: `Prices are the instances' alone, for a month of 730 hours, and ~ marks an estimate.${unpriced}`,
      }),
      ...section("Decisions", decisions(view)),
      ...section("Warnings", [list(view.warnings)], { tone: "caution" }),
    ],
  };
}
