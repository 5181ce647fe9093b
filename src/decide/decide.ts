import type { Decision, Provisioning } from "../model/decision.ts";
import type { Disruption, Kept } from "../model/move.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { consolidate } from "./disrupt/consolidate.ts";
import { removeEmpty } from "./disrupt/empty.ts";
import { forceRemovals } from "./disrupt/forced.ts";
import { deleting, withArrivals, withNodes, withoutLeavingTaints } from "./disrupt/fork.ts";
import { makeRoom } from "./disrupt/make-room.ts";
import { continueMoves } from "./disrupt/next-wave.ts";
import { Pass } from "./disrupt/pass.ts";
import { doomOutdated, replaceOutdated } from "./disrupt/replace.ts";
import { reportOn } from "./disrupt/report.ts";
import { underWay } from "./disrupt/under-way.ts";
import { provision } from "./provision.ts";

export interface DisruptionOptions {
  /** Nodes that are no candidates for voluntary moves, by name, each with its reason. */
  readonly held?: ReadonlyMap<string, Kept>;
}

const NOTHING_HELD: ReadonlyMap<string, Kept> = new Map();

/** Room for pending pods and for the pods of deleting nodes. Pods that a move has a place for are bought nothing. */
export function decideProvisioning(snapshot: Snapshot): Provisioning {
  const { view, successors } = underWay(snapshot);
  const schedule = provision(view);
  // Machine pools join here: they share out `view.pending` with the NodePools, and give the `scalings`.
  return { ...schedule, placements: [...successors, ...schedule.placements], scalings: [] };
}

/** One step of the controller. Its provisioning is what follows once the forced removals have begun. */
export function decide(snapshot: Snapshot, { held = NOTHING_HELD }: DisruptionOptions = {}): Decision {
  const pass = new Pass(snapshot, underWay(snapshot).records, held);
  forceRemovals(pass);
  const begun = withNodes(snapshot, new Set(pass.moves.flatMap(({ victims }) => victims)), deleting);
  const provisioning = decideProvisioning(begun);
  const { view, places, successors } = underWay(begun);
  const placements = provisioning.placements.slice(successors.length);
  // Pods without a place come first: no move may take the room or the slots that they are about to get.
  pass.view = withoutLeavingTaints(withArrivals(view, { launches: provisioning.launches, placements }));
  doomOutdated(pass);
  continueMoves(pass, places);
  removeEmpty(pass);
  replaceOutdated(pass);
  makeRoom(pass, provisioning.unschedulable);
  const wasteful = consolidate(pass);
  return { provisioning, disruption: reportOn(pass, wasteful, held) };
}

interface Remembered {
  readonly snapshot: Snapshot;
  readonly held: readonly Kept[];
  readonly disruption: Disruption;
}

const remembered = new WeakMap<Snapshot["nodes"], Remembered>();

function stillHolds(last: Remembered, snapshot: Snapshot, held: readonly Kept[]): boolean {
  const { nowMillis, warnings: _, ...parts } = snapshot;
  return (
    last.snapshot.nowMillis <= nowMillis &&
    nowMillis < last.disruption.revisitAtMillis &&
    Object.entries(parts).every(([name, part]) => last.snapshot[name as keyof Snapshot] === part) &&
    JSON.stringify(last.held) === JSON.stringify(held)
  );
}

/** Which nodes leave now, and why the others stay. */
export function decideDisruption(snapshot: Snapshot, options: DisruptionOptions = {}): Disruption {
  if (!snapshot.nodes.some(({ owner }) => owner.kind === "NodePool")) {
    return { moves: [], kept: [], leaving: [], revisitAtMillis: Infinity };
  }
  const held = [...(options.held?.values() ?? [])];
  const last = remembered.get(snapshot.nodes);
  if (last && stillHolds(last, snapshot, held)) return last.disruption;
  const { disruption } = decide(snapshot, options);
  remembered.set(snapshot.nodes, { snapshot, held, disruption });
  return disruption;
}
