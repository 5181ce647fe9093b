import type { InstanceType } from "./offering.ts";
import type { Labels } from "./requirements.ts";
import type { Taint } from "./taints.ts";

/** A set of identical machines that some other controller creates from a replica count. */
export interface MachinePool {
  /** `namespace/name`. */
  readonly name: string;
  readonly replicas: number;
  /** Set where the pool may be scaled. */
  readonly bounds?: { readonly min: number; readonly max: number };
  /** What one more replica would be; `undefined` where that cannot be known. */
  readonly template?: {
    readonly instanceType: InstanceType;
    readonly labels: Labels;
    readonly taints: readonly Taint[];
  };
}

export interface Scaling {
  readonly pool: string;
  readonly from: number;
  readonly to: number;
  readonly message: string;
}
