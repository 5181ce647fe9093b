import { clusterKind, type Kind, namespacedKind } from "../kind.ts";
import type { KubeObject } from "./meta.ts";
import type { ConfigMapObject, EventObject, LeaseObject } from "./misc.ts";
import type { NodeObject } from "./node.ts";
import type { PodObject } from "./pod.ts";
import type {
  CsiNodeObject,
  PersistentVolumeClaimObject,
  PersistentVolumeObject,
  StorageClassObject,
  VolumeAttachmentObject,
} from "./storage.ts";
import type { PodDisruptionBudgetObject, WorkloadObject } from "./workload.ts";

const STORAGE = "storage.k8s.io/v1";

export const PODS: Kind<PodObject> = namespacedKind("v1", "Pod", "pods");
export const NODES: Kind<NodeObject> = clusterKind("v1", "Node", "nodes");
export const NAMESPACES: Kind<KubeObject> = clusterKind("v1", "Namespace", "namespaces");
export const CONFIG_MAPS: Kind<ConfigMapObject> = namespacedKind("v1", "ConfigMap", "configmaps");
export const EVENTS: Kind<EventObject> = namespacedKind("v1", "Event", "events");
export const LEASES: Kind<LeaseObject> = namespacedKind("coordination.k8s.io/v1", "Lease", "leases");
export const DEPLOYMENTS: Kind<WorkloadObject> = namespacedKind("apps/v1", "Deployment", "deployments");
export const REPLICA_SETS: Kind<WorkloadObject> = namespacedKind("apps/v1", "ReplicaSet", "replicasets");
export const STATEFUL_SETS: Kind<WorkloadObject> = namespacedKind("apps/v1", "StatefulSet", "statefulsets");
export const DAEMON_SETS: Kind<WorkloadObject> = namespacedKind("apps/v1", "DaemonSet", "daemonsets");
export const DISRUPTION_BUDGETS: Kind<PodDisruptionBudgetObject> = namespacedKind(
  "policy/v1",
  "PodDisruptionBudget",
  "poddisruptionbudgets",
);
export const VOLUME_CLAIMS: Kind<PersistentVolumeClaimObject> = namespacedKind(
  "v1",
  "PersistentVolumeClaim",
  "persistentvolumeclaims",
);
export const VOLUMES: Kind<PersistentVolumeObject> = clusterKind("v1", "PersistentVolume", "persistentvolumes");
export const STORAGE_CLASSES: Kind<StorageClassObject> = clusterKind(STORAGE, "StorageClass", "storageclasses");
export const CSI_NODES: Kind<CsiNodeObject> = clusterKind(STORAGE, "CSINode", "csinodes");
export const VOLUME_ATTACHMENTS: Kind<VolumeAttachmentObject> = clusterKind(
  STORAGE,
  "VolumeAttachment",
  "volumeattachments",
);
