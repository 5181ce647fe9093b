import type { KubeObject, OwnerReference } from "../api/core/meta.ts";
import type { NodeObject } from "../api/core/node.ts";
import { NODE_POOL_LABEL, TERMINATION_FINALIZER } from "../api/names.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import { isOurClass } from "../snapshot/read-node-pool.ts";
import type { Context } from "./context.ts";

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

/** Anyone who may write a NodeClaim can put any Node's provider ID in it, but the cloud shows only our instances. */
export async function isOurMachine({ cloud }: Pick<Context, "cloud">, node: NodeObject): Promise<boolean> {
  if (poolNameOf(node) !== "" || node.metadata.finalizers?.includes(TERMINATION_FINALIZER)) return true;
  return (await cloud.get(node.spec?.providerID ?? "")) !== undefined;
}

export function ownerReferenceTo({ apiVersion, kind, metadata: { name, uid = "" } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, blockOwnerDeletion: true };
}
