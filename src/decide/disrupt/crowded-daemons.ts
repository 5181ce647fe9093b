import { DISRUPTED_TAINT, LEAVING_TAINT } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { DaemonSet } from "../../model/pod.ts";
import { amountOf, type Resources, subtractResources, sumResources } from "../../model/resources.ts";
import { daemonSetsOn } from "../fit/daemons.ts";

function findCrowded(daemonSets: readonly DaemonSet[], node: Node): string | undefined {
  const running = new Map<string, Resources>();
  for (const pod of node.pods) {
    if (pod.role === "Daemon") running.set(`${pod.namespace}/${pod.owner?.name}`, pod.shape.requests);
  }
  let free = subtractResources(node.allocatable, node.requested);
  // The taints of the move that this finding starts must not undo the finding.
  const taints = node.taints.filter(({ key }) => key !== DISRUPTED_TAINT && key !== LEAVING_TAINT);
  for (const { id, pod } of daemonSetsOn(daemonSets, { ...node, taints })) {
    const growth = subtractResources(pod.shape.requests, running.get(id) ?? {});
    free = subtractResources(free, growth);
    const lacking = Object.keys(growth).filter((name) => amountOf(growth, name) > 0 && amountOf(free, name) < 0);
    if (lacking.length === 0) continue;
    // kube-scheduler relieves the node itself where it can preempt enough.
    const lower = node.pods.filter((other) => other.role === "Workload" && other.shape.priority < pod.shape.priority);
    const preemptible = sumResources(lower.map((other) => other.shape.requests));
    const short = lacking.find((name) => amountOf(free, name) + amountOf(preemptible, name) < 0);
    // A device that the node lacks altogether is not a matter of room.
    const fitsAtAll = lacking.every((name) => amountOf(node.allocatable, name) > 0);
    if (short && fitsAtAll) return `it has too little ${short} left for DaemonSet ${id}`;
  }
  return undefined;
}

const found = new WeakMap<Node, { daemonSets: readonly DaemonSet[]; problem: string | undefined }>();

/** A clause on the DaemonSet that was added or grew, and has no room on the node. */
export function crowdedDaemon(daemonSets: readonly DaemonSet[], node: Node): string | undefined {
  if (daemonSets.length === 0) return undefined;
  const known = found.get(node);
  if (known?.daemonSets === daemonSets) return known.problem;
  const problem = findCrowded(daemonSets, node);
  found.set(node, { daemonSets, problem });
  return problem;
}
