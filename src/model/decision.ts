import type { Scaling } from "./machine-pool.ts";
import type { Disruption } from "./move.ts";
import type { Schedule } from "./schedule.ts";

/** What pending pods, the pods of leaving nodes and static NodePools get. */
export interface Provisioning extends Schedule {
  readonly scalings: readonly Scaling[];
}

/** One step of the controller. */
export interface Decision {
  readonly provisioning: Provisioning;
  readonly disruption: Disruption;
}
