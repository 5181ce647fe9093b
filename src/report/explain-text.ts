import { parseAmount } from "../model/resources.ts";
import { type Column, formatColumns } from "./columns.ts";
import type { NodeExplanation, PodExplanation } from "./explain-view.ts";
import { firstOf, type Layout, MOST_ROWS, section } from "./layout.ts";
import { formatHourly, formatMonthly, formatShare, groupBy, listWithin, plural, wrap } from "./text.ts";

const POD_HEADLINES: Readonly<Record<PodExplanation["outcome"], string>> = {
  Running: "has a node",
  Placed: "goes to an existing node",
  Launched: "goes to a new node",
  Unschedulable: "has no place",
  NotPlanned: "is not planned",
};

const NODE_HEADLINES: Readonly<Record<NodeExplanation["outcome"], string>> = {
  Kept: "stays",
  Removed: "leaves",
  Launched: "is new",
};

function describeRequests(requests: PodExplanation["requests"]): string {
  const amounts = Object.entries(requests).map(([name, quantity]) => `${name} ${quantity}`);
  return amounts.join(", ") || "nothing";
}

function existingNodes({ nodes }: PodExplanation, layout: Layout): string[] {
  const room = layout.width - 2;
  const groups = groupBy(nodes, ({ node, misfits }) => (layout.all ? node : misfits.map(({ rule }) => rule).join()));
  // The nodes that fail the fewest rules are the nearest to taking it.
  groups.sort((a, b) => a[0].misfits.length - b[0].misfits.length);
  return firstOf(groups, MOST_ROWS, layout, (shown) =>
    shown.flatMap((group) => {
      const [{ node, misfits }] = group;
      const problems = misfits.map(({ rule, problem }) => `${rule}: ${problem}`);
      if (problems.length === 0)
        problems.push("It fits as things are, but the plan needs that room or removes the node.");
      const example = group.length > 1 && misfits.length > 0 ? `; on ${node}:` : "";
      const names = listWithin(
        group.map((each) => each.node),
        room - example.length,
      );
      return [names + example, ...problems.flatMap((problem) => wrap(problem, room, "  "))];
    }),
  );
}

export function podText(explanation: PodExplanation, layout: Layout): string {
  const { pod, outcome, reason, message, requests, droppedPreferences, nodePools, nodes } = explanation;
  const room = layout.width - 2;
  // The message of a refused pod sums up the refusals, which follow in full.
  const lines = [...(nodePools.length > 0 ? [] : wrap(message, room)), `It requests ${describeRequests(requests)}.`];
  const sections = [section(`Pod ${pod} ${POD_HEADLINES[outcome]}${reason ? ` (${reason})` : ""}`, lines, layout)];
  if (droppedPreferences.length > 0) sections.push(section("Preferences given up", droppedPreferences, layout));
  for (const { nodePool, rule, problem, fix } of nodePools) {
    sections.push(
      section(`NodePool ${nodePool}: ${rule}`, [...wrap(problem, room), ...wrap(`Fix: ${fix}`, room)], layout),
    );
  }
  if (nodes.length > 0) {
    sections.push(section(plural(nodes.length, "existing node"), existingNodes(explanation, layout), layout));
  }
  return `${sections.join("\n\n")}\n`;
}

function describeUse({ requested, allocatable }: NodeExplanation): string {
  const shares = Object.entries(requested).flatMap(([name, quantity]) => {
    const room = parseAmount(name, allocatable[name] ?? 0);
    return room > 0 ? `${name} ${formatShare(parseAmount(name, quantity) / room)}` : [];
  });
  return shares.join(", ") || "nothing";
}

export function nodeText(explanation: NodeExplanation, layout: Layout): string {
  const { node, outcome, reason, message, replacedBy, owner, pricePerHour, priceIsEstimate, pods } = explanation;
  const room = layout.width - 2;
  const machine = [explanation.instanceType, explanation.capacityType, explanation.zone, owner].filter(Boolean);
  const [hourly, monthly] = [formatHourly, formatMonthly].map((format) => format(pricePerHour, priceIsEstimate));
  const cost = `${hourly} an hour, ${monthly} a month${priceIsEstimate ? " (estimated)" : ""}`;
  const lines = [
    ...wrap(message, room),
    "",
    `Machine      ${machine.join(", ") || "unknown"}`,
    `Cost         ${pricePerHour === undefined ? "unknown" : cost}`,
    `Requested    ${describeUse(explanation)}`,
    ...(replacedBy.length > 0 ? [`Replaced by  ${replacedBy.join(", ")}`] : []),
  ];
  const sections = [section(`Node ${node} ${NODE_HEADLINES[outcome]} (${reason})`, lines, layout)];
  const columns: Column<(typeof pods)[number]>[] = [
    { title: "POD", cell: ({ pod }) => pod },
    { title: "REQUESTS", cell: ({ requests }) => describeRequests(requests) },
  ];
  if (pods.some(({ movesTo }) => movesTo)) columns.push({ title: "MOVES TO", cell: ({ movesTo }) => movesTo ?? "-" });
  if (pods.length > 0) {
    const table = firstOf(pods, MOST_ROWS, layout, (shown) => formatColumns(columns, shown, room));
    sections.push(section(plural(pods.length, "pod"), table, layout));
  }
  return `${sections.join("\n\n")}\n`;
}
