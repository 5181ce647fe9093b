import type { Provisioning } from "../../model/decision.ts";
import type { Kept } from "../../model/move.ts";
import type { Node } from "../../model/node.ts";
import type { Plan, Removal } from "../../model/plan.ts";
import type { Pod } from "../../model/pod.ts";
import type { Launch, Relaxation } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { netScalings } from "../pools/apply.ts";
import { refusalToScale } from "../pools/provision.ts";
import { podsToMove } from "./pods.ts";
import type { Rehearsal } from "./rehearsal.ts";

/** What is known at the end of a rehearsal. */
export interface Outcome extends Pick<Provisioning, "unschedulable"> {
  readonly relaxations: readonly Relaxation[];
  readonly kept: readonly Kept[];
  readonly warnings: readonly string[];
}

function asLaunched(launch: Launch, node: Node, original: (pod: Pod) => Pod): Launch {
  const pods = podsToMove(node).map(original);
  const planned = new Set(launch.pods.map(({ id }) => id));
  const asPlanned = pods.every(({ id }) => planned.has(id));
  if (asPlanned && pods.length === planned.size) return launch;
  // The alternatives were chosen for the pods that it was launched for.
  return { ...launch, pods, requested: node.requested, alternatives: asPlanned ? launch.alternatives : [] };
}

/** The difference between the start and the end. A node that came and went again is in neither list. */
export function netPlan(start: Snapshot, rehearsal: Rehearsal, outcome: Outcome): Plan {
  const { snapshot: end, departures, peakNodes, evictions, waves } = rehearsal;
  const origins = new Map<string, { pod: Pod; node?: string }>(start.pending.map((pod) => [pod.id, { pod }]));
  for (const { name, pods, expectedPods } of start.nodes) {
    for (const pod of [...pods, ...expectedPods]) origins.set(pod.id, { pod, node: name });
  }
  const original = (pod: Pod): Pod => origins.get(pod.id)?.pod ?? pod;
  const endNodes = new Map(end.nodes.map((node) => [node.name, node]));
  const launches = [...rehearsal.launches.values()].flatMap((launch) => {
    const node = endNodes.get(launch.name);
    return node ? [asLaunched(launch, node, original)] : [];
  });
  const placements = end.nodes.flatMap((node) => {
    if (rehearsal.launches.has(node.name)) return [];
    const arrived = podsToMove(node).filter(({ id }) => origins.get(id)?.node !== node.name);
    return arrived.map((pod) => ({ pod: original(pod), node: node.name }));
  });
  const newHomes = new Map(launches.flatMap(({ name, pods }) => pods.map(({ id }) => [id, name])));
  const removals = start.nodes.flatMap((node): Removal[] => {
    const departure = departures.get(node.name);
    if (!departure) return [];
    const holders = new Set(podsToMove(node).flatMap(({ id }) => newHomes.get(id) ?? []));
    const replacedBy =
      holders.size > 0
        ? [...holders]
        : departure.launches.filter((name) => endNodes.has(name) && departure.launches.length === 1);
    const { reason, message } = departure.move;
    return [{ node: node.name, reason, message, replacedBy, wave: departure.wave }];
  });
  const startNames = new Set(start.nodes.map(({ name }) => name));
  return {
    ...{ launches, placements, removals, peakNodes, evictions, waves, scalings: netScalings(rehearsal.scalings) },
    unschedulable: outcome.unschedulable.map((each) => ({ ...each, pod: original(each.pod) })),
    relaxations: [
      ...new Map(outcome.relaxations.map((each) => [each.pod.id, { ...each, pod: original(each.pod) }])).values(),
    ],
    kept: outcome.kept.filter(({ node }) => startNames.has(node) && endNodes.has(node)),
    warnings: [...start.warnings, refusalToScale(start) ?? [], ...outcome.warnings].flat(),
  };
}
