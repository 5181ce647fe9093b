import { conditionOf, controllerOf } from "../api/core/meta.ts";
import type { PodObject } from "../api/core/pod.ts";

/** Neither finished nor being deleted. */
export function isActive(pod: PodObject | undefined): pod is PodObject {
  const phase = pod?.status?.phase;
  return pod !== undefined && !pod.metadata.deletionTimestamp && phase !== "Succeeded" && phase !== "Failed";
}

/** Not one that belongs to its node, as those of DaemonSets and static pods do. */
export function isWorkload(pod: PodObject): boolean {
  const owner = controllerOf(pod)?.kind;
  return owner !== "DaemonSet" && owner !== "Node";
}

export function isUnbound(pod: PodObject | undefined): boolean {
  return isActive(pod) && !pod.spec.nodeName;
}

/** A workload pod for which the scheduler has found no node. */
export function isUnschedulable(pod: PodObject | undefined): boolean {
  if (!pod || !isUnbound(pod) || !isWorkload(pod)) return false;
  return conditionOf(pod.status?.conditions, "PodScheduled")?.reason === "Unschedulable";
}
