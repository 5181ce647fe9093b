import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { labelOf } from "../../model/requirements.ts";

const DELETION_COST_ANNOTATION = "controller.kubernetes.io/pod-deletion-cost";

const movable = new WeakMap<Node, readonly Pod[]>();

/** The pods that need room elsewhere once the node goes. A StatefulSet makes a pod anew only when the old one is gone. */
export function podsToMove(node: Node): readonly Pod[] {
  const pods =
    movable.get(node) ??
    node.pods.filter((pod) => pod.role === "Workload" && (!pod.terminating || pod.owner?.kind === "StatefulSet"));
  movable.set(node, pods);
  return pods;
}

/** What restarting a pod counts for: 1 for an ordinary one, from 0 to 10 by deletion cost and priority. */
function restartWeight(pod: Pod): number {
  const deletionCost = Number(labelOf(pod.annotations, DELETION_COST_ANNOTATION)) || 0;
  return Math.min(10, Math.max(0, 1 + deletionCost / 2 ** 27 + pod.shape.priority / 2 ** 25));
}

const weights = new WeakMap<Node, number>();

export function restartWeightOf(node: Node): number {
  const weight = weights.get(node) ?? sumOf(podsToMove(node), restartWeight);
  weights.set(node, weight);
  return weight;
}

export function sumOf<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

export function grouped<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
