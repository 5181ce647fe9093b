import type { Provisioning } from "./decision.ts";
import type { Kept, RemovalReason } from "./move.ts";

export interface Removal {
  readonly node: string;
  readonly reason: RemovalReason;
  readonly message: string;
  /** Launches, by name. */
  readonly replacedBy: readonly string[];
  /** The step in which it leaves, from 1. */
  readonly wave: number;
}

/** The net result of one or more steps of the controller, against the snapshot that they started from. */
export interface Plan extends Provisioning {
  readonly removals: readonly Removal[];
  readonly kept: readonly Kept[];
  readonly warnings: readonly string[];
  /** The most machines that exist at any moment on the way. */
  readonly peakNodes: number;
  readonly evictions: number;
  readonly waves: number;
}
