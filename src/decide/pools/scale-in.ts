import { type Departure, type MachinePool, SCALING_IN_ANNOTATION, type Scaling } from "../../model/machine-pool.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { labelOf } from "../../model/requirements.ts";
import { amountOf } from "../../model/resources.ts";
import type { Placement } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { drainHold } from "../disrupt/eligibility.ts";
import { podsToMove } from "../disrupt/pods.ts";
import { rolloutHold } from "../disrupt/protection.ts";
import { schedule } from "../schedule.ts";
import { netScalings, withScalings } from "./apply.ts";
import { scalesPools } from "./scale-up.ts";

/** As Cluster Autoscaler: this many empty nodes at once, and one that has to be drained. */
const MOST_AT_ONCE = 10;
const MOST_PROBES = 30;

export function machineOf({ owner }: Node): string | undefined {
  return owner.kind === "MachinePool" ? owner.machine : undefined;
}

export function poolOfNode({ machinePools }: Snapshot, { owner }: Node): MachinePool | undefined {
  return owner.kind === "MachinePool" ? machinePools.find(({ name }) => name === owner.name) : undefined;
}

export function isScalingIn(node: Node): boolean {
  return labelOf(node.annotations, SCALING_IN_ANNOTATION) !== undefined;
}

function utilizationOf({ requested, allocatable }: Node): number {
  const shares = Object.keys(requested)
    .filter((name) => name !== "pods" && name !== "ephemeral-storage")
    .map((name) => amountOf(requested, name) / amountOf(allocatable, name));
  return Math.max(0, ...shares);
}

function keepsData(pod: Pod): boolean {
  return (
    pod.localStorage === true && labelOf(pod.annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict") !== "true"
  );
}

/** The nodes of scalable pools that are little used and that nothing protects. It does not ask where their pods go. */
export function idleNodes(snapshot: Snapshot): Node[] {
  if (!scalesPools(snapshot)) return [];
  return snapshot.nodes.filter((node) => {
    const pool = poolOfNode(snapshot, node);
    if (!pool?.bounds || !pool.policy.scaleDown || node.phase !== "Ready" || !machineOf(node) || isScalingIn(node))
      return false;
    const pods = podsToMove(node);
    if (node.expectedPods.length > 0 || (pods.length > 0 && utilizationOf(node) >= pool.policy.utilizationThreshold))
      return false;
    if (pool.policy.sparesLocalStorage && pods.some(keepsData)) return false;
    return !drainHold(snapshot, node, "Underutilized") && !rolloutHold(snapshot, node);
  });
}

/** When an idle node may go: it has been idle for long enough, and no machine was added lately. */
export function ripeAtMillis(snapshot: Snapshot, node: Node, idleSinceMillis: number): number {
  const { unneededMillis = 0, delayAfterAddMillis = 0 } = poolOfNode(snapshot, node)?.policy ?? {};
  const newest = snapshot.nodes.reduce(
    (latest, each) => (each.owner.kind === "MachinePool" ? Math.max(latest, each.createdAtMillis) : latest),
    0,
  );
  return Math.max(idleSinceMillis + unneededMillis, newest + delayAfterAddMillis);
}

/** Where the node's pods would go with no new node; `undefined` if one would have no place or lose a preference. */
export function placesElsewhere(snapshot: Snapshot, node: Node): readonly Placement[] | undefined {
  const pods = podsToMove(node);
  if (pods.length === 0) return [];
  const canReceive = (other: Node): boolean => other.phase === "Ready" && !isScalingIn(other);
  const request = { pods, allowances: [], without: new Set([node.name]), canReceive, effort: "Quick" } as const;
  const { placements, relaxations } = schedule({ ...snapshot, nodePools: [] }, request);
  return placements.length === pods.length && relaxations.length === 0 ? placements : undefined;
}

/**
 * The machines to take out of their pools: failed ones, and idle ones whose pods fit elsewhere. A snapshot does not
 * show when pods left a node, so the controller passes what it saw as `idleSince`.
 */
export function scaleIn(start: Snapshot, idleSince = (node: Node): number => node.lastPodEventMillis): Scaling[] {
  if (!scalesPools(start)) return [];
  const steps: Scaling[] = [];
  let snapshot = start;
  const remove = (pool: MachinePool, departure: Departure, why: string): void => {
    const message = `${pool.kind.kind} ${pool.name} loses ${departure.node}: ${why}.`;
    const step = {
      pool: pool.name,
      from: pool.replicas,
      to: pool.replicas - 1,
      message,
      adds: [],
      removes: [departure],
    };
    steps.push(step);
    snapshot = withScalings(snapshot, [step]);
  };
  for (const node of start.nodes) {
    const pool = poolOfNode(snapshot, node);
    const failed = pool?.failedMachines.find(({ machine }) => machine === machineOf(node));
    if (!pool || !failed || pool.removedMachines.includes(failed.machine) || !isAboveMinimum(snapshot, pool)) continue;
    remove(pool, { machine: failed.machine, node: node.name, failed: true, placements: [] }, failed.problem);
  }
  const underWay = start.nodes.filter(isScalingIn);
  let mayDrain = underWay.every((node) => podsToMove(node).length === 0);
  const ripe = idleNodes(start).filter((node) => start.nowMillis >= ripeAtMillis(start, node, idleSince(node)));
  let probes = 0;
  for (const node of ripe.sort(
    (a, b) => podsToMove(a).length - podsToMove(b).length || utilizationOf(a) - utilizationOf(b),
  )) {
    const pool = poolOfNode(snapshot, node);
    const empty = podsToMove(node).length === 0;
    if (underWay.length + steps.length >= MOST_AT_ONCE || !(empty || (mayDrain && probes++ < MOST_PROBES))) break;
    // Beside a failed Machine, the pool's controller may remove that one in place of the one that was drained.
    if (!pool || pool.failedMachines.length > 0 || !isAboveMinimum(snapshot, pool)) continue;
    const placements = placesElsewhere(snapshot, node);
    if (!placements) continue;
    mayDrain &&= empty;
    const why = empty ? "it is empty" : "it is little used, and its pods fit elsewhere";
    remove(pool, { machine: machineOf(node) ?? "", node: node.name, failed: false, placements }, why);
  }
  return netScalings(steps);
}

function isAboveMinimum(snapshot: Snapshot, pool: MachinePool): boolean {
  const draining = snapshot.nodes.filter(
    (node) => node.phase !== "Deleting" && isScalingIn(node) && poolOfNode(snapshot, node) === pool,
  );
  const stillCounted = draining.filter((node) => !pool.removedMachines.includes(machineOf(node) ?? ""));
  return pool.bounds !== undefined && pool.replicas - stillCounted.length > pool.bounds.min;
}
