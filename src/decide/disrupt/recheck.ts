import type { Kept } from "../../model/move.ts";
import { type MoveRecord, movePartOf } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import type { Placement } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { describeMisfit } from "../fit/misfit.ts";
import { misfitsOf } from "../fit/misfits.ts";
import { schedule } from "../schedule.ts";
import { arrivalHold, drainHold, poolOf } from "./eligibility.ts";
import { withoutLeavingTaints } from "./fork.ts";
import { type Hold, keptBy } from "./hold.ts";
import { budgetRoom } from "./node-budgets.ts";
import { podBudgetHold } from "./pod-budgets.ts";
import { podsToMove, restartWeightOf, sumOf } from "./pods.ts";
import { costOfNodes } from "./rehome.ts";
import { outdated } from "./replace.ts";
import { passedLimit, passedLimitHold } from "./slots.ts";
import { recoveringIn, type UnderWay, underWay } from "./under-way.ts";

function causeHold(snapshot: Snapshot, record: MoveRecord, node: Node): Hold | undefined {
  const pool = poolOf(snapshot, node);
  if (!pool) return { reason: "NodePoolMissing", problem: "its NodePool is gone" };
  if (record.reason === "Empty" && restartWeightOf(node) > 0) {
    return { reason: "NotEmpty", problem: `pod ${podsToMove(node)[0]?.id} has come to it` };
  }
  if (record.reason === "Drifted" && !outdated(snapshot, { node, pool })) {
    return { reason: "NotDrifted", problem: `it matches NodePool/${pool.name} again` };
  }
  const own = record.victims.filter((each) => each.phase !== "Deleting" && poolOf(snapshot, each) === pool);
  const room = budgetRoom(snapshot, pool, record.reason, own);
  return own.indexOf(node) < room.nodes ? undefined : room.hold;
}

function drainFirstHold(snapshot: Snapshot, node: Node, { places }: UnderWay): Hold | undefined {
  const passed = passedLimit(snapshot, node);
  if (passed) return passedLimitHold(passed);
  const ready = new Set(snapshot.nodes.filter(({ phase }) => phase === "Ready").map(({ name }) => name));
  const homeless = podsToMove(node).filter(({ id }) => !ready.has(places.get(id)?.node ?? ""));
  return podBudgetHold(snapshot, node.pods, { homeless: new Set(homeless.map(({ id }) => id)) });
}

/** Whether a victim has begun to drain, or is gone and has taken its part of the record with it. */
function hasBegun({ victims, laterVictims, launched, replacements }: MoveRecord): boolean {
  const placesIn = (nodes: readonly Node[]): number => {
    const places = nodes.flatMap((node) => movePartOf(node)?.places ?? []);
    return sumOf(places, ({ node, count }) => (replacements.includes(node) ? count : 0));
  };
  return (
    victims.some(({ phase }) => phase === "Deleting") || placesIn([...victims, ...laterVictims]) < placesIn(launched)
  );
}

/** The cloud may have given dearer types than the first choice. Once a pod has moved, it is too late to care. */
function savingHold({ settings }: Snapshot, record: MoveRecord): Hold | undefined {
  const { reason, victims, laterVictims, launched } = record;
  if (reason !== "Underutilized" || launched.length === 0 || hasBegun(record)) return undefined;
  if (launched.some((node) => podsToMove(node).length > 0)) return undefined;
  if (costOfNodes(settings, launched) < costOfNodes(settings, [...victims, ...laterVictims])) return undefined;
  return { reason: "NoSaving", problem: "its replacements turned out to cost as much" };
}

/** A spread is left out: it holds once all the pods have moved, not for each alone. */
function lostPlace(view: Snapshot, record: MoveRecord, { pod, node }: Placement): string | undefined {
  if (record.launched.some(({ name }) => name === node)) return undefined;
  const target = view.nodes.find(({ name }) => name === node);
  const misfit = target && misfitsOf(view, pod, { spreads: false })(target)[0];
  return misfit && `pod ${pod.id} can no longer go to ${node}: ${describeMisfit(misfit)}`;
}

function placeHolds(record: MoveRecord, victims: readonly Node[], moves: UnderWay): Map<string | undefined, Hold> {
  const view = withoutLeavingTaints(moves.view);
  const holds = new Map<string | undefined, Hold>();
  const pods = victims.flatMap(podsToMove);
  for (const pod of pods) {
    const place = moves.places.get(pod.id);
    const problem = place && lostPlace(view, record, place);
    if (problem) holds.set(pod.nodeName, { reason: "NoPlace", problem });
  }
  const rest = pods.filter(({ id }) => !moves.places.has(id));
  if (rest.length === 0) return holds;
  const without = new Set(victims.map(({ name }) => name));
  const canReceive = ({ phase }: Node): boolean => phase === "Ready";
  const plan = schedule(view, { pods: rest, allowances: [], without, canReceive, effort: "Quick" });
  for (const pod of [
    ...plan.launches.flatMap((launch) => launch.pods),
    ...plan.unschedulable.map((each) => each.pod),
  ]) {
    holds.set(pod.nodeName, { reason: "NoPlace", problem: `no node has room for pod ${pod.id}` });
  }
  return holds;
}

/** Why victims of a recorded move may not be drained after all. Empty where all that are not yet deleting may be. */
export function recheckMove(snapshot: Snapshot, moveId: string): Kept[] {
  const moves = underWay(snapshot);
  const record = moves.records.find(({ id }) => id === moveId);
  if (!record || record.order === "Forced") return [];
  const victims = record.victims.filter(({ phase }) => phase !== "Deleting");
  const recovering = recoveringIn(moves.records);
  const unsaved = savingHold(snapshot, record);
  const unplaced = placeHolds(record, victims, moves);
  return victims.flatMap((node) => {
    const drainsFirst = record.order === "DrainFirst" && record.launched.length === 0;
    const hold =
      drainHold(snapshot, node, record.reason, { recovering }) ??
      arrivalHold(node) ??
      causeHold(snapshot, record, node) ??
      (drainsFirst ? drainFirstHold(snapshot, node, moves) : undefined) ??
      unplaced.get(node.name) ??
      unsaved;
    return hold ? [keptBy(node, hold)] : [];
  });
}
