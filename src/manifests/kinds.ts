import type { KubeObject, LabelSelector, ObjectMeta, ResourceList, StringMap } from "../api/core/meta.ts";
import type { PodTemplate, Toleration } from "../api/core/pod.ts";
import type { PersistentVolumeClaimObject } from "../api/core/storage.ts";
import { clusterKind, isKind, type Kind, kindId, namespacedKind } from "../api/kind.ts";

// Kinds that only files need: in a cluster, the API server and the controllers have acted on them already.

export interface ReplicatedObject extends KubeObject {
  spec: {
    replicas?: number;
    selector?: LabelSelector;
    template: PodTemplate;
    ordinals?: { start?: number };
    volumeClaimTemplates?: { metadata: ObjectMeta; spec?: PersistentVolumeClaimObject["spec"] }[];
  };
}

export interface ReplicationControllerObject extends KubeObject {
  spec: { replicas?: number; selector?: StringMap; template: PodTemplate };
}

export interface JobSpec {
  parallelism?: number;
  completions?: number;
  suspend?: boolean;
  selector?: LabelSelector;
  template: PodTemplate;
}

export interface JobObject extends KubeObject {
  spec: JobSpec;
  status?: { succeeded?: number; conditions?: { type: string; status: string }[] };
}

export interface CronJobObject extends KubeObject {
  spec: { suspend?: boolean; jobTemplate: { spec: JobSpec } };
}

export interface LimitRangeItem {
  type: string;
  default?: ResourceList;
  defaultRequest?: ResourceList;
  min?: ResourceList;
  max?: ResourceList;
}

export interface LimitRangeObject extends KubeObject {
  spec?: { limits?: LimitRangeItem[] };
}

export interface RuntimeClassObject extends KubeObject {
  overhead?: { podFixed?: ResourceList };
  scheduling?: { nodeSelector?: StringMap; tolerations?: Toleration[] };
}

export interface PriorityClassObject extends KubeObject {
  value?: number;
  globalDefault?: boolean;
}

export const JOBS: Kind<JobObject> = namespacedKind("batch/v1", "Job", "jobs");
export const CRON_JOBS: Kind<CronJobObject> = namespacedKind("batch/v1", "CronJob", "cronjobs");
export const LIMIT_RANGES: Kind<LimitRangeObject> = namespacedKind("v1", "LimitRange", "limitranges");
export const REPLICATION_CONTROLLERS: Kind<ReplicationControllerObject> = namespacedKind(
  "v1",
  "ReplicationController",
  "replicationcontrollers",
);
export const RUNTIME_CLASSES: Kind<RuntimeClassObject> = clusterKind(
  "node.k8s.io/v1",
  "RuntimeClass",
  "runtimeclasses",
);
export const PRIORITY_CLASSES: Kind<PriorityClassObject> = clusterKind(
  "scheduling.k8s.io/v1",
  "PriorityClass",
  "priorityclasses",
);

/** What a preview of applying files has to read from a cluster, beside what a snapshot reads. */
export const ADMISSION_KINDS: readonly Kind[] = [LIMIT_RANGES, RUNTIME_CLASSES, PRIORITY_CLASSES];

export function ofKind<T extends KubeObject>(kind: Kind<T>, objects: readonly KubeObject[]): T[] {
  return objects.filter((object): object is T => isKind(kind, object));
}

/** Equal for two versions of one object. */
export function identityOf(object: KubeObject): string {
  return `${kindId(object)}/${object.metadata.namespace ?? ""}/${object.metadata.name}`;
}

/** For people: `NodePool/batch`, `Deployment/shop/web`. */
export function describeObject({ kind, metadata }: KubeObject): string {
  return [kind, metadata.namespace, metadata.name].filter((part) => part && typeof part === "string").join("/");
}
