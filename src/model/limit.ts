import type { Selector } from "./requirements.ts";
import type { Resources } from "./resources.ts";

export interface ClusterLimit {
  /** For people: `ClusterLimit/default`, `file /etc/tenon/limit.yaml`, `ConfigMap ns/name`. */
  readonly source: string;
  readonly maxNodes: number;
  readonly replacementSlots: number;
  readonly whenFull: "DrainFirst" | "Wait";
  readonly resources: Resources;
  /** Why the source could never be read. Its `maxNodes` is then 0. */
  readonly unreadable?: string;
}

/** Cluster Autoscaler's cap on the capacity of the nodes that it selects. */
export interface CapacityQuota {
  readonly name: string;
  readonly selector: Selector;
  readonly limits: Resources;
}

/** What one limit still allows. A new node that `selector` matches is charged its capacity and `nodes: 1`. */
export interface Allowance {
  /** The `reason` of a pod that it holds back. */
  readonly reason: "ClusterLimit" | "NodePoolLimit" | "CapacityQuota";
  /** For people: `ClusterLimit/default`, `NodePool/batch`. */
  readonly source: string;
  readonly selector: Selector;
  readonly limit: Resources;
  /** Has exactly the limited resources. Zero or less allows no node that has any of that resource. */
  readonly remaining: Resources;
  /** A sentence on what would lift it. */
  readonly fix: string;
}
