import type { Condition, KubeObject, LabelSelector, ResourceList } from "./core/meta.ts";
import { clusterKind, type Kind } from "./kind.ts";

/** Cluster Autoscaler's resource. Tenon only reads it. */
export interface CapacityQuotaObject extends KubeObject {
  spec: { selector?: LabelSelector; limits?: { resources?: ResourceList } };
  status?: { conditions?: Condition[] };
}

export const CAPACITY_QUOTAS: Kind<CapacityQuotaObject> = clusterKind(
  "autoscaling.x-k8s.io/v1beta1",
  "CapacityQuota",
  "capacityquotas",
);
