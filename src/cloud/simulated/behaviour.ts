import type { SoldOut } from "../../model/offering.ts";
import type { Instance } from "../cloud.ts";

export interface SimulatedReservation {
  readonly id: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly count: number;
}

/** How the simulated cloud and its machines act. A change applies to what starts afterwards. */
export interface Behaviour {
  /** From the launch until the Node is there and Ready. */
  readonly bootMillis: number;
  readonly terminationMillis: number;
  /** From an interruption's notice until the instance is taken away. */
  readonly noticeMillis: number;
  /** From registration until some agent has removed the start-up taints. */
  readonly startupTaintMillis: number;
  /** From binding until a pod is Ready. */
  readonly podStartMillis: number;
  /** How much of its grace period a pod needs. */
  readonly podStopMillis: number;
  readonly soldOut: readonly SoldOut[];
  /** Open to every node class that has `capacityReservationSelectorTerms`. */
  readonly reservations: readonly SimulatedReservation[];
  readonly neverJoins: (instance: Instance) => boolean;
  /** Real allocatable memory over the predicted. */
  readonly allocatableShare: number;
  /** Raising it makes every node class resolve to new images, so that its nodes drift. */
  readonly imageVersion: number;
}

export const DEFAULT_BEHAVIOUR: Behaviour = {
  bootMillis: 2000,
  terminationMillis: 1000,
  noticeMillis: 120_000,
  startupTaintMillis: 1000,
  podStartMillis: 0,
  podStopMillis: 0,
  soldOut: [],
  reservations: [],
  neverJoins: () => false,
  allocatableShare: 1,
  imageVersion: 1,
};

// On a pod, each a duration or `Never`.
/** Overrides `podStartMillis`. */
export const STARTS_IN_ANNOTATION = "simulated.tenon.sh/starts-in";
/** Overrides `podStopMillis`. The grace period still ends it. */
export const STOPS_IN_ANNOTATION = "simulated.tenon.sh/stops-in";
/** The pod succeeds this long after it became Ready. */
export const RUNS_FOR_ANNOTATION = "simulated.tenon.sh/runs-for";
