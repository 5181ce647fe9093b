import type { Launch, Placement } from "./schedule.ts";

export type RemovalReason = "Empty" | "Underutilized" | "Drifted" | "Expired" | "MakeRoom" | "Unhealthy";

/** Nodes that leave together, and where their pods go. It is judged, started and undone as a whole. */
export interface Move {
  /** Set where this is the next wave of a move that is under way. */
  readonly continues?: string;
  readonly reason: RemovalReason;
  readonly message: string;
  /** Drained in this wave, within budgets. */
  readonly victims: readonly string[];
  /** Part of the same saving, but left for later waves by a budget. */
  readonly laterVictims: readonly string[];
  readonly launches: readonly Launch[];
  /** Moved pods that go to existing nodes. */
  readonly placements: readonly Placement[];
  /**
   * `LaunchFirst`: the drain waits until the launches are ready. `DrainFirst`: no slot is free, so the launches wait
   * for the victim's. `Forced`: a deadline has passed, so nothing is waited for and nothing cancels it.
   */
  readonly order: "LaunchFirst" | "DrainFirst" | "Forced";
  /** Dollars, for the whole move; negative where it costs more. */
  readonly savingPerHour: number;
}

/** Why a NodePool's node stays. */
export interface Kept {
  readonly node: string;
  readonly reason: string;
  readonly message: string;
}

export interface Disruption {
  readonly moves: readonly Move[];
  readonly kept: readonly Kept[];
  /** Nodes that later moves are expected to remove. A pod that is evicted onto one of them would be evicted again. */
  readonly leaving: readonly string[];
  /** Empty nodes that are to go, now or after `consolidateAfter`. One pod on such a node would keep all of it. */
  readonly idle: readonly string[];
  /** When time alone could change the answer; infinite if never. */
  readonly revisitAtMillis: number;
}
