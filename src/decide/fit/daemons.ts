import type { Node } from "../../model/node.ts";
import type { DaemonSet, Pod } from "../../model/pod.ts";
import type { Host } from "./host.ts";
import { nodeAffinityMisfit } from "./node-affinity.ts";
import { taintMisfit } from "./taints.ts";

export function daemonSetsOn(daemonSets: readonly DaemonSet[], host: Host): DaemonSet[] {
  return daemonSets.filter(({ pod }) => !taintMisfit(pod.shape, host) && !nodeAffinityMisfit(pod.shape, host));
}

/** The DaemonSet pods that a new node has yet to get. Their room is not free. */
export function awaitedDaemons(daemonSets: readonly DaemonSet[], node: Node): Pod[] {
  if (node.phase !== "Starting" && !node.steered) return [];
  const daemons = node.pods.filter((pod) => pod.role === "Daemon");
  const bound = new Set(daemons.map((pod) => `${pod.namespace}/${pod.owner?.name}`));
  return daemonSetsOn(daemonSets, node).flatMap(({ id, pod }) => (bound.has(id) ? [] : [pod]));
}
