import { PODS } from "../../api/core/kinds.ts";
import { controllerOf, keyOf } from "../../api/core/meta.ts";
import type { PodTemplate } from "../../api/core/pod.ts";
import { isKind } from "../../api/kind.ts";
import { demandOf } from "../../manifests/complete/demand.ts";
import { CRON_JOBS, JOBS } from "../../manifests/kinds.ts";
import type { PodShape } from "../../model/pod.ts";
import { readPod } from "../../snapshot/read-pod.ts";
import type { Scenario } from "../scenario/scenario.ts";

/** Pods that ask for the same, and how many there are at evenly spaced moments. */
export interface Need {
  readonly shape: PodShape;
  readonly counts: Float64Array;
}

const MOMENTS = 193;

export function shapeOf({ metadata, spec }: PodTemplate, namespace: string | undefined): PodShape {
  return readPod({ apiVersion: "v1", kind: "Pod", metadata: { name: "", namespace, ...metadata }, spec }).shape;
}

/** What a scenario asks for if every pod starts at once. It serves to choose pool shapes, not to measure. */
export function needsOf({ objects, changes, durationMillis }: Scenario): Need[] {
  const moments = changes.length > 0 ? MOMENTS : 1;
  const indexAt = (millis: number): number => Math.min(Math.ceil((millis / durationMillis) * moments), moments);
  const needs = new Map<string, Need>();
  const add = (
    template: PodTemplate,
    namespace: string | undefined,
    count: number,
    from = 0,
    until = durationMillis,
  ): void => {
    const shape = shapeOf(template, namespace);
    const need = needs.get(shape.key) ?? { shape, counts: new Float64Array(moments) };
    needs.set(shape.key, need);
    for (let index = indexAt(from); index < indexAt(until); index++)
      need.counts[index] = (need.counts[index] ?? 0) + count;
  };

  const scalable = new Map<string, { template: PodTemplate; replicas: number }>();
  for (const object of objects) {
    const { namespace } = object.metadata;
    if (isKind(PODS, object) && !controllerOf(object)) add(object, namespace, 1);
    const demand = isKind(JOBS, object) || isKind(CRON_JOBS, object) ? undefined : demandOf(object);
    if (!demand) continue;
    add(demand.template, namespace, demand.wanted);
    scalable.set(`${object.kind}/${keyOf(object.metadata)}`, { template: demand.template, replicas: demand.wanted });
  }
  for (const change of changes) {
    const { atMillis } = change;
    if (change.kind === "RunTask")
      add(change.task.template, change.task.ref.namespace, 1, atMillis, atMillis + change.task.runsForMillis);
    if (change.kind === "RunJob") {
      const { template, parallelism = 1, completions = parallelism } = change.run.spec;
      const until = atMillis + change.run.runsForMillis * Math.ceil(completions / (parallelism || 1));
      add(template, change.run.ref.namespace, Math.min(parallelism, completions), atMillis, until);
    }
    const workload = change.kind === "Scale" && scalable.get(`${change.target.kind.kind}/${keyOf(change.target.ref)}`);
    if (!workload) continue;
    add(workload.template, change.target.ref.namespace, change.replicas - workload.replicas, atMillis);
    workload.replicas = change.replicas;
  }
  return [...needs.values()];
}
