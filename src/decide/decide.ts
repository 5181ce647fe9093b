import type { Decision, Provisioning } from "../model/decision.ts";
import type { Disruption } from "../model/move.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { consolidate } from "./disrupt/consolidate.ts";
import { removeEmpty } from "./disrupt/empty.ts";
import { forceRemovals } from "./disrupt/forced.ts";
import { closed, deleting, withArrivals, withNodes, withoutLeavingTaints } from "./disrupt/fork.ts";
import { makeRoom } from "./disrupt/make-room.ts";
import { continueMoves } from "./disrupt/next-wave.ts";
import { type DisruptionOptions, Pass } from "./disrupt/pass.ts";
import { doomOutdated, replaceOutdated } from "./disrupt/replace.ts";
import { reportOn } from "./disrupt/report.ts";
import { asSchedulerSees, underWay } from "./disrupt/under-way.ts";
import { allowancesOf } from "./limit/allowances.ts";
import type { Effort } from "./pack/pack.ts";
import { withScalings } from "./pools/apply.ts";
import { provisionWithPools } from "./pools/provision.ts";
import { schedule } from "./schedule.ts";

/** Room for pending pods and for the pods of deleting nodes. Pods that a move has a place for are bought nothing. */
export function decideProvisioning(snapshot: Snapshot, effort?: Effort): Provisioning {
  const { view, successors, stragglers } = underWay(snapshot);
  if (stragglers.length === 0) {
    const provisioning = provisionWithPools(view, effort);
    return { ...provisioning, placements: [...successors, ...provisioning.placements] };
  }
  const first = schedule(asSchedulerSees(snapshot), { pods: stragglers, allowances: allowancesOf(snapshot), effort });
  const launched = new Set(first.launches.map(({ name }) => name));
  const served = withNodes(withArrivals(view, first), launched, closed);
  const tried = new Set(stragglers);
  const rest = provisionWithPools({ ...served, pending: served.pending.filter((pod) => !tried.has(pod)) }, effort);
  return {
    launches: [...first.launches, ...rest.launches],
    placements: [...successors, ...first.placements, ...rest.placements],
    unschedulable: [...first.unschedulable, ...rest.unschedulable],
    relaxations: [...first.relaxations, ...rest.relaxations],
    scalings: rest.scalings,
  };
}

/** One step of the controller. Its provisioning is what follows once the forced removals have begun. */
export function decide(snapshot: Snapshot, options: DisruptionOptions = {}): Decision {
  const pass = new Pass(snapshot, underWay(snapshot).records, options);
  forceRemovals(pass);
  const begun = withNodes(snapshot, new Set(pass.moves.flatMap(({ victims }) => victims)), deleting);
  // Without a limit to share, it makes no difference to a sketch which nodes the pending pods are to get.
  const effort = pass.isSketch && allowancesOf(begun).length === 0 ? "Quick" : "Full";
  const provisioning = decideProvisioning(begun, effort);
  const { view, places, successors } = underWay(begun);
  const placements = provisioning.placements.slice(successors.length);
  // Pods without a place come first: no move may take the room or the slots that they are about to get.
  const scaled = withScalings(view, provisioning.scalings);
  pass.view = withoutLeavingTaints(withArrivals(scaled, { launches: provisioning.launches, placements }));
  doomOutdated(pass);
  continueMoves(pass, places);
  removeEmpty(pass);
  replaceOutdated(pass);
  makeRoom(pass, provisioning.unschedulable);
  const wasteful = consolidate(pass);
  return { provisioning, disruption: reportOn(pass, wasteful) };
}

interface Remembered {
  readonly snapshot: Snapshot;
  /** The options, as JSON. */
  readonly given: string;
  readonly disruption: Disruption;
}

const remembered = new WeakMap<Snapshot["nodes"], Remembered>();

function stillHolds(last: Remembered, snapshot: Snapshot, given: string): boolean {
  const { nowMillis, warnings: _, ...parts } = snapshot;
  return (
    last.snapshot.nowMillis <= nowMillis &&
    nowMillis < last.disruption.revisitAtMillis &&
    Object.entries(parts).every(([name, part]) => last.snapshot[name as keyof Snapshot] === part) &&
    last.given === given
  );
}

/** Which nodes leave now, and why the others stay. */
export function decideDisruption(snapshot: Snapshot, options: DisruptionOptions = {}): Disruption {
  if (!snapshot.nodes.some(({ owner }) => owner.kind === "NodePool")) {
    return { moves: [], kept: [], leaving: [], idle: [], revisitAtMillis: Infinity };
  }
  const given = JSON.stringify([options.sketch, ...(options.held ?? []), ...(options.resting ?? [])]);
  const last = remembered.get(snapshot.nodes);
  if (last && stillHolds(last, snapshot, given)) return last.disruption;
  const { disruption } = decide(snapshot, options);
  remembered.set(snapshot.nodes, { snapshot, given, disruption });
  return disruption;
}
