import type { Condition, KubeObject, ResourceList, SelectorRequirement } from "./core/meta.ts";
import { clusterKind, type Kind } from "./kind.ts";

export interface NodeOverlayObject extends KubeObject {
  spec: {
    requirements: SelectorRequirement[];
    price?: string;
    priceAdjustment?: string;
    capacity?: ResourceList;
    weight?: number;
  };
  status?: { conditions?: Condition[] };
}

export const NODE_OVERLAYS: Kind<NodeOverlayObject> = clusterKind(
  "karpenter.sh/v1alpha1",
  "NodeOverlay",
  "nodeoverlays",
);
