import type { Filter, Tag } from "@aws-sdk/client-ec2";
import type { StringMap } from "../../api/core/meta.ts";
import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { NODE_CLASS_LABEL, NODE_POOL_LABEL } from "../../api/names.ts";

const CLUSTER_TAG = "eks:eks-cluster-name";
export const CLAIM_TAG = "karpenter.sh/nodeclaim";
/** A name can be used again, so this is what ties an instance to its NodeClaim. */
export const CLAIM_UID_TAG = "tenon.sh/nodeclaim-uid";

/** Karpenter's own, so that either controller recognises what the other made, and one IAM policy serves both. */
export function ownershipTags(clusterName: string, nodeClass: Ec2NodeClassObject, nodePool?: string): StringMap {
  return {
    ...nodeClass.spec.tags,
    [`kubernetes.io/cluster/${clusterName}`]: "owned",
    [CLUSTER_TAG]: clusterName,
    [NODE_CLASS_LABEL]: nodeClass.metadata.name,
    ...(nodePool !== undefined && { [NODE_POOL_LABEL]: nodePool }),
  };
}

export function tagList(tags: StringMap): { Key: string; Value: string }[] {
  return Object.entries(tags)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([Key, Value]) => ({ Key, Value }));
}

export function tagOf(tags: readonly Tag[] | undefined, key: string): string | undefined {
  return tags?.find((tag) => tag.Key === key)?.Value;
}

export function filter(Name: string, ...Values: string[]): Filter {
  return { Name, Values };
}

/** Narrows a listing. What comes back is still checked with `isOwned`. */
export function ownershipFilters(clusterName: string): Filter[] {
  return [filter(`tag:${CLUSTER_TAG}`, clusterName), filter("tag-key", NODE_CLASS_LABEL)];
}

export function isOwned(tags: readonly Tag[] | undefined, clusterName: string): boolean {
  const has = (key: string): boolean => tagOf(tags, key) !== undefined;
  return tagOf(tags, CLUSTER_TAG) === clusterName && has(NODE_CLASS_LABEL) && has(NODE_POOL_LABEL);
}
