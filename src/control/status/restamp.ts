import { conditionOf, type KubeObject } from "../../api/core/meta.ts";
import type { Kind } from "../../api/kind.ts";
import {
  HASH_VERSION,
  NODE_CLASS_HASH_ANNOTATION,
  NODE_CLASS_HASH_VERSION_ANNOTATION,
  NODE_POOL_HASH_ANNOTATION,
  NODE_POOL_HASH_VERSION_ANNOTATION,
} from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { annotate, latest } from "../writes.ts";

export interface HashStamp {
  readonly hashKey: string;
  readonly versionKey: string;
  /** The reason of the `Drifted` condition where this hash differs. */
  readonly driftReason: string;
}

export const POOL_STAMP: HashStamp = {
  hashKey: NODE_POOL_HASH_ANNOTATION,
  versionKey: NODE_POOL_HASH_VERSION_ANNOTATION,
  driftReason: "NodePoolDrifted",
};

export const CLASS_STAMP: HashStamp = {
  hashKey: NODE_CLASS_HASH_ANNOTATION,
  versionKey: NODE_CLASS_HASH_VERSION_ANNOTATION,
  driftReason: "NodeClassDrift",
};

export function needsRestamp({ metadata }: KubeObject, { versionKey }: HashStamp): boolean {
  return metadata.annotations?.[versionKey] !== HASH_VERSION;
}

/**
 * Writes the hash on a NodePool or node class, and gives it to those of its NodeClaims that hold a hash of another
 * version, such as Karpenter's. One that was out of date keeps its old hash, and so stays drifted. The owner comes last:
 * until then its own old hash tells which NodeClaims those are, also after a crash.
 */
export async function restamp<T extends KubeObject>(
  context: Context,
  { kind, owner, hash, stamp }: { kind: Kind<T>; owner: T; hash: string; stamp: HashStamp },
  claims: readonly NodeClaimObject[],
): Promise<void> {
  const { hashKey, versionKey } = stamp;
  const foreign = claims.filter((claim) => needsRestamp(claim, stamp));
  await concurrently(foreign, 10, (claim) =>
    annotate(context, NODE_CLAIMS, latest(context, NODE_CLAIMS, claim), {
      [versionKey]: HASH_VERSION,
      ...(!wasOutOfDate(claim, owner, stamp) && { [hashKey]: hash }),
    }),
  );
  if (foreign.length > 0) {
    const fields = { [kind.kind]: owner.metadata.name, nodeClaims: foreign.length, reason: "HashVersionChanged" };
    context.log.info(fields, "adopted NodeClaims");
  }
  await annotate(context, kind, owner, { [hashKey]: hash, [versionKey]: HASH_VERSION });
}

function wasOutOfDate(claim: NodeClaimObject, owner: KubeObject, stamp: HashStamp): boolean {
  const [own, owners] = [claim.metadata.annotations ?? {}, owner.metadata.annotations ?? {}];
  if (own[stamp.hashKey] === undefined) return false;
  const comparable = owners[stamp.hashKey] !== undefined && own[stamp.versionKey] === owners[stamp.versionKey];
  if (comparable) return own[stamp.hashKey] !== owners[stamp.hashKey];
  const drifted = conditionOf(claim.status?.conditions, "Drifted");
  return drifted?.status === "True" && drifted.reason === stamp.driftReason;
}
