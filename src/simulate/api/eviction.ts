import { DISRUPTION_BUDGETS } from "../../api/core/kinds.ts";
import { isTrue } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { PodDisruptionBudgetObject } from "../../api/core/workload.ts";
import { ApiError } from "../../kube/api-server.ts";
import { type Selector, selectorOf, selects } from "../../model/requirements.ts";
import { isFinished } from "../../snapshot/read-pod.ts";
import type { Store } from "./store.ts";

const selectors = new WeakMap<object, Selector | undefined>();

export function covers(budget: PodDisruptionBudgetObject, pod: PodObject): boolean {
  const given = budget.spec?.selector;
  if (!given || budget.metadata.namespace !== pod.metadata.namespace) return false;
  if (!selectors.has(given)) selectors.set(given, selectorOf(given));
  return selects(selectors.get(given), pod.metadata.labels ?? {});
}

/** Takes one disruption from the pod's budget, or refuses as the Eviction API does. */
export function chargeBudget(store: Store, pod: PodObject): void {
  if (isFinished(pod) || pod.status?.phase === "Pending" || pod.metadata.deletionTimestamp) return;
  const [budget, second] = store.all(DISRUPTION_BUDGETS).filter((each) => covers(each, pod));
  if (!budget) return;
  if (second) throw new ApiError(500, "InternalError", "the pod has more than one PodDisruptionBudget");
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  if (!isTrue(pod.status?.conditions, "Ready")) {
    if (budget.spec?.unhealthyPodEvictionPolicy === "AlwaysAllow") return;
    if (desiredHealthy > 0 && currentHealthy >= desiredHealthy) return;
  }
  if (disruptionsAllowed <= 0) {
    throw new ApiError(429, "TooManyRequests", `eviction would violate PodDisruptionBudget ${budget.metadata.name}`);
  }
  store.update({ ...budget, status: { ...budget.status, disruptionsAllowed: disruptionsAllowed - 1 } });
}
