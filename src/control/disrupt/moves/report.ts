import { perMonth } from "../../../decide/disrupt/hold.ts";
import type { Kept, Move, RemovalReason } from "../../../model/move.ts";
import type { MoveRecord } from "../../../model/move-record.ts";
import type { Node } from "../../../model/node.ts";
import type { Context } from "../../context.ts";
import { counter } from "../../metrics.ts";
import { announce } from "./members.ts";

const DECISION_LABELS = ["decision", "reason", "consolidation_type"];

/** Karpenter's metrics name reasons in snake case. */
export function metricName(reason: RemovalReason): string {
  return reason.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase();
}

const CAUSES: Readonly<Record<RemovalReason, string>> = {
  Empty: "It runs no workload pods",
  Underutilized: "Its pods can run for less",
  Drifted: "It has drifted",
  Expired: "It is about to expire",
  MakeRoom: "Moving its pods makes room for pending ones",
  Unhealthy: "It is unhealthy",
};
const MOST_NAMES = 5;

/** From the record alone, since the leader that decided on the move may be gone. */
export function describeRemoval({ reason, replacements, savingPerHour }: MoveRecord): string {
  const others = replacements.length > MOST_NAMES ? ` and ${replacements.length - MOST_NAMES} more` : "";
  const replaced =
    replacements.length > 0 && `It is replaced by ${replacements.slice(0, MOST_NAMES).join(", ")}${others}`;
  const saves = savingPerHour > 0 && `The move saves ${perMonth(savingPerHour)}`;
  return `${[CAUSES[reason], replaced, saves].filter(Boolean).join(". ")}.`;
}

function decisionLabels(reason: RemovalReason, victims: number, launches: number): Record<string, string> {
  const types: Partial<Record<RemovalReason, string>> = {
    Empty: "empty",
    Underutilized: victims > 1 ? "multi" : "single",
  };
  const decision = launches > 0 ? "replace" : "delete";
  return { decision, reason: metricName(reason), consolidation_type: types[reason] ?? "" };
}

export function countDecision({ metrics }: Context, { reason, victims, laterVictims, launches }: Move): void {
  const name = "karpenter_voluntary_disruption_decisions_total";
  const labels = decisionLabels(reason, victims.length + laterVictims.length, launches.length);
  counter(metrics, name, "Moves that Tenon started.", DECISION_LABELS).inc(labels);
}

export function countFailure({ metrics }: Context, { reason, victims, laterVictims, replacements }: MoveRecord): void {
  const name = "karpenter_voluntary_disruption_queue_failures_total";
  const labels = decisionLabels(reason, victims.length + laterVictims.length, replacements.length);
  counter(metrics, name, "Moves that were undone.", DECISION_LABELS).inc(labels);
}

export function countSaving({ metrics }: Context, { reason, savingPerHour }: MoveRecord): void {
  const help = "The hourly savings of all the moves that were carried out, added up.";
  const savings = counter(metrics, "tenon_savings_dollars_per_hour_total", help, ["reason"]);
  if (savingPerHour > 0) savings.inc({ reason: metricName(reason) }, savingPerHour);
}

/** Reasons for which a node would stay however much its removal saved. */
const BLOCKS: ReadonlySet<string> = new Set([
  "BarePod",
  "Budget",
  "DoNotDisrupt",
  "Paused",
  "PodDisruptionBudget",
  "MoveFailed",
]);

/** Gives a function that says why each node stays, in one event whenever the reason changes. */
export function keptReporter(context: Context): (nodes: readonly Node[], kept: readonly Kept[]) => void {
  let told = new Map<string, string>();
  return (nodes, kept): void => {
    const news = new Map(kept.filter(({ node, reason }) => told.get(node) !== reason).map((each) => [each.node, each]));
    told = new Map(kept.map(({ node, reason }) => [node, reason]));
    for (const node of news.size > 0 ? nodes : []) {
      const why = news.get(node.name);
      if (!why || node.phase === "Starting" || node.phase === "Deleting") continue;
      announce(context, node, BLOCKS.has(why.reason) ? "DisruptionBlocked" : "Unconsolidatable", why.message);
    }
  };
}
