// Snapshots of what the cluster would be after a plan. Nodes that it does not touch stay the same objects.

import { HOSTNAME_LABEL, LEAVING_TAINT } from "../../model/names.ts";
import { type Node, nodeWith } from "../../model/node.ts";
import { compareText } from "../../model/order.ts";
import type { Pod } from "../../model/pod.ts";
import { maxResources, subtractResources, sumResources } from "../../model/resources.ts";
import type { Launch, Placement } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { grouped } from "./pods.ts";

export const requestsOf = (pods: readonly Pod[]): Node["requested"] =>
  sumResources(pods.map((pod) => pod.shape.requests));
export const byName = (a: Node, b: Node): number => compareText(a.name, b.name);

/** It holds no pod yet, and is charged for the largest of its choices. */
function startingNode(snapshot: Snapshot, launch: Launch): Node {
  const { name, nodePool, instanceType, offering, alternatives } = launch;
  const pool = snapshot.nodePools.find((each) => each.name === nodePool);
  return nodeWith(
    {},
    {
      name,
      owner: { kind: "NodePool", name: nodePool },
      registered: false,
      phase: "Starting",
      labels: { ...launch.labels, [HOSTNAME_LABEL]: name },
      annotations: pool?.annotations ?? {},
      taints: pool?.taints ?? [],
      steered: false,
      capacity: alternatives.reduce(
        (most, each) => maxResources(most, each.instanceType.capacity),
        instanceType.capacity,
      ),
      allocatable: instanceType.allocatable,
      attachLimits: instanceType.attachLimits,
      pods: [],
      expectedPods: [],
      requested: {},
      pricePerHour: offering.pricePerHour,
      priceIsEstimate: offering.priceIsEstimate,
      diskCostPerHour: instanceType.diskCostPerHour,
      createdAtMillis: snapshot.nowMillis,
      lastPodEventMillis: snapshot.nowMillis,
      conditions: new Map(),
    },
  );
}

export interface Arrivals {
  readonly launches: readonly Launch[];
  readonly placements: readonly Placement[];
}

function placementsOf({ launches, placements }: Arrivals): Placement[] {
  return [...placements, ...launches.flatMap(({ name, pods }) => pods.map((pod) => ({ pod, node: name })))];
}

/** What arrives for a pod that is ending is its successor, which a spread counts. */
const asArrived = (pod: Pod): Pod => (pod.terminating ? { ...pod, terminating: false } : pod);

/** The pods are taken from where they are, and expected where they go. A pod whose node is unknown is left out. */
export function withArrivals(snapshot: Snapshot, arrivals: Arrivals): Snapshot {
  const placements = placementsOf(arrivals);
  if (placements.length + arrivals.launches.length === 0) return snapshot;
  const moved = new Set(placements.map(({ pod }) => pod.id));
  const sources = new Set(placements.map(({ pod }) => pod.nodeName));
  const byTarget = grouped(placements, ({ node }) => node);
  const started = arrivals.launches.map((launch) => startingNode(snapshot, launch));
  const nodes = [...snapshot.nodes, ...started].map((node) => {
    if (!sources.has(node.name) && !byTarget.has(node.name)) return node;
    const coming = byTarget.get(node.name)?.map(({ pod }) => asArrived(pod)) ?? [];
    const going = requestsOf(node.pods.filter(({ id }) => moved.has(id)));
    return nodeWith(node, {
      pods: node.pods.filter(({ id }) => !moved.has(id)),
      expectedPods: [...node.expectedPods, ...coming],
      requested: sumResources([subtractResources(node.requested, going), requestsOf(coming)]),
    });
  });
  if (started.length > 0) nodes.sort(byName);
  return { ...snapshot, nodes, pending: snapshot.pending.filter(({ id }) => !moved.has(id)) };
}

export function withNodes(snapshot: Snapshot, names: ReadonlySet<string>, change: (node: Node) => Node): Snapshot {
  if (names.size === 0) return snapshot;
  return { ...snapshot, nodes: snapshot.nodes.map((node) => (names.has(node.name) ? change(node) : node)) };
}

/** Takes no pod, not even one that tolerates every taint. */
export const closed = (node: Node): Node => nodeWith(node, { allocatable: {} });
export const deleting = (node: Node): Node => nodeWith(node, { phase: "Deleting" });
export const unfenced = (node: Node): Node =>
  nodeWith(node, { taints: node.taints.filter(({ key }) => key !== LEAVING_TAINT) });

const untainted = new WeakMap<Node, Node>();

/** That taint only follows what decisions say, so they must not follow it. */
export function withoutLeavingTaints(snapshot: Snapshot): Snapshot {
  const tainted = snapshot.nodes.filter(({ taints }) => taints.some(({ key }) => key === LEAVING_TAINT));
  return withNodes(snapshot, new Set(tainted.map(({ name }) => name)), (node) => {
    const bare = untainted.get(node) ?? unfenced(node);
    untainted.set(node, bare);
    return bare;
  });
}
