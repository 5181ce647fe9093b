import type { InstanceType } from "./offering.ts";
import type { Labels, Requirement } from "./requirements.ts";
import type { Resources } from "./resources.ts";
import type { Taint } from "./taints.ts";

export interface NodeBudget {
  /** A count or a percentage, as written. */
  readonly nodes: string;
  /** `undefined` means every reason. */
  readonly reasons?: readonly string[];
  readonly schedule?: string;
  readonly durationMillis?: number;
}

/** Stays the same object until the NodePool, its node class or its offerings change, so it can key a WeakMap. */
export interface NodePool {
  readonly name: string;
  readonly weight: number;
  /** Why it launches nothing now: it is being deleted, its node class is not ready, its nodes never join. */
  readonly unusable?: string;
  /** The template's labels, and those that name the pool and its node class. */
  readonly labels: Labels;
  readonly annotations: Labels;
  /**
   * On a key that no type or offering has, a requirement offers a choice: the launch picks an allowed value.
   * Keys in `providerKeys` are the exception.
   */
  readonly requirements: readonly Requirement[];
  /** Label keys that only the cloud sets. A type without such a label can never be given it. */
  readonly providerKeys: ReadonlySet<string>;
  readonly taints: readonly Taint[];
  readonly startupTaints: readonly Taint[];
  /** Over capacity; `nodes` is a count. */
  readonly limits: Resources;
  /** Set for a static pool. */
  readonly replicas?: number;
  /** All that its node class can boot, NodeOverlays applied, before `requirements`. Empty while that is unknown. */
  readonly instanceTypes: readonly InstanceType[];
  readonly consolidationPolicy: "WhenEmpty" | "WhenEmptyOrUnderutilized" | "Balanced";
  /** Infinite for `Never`. */
  readonly consolidateAfterMillis: number;
  /** Infinite for `Never`. */
  readonly expireAfterMillis: number;
  readonly terminationGraceMillis?: number;
  readonly budgets: readonly NodeBudget[];
  /** Of the template, requirements left out. */
  readonly hash: string;
  readonly nodeClass: string;
  readonly nodeClassHash?: string;
}
