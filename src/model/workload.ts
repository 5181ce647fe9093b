import type { Labels, Selector } from "./requirements.ts";

export interface PodBudget {
  readonly namespace: string;
  readonly name: string;
  readonly selector: Selector | undefined;
  readonly minAvailable?: number | string;
  readonly maxUnavailable?: number | string;
  readonly alwaysAllowsUnready: boolean;
  /** As the cluster reports it. Where it is `undefined`, it has to be worked out from the pods. */
  readonly status?: {
    readonly disruptionsAllowed: number;
    readonly currentHealthy: number;
    readonly desiredHealthy: number;
    readonly expectedPods: number;
  };
}

/** A Deployment or StatefulSet. */
export interface Workload {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly annotations: Labels;
  readonly selector: Selector | undefined;
  readonly replicas: number;
  /** A new revision is on its way and has not stalled. */
  readonly rollingOut: boolean;
  /** Whether a rollout starts a new pod before it ends an old one. */
  readonly surges: boolean;
}
