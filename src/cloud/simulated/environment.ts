import type { Cluster } from "../../kube/cluster.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Log } from "../../runtime/log.ts";
import type { Behaviour } from "./behaviour.ts";
import type { Records } from "./records.ts";

/** What the parts of the simulated cloud share. */
export interface Environment {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly log: Log;
  readonly records: Records;
  /** No real controller watches for heartbeats, and no Node has a real kubelet. */
  readonly inMemory: boolean;
  behaviour: Behaviour;
}
