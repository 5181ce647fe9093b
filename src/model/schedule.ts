import type { InstanceType, Offering } from "./offering.ts";
import type { Pod } from "./pod.ts";
import type { Labels, Requirement } from "./requirements.ts";
import type { Resources } from "./resources.ts";

export interface Choice {
  readonly instanceType: InstanceType;
  readonly offering: Offering;
}

/** A node to start. */
export interface Launch extends Choice {
  /** `<pool>-<n>`, unique within a decision and among the snapshot's nodes. The NodeClaim gets a name of its own. */
  readonly name: string;
  readonly nodePool: string;
  /** All that the node would carry as first chosen, but for its hostname. */
  readonly labels: Labels;
  /** The values that were picked where the NodePool or the type left a choice. */
  readonly chosenLabels: Labels;
  /**
   * Other ways to buy it, best first. Each holds these pods, keeps every rule of the plan and stays within the
   * allowances together with any choice for the other launches.
   */
  readonly alternatives: readonly Choice[];
  /** The NodePool's `minValues` requirements that had to be lowered, under the `BestEffort` policy. */
  readonly relaxedMinValues: readonly Requirement[];
  /** Without DaemonSet pods. */
  readonly pods: readonly Pod[];
  /** The DaemonSets that will run on it, by id. */
  readonly daemonSets: readonly string[];
  /** The requests of its pods and DaemonSets. */
  readonly requested: Resources;
}

/** A pending or moved pod, onto a node that exists or is starting. */
export interface Placement {
  readonly pod: Pod;
  readonly node: string;
}

/** Why one NodePool cannot serve a pod. */
export interface Refusal {
  readonly nodePool: string;
  /** The rule that failed, such as `Resources`, `Taint` or `ClusterLimit`. */
  readonly rule: string;
  readonly problem: string;
  readonly fix: string;
}

export interface Unschedulable {
  readonly pod: Pod;
  /** The most telling rule among the refusals, or the reason of the pod's obstacle. */
  readonly reason: string;
  /** Names the object, the rule that failed and what would fix it. */
  readonly message: string;
  readonly refusals: readonly Refusal[];
}

/** A preference that had to go so that a pod could run at all. */
export interface Relaxation {
  readonly pod: Pod;
  readonly dropped: readonly string[];
}

export interface Schedule {
  readonly launches: readonly Launch[];
  readonly placements: readonly Placement[];
  readonly unschedulable: readonly Unschedulable[];
  readonly relaxations: readonly Relaxation[];
}
