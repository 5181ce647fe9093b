import type { SimulationResult } from "../../simulate/result.ts";
import { formatSpan } from "../span.ts";
import { formatCount, formatMonthly, formatShare, HOURS_PER_MONTH, plural } from "../text.ts";
import { list, section, table } from "./blocks.ts";
import { NODE_MAP_INTRO, nodeMap } from "./node-map.ts";
import type { Chart, Figure, Page } from "./page.ts";
import {
  DECISION_COLUMNS,
  limitSeries,
  mappedNodes,
  seriesOf,
  subtitleOf,
  timeline,
  WORKLOAD_COLUMNS,
} from "./simulation-parts.ts";

function figuresOf({ summary, durationSeconds, workloads }: SimulationResult): Figure[] {
  const { costIsEstimate, podsNeverPlaced, launchesOverLimit, secondsAtLimit, pendingSeconds } = summary;
  const atLimit = secondsAtLimit > 0 ? `, at the limit for ${formatSpan(secondsAtLimit)}` : "";
  const overLimit = launchesOverLimit > 0 ? `, ${formatCount(launchesOverLimit)} launched over it` : "";
  return [
    {
      label: "Cost a month",
      value: formatMonthly(summary.monthlyCost / HOURS_PER_MONTH, costIsEstimate),
      note: `${costIsEstimate ? "~" : ""}$${summary.cost.toFixed(2)} in ${formatSpan(durationSeconds)}`,
    },
    {
      label: "Nodes on average",
      value: summary.meanNodes.toFixed(1),
      note: `${formatCount(summary.peakNodes)} at most${atLimit}${overLimit}`,
      tone: launchesOverLimit > 0 ? "bad" : undefined,
    },
    {
      label: "CPU requested",
      value: formatShare(summary.cpuUtilisation),
      note: `memory ${formatShare(summary.memoryUtilisation)}`,
    },
    {
      label: "Wait for a node, p95",
      value: formatSpan(pendingSeconds.p95),
      note:
        podsNeverPlaced > 0
          ? `${plural(podsNeverPlaced, "pod")} never got one`
          : `${formatSpan(pendingSeconds.max)} at most`,
      tone: podsNeverPlaced > 0 ? "bad" : undefined,
    },
    {
      label: "Evictions",
      value: formatCount(summary.evictions),
      note: `in ${plural(workloads.filter(({ evictions }) => evictions > 0).length, "workload")}`,
    },
  ];
}

function chartsOf(result: SimulationResult): Chart[] {
  const room = (title: string, resource: "cpu" | "memory", unit: number): Chart => ({
    title,
    unit: "count",
    series: [
      seriesOf(result, "Requested", "area", (sample) => sample[`${resource}Requested`] / unit),
      seriesOf(result, "Allocatable", "line", (sample) => sample[`${resource}Allocatable`] / unit),
    ],
  });
  return [
    { title: "Cost an hour", unit: "dollars", series: [seriesOf(result, "Cost", "area", (each) => each.hourlyCost)] },
    {
      title: "Nodes",
      unit: "count",
      series: [seriesOf(result, "Nodes", "area", ({ nodes }) => nodes), ...limitSeries(result)],
    },
    {
      title: "Pods",
      unit: "count",
      series: [
        seriesOf(result, "Running", "area", ({ runningPods }) => runningPods),
        seriesOf(result, "Pending", "line", ({ pendingPods }) => pendingPods),
      ],
    },
    room("CPU, in cores", "cpu", 1000),
    room("Memory, in GiB", "memory", 2 ** 30),
  ];
}

export function simulationPage(result: SimulationResult): Page {
  const { busiest } = result;
  const views = [
    { title: `At the busiest, after ${formatSpan(busiest.atSeconds)}`, nodes: mappedNodes(result, busiest) },
    { title: "At the end", nodes: mappedNodes(result, { atSeconds: result.durationSeconds, nodes: result.nodes }) },
  ];
  const stuck = table("Pending at the end", result.unschedulable, [
    ["Pod", "name", ({ pod }) => pod],
    ["Why", "sentence", ({ message }) => message],
  ]);
  return {
    command: "simulate",
    title: `${result.scenario} under ${result.title}`,
    subtitle: subtitleOf(result),
    figures: figuresOf(result),
    sections: [
      ...section("Over time", [timeline(result, chartsOf(result))]),
      ...section("No place", [stuck], { tone: "bad" }),
      ...section("Nodes", [nodeMap(views)], { intro: NODE_MAP_INTRO }),
      ...section("Decisions", [table("Launches, removals and events", result.decisions, DECISION_COLUMNS)]),
      ...section("Workloads", [table("Waits and evictions", result.workloads, WORKLOAD_COLUMNS)]),
      ...section("Assumptions", [list(result.assumptions)]),
      ...section("Warnings", [list(result.warnings)], { tone: "caution" }),
    ],
  };
}
