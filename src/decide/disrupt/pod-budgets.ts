import { DISRUPTED_TAINT } from "../../model/names.ts";
import type { Pod } from "../../model/pod.ts";
import { selects } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { tolerates } from "../../model/taints.ts";
import type { PodBudget } from "../../model/workload.ts";
import { counted, type Hold } from "./hold.ts";
import { grouped } from "./pods.ts";
import { movesWithoutDowntime } from "./protection.ts";

type Status = NonNullable<PodBudget["status"]>;
type Lookup = (pod: Pod) => readonly PodBudget[];

const lookups = new WeakMap<readonly PodBudget[], Lookup>();

/** Files each budget under a label that its pods must have, so that a pod is not tried against all of them. */
function lookupOf(budgets: readonly PodBudget[]): Lookup {
  const filed = grouped(budgets, ({ namespace, selector }) => {
    const needed = selector?.find(({ operator, values }) => operator === "In" && values.length === 1);
    return needed ? `${namespace} ${needed.key}=${needed.values[0]}` : namespace;
  });
  const found = new WeakMap<object, { namespace: string; budgets: PodBudget[] }>();
  return ({ namespace, labels }) => {
    const known = found.get(labels);
    if (known?.namespace === namespace) return known.budgets;
    const keys = [namespace, ...Object.entries(labels).map(([key, value]) => `${namespace} ${key}=${value}`)];
    const matching = keys.flatMap((key) => filed.get(key) ?? []).filter(({ selector }) => selects(selector, labels));
    found.set(labels, { namespace, budgets: matching });
    return matching;
  };
}

function budgetsOf({ podBudgets }: Snapshot): Lookup {
  const lookup = lookups.get(podBudgets) ?? lookupOf(podBudgets);
  lookups.set(podBudgets, lookup);
  return lookup;
}

function scaled(amount: number | string, total: number): number {
  const number = Number.parseInt(String(amount), 10) || 0;
  return String(amount).endsWith("%") ? Math.ceil((number * total) / 100) : number;
}

function statusFrom({ minAvailable, maxUnavailable }: PodBudget, pods: readonly Pod[]): Status {
  const expectedPods = pods.filter((pod) => !pod.terminating || pod.owner?.kind === "StatefulSet").length;
  const currentHealthy = pods.filter((pod) => pod.ready && !pod.terminating).length;
  const desiredHealthy =
    maxUnavailable === undefined
      ? scaled(minAvailable ?? 0, expectedPods)
      : Math.max(0, expectedPods - scaled(maxUnavailable, expectedPods));
  const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
  return { expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed };
}

const workedOut = new WeakMap<Snapshot, ReadonlyMap<PodBudget, Status>>();

function statusOf(snapshot: Snapshot, budget: PodBudget): Status {
  if (budget.status) return budget.status;
  let statuses = workedOut.get(snapshot);
  if (!statuses) {
    const lookup = budgetsOf(snapshot);
    const members = new Map(snapshot.podBudgets.map((each): [PodBudget, Pod[]] => [each, []]));
    for (const pods of [snapshot.pending, ...snapshot.nodes.flatMap((node) => [node.pods, node.expectedPods])]) {
      for (const pod of pods) for (const each of lookup(pod)) members.get(each)?.push(pod);
    }
    statuses = new Map([...members].map(([each, pods]) => [each, statusFrom(each, pods)]));
    workedOut.set(snapshot, statuses);
  }
  return statuses.get(budget) ?? statusFrom(budget, []);
}

const nameOf = ({ namespace, name }: PodBudget): string => `PodDisruptionBudget ${namespace}/${name}`;

function isEvicted(pod: Pod): boolean {
  const spared = tolerates(pod.shape.tolerations, { key: DISRUPTED_TAINT, effect: "NoSchedule" });
  return pod.role !== "Mirror" && !pod.terminating && !spared;
}

export interface Drain {
  /** Pods that cannot be ready again before the drain ends, since their new node has yet to start. */
  readonly homeless?: ReadonlySet<string>;
  /** Whether a pod's fellows are down only because a drain of ours is moving them. */
  readonly recovering?: (pod: Pod) => boolean;
}

function shortfall(budget: PodBudget, status: Status, pods: readonly Pod[], drain: Drain): Hold | undefined {
  const mayGoUnready =
    budget.alwaysAllowsUnready || (status.currentHealthy >= status.desiredHealthy && status.desiredHealthy > 0);
  const guarded = pods.filter((pod) => pod.ready || !mayGoUnready);
  const [first] = guarded;
  if (!first) return undefined;
  // Pods that come back can go one at a time. The others use up the budget until the drain is over.
  const lost = guarded.filter((pod) => !pod.owner || drain.homeless?.has(pod.id)).length;
  const needed = lost + (guarded.length > lost ? 1 : 0);
  const whenHealthy = status.expectedPods - status.desiredHealthy;
  const allowed = drain.recovering?.(first)
    ? Math.max(whenHealthy, status.disruptionsAllowed)
    : status.disruptionsAllowed;
  if (allowed >= needed) return undefined;
  const reason = "PodDisruptionBudget";
  if (allowed > 0) {
    const problem = `${nameOf(budget)} lets ${counted(allowed, "pod")} be down, and the drain would take ${needed} down together`;
    const slot = drain.homeless ? "Free a slot for a replacement, as with replacementSlots, or loosen" : "Loosen";
    return { reason, problem, fix: `${slot} that budget.` };
  }
  const problem = `${nameOf(budget)} allows no eviction of pod ${first.id}`;
  if (whenHealthy <= 0) return { reason, problem, fix: "Add a replica, or loosen that budget." };
  const fix = "Some of its pods are not ready: mend them, or set unhealthyPodEvictionPolicy to AlwaysAllow.";
  return { reason, problem, fix, passing: true };
}

/** Why evicting all these pods could not finish. */
export function podBudgetHold(snapshot: Snapshot, pods: readonly Pod[], drain: Drain = {}): Hold | undefined {
  if (snapshot.podBudgets.length === 0) return undefined;
  const lookup = budgetsOf(snapshot);
  const covered = pods.filter(
    (pod) => lookup(pod).length > 0 && isEvicted(pod) && !movesWithoutDowntime(snapshot, pod),
  );
  const contested = covered.find((pod) => lookup(pod).length > 1);
  if (contested) {
    const names = lookup(contested).map(nameOf).join(" and ");
    const problem = `${names} all select pod ${contested.id}, and the API server evicts no such pod`;
    return { reason: "PodDisruptionBudget", problem, fix: "Make their selectors disjoint." };
  }
  let passing: Hold | undefined;
  for (const [budget, members] of grouped(covered, (pod) => lookup(pod)[0])) {
    const hold = budget && shortfall(budget, statusOf(snapshot, budget), members, drain);
    if (hold && !hold.passing) return hold;
    passing ??= hold;
  }
  return passing;
}
