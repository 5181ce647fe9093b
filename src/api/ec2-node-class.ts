import type { Condition, KubeObject, SelectorRequirement } from "./core/meta.ts";
import { clusterKind, type Kind } from "./kind.ts";

export interface Ec2NodeClassStatus {
  subnets?: { id: string; zone: string; zoneID?: string }[];
  securityGroups?: { id: string; name?: string }[];
  amis?: { id: string; name?: string; deprecated?: boolean; requirements: SelectorRequirement[] }[];
  instanceProfile?: string;
  conditions?: Condition[];
}

export interface Ec2NodeClassObject extends KubeObject {
  spec: Record<string, unknown>;
  status?: Ec2NodeClassStatus;
}

export const EC2_NODE_CLASSES: Kind<Ec2NodeClassObject> = clusterKind(
  "karpenter.k8s.aws/v1",
  "EC2NodeClass",
  "ec2nodeclasses",
);
