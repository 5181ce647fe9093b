import { PODS, STATEFUL_SETS, VOLUME_CLAIMS } from "../../api/core/kinds.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { PersistentVolumeClaimObject } from "../../api/core/storage.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import type { Store } from "../api/store.ts";
import { adoptPods, control, isReady, podFrom, setStatus, templateHash } from "./owners.ts";
import type { Rounds } from "./rounds.ts";

interface StatefulSet extends WorkloadObject {
  spec: WorkloadObject["spec"] & { podManagementPolicy?: string; volumeClaimTemplates?: PersistentVolumeClaimObject[] };
}

export function controlStatefulSets(store: Store, rounds: Rounds): void {
  /** By pod uid. An adopted pod counts as being of the revision that adopted it. */
  const revisions = new Map<string | undefined, string>();
  store.listen(PODS, (after, before) => after || revisions.delete(before?.metadata.uid));
  control(store, rounds, { owner: STATEFUL_SETS, dependent: PODS }, (set: StatefulSet) => {
    if (!set.status) adoptPods(store, set);
    const pods = store.dependentsOf(set, PODS).sort((a, b) => ordinalOf(b) - ordinalOf(a));
    const revision = templateHash(set.spec.template);
    for (const { metadata } of pods) if (!revisions.has(metadata.uid)) revisions.set(metadata.uid, revision);
    const outdated = pods.filter(({ metadata }) => revisions.get(metadata.uid) !== revision);
    step(store, set, pods, outdated);
    const ready = pods.filter(isReady).length;
    const counts = { replicas: pods.length, updatedReplicas: pods.length - outdated.length };
    const status = {
      observedGeneration: set.metadata.generation,
      ...counts,
      readyReplicas: ready,
      availableReplicas: ready,
    };
    setStatus(store, set, status);
  });
}

/** Both lists have the highest ordinal first. */
function step(store: Store, set: StatefulSet, pods: readonly PodObject[], outdated: readonly PodObject[]): void {
  const { replicas = 1, podManagementPolicy, updateStrategy } = set.spec;
  const inOrder = podManagementPolicy !== "Parallel";
  for (let ordinal = 0; ordinal < replicas; ordinal++) {
    const name = `${set.metadata.name}-${ordinal}`;
    const pod = store.get(PODS, { namespace: set.metadata.namespace, name }) ?? createPod(store, set, name);
    if (inOrder && !isReady(pod)) return;
  }
  const surplus = pods.filter((pod) => ordinalOf(pod) >= replicas);
  for (const pod of inOrder ? surplus.slice(0, 1) : surplus) store.delete(pod);
  const [next] = outdated;
  if (!next || updateStrategy?.type === "OnDelete" || pods.length !== replicas || !pods.every(isReady)) return;
  if (ordinalOf(next) >= (updateStrategy?.rollingUpdate?.partition ?? 0)) store.delete(next);
}

function createPod(store: Store, set: StatefulSet, name: string): PodObject {
  const { namespace } = set.metadata;
  const { spec } = set.spec.template;
  const volumes = (set.spec.volumeClaimTemplates ?? []).map((template) => {
    const metadata = { namespace, name: `${template.metadata.name}-${name}` };
    if (!store.get(VOLUME_CLAIMS, metadata)) {
      store.create({ apiVersion: "v1", kind: VOLUME_CLAIMS.kind, metadata, spec: template.spec });
    }
    return { name: template.metadata.name, persistentVolumeClaim: { claimName: metadata.name } };
  });
  const own = volumes.length > 0 ? { ...spec, volumes: [...(spec.volumes ?? []), ...volumes] } : spec;
  return store.create(podFrom(set, { name }, own));
}

function ordinalOf({ metadata: { name } }: PodObject): number {
  return Number(name.slice(name.lastIndexOf("-") + 1));
}
