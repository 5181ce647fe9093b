import { createHash } from "node:crypto";
import { controllerOf, type KubeObject, type OwnerReference, type StringMap } from "../../api/core/meta.ts";
import type { PodObject, PodSpec } from "../../api/core/pod.ts";
import type { PersistentVolumeClaimObject } from "../../api/core/storage.ts";
import type { ReplicatedObject } from "../kinds.ts";
import type { Demand } from "./demand.ts";
import { TEMPLATE_HASH_LABEL } from "./ownership.ts";

const REVISION_LABEL = "controller-revision-hash";

function ownerReference(apiVersion: string, kind: string, name: string, uid = `${kind}/${name}`): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true };
}

/** The owner and the labels that the workload's controller gives to each pod. `newest` is one of the same revision. */
function stampOf({ workload, template }: Demand, newest?: PodObject): { owner: OwnerReference; labels: StringMap } {
  const { apiVersion, kind, metadata } = workload;
  const { name, uid } = metadata;
  const hash = createHash("sha256")
    .update(JSON.stringify([name, template]))
    .digest("hex")
    .slice(0, 10);
  const known = newest?.metadata.labels;
  const itself = ownerReference(apiVersion, kind, name, uid);
  if (kind === "Deployment") {
    const revision = known?.[TEMPLATE_HASH_LABEL] ?? hash;
    const owner = (newest && controllerOf(newest)) ?? ownerReference(apiVersion, "ReplicaSet", `${name}-${revision}`);
    return { owner, labels: newest && !known?.[TEMPLATE_HASH_LABEL] ? {} : { [TEMPLATE_HASH_LABEL]: revision } };
  }
  if (kind === "StatefulSet") {
    return { owner: itself, labels: { [REVISION_LABEL]: known?.[REVISION_LABEL] ?? `${name}-${hash}` } };
  }
  if (kind !== "Job" && kind !== "CronJob") return { owner: itself, labels: {} };
  const job = { "job-name": name, "controller-uid": known?.["controller-uid"] ?? uid ?? hash };
  const prefixed = Object.entries(job).map(([key, value]) => [`batch.kubernetes.io/${key}`, value]);
  return { owner: ownerReference(apiVersion, "Job", name, uid), labels: { ...job, ...Object.fromEntries(prefixed) } };
}

/** A StatefulSet's pod has labels and volume claims of its own. */
function withIdentity(pod: PodObject, index: number, { spec }: ReplicatedObject): KubeObject[] {
  const { name, namespace } = pod.metadata;
  const own = { "statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": String(index) };
  const metadata = { ...pod.metadata, labels: { ...pod.metadata.labels, ...own } };
  const templates = spec.volumeClaimTemplates ?? [];
  if (templates.length === 0) return [{ ...pod, metadata }];
  const claims = templates.map(
    (template): PersistentVolumeClaimObject => ({
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { ...template.metadata, name: `${template.metadata.name}-${name}`, namespace },
      spec: template.spec,
    }),
  );
  const mounted = templates.map(({ metadata: each }) => ({
    name: each.name,
    persistentVolumeClaim: { claimName: `${each.name}-${name}` },
  }));
  const others = (pod.spec.volumes ?? []).filter((volume) => !mounted.some((each) => each.name === volume.name));
  const mounting: PodObject = { ...pod, metadata, spec: { ...pod.spec, volumes: [...mounted, ...others] } };
  return [mounting, ...claims];
}

export interface Order {
  readonly demand: Demand;
  readonly count: number;
  /** The template's spec, admitted. */
  readonly spec: PodSpec;
  /** The workload's youngest pod that stays. */
  readonly newest?: PodObject;
}

/** New pods, named `<workload>-<index>`, and their volume claims. Skips the pod IDs in `taken`, and adds to them. */
export function* newReplicas({ demand, count, spec, newest }: Order, taken: Set<string>): Iterable<KubeObject> {
  const workload = demand.workload as ReplicatedObject;
  const isStateful = workload.kind === "StatefulSet";
  const { namespace } = workload.metadata;
  const stamp = stampOf(demand, newest);
  const { labels, annotations } = demand.template.metadata ?? {};
  const shared = { namespace, labels: { ...labels, ...stamp.labels }, annotations, ownerReferences: [stamp.owner] };
  let left = count;
  for (let index = (isStateful && workload.spec.ordinals?.start) || 0; left > 0; index++) {
    const name = `${workload.metadata.name}-${index}`;
    if (taken.has(`${namespace}/${name}`)) continue;
    taken.add(`${namespace}/${name}`);
    left--;
    const pod: PodObject = { apiVersion: "v1", kind: "Pod", metadata: { name, ...shared }, spec };
    if (isStateful) yield* withIdentity(pod, index, workload);
    else yield pod;
  }
}
