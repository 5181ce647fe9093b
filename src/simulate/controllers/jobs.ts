import { PODS } from "../../api/core/kinds.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import { type Kind, namespacedKind } from "../../api/kind.ts";
import type { Store } from "../api/store.ts";
import { adoptPods, control, isActive, podFrom, setStatus } from "./owners.ts";
import type { Rounds } from "./rounds.ts";

export interface JobObject extends WorkloadObject {
  spec: WorkloadObject["spec"] & { parallelism?: number; completions?: number; suspend?: boolean };
  status?: WorkloadObject["status"] & { active?: number; succeeded?: number; completionTime?: string };
}

export const JOBS: Kind<JobObject> = namespacedKind("batch/v1", "Job", "jobs");

/** A pod that is evicted starts over, however often. One that succeeds is counted and deleted. */
export function controlJobs(store: Store, rounds: Rounds): void {
  control(store, rounds, { owner: JOBS, dependent: PODS }, (job) => {
    if (job.status?.completionTime) return;
    if (!job.status) adoptPods(store, job);
    const pods = store.dependentsOf(job, PODS);
    const done = pods.filter(({ status }) => status?.phase === "Succeeded");
    for (const pod of done) store.delete(pod);
    const succeeded = (job.status?.succeeded ?? 0) + done.length;
    const active = pods.filter(isActive).length;
    const { parallelism = 1, completions, suspend } = job.spec;
    // Without a number of completions, the first success means that the work has run out.
    const left = completions === undefined ? (succeeded > 0 ? 0 : parallelism) : completions - succeeded;
    for (let count = active; !suspend && count < Math.min(parallelism, left); count++) store.create(podFrom(job));
    setStatus(store, job, {
      active,
      succeeded,
      ...(left <= 0 && active === 0 && { completionTime: store.timestamp() }),
    });
  });
}
