import type { KubeObject } from "../api/core/meta.ts";

// What `tenon advise -o json` prints. Every list is present, even when empty. Money is in dollars an hour.

export const VERDICTS = ["MoveFirst", "OnDemandOnly", "Stay"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const VERDICT_TITLES: Readonly<Record<Verdict, string>> = {
  MoveFirst: "Move first",
  OnDemandOnly: "Move, on on-demand only",
  Stay: "Stay on a machine pool",
};

export interface Evidence {
  /** Such as `Monitoring` or `VolumeClaim`. */
  readonly rule: string;
  /** A sentence that names what was seen. */
  readonly message: string;
}

export interface WorkloadAdvice {
  /** `namespace/name`. */
  readonly workload: string;
  /** Such as `Deployment`; `Pod` for one without a controller. */
  readonly kind: string;
  readonly verdict: Verdict;
  /** 0 for one that is scaled to nothing, or between runs. */
  readonly pods: number;
  /** Requested by all its pods. */
  readonly cpuMillicores: number;
  readonly memoryBytes: number;
  /** Never empty. The first decided the verdict. */
  readonly evidence: readonly Evidence[];
}

/** Machines of one type in one pool. */
export interface Machines {
  readonly pool: string;
  readonly instanceType: string;
  readonly capacityType: string;
  readonly nodes: number;
  readonly zones: readonly string[];
  /** Of all of them. */
  readonly hourlyCost: number;
  readonly costIsEstimate: boolean;
}

export interface FloorPool extends Machines {
  /** How many of `nodes` are there only to take the pods of a machine that fails or is upgraded. */
  readonly spareNodes: number;
  /** Left out for a pool that the input does not have. */
  readonly nodesToday?: number;
}

/** One way to run the input's pods. */
export interface Estimate {
  /** `today` is there only if the input has nodes, all of known price. */
  readonly name: "today" | "machine-pools" | "floor-and-node-pools" | "floor-and-spot";
  readonly title: string;
  readonly nodes: number;
  readonly hourlyCost: number;
  readonly costIsEstimate: boolean;
  /** Against the first estimate. Negative where it costs more. */
  readonly hourlySaving: number;
  /** Pods that this cost buys no place for. */
  readonly unplacedPods: number;
  readonly machines: readonly Machines[];
}

export interface Risk {
  /** Such as `SpotByOmission`. */
  readonly rule: string;
  /** Such as `NodePool/default` or `Deployment/shop/web`. */
  readonly object: string;
  readonly problem: string;
  readonly fix: string;
}

export interface Advice {
  /** In the order of `VERDICTS`, then the largest first. */
  readonly workloads: readonly WorkloadAdvice[];
  /** The machine pools that remain. */
  readonly floor: readonly FloorPool[];
  readonly estimates: readonly Estimate[];
  readonly risks: readonly Risk[];
  /** What to do, in order. */
  readonly steps: readonly string[];
  readonly assumptions: readonly string[];
  /** The NodePools that the input lacks, and their node class if one is needed. */
  readonly manifests: readonly KubeObject[];
  readonly warnings: readonly string[];
}
