import type { CapacityQuota, ClusterLimit } from "./limit.ts";
import type { MachinePool } from "./machine-pool.ts";
import type { Node } from "./node.ts";
import type { NodePool } from "./node-pool.ts";
import type { DaemonSet, Pod } from "./pod.ts";
import type { Labels } from "./requirements.ts";
import type { Settings } from "./settings.ts";
import type { PodBudget, Workload } from "./workload.ts";

/**
 * Everything that a decision may know. Lists are sorted by name, and a part that did not change is the same object as
 * in the snapshot before, so work on it can be cached in a WeakMap.
 */
export interface Snapshot {
  readonly nowMillis: number;
  readonly settings: Settings;
  readonly nodePools: readonly NodePool[];
  readonly machinePools: readonly MachinePool[];
  /** Every machine that holds a slot, also those on their way in or out. */
  readonly nodes: readonly Node[];
  /** Workload pods that need a place. */
  readonly pending: readonly Pod[];
  readonly daemonSets: readonly DaemonSet[];
  /** Labels by namespace. Use `namespaceLabels`: files often leave Namespaces out. */
  readonly namespaces: ReadonlyMap<string, Labels>;
  readonly podBudgets: readonly PodBudget[];
  readonly workloads: readonly Workload[];
  readonly clusterLimits: readonly ClusterLimit[];
  readonly capacityQuotas: readonly CapacityQuota[];
  /** Objects that were passed over or guessed at, and why. */
  readonly warnings: readonly string[];
}

export function namespaceLabels(snapshot: Snapshot, namespace: string): Labels {
  return snapshot.namespaces.get(namespace) ?? { "kubernetes.io/metadata.name": namespace };
}
