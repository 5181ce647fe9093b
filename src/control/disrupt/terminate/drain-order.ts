import { controllerOf, millisOf } from "../../../api/core/meta.ts";
import type { Taint } from "../../../api/core/node.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import { durationMillis } from "../../../api/duration.ts";
import { DISRUPTED_TAINT, DO_NOT_DISRUPT_ANNOTATION } from "../../../api/names.ts";
import { amountOf, type Resources } from "../../../model/resources.ts";
import { tolerates } from "../../../model/taints.ts";
import { isFinished } from "../../../snapshot/read-pod.ts";
import { podRequests } from "../../../snapshot/requests.ts";

export const DISRUPTED: Taint = { key: DISRUPTED_TAINT, effect: "NoSchedule" };

/** A pod that is still there this long after its grace period has no kubelet to finish it. */
const STUCK_AFTER_MILLIS = 60_000;
const DEFAULT_GRACE_SECONDS = 30;
const CRITICAL_CLASSES: ReadonlySet<string | undefined> = new Set(["system-cluster-critical", "system-node-critical"]);

/** Infinite for a pod that is not terminating. */
export function stuckAtMillis(pod: PodObject): number {
  return (millisOf(pod.metadata.deletionTimestamp) ?? Number.POSITIVE_INFINITY) + STUCK_AFTER_MILLIS;
}

/** False for a pod that would only come back, or that will never finish. */
export function holdsUpDrain(pod: PodObject, nowMillis: number): boolean {
  if (
    isFinished(pod) ||
    controllerOf(pod)?.kind === "Node" ||
    pod.metadata.annotations?.["kubernetes.io/config.mirror"]
  ) {
    return false;
  }
  return !tolerates(pod.spec.tolerations ?? [], DISRUPTED) && nowMillis < stuckAtMillis(pod);
}

function rankOf(pod: PodObject): number {
  return (CRITICAL_CLASSES.has(pod.spec.priorityClassName) ? 2 : 0) + (controllerOf(pod)?.kind === "DaemonSet" ? 1 : 0);
}

/** Those whose turn it is. Log shippers, network and storage agents outlast the pods that need them. */
export function nextToLeave(pods: readonly PodObject[]): PodObject[] {
  const first = Math.min(...pods.map(rankOf));
  return pods.filter((pod) => rankOf(pod) === first);
}

/** Successors are bound in the order of eviction, and small ones must not take the room that a large one needs. */
export function largestFirst(pods: readonly PodObject[]): PodObject[] {
  const sized = pods.map((pod) => ({ pod, requests: pod.metadata.deletionTimestamp ? {} : podRequests(pod.spec) }));
  const by = (name: string, a: Resources, b: Resources): number => amountOf(b, name) - amountOf(a, name);
  sized.sort(({ requests: a }, { requests: b }) => by("cpu", a, b) || by("memory", a, b));
  return sized.map(({ pod }) => pod);
}

/** When `do-not-disrupt` stops protecting it: infinite for `"true"`, 0 where it never did. */
export function protectedUntilMillis(pod: PodObject): number {
  const value = pod.metadata.annotations?.[DO_NOT_DISRUPT_ANNOTATION];
  if (value === "true") return Number.POSITIVE_INFINITY;
  const millis = value === undefined || value === "Never" ? undefined : durationMillis(value);
  return millis ? (millisOf(pod.status?.startTime) ?? Number.POSITIVE_INFINITY) + millis : 0;
}

/** When it has to be deleted so as to get its whole grace period before the node's deadline. */
export function forcedAtMillis(pod: PodObject, deadlineMillis: number): number {
  return deadlineMillis - (pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * 1000;
}
