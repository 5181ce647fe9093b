import { DO_NOT_DISRUPT_ANNOTATION, durationMillis } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { labelOf, selects } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Workload } from "../../model/workload.ts";
import { type Hold, timeText } from "./hold.ts";
import { grouped } from "./pods.ts";

/** `"true"` on a single-replica Deployment or its pod template: it is moved by a rollout, not by an eviction. */
export const NO_DOWNTIME_ANNOTATION = "tenon.sh/no-downtime";
const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

export function nodeProtection({ annotations }: Node): Hold | undefined {
  const key = [DO_NOT_DISRUPT_ANNOTATION, SCALE_DOWN_DISABLED].find((each) => labelOf(annotations, each) === "true");
  if (!key) return undefined;
  return {
    reason: "DoNotDisrupt",
    problem: `it has the annotation ${key}: "true"`,
    fix: "Remove it to let the node go.",
  };
}

function protectionOf(pod: Pod): Hold | undefined {
  if (pod.terminating || pod.role === "Mirror") return undefined;
  const doNotDisrupt = labelOf(pod.annotations, DO_NOT_DISRUPT_ANNOTATION);
  const safeToEvict = labelOf(pod.annotations, SAFE_TO_EVICT);
  const annotated = (key: string, value: string): Hold => ({
    reason: "DoNotDisrupt",
    problem: `pod ${pod.id} has the annotation ${key}: "${value}"`,
    fix: "Remove it, or wait for the pod to end.",
  });
  if (doNotDisrupt === "true") return annotated(DO_NOT_DISRUPT_ANNOTATION, doNotDisrupt);
  if (pod.role === "Workload" && (safeToEvict === "false" || safeToEvict === "on-completion")) {
    return annotated(SAFE_TO_EVICT, safeToEvict);
  }
  const period = doNotDisrupt === undefined ? 0 : (durationMillis(doNotDisrupt) ?? 0);
  if (doNotDisrupt !== undefined && period > 0 && Number.isFinite(period)) {
    const hold = annotated(DO_NOT_DISRUPT_ANNOTATION, doNotDisrupt);
    // Its time has not begun to run.
    if (pod.startedAtMillis === undefined) return hold;
    const untilMillis = pod.startedAtMillis + period;
    return { ...hold, fix: `That protects it until ${timeText(untilMillis)}.`, untilMillis };
  }
  if (pod.owner || safeToEvict === "true" || doNotDisrupt === "false") return undefined;
  return {
    reason: "BarePod",
    problem: `pod ${pod.id} has no controller to start it again`,
    fix: `If it may go, annotate it with ${SAFE_TO_EVICT}: "true".`,
  };
}

const protections = new WeakMap<Node, Hold | undefined>();
const endOf = (hold: Hold): number => hold.untilMillis ?? Infinity;

/** The protection among a node's pods that lasts longest. */
export function podProtection(node: Node, nowMillis: number): Hold | undefined {
  if (!protections.has(node)) {
    const holds = node.pods.flatMap((pod) => protectionOf(pod) ?? []);
    protections.set(
      node,
      holds.reduce<Hold | undefined>((best, hold) => (best && endOf(best) >= endOf(hold) ? best : hold), undefined),
    );
  }
  const hold = protections.get(node);
  return hold && endOf(hold) > nowMillis ? hold : undefined;
}

interface WorkloadIndex {
  readonly rolling: ReadonlyMap<string, readonly Workload[]>;
  readonly single: ReadonlyMap<string, readonly Workload[]>;
  readonly someOptIn: boolean;
}

const indexes = new WeakMap<readonly Workload[], WorkloadIndex>();
const optsIn = ({ annotations }: Pod | Workload): boolean => labelOf(annotations, NO_DOWNTIME_ANNOTATION) === "true";

function indexOf(workloads: readonly Workload[]): WorkloadIndex {
  const known = indexes.get(workloads);
  if (known) return known;
  const single = workloads.filter(({ kind, replicas, surges }) => kind === "Deployment" && replicas === 1 && surges);
  const rolling = workloads.filter(({ rollingOut }) => rollingOut);
  const index = {
    rolling: grouped(rolling, ({ namespace }) => namespace),
    single: grouped(single, ({ namespace }) => namespace),
    someOptIn: single.some(optsIn),
  };
  indexes.set(workloads, index);
  return index;
}

/** The Deployment whose rollout moves this pod, the new one ready before the old one goes. */
export function movesWithoutDowntime({ workloads }: Snapshot, pod: Pod): Workload | undefined {
  const { single, someOptIn } = indexOf(workloads);
  if (pod.owner?.kind !== "ReplicaSet" || !(someOptIn || optsIn(pod))) return undefined;
  return single.get(pod.namespace)?.find((each) => (optsIn(each) || optsIn(pod)) && selects(each.selector, pod.labels));
}

export function rolloutHold({ workloads }: Snapshot, node: Node): Hold | undefined {
  const { rolling } = indexOf(workloads);
  if (rolling.size === 0) return undefined;
  for (const pod of node.pods) {
    const workload = rolling.get(pod.namespace)?.find(({ selector }) => selects(selector, pod.labels));
    if (!workload) continue;
    const problem = `${workload.kind} ${workload.namespace}/${workload.name} is rolling out, and has a pod on it`;
    return { reason: "Rollout", problem, fix: "It is looked at again when the rollout ends.", passing: true };
  }
  return undefined;
}
