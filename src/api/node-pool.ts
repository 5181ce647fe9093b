import type { Condition, KubeObject, ResourceList, StringMap } from "./core/meta.ts";
import { clusterKind, type Kind } from "./kind.ts";
import type { NodeClaimTemplateSpec } from "./node-claim.ts";

export interface NodePoolObject extends KubeObject {
  spec: {
    template: { metadata?: { labels?: StringMap; annotations?: StringMap }; spec: NodeClaimTemplateSpec };
    disruption?: {
      consolidationPolicy?: "WhenEmpty" | "WhenEmptyOrUnderutilized" | "Balanced";
      consolidateAfter?: string;
      budgets?: { nodes: string; reasons?: string[]; schedule?: string; duration?: string }[];
    };
    limits?: ResourceList;
    weight?: number;
    replicas?: number;
  };
  status?: { resources?: ResourceList; nodes?: number; nodeClassObservedGeneration?: number; conditions?: Condition[] };
}

export const NODE_POOLS: Kind<NodePoolObject> = clusterKind("karpenter.sh/v1", "NodePool", "nodepools");
