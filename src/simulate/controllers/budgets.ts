import { DEPLOYMENTS, DISRUPTION_BUDGETS, PODS, REPLICA_SETS, STATEFUL_SETS } from "../../api/core/kinds.ts";
import { controllerOf, type KubeObject } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { PodDisruptionBudgetObject, WorkloadObject } from "../../api/core/workload.ts";
import { covers } from "../api/eviction.ts";
import type { Store } from "../api/store.ts";
import { isReady, scaled, setStatus } from "./owners.ts";
import type { Rounds } from "./rounds.ts";

interface Coverage {
  readonly budget: PodDisruptionBudgetObject;
  readonly pods: Map<string, PodObject>;
}

/** Keeps the status of PodDisruptionBudgets, from which the Eviction API takes. */
export function controlBudgets(store: Store, rounds: Rounds): void {
  const coverages = new Map<string | undefined, Coverage>();
  const mark = rounds.reconciler(store, DISRUPTION_BUDGETS, (budget) => {
    const pods = [...(coverages.get(budget.metadata.uid)?.pods.values() ?? [])];
    setStatus(store, budget, statusOf(store, budget, pods));
  });
  store.listen(DISRUPTION_BUDGETS, (budget, before) => {
    if (budget?.metadata.generation === before?.metadata.generation) return;
    coverages.delete(before?.metadata.uid);
    if (!budget) return;
    const pods = store.all(PODS).filter((pod) => covers(budget, pod));
    coverages.set(budget.metadata.uid, { budget, pods: new Map(pods.map((pod) => [pod.metadata.name, pod])) });
    mark(budget.metadata.namespace, budget.metadata.name);
  });
  // Scaling changes what is expected, also where no pod follows, as while a StatefulSet waits for an unready one.
  for (const kind of [DEPLOYMENTS, STATEFUL_SETS]) {
    store.listen(kind, (after, before) => {
      if (!after || !before || after.spec.replicas === before.spec.replicas) return;
      const { namespace } = after.metadata;
      for (const { budget } of coverages.values()) {
        if (budget.metadata.namespace === namespace) mark(namespace, budget.metadata.name);
      }
    });
  }
  store.listen(PODS, (after, before) => {
    const { name, namespace } = ((after ?? before) as PodObject).metadata;
    for (const { budget, pods } of coverages.values()) {
      if (budget.metadata.namespace !== namespace) continue;
      if (after && covers(budget, after)) pods.set(name, after);
      else if (!pods.delete(name)) continue;
      mark(namespace, budget.metadata.name);
    }
  });
}

function statusOf(
  store: Store,
  budget: PodDisruptionBudgetObject,
  pods: PodObject[],
): PodDisruptionBudgetObject["status"] {
  const { minAvailable = 0, maxUnavailable } = budget.spec ?? {};
  const relative = maxUnavailable !== undefined || typeof minAvailable === "string";
  const expectedPods = relative ? expectedOf(store, pods) : pods.length;
  const desiredHealthy =
    maxUnavailable === undefined
      ? scaled(minAvailable, expectedPods, Math.ceil)
      : Math.max(expectedPods - scaled(maxUnavailable, expectedPods, Math.ceil), 0);
  const currentHealthy = pods.filter(isReady).length;
  const disruptionsAllowed = expectedPods > 0 ? Math.max(currentHealthy - desiredHealthy, 0) : 0;
  const observedGeneration = budget.metadata.generation;
  return { observedGeneration, disruptionsAllowed, currentHealthy, desiredHealthy, expectedPods };
}

/** The replicas of the pods' workloads. A pod that has none counts as one. */
function expectedOf(store: Store, pods: readonly PodObject[]): number {
  const workloads = new Set(pods.map((pod) => workloadOf(store, pod) ?? pod));
  return [...workloads].reduce((total, { spec }) => total + (("replicas" in spec ? spec.replicas : undefined) ?? 1), 0);
}

function workloadOf(store: Store, object: KubeObject): WorkloadObject | undefined {
  const reference = controllerOf(object);
  const kind = [REPLICA_SETS, STATEFUL_SETS, DEPLOYMENTS].find(({ kind }) => kind === reference?.kind);
  const owner = kind && store.get(kind, { namespace: object.metadata.namespace, name: reference?.name ?? "" });
  return owner && (workloadOf(store, owner) ?? owner);
}
