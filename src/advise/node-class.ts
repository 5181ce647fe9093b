import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { imageFamilyOf } from "../cloud/aws/family.ts";
import { ofKind } from "../manifests/kinds.ts";
import type { NodePool } from "../model/node-pool.ts";

/** What an EC2NodeClass for EKS needs, and no manifest or Node tells. */
export interface ClassRequest {
  readonly clusterName: string;
  readonly nodeRole: string;
  readonly imageAlias: string;
}

export const USUAL_CLASS = "default";

/** Of the input's classes for Linux, the one that most NodePools use; between equals, `default`. */
export function classForNewPools(objects: readonly KubeObject[], pools: readonly NodePool[]): string | undefined {
  const merit = (name: string): number =>
    2 * pools.filter(({ nodeClass }) => nodeClass === name).length + Number(name === USUAL_CLASS);
  return ofKind(EC2_NODE_CLASSES, objects)
    .filter(({ spec, metadata }) => !imageFamilyOf(spec).windowsBuild && !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.name)
    .sort()
    .sort((a, b) => merit(b) - merit(a))[0];
}

export function nodeClassFor(name: string, { clusterName, nodeRole, imageAlias }: ClassRequest): Ec2NodeClassObject {
  const discovered = (): { tags: Record<string, string> }[] => [{ tags: { "karpenter.sh/discovery": clusterName } }];
  return {
    apiVersion: EC2_NODE_CLASSES.apiVersion,
    kind: EC2_NODE_CLASSES.kind,
    metadata: { name },
    spec: {
      role: nodeRole,
      amiSelectorTerms: [{ alias: imageAlias }],
      subnetSelectorTerms: discovered(),
      securityGroupSelectorTerms: discovered(),
    },
  } as Ec2NodeClassObject;
}
