import { PODS, REPLICA_SETS } from "../../api/core/kinds.ts";
import { controllerOf } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import type { Store } from "../api/store.ts";
import { adoptPods, control, isActive, isReady, podFrom, setStatus } from "./owners.ts";
import type { Rounds } from "./rounds.ts";

const DELETION_COST_ANNOTATION = "controller.kubernetes.io/pod-deletion-cost";

export function controlReplicaSets(store: Store, rounds: Rounds): void {
  const ignores = (a: PodObject, b: PodObject): boolean => isActive(a) === isActive(b) && isReady(a) === isReady(b);
  control(store, rounds, { owner: REPLICA_SETS, dependent: PODS, ignores }, (set) => reconcile(store, set));
}

function reconcile(store: Store, set: WorkloadObject): void {
  if (!set.status && !store.hasUid(controllerOf(set)?.uid)) adoptPods(store, set);
  const active = store.dependentsOf(set, PODS).filter(isActive);
  const missing = (set.spec.replicas ?? 1) - active.length;
  for (let made = 0; made < missing; made++) store.create(podFrom(set));
  if (missing < 0) for (const pod of firstToGo(active).slice(0, -missing)) store.delete(pod);
  if (missing !== 0) return;
  const ready = active.filter(isReady).length;
  const counts = { replicas: active.length, readyReplicas: ready, availableReplicas: ready };
  setStatus(store, set, { observedGeneration: set.metadata.generation, ...counts });
}

/** Unbound, unready, cheap to delete, on a node with many siblings, young: the real order, which ignores cost. */
function firstToGo(pods: readonly PodObject[]): PodObject[] {
  const siblings = new Map<string | undefined, number>();
  for (const { spec } of pods) siblings.set(spec.nodeName, (siblings.get(spec.nodeName) ?? 0) + 1);
  const ranked = pods.map((pod, age) => ({
    pod,
    ranks: [
      Number(Boolean(pod.spec.nodeName)),
      Number(isReady(pod)),
      Number(pod.metadata.annotations?.[DELETION_COST_ANNOTATION]) || 0,
      -(siblings.get(pod.spec.nodeName) ?? 0),
      -age,
    ],
  }));
  ranked.sort((a, b) => a.ranks.reduce((order, rank, at) => order || rank - (b.ranks[at] ?? 0), 0));
  return ranked.map(({ pod }) => pod);
}
