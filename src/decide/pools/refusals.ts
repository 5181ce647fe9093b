import type { Pod } from "../../model/pod.ts";
import type { Refusal, Unschedulable } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { timeText } from "../disrupt/hold.ts";
import { describeMisfit } from "../fit/misfit.ts";
import { misfitsOn } from "../fit/misfits.ts";
import { allowancesOf, exceededBy } from "../limit/allowances.ts";
import { isScalable, replicaOf, type ScalablePool } from "./as-node-pool.ts";

/** Rules that a person can lift without touching the pod say most. */
const TELLING = ["ClusterLimit", "CapacityQuota", "MachinePoolMaximum", "MachinePoolFailing"];

/** Adds why no machine pool grows for the pod. */
export function withPoolRefusals(snapshot: Snapshot, given: Unschedulable): Unschedulable {
  const { pod } = given;
  const own =
    pod.obstacle || pod.nodeName
      ? []
      : snapshot.machinePools.filter(isScalable).map((pool) => refusalOf(snapshot, pool, pod));
  const telling = own.find(({ rule }) => TELLING.includes(rule)) ?? own[0];
  if (!telling) return given;
  const sentence = `Machine pool ${telling.nodePool}: ${telling.problem}. ${telling.fix}`;
  if (snapshot.nodePools.length === 0) {
    return { pod, reason: telling.rule, message: `Pod ${pod.id} has no place. ${sentence}`, refusals: own };
  }
  return { ...given, message: `${given.message} ${sentence}`, refusals: [...given.refusals, ...own] };
}

function refusalOf(snapshot: Snapshot, pool: ScalablePool, pod: Pod): Refusal {
  const refusal = (rule: string, problem: string, fix: string): Refusal => ({
    nodePool: pool.name,
    rule,
    problem,
    fix,
  });
  const replica = replicaOf(pool, "new", snapshot.nowMillis);
  const [misfit] = misfitsOn(snapshot, pod, replica);
  if (misfit) return refusal(misfit.rule, describeMisfit(misfit), "Change the pod, or add a pool that suits it.");
  if (pod.shape.priority < pool.policy.lowestPriority) {
    return refusal(
      "Priority",
      `only pods of priority ${pool.policy.lowestPriority} and up grow a pool`,
      "Raise its priority.",
    );
  }
  if (pool.replicas >= pool.bounds.max) {
    return refusal("MachinePoolMaximum", `it is at its maximum of ${pool.bounds.max}`, "Raise that.");
  }
  const [failed] = pool.failedMachines;
  if (failed)
    return refusal(
      "MachinePoolFailing",
      `Machine ${failed.machine} failed: ${failed.problem}`,
      "Mend the pool's template or quota.",
    );
  if (snapshot.nowMillis < pool.backedOffUntilMillis) {
    const problem = `a machine failed, so it does not grow before ${timeText(pool.backedOffUntilMillis)}`;
    return refusal("MachinePoolFailing", problem, "See the pool's events.");
  }
  const exceeded = exceededBy(allowancesOf(snapshot), replica);
  if (exceeded)
    return refusal(exceeded.reason, `${exceeded.source} has no room for another of its machines`, exceeded.fix);
  return refusal(
    "Resources",
    "the pod does not fit beside the DaemonSets of a new machine",
    "Lower its requests, or add a larger pool.",
  );
}
