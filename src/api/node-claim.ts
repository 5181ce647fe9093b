import type { Condition, KubeObject, ResourceList, SelectorRequirement } from "./core/meta.ts";
import type { Taint } from "./core/node.ts";
import { clusterKind, type Kind } from "./kind.ts";

export interface NodeClaimTemplateSpec {
  nodeClassRef: { group: string; kind: string; name: string };
  requirements: (SelectorRequirement & { minValues?: number })[];
  taints?: Taint[];
  startupTaints?: Taint[];
  expireAfter?: string;
  terminationGracePeriod?: string;
}

export interface NodeClaimObject extends KubeObject {
  spec: NodeClaimTemplateSpec & { resources?: { requests?: ResourceList } };
  status?: {
    providerID?: string;
    nodeName?: string;
    imageID?: string;
    capacity?: ResourceList;
    allocatable?: ResourceList;
    lastPodEventTime?: string;
    conditions?: Condition[];
  };
}

export const NODE_CLAIMS: Kind<NodeClaimObject> = clusterKind("karpenter.sh/v1", "NodeClaim", "nodeclaims");
