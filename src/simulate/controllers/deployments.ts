import { DEPLOYMENTS, REPLICA_SETS } from "../../api/core/kinds.ts";
import type { PodTemplate } from "../../api/core/pod.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import { isSame } from "../../model/equal.ts";
import type { Store } from "../api/store.ts";
import { adoptPods, control, ownedBy, scaled, setStatus, templateHash } from "./owners.ts";
import type { Rounds } from "./rounds.ts";

const HASH_LABEL = "pod-template-hash";

export function controlDeployments(store: Store, rounds: Rounds): void {
  control(store, rounds, { owner: DEPLOYMENTS, dependent: REPLICA_SETS }, (deployment) => reconcile(store, deployment));
}

function reconcile(store: Store, deployment: WorkloadObject): void {
  const sets = store.dependentsOf(deployment, REPLICA_SETS);
  // Counts that lag behind a scaling would let a rollout take the same step twice.
  if (sets.some(({ metadata, status }) => status?.observedGeneration !== metadata.generation)) return;
  const current = sets.find((set) => isRevisionOf(set, deployment.spec.template));
  const old = sets.filter((set) => set !== current && wanted(set) > 0);
  if (current) {
    if (old.length === 0) scale(store, current, wanted(deployment));
    else if (!deployment.spec.paused) roll(store, deployment, current, old);
  } else if (sets.length === 0) {
    const first = store.create(newRevision(deployment, wanted(deployment)));
    adoptPods(store, { ...first, spec: deployment.spec });
  } else if (!deployment.spec.paused) store.create(newRevision(deployment, 0));
  setStatus(store, deployment, statusOf(deployment, sets, current));
}

function roll(store: Store, deployment: WorkloadObject, current: WorkloadObject, old: WorkloadObject[]): void {
  const replicas = wanted(deployment);
  const { type, rollingUpdate } = deployment.spec.strategy ?? {};
  const surge = type === "Recreate" ? 0 : scaled(rollingUpdate?.maxSurge ?? "25%", replicas, Math.ceil);
  const mayLack = type === "Recreate" ? replicas : scaled(rollingUpdate?.maxUnavailable ?? "25%", replicas, Math.floor);
  const total = sum([current, ...old], wanted);
  const next = Math.min(wanted(current) + Math.max(replicas + surge - total, 0), replicas);
  if (next !== wanted(current)) {
    scale(store, current, next);
    return;
  }
  const leastAvailable = replicas - (surge === 0 ? Math.max(mayLack, 1) : mayLack);
  let spare = total - leastAvailable - (wanted(current) - available(current));
  for (const set of old) {
    const removed = Math.max(Math.min(wanted(set), spare), 0);
    scale(store, set, wanted(set) - removed);
    spare -= removed;
  }
}

function statusOf(
  deployment: WorkloadObject,
  sets: WorkloadObject[],
  current?: WorkloadObject,
): WorkloadObject["status"] {
  const replicas = sum(sets, (set) => set.status?.replicas ?? 0);
  const updatedReplicas = current?.status?.replicas ?? 0;
  const ready = sum(sets, available);
  const reason = updatedReplicas === replicas ? "NewReplicaSetAvailable" : "ReplicaSetUpdated";
  return {
    observedGeneration: deployment.metadata.generation,
    replicas,
    updatedReplicas,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: [{ type: "Progressing", status: "True", reason }],
  };
}

function isRevisionOf({ spec: { template: own } }: WorkloadObject, template: PodTemplate): boolean {
  const labels = { ...own.metadata?.labels, [HASH_LABEL]: undefined };
  return (
    isSame(own.spec, template.spec) &&
    isSame(labels, template.metadata?.labels ?? {}) &&
    isSame(own.metadata?.annotations, template.metadata?.annotations)
  );
}

function newRevision(deployment: WorkloadObject, replicas: number): WorkloadObject {
  const { template, selector } = deployment.spec;
  const { name, namespace } = deployment.metadata;
  const hash = templateHash(template);
  const labels = { ...template.metadata?.labels, [HASH_LABEL]: hash };
  return {
    apiVersion: REPLICA_SETS.apiVersion,
    kind: REPLICA_SETS.kind,
    metadata: { name: `${name}-${hash}`, namespace, labels, ownerReferences: ownedBy(deployment) },
    spec: {
      replicas,
      selector: { ...selector, matchLabels: { ...selector?.matchLabels, [HASH_LABEL]: hash } },
      template: { metadata: { ...template.metadata, labels }, spec: template.spec },
    },
  };
}

function scale(store: Store, set: WorkloadObject, replicas: number): void {
  if (wanted(set) !== replicas) store.update({ ...set, spec: { ...set.spec, replicas } });
}

function wanted(workload: WorkloadObject): number {
  return workload.spec.replicas ?? 1;
}

function available(set: WorkloadObject): number {
  return set.status?.availableReplicas ?? 0;
}

function sum(sets: readonly WorkloadObject[], count: (set: WorkloadObject) => number): number {
  return sets.reduce((total, set) => total + count(set), 0);
}
