import type { Schedule } from "../model/schedule.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { ScheduleRequest } from "./pack/problem.ts";
import { solve } from "./pack/solve.ts";

export type { ScheduleRequest };

/** Finds a place for each pod: on a node that exists or is starting, else on the cheapest new nodes that it can find. */
export function schedule(snapshot: Snapshot, request: ScheduleRequest): Schedule {
  return solve(snapshot, request);
}
