import type { CapacityType } from "../model/offering.ts";
import type { Resources } from "../model/resources.ts";

// What `simulate -o json` and `compare -o json` print. Times are seconds from the scenario's start, money is dollars
// for the instances alone, CPU is in millicores and memory in bytes. The warm-up counts toward nothing.

export const SETUP_NAMES = ["fixed-pools", "cluster-autoscaler", "node-pools", "floor-and-node-pools"] as const;
export type SetupName = (typeof SETUP_NAMES)[number] | "as-given";

export interface SimulationSummary {
  readonly cost: number;
  /** The mean hourly cost over 730 hours. */
  readonly monthlyCost: number;
  readonly finalHourlyCost: number;
  /** Some price, such as a spot price, is an estimate. */
  readonly costIsEstimate: boolean;
  /** Requests of pods other than DaemonSets' over allocatable, from 0 to 1, over the whole run. */
  readonly cpuUtilisation: number;
  readonly memoryUtilisation: number;
  /** Machines count from their launch until they are gone. */
  readonly meanNodes: number;
  readonly peakNodes: number;
  readonly launches: number;
  /** Launches that took the count above the limit of that moment. */
  readonly launchesOverLimit: number;
  readonly secondsAtLimit: number;
  readonly podsCreated: number;
  /** Pods that were pending for more than 5 seconds. */
  readonly podsDelayed: number;
  /** Pods that were still pending when they were deleted, or at the end. */
  readonly podsNeverPlaced: number;
  /** From a pod's creation until it is bound, over all pods. */
  readonly pendingSeconds: { readonly mean: number; readonly p50: number; readonly p95: number; readonly max: number };
  /** Running pods that were evicted, or lost with their node. */
  readonly evictions: number;
}

/** One interval. Counts are its highest, the rest its means. */
export interface Sample {
  readonly atSeconds: number;
  readonly hourlyCost: number;
  readonly nodes: number;
  readonly maxNodes?: number;
  readonly runningPods: number;
  readonly pendingPods: number;
  readonly cpuRequested: number;
  readonly cpuAllocatable: number;
  readonly memoryRequested: number;
  readonly memoryAllocatable: number;
}

export interface WorkloadOutcome {
  /** `namespace/name`. */
  readonly workload: string;
  readonly podsCreated: number;
  readonly evictions: number;
  /** Summed over its pods. */
  readonly pendingSeconds: number;
  readonly longestPendingSeconds: number;
}

export interface FinalNode {
  readonly name: string;
  /** `NodePool/<name>` or `MachinePool/<name>`; empty for a node that was given and belongs to neither. */
  readonly pool: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly pricePerHour: number;
  readonly priceIsEstimate: boolean;
  /** Empty while it boots. */
  readonly allocatable: Resources;
  readonly pods: readonly {
    readonly pod: string;
    readonly workload: string;
    readonly daemon: boolean;
    readonly requests: Resources;
  }[];
}

export interface LoggedDecision {
  readonly atSeconds: number;
  /** An `Event` is the scenario's doing, not an autoscaler's. */
  readonly action: "Launch" | "Remove" | "Event";
  readonly node?: string;
  readonly reason: string;
  readonly message: string;
}

export interface SimulationResult {
  readonly version: 1;
  readonly scenario: string;
  readonly setup: SetupName;
  readonly title: string;
  readonly seed: number;
  /** RFC 3339. */
  readonly start: string;
  readonly durationSeconds: number;
  /** What was taken for granted about this set-up. */
  readonly assumptions: readonly string[];
  readonly summary: SimulationSummary;
  readonly series: readonly Sample[];
  readonly workloads: readonly WorkloadOutcome[];
  /** At the end. */
  readonly nodes: readonly FinalNode[];
  /** When running pods requested the most CPU, of 500 evenly spaced moments. */
  readonly busiest: { readonly atSeconds: number; readonly nodes: readonly FinalNode[] };
  readonly unschedulable: readonly { readonly pod: string; readonly message: string }[];
  readonly decisions: readonly LoggedDecision[];
  readonly warnings: readonly string[];
}

export interface Comparison {
  readonly version: 1;
  readonly scenario: string;
  /** Those that hold for every set-up. */
  readonly assumptions: readonly string[];
  readonly setups: readonly SimulationResult[];
  readonly warnings: readonly string[];
}
