import type { Kind } from "../api/kind.ts";
import type { InstanceType } from "./offering.ts";
import type { Pod } from "./pod.ts";
import type { Labels } from "./requirements.ts";
import type { Placement } from "./schedule.ts";
import type { Taint } from "./taints.ts";

export { SCALING_IN_ANNOTATION } from "../api/machine-pools.ts";

/** What one more replica would be. Its type has the pool's labels too, and exactly one offering. */
export interface MachineTemplate {
  readonly instanceType: InstanceType;
  readonly taints: readonly Taint[];
}

export function labelsOfTemplate({ instanceType }: MachineTemplate): Labels {
  return { ...instanceType.labels, ...instanceType.offerings[0]?.labels };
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
  readonly sparesLocalStorage: boolean;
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
  /** Machines that `replicas` has been lowered for already. */
  readonly removedMachines: readonly string[];
  readonly backedOffUntilMillis: number;
  readonly policy: ScalingPolicy;
}

export interface Departure {
  /** `namespace/name`. */
  readonly machine: string;
  /** Its Node, or the Machine's name where it never had one. */
  readonly node: string;
  readonly failed: boolean;
  /** Where its pods can go. */
  readonly placements: readonly Placement[];
}

export interface Scaling {
  readonly pool: string;
  readonly from: number;
  readonly to: number;
  readonly message: string;
  /** Going up: a stand-in name for each new machine, and the pods that it is for. */
  readonly adds: readonly { readonly name: string; readonly pods: readonly Pod[] }[];
  /** Going down. */
  readonly removes: readonly Departure[];
}
