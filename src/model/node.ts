import type { Condition } from "../api/core/meta.ts";
import type { Pod } from "./pod.ts";
import type { Labels } from "./requirements.ts";
import type { Resources } from "./resources.ts";
import type { Taint } from "./taints.ts";

export interface NodeCondition {
  readonly status: Condition["status"];
  readonly reason?: string;
  readonly sinceMillis: number;
}

/** What a node's NodeClaim adds to it. */
export interface Claim {
  readonly name: string;
  readonly expireAfterMillis: number;
  readonly terminationGraceMillis?: number;
  /** `undefined` where another autoscaler's hash is stamped, which cannot be compared with ours. */
  readonly nodePoolHash?: string;
  readonly nodeClassHash?: string;
  /** How it differs from what its node class resolves to now, such as `AMIDrift`. Hashes aside. */
  readonly cloudDrift?: string;
  readonly conditions: ReadonlyMap<string, NodeCondition>;
}

export type NodeOwner =
  | { readonly kind: "NodePool"; readonly name: string }
  | { readonly kind: "MachinePool"; readonly name: string; readonly machine?: string }
  | { readonly kind: "Foreign" };

/**
 * One machine, counted once, whether it is seen as a Node, a NodeClaim, a Machine or only an instance.
 * Stays the same object until it or one of its pods changes, so it can key a WeakMap.
 */
export interface Node {
  /** The Node's name; before there is one, its NodeClaim's or Machine's. */
  readonly name: string;
  readonly owner: NodeOwner;
  readonly claim?: Claim;
  /** Whether a Node object exists. */
  readonly registered: boolean;
  /** `Starting` and `Ready` nodes take pods. A `Deleting` one holds its slot until it is gone. */
  readonly phase: "Starting" | "Ready" | "NotReady" | "Deleting";
  /** Always holds a hostname, and the stable twin of each older label. */
  readonly labels: Labels;
  /** The Node's, then its NodeClaim's over them. */
  readonly annotations: Labels;
  /** Those that will last: no steering taint, nor the start-up taints of a starting node. A cordon is a taint here. */
  readonly taints: readonly Taint[];
  /** Whether the steering taint is on. */
  readonly steered: boolean;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** Volumes that it can attach, by CSI driver. A driver that is not named has no limit. */
  readonly attachLimits: Resources;
  /** Bound to it, DaemonSet pods too. */
  readonly pods: readonly Pod[];
  /** Unbound pods that it was launched for, or that the scheduler nominated for it. They are not in `pending`. */
  readonly expectedPods: readonly Pod[];
  /** The requests of `pods` and `expectedPods`. */
  readonly requested: Resources;
  /** Dollars for the instance alone; `undefined` where its type is unknown. */
  readonly pricePerHour?: number;
  readonly priceIsEstimate: boolean;
  readonly diskCostPerHour: number;
  readonly createdAtMillis: number;
  /** When a workload pod last came or went; failing that, when the node became ready. */
  readonly lastPodEventMillis: number;
  /** The Node's own. */
  readonly conditions: ReadonlyMap<string, NodeCondition>;
}

/** As `{ ...node, ...changes }`, but every result has one hidden class. Decisions read nodes millions of times. */
export function nodeWith<Base extends Partial<Node>>(
  node: Base,
  changes: Partial<Node> & Omit<Node, keyof Base>,
): Node {
  const copy: Record<keyof Node, unknown> = {
    name: node.name,
    owner: node.owner,
    claim: node.claim,
    registered: node.registered,
    phase: node.phase,
    labels: node.labels,
    annotations: node.annotations,
    taints: node.taints,
    steered: node.steered,
    capacity: node.capacity,
    allocatable: node.allocatable,
    attachLimits: node.attachLimits,
    pods: node.pods,
    expectedPods: node.expectedPods,
    requested: node.requested,
    pricePerHour: node.pricePerHour,
    priceIsEstimate: node.priceIsEstimate,
    diskCostPerHour: node.diskCostPerHour,
    createdAtMillis: node.createdAtMillis,
    lastPodEventMillis: node.lastPodEventMillis,
    conditions: node.conditions,
  };
  return Object.assign(copy, changes) as Node;
}
