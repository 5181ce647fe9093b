import type { Kind } from "../api/kind.ts";
import type { InstanceType } from "./offering.ts";
import type { Pod } from "./pod.ts";
import type { Taint } from "./taints.ts";

export { SCALING_IN_ANNOTATION } from "../api/machine-pools.ts";

/** What one more replica would be. Its type has the pool's labels too, and exactly one offering. */
export interface MachineTemplate {
  readonly instanceType: InstanceType;
  readonly taints: readonly Taint[];
}

export interface PoolBounds {
  readonly min: number;
  readonly max: number;
  /** Whether they are written where Cluster Autoscaler reads them. */
  readonly forClusterAutoscaler: boolean;
}

/** Cluster Autoscaler's settings, which Tenon follows when it scales pools in its place. */
export interface ScalingPolicy {
  readonly scaleDown: boolean;
  readonly unneededMillis: number;
  readonly delayAfterAddMillis: number;
  readonly utilizationThreshold: number;
  /** Pods below it never grow a pool. */
  readonly lowestPriority: number;
  /** A Machine without a Node after this long has failed. */
  readonly provisionMillis: number;
  /** The Cluster Autoscaler that is running, if one is. Tenon scales no pool then. */
  readonly rival?: string;
}

export interface FailedMachine {
  /** `namespace/name`. */
  readonly machine: string;
  readonly problem: string;
}

/** A set of identical machines that some other controller creates from a replica count. */
export interface MachinePool {
  /** `namespace/name`. */
  readonly name: string;
  readonly kind: Kind;
  readonly machineKind: Kind;
  readonly replicas: number;
  /** Set where the pool may be scaled. */
  readonly bounds?: PoolBounds;
  /** `undefined` where it cannot be known. */
  readonly template?: MachineTemplate;
  readonly failedMachines: readonly FailedMachine[];
  readonly backedOffUntilMillis: number;
  readonly policy: ScalingPolicy;
}

export interface Scaling {
  readonly pool: string;
  readonly from: number;
  readonly to: number;
  readonly message: string;
  /** Going up: the pods that the new machines are for. */
  readonly pods: readonly Pod[];
  /** Going down: the node to drain, unless the Machine never had one, and the Machine to remove. */
  readonly removes?: { readonly node?: string; readonly machine?: string };
  /** Dollars; negative going down. */
  readonly addedCostPerHour: number;
}
