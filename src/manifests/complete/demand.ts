import { DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS } from "../../api/core/kinds.ts";
import { isTrue, type KubeObject } from "../../api/core/meta.ts";
import type { PodTemplate } from "../../api/core/pod.ts";
import { isKind } from "../../api/kind.ts";
import { equalTo, type Selector, selectorOf } from "../../model/requirements.ts";
import type { FieldPath } from "../input-error.ts";
import { CRON_JOBS, JOBS, type JobObject, REPLICATION_CONTROLLERS } from "../kinds.ts";

/** What a workload of any kind asks for. */
export interface Demand {
  readonly workload: KubeObject;
  readonly template: PodTemplate;
  readonly selector: Selector;
  /** Pods that should be running, those that exist included. */
  readonly wanted: number;
  /** The field that `wanted` comes from. */
  readonly wantedPath: FieldPath;
}

function runningAtOnce({ spec, status }: Pick<JobObject, "spec" | "status">): number {
  const { parallelism = 1, completions, suspend } = spec;
  const { succeeded = 0, conditions } = status ?? {};
  const hasEnded = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"].some((end) => isTrue(conditions, end));
  if (suspend || hasEnded) return 0;
  // Without `completions`, the first success ends the Job.
  if (completions === undefined) return succeeded > 0 ? 0 : parallelism;
  return Math.max(Math.min(parallelism, completions - succeeded), 0);
}

export function demandOf(workload: KubeObject): Demand | undefined {
  const ofJob = equalTo({ "job-name": workload.metadata.name });
  if (isKind(JOBS, workload)) {
    const { template, selector } = workload.spec;
    const [wanted, wantedPath] = [runningAtOnce(workload), ["spec", "parallelism"]];
    return { workload, template, selector: selectorOf(selector) ?? ofJob, wanted, wantedPath };
  }
  if (isKind(CRON_JOBS, workload)) {
    const { suspend, jobTemplate } = workload.spec;
    const wantedPath = ["spec", "jobTemplate", "spec", "parallelism"];
    const wanted = suspend ? 0 : runningAtOnce({ spec: jobTemplate.spec });
    return { workload, template: jobTemplate.spec.template, selector: ofJob, wanted, wantedPath };
  }
  const replicated = (template: PodTemplate, selector: Selector | undefined, wanted = 1): Demand => {
    const own = selector?.length ? selector : equalTo(template.metadata?.labels);
    return { workload, template, selector: own, wanted, wantedPath: ["spec", "replicas"] };
  };
  if (isKind(REPLICATION_CONTROLLERS, workload)) {
    return replicated(workload.spec.template, equalTo(workload.spec.selector), workload.spec.replicas);
  }
  if (isKind(DEPLOYMENTS, workload) || isKind(REPLICA_SETS, workload) || isKind(STATEFUL_SETS, workload)) {
    return replicated(workload.spec.template, selectorOf(workload.spec.selector), workload.spec.replicas);
  }
  return undefined;
}
