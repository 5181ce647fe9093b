import type { KubeObject, ObjectRef } from "../../api/core/meta.ts";
import type { Taint } from "../../api/core/node.ts";
import type { PodTemplate } from "../../api/core/pod.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import type { Kind } from "../../api/kind.ts";
import type { Behaviour } from "../../cloud/simulated/behaviour.ts";
import type { JobSpec } from "../../manifests/kinds.ts";
import type { SoldOut } from "../../model/offering.ts";
import type { Labels } from "../../model/requirements.ts";

export interface Target {
  readonly kind: Kind<WorkloadObject>;
  readonly ref: ObjectRef;
}

/** A pod of a trace. */
export interface Task {
  readonly ref: ObjectRef;
  readonly workload: string;
  /** Shared between the tasks that ask for the same. */
  readonly template: PodTemplate;
  /** Infinite for one that never ends. */
  readonly runsForMillis: number;
}

export interface JobRun {
  readonly ref: ObjectRef;
  readonly spec: JobSpec;
  readonly runsForMillis: number;
  /** It is skipped while an earlier run is still going. */
  readonly exclusive: boolean;
}

export type Action =
  | { readonly kind: "Scale"; readonly target: Target; readonly replicas: number; readonly isEvent?: boolean }
  | { readonly kind: "Rollout"; readonly target: Target }
  | { readonly kind: "RunJob"; readonly run: JobRun }
  | { readonly kind: "RunTask"; readonly task: Task }
  | { readonly kind: "InterruptSpot"; readonly percent: number; readonly zone?: string }
  | { readonly kind: "SellOut"; readonly offerings: SoldOut; readonly forMillis: number }
  | { readonly kind: "SetBootTime"; readonly millis: number }
  | { readonly kind: "Upgrade" }
  | { readonly kind: "SetLimit"; readonly maxNodes: number };

/** `atMillis` is from the scenario's start. */
export type Change = Action & { readonly atMillis: number };

export interface MachinePoolShape {
  readonly name: string;
  readonly instanceType: string;
  readonly capacityType: "on-demand" | "spot";
  readonly zones: readonly string[];
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Whose disks and kubelet settings its machines have. */
  readonly nodeClass?: string;
  /** Its size as a fixed pool, where that is given. */
  readonly replicas?: number;
  /** Its size beside NodePools, where that is given. */
  readonly floor?: number;
  readonly min: number;
  readonly max: number;
}

/** Demand and mishaps over time, with all chance drawn already, so that every set-up meets the same. */
export interface Scenario {
  readonly name: string;
  readonly seed: number;
  readonly startMillis: number;
  readonly durationMillis: number;
  /** Runs before the start, with the demand of the start, and is not counted. */
  readonly warmUpMillis: number;
  /** As the API server would hold them. Those of a dump include its Nodes and bound pods. */
  readonly objects: readonly KubeObject[];
  /** In order of time. */
  readonly changes: readonly Change[];
  readonly cloud: Partial<Behaviour>;
  /** How long a spot instance lasts on average. */
  readonly spotLifetimeMillis: number;
  readonly machinePools: readonly MachinePoolShape[];
  readonly warnings: readonly string[];
}
