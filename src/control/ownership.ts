import type { KubeObject, OwnerReference } from "../api/core/meta.ts";
import { NODE_POOL_LABEL } from "../api/names.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import { isOurClass } from "../snapshot/read-node-pool.ts";

/** Takes a NodeClaim's spec or a NodePool's template. Those of another kind of node class belong to another controller. */
export function isOurs(spec: { nodeClassRef?: { group: string; kind: string } } | undefined): boolean {
  return spec?.nodeClassRef !== undefined && isOurClass(spec.nodeClassRef);
}

/** Ours, and not being deleted. */
export function isLive(claim: NodeClaimObject | undefined): claim is NodeClaimObject {
  return claim !== undefined && isOurs(claim.spec) && !claim.metadata.deletionTimestamp;
}

/** Empty for a NodeClaim that stands alone. */
export function poolNameOf({ metadata }: Pick<KubeObject, "metadata">): string {
  return metadata.labels?.[NODE_POOL_LABEL] ?? "";
}

export function ownerReferenceTo({ apiVersion, kind, metadata: { name, uid = "" } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, blockOwnerDeletion: true };
}
