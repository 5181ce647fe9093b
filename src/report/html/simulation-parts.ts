import type { LoggedDecision, Sample, SimulationResult, WorkloadOutcome } from "../../simulate/result.ts";
import { formatSpan } from "../span.ts";
import { groupBy } from "../text.ts";
import { type ColumnOf, countCell, spanCell } from "./blocks.ts";
import { type MappedNode, NO_POOL } from "./node-map.ts";
import type { Chart, Series, Timeline } from "./page.ts";

// What the pages of `simulate` and `compare` share.

const ACTION_TONES = { Launch: "good", Remove: "bad", Event: "accent" } as const;

export const DECISION_COLUMNS: readonly ColumnOf<LoggedDecision>[] = [
  ["After", "number", ({ atSeconds }) => spanCell(atSeconds)],
  ["Action", "category", ({ action }) => ({ text: action, tone: ACTION_TONES[action] })],
  ["Node", "name", ({ node }) => node ?? ""],
  ["Reason", "category", ({ reason }) => reason],
  ["Why", "sentence", ({ message }) => message],
];

export const WORKLOAD_COLUMNS: readonly ColumnOf<WorkloadOutcome>[] = [
  ["Workload", "name", ({ workload }) => workload],
  ["New pods", "number", ({ podsCreated }) => countCell(podsCreated)],
  ["Evictions", "bar", ({ evictions }) => countCell(evictions)],
  ["Mean wait", "number", (row) => spanCell(row.pendingSeconds / (row.podsCreated || 1))],
  ["Longest wait", "number", ({ longestPendingSeconds }) => spanCell(longestPendingSeconds)],
];

export function subtitleOf({ durationSeconds, start, seed }: SimulationResult): string {
  return `${formatSpan(durationSeconds)} from ${start}, seed ${seed}. Simulated: no cloud or cluster took part.`;
}

/** The last sample is repeated at the end of the run, so that its interval is drawn too. */
export function seriesOf(
  { series }: SimulationResult,
  label: string,
  look: Series["look"],
  read: (sample: Sample) => number | undefined,
): Series {
  return { label, look, values: [...series, ...series.slice(-1)].map((sample) => read(sample) ?? null) };
}

export function limitSeries(result: SimulationResult): Series[] {
  const hasLimit = result.series.some(({ maxNodes }) => maxNodes !== undefined);
  return hasLimit ? [seriesOf(result, "Limit", "limit", ({ maxNodes }) => maxNodes)] : [];
}

export function timeline(result: SimulationResult, charts: readonly Chart[]): Timeline {
  const start = Date.parse(result.start) / 1000;
  const offsets = [...result.series.map(({ atSeconds }) => atSeconds), result.durationSeconds];
  const events = result.decisions
    .filter(({ action }) => action === "Event")
    .map(({ atSeconds, message }) => ({ time: start + atSeconds, text: message }));
  return { kind: "timeline", times: offsets.map((offset) => start + offset), charts, events };
}

function sentenceOf({ action, atSeconds, reason, message }: LoggedDecision): string {
  return `${action === "Launch" ? "Launched" : "Removed"} after ${formatSpan(atSeconds)} (${reason}): ${message}`;
}

/** The nodes of one moment, each with all that was ever decided about it. */
export function mappedNodes({ decisions }: SimulationResult, moment: SimulationResult["busiest"]): MappedNode[] {
  const stories = new Map(groupBy(decisions, ({ node }) => node ?? "").map((group) => [group[0].node, group]));
  return moment.nodes.map(({ pool, instanceType, zone, capacityType, pods, ...node }) => {
    const story = stories.get(node.name) ?? [];
    const isLeaving = story.some(({ action, atSeconds }) => action === "Remove" && atSeconds <= moment.atSeconds);
    const isBooting = Object.keys(node.allocatable).length === 0;
    return {
      ...node,
      pool: pool || NO_POOL,
      traits: [instanceType, zone, capacityType].filter(Boolean),
      pods: pods.map(({ pod, ...rest }) => ({ name: pod, ...rest })),
      badge: isLeaving
        ? { text: "leaving", tone: "bad" }
        : isBooting
          ? { text: "booting", tone: "caution" }
          : undefined,
      note: story.map(sentenceOf).join("\n") || undefined,
    };
  });
}
