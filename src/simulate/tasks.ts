import { PODS } from "../api/core/kinds.ts";
import { conditionOf, millisOf } from "../api/core/meta.ts";
import type { PodObject, PodTemplate } from "../api/core/pod.ts";
import { RUNS_FOR_ANNOTATION } from "../cloud/simulated/behaviour.ts";
import { JOBS, type JobObject } from "./controllers/jobs.ts";
import { isActive } from "./controllers/owners.ts";
import type { JobRun, Task } from "./scenario/scenario.ts";
import type { SimulatedCluster } from "./simulated-cluster.ts";

/** A task that can get no node is given up after its own length, or this if longer. */
const LEAST_PATIENCE_MILLIS = 3_600_000;

function runningFor({ metadata }: PodTemplate, millis: number): NonNullable<PodTemplate["metadata"]> {
  const length = Number.isFinite(millis) ? `${Math.max(millis, 0)}ms` : "Never";
  return { labels: metadata?.labels, annotations: { ...metadata?.annotations, [RUNS_FOR_ANNOTATION]: length } };
}

/**
 * Runs each task for its whole length, however long it had to wait, so that a slow autoscaler saves nothing by being
 * slow. One that is evicted carries on in a new pod.
 */
export function taskRunner({ api: { store }, clock }: SimulatedCluster): (task: Task) => void {
  const live = new Map<string | undefined, { task: Task; attempt: number; stopWaiting: () => void }>();

  function start(task: Task, attempt: number): void {
    const { ref, template, workload, runsForMillis } = task;
    const owner = {
      apiVersion: JOBS.apiVersion,
      kind: JOBS.kind,
      name: workload,
      uid: `of-${workload}`,
      controller: true,
    };
    const name = attempt === 1 ? ref.name : `${ref.name}.${attempt}`;
    const metadata = { ...ref, name, ...runningFor(template, runsForMillis), ownerReferences: [owner] };
    const pod: PodObject = store.create({
      apiVersion: "v1",
      kind: "Pod",
      metadata,
      spec: template.spec,
      status: { phase: "Pending" },
    });
    const stopWaiting = clock.at(clock.nowMillis() + Math.max(runsForMillis, LEAST_PATIENCE_MILLIS), () => {
      if (store.current(pod)?.spec.nodeName) return;
      live.delete(pod.metadata.uid);
      store.delete(pod);
    });
    live.set(pod.metadata.uid, { task, attempt, stopWaiting });
  }

  store.listen(PODS, (after, before) => {
    const running = live.get(before?.metadata.uid);
    if (!running || !before || (after && isActive(after))) return;
    const { task, attempt, stopWaiting } = running;
    live.delete(before.metadata.uid);
    stopWaiting();
    const now = clock.nowMillis();
    const readyAt = millisOf(conditionOf(before.status?.conditions, "Ready")?.lastTransitionTime) ?? now;
    const rest = { ...task, runsForMillis: task.runsForMillis - (now - readyAt) };
    clock.at(now, () => (after?.status?.phase === "Succeeded" ? store.delete(after) : start(rest, attempt + 1)));
  });
  return (task) => start(task, 1);
}

/** Starts runs of Jobs, and deletes them once they are complete. */
export function jobRunner({ api: { store }, clock }: SimulatedCluster): (run: JobRun) => void {
  const latest = new Map<JobRun, string | undefined>();
  store.listen(JOBS, (job) => job?.status?.completionTime && clock.at(clock.nowMillis(), () => store.delete(job)));
  return (run) => {
    if (run.exclusive && store.hasUid(latest.get(run))) return;
    const { ref, spec, runsForMillis } = run;
    const owner = {
      apiVersion: JOBS.apiVersion,
      kind: "CronJob",
      name: ref.name,
      uid: `of-${ref.name}`,
      controller: true,
    };
    const metadata = { namespace: ref.namespace, name: "", generateName: `${ref.name}-`, ownerReferences: [owner] };
    const template = { metadata: runningFor(spec.template, runsForMillis), spec: spec.template.spec };
    const { apiVersion, kind } = JOBS;
    latest.set(
      run,
      store.create<JobObject>({ apiVersion, kind, metadata, spec: { ...spec, selector: undefined, template } }).metadata
        .uid,
    );
  };
}
