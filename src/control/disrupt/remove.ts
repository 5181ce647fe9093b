import { TERMINATION_FINALIZER } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Context } from "../context.ts";
import { countDisrupted } from "../metrics.ts";
import { isLive, poolNameOf } from "../ownership.ts";
import { addFinalizer, setConditions } from "../writes.ts";

/** The `DisruptionReason` of a node that the cloud is taking away. */
export const INTERRUPTED = "Interrupted";

export interface Why {
  /** For the `DisruptionReason` condition, and so for the events on evicted pods. */
  readonly reason: string;
  /** The same in snake case. */
  readonly metric: string;
  readonly event: string;
  readonly message: string;
}

/** The point of no return: deletes the NodeClaim, and termination does the rest. False where it was leaving already. */
export async function removeClaim(context: Context, claim: NodeClaimObject, why: Why): Promise<boolean> {
  const { cluster, view, events, log } = context;
  const { reason, message } = why;
  const condition = { type: "DisruptionReason", status: "True", reason, message };
  // Without the finalizer the NodeClaim would vanish, and nothing would drain its node.
  const held = await addFinalizer(context, NODE_CLAIMS, claim, TERMINATION_FINALIZER);
  const current = held && (await setConditions(context, NODE_CLAIMS, held, [condition]));
  if (!isLive(current)) return false;
  const node = view.nodeOf(current);
  // The version keeps a call that a stalled leader sends late from overruling the next leader's undoing of the move.
  const { uid, resourceVersion } = current.metadata;
  await cluster.delete(NODE_CLAIMS, current.metadata, { uid, resourceVersion });
  countDisrupted(context, current, why.metric);
  for (const about of node ? [current, node] : [current]) events.record(about, "Normal", why.event, message);
  const names = { nodeClaim: current.metadata.name, node: node?.metadata.name, nodePool: poolNameOf(current) };
  log.info({ ...names, reason, why: message }, "removing a node");
  return true;
}
