import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import { MOVE_ANNOTATION } from "../../../model/move-record.ts";
import type { Node } from "../../../model/node.ts";
import { concurrently } from "../../concurrently.ts";
import type { Context } from "../../context.ts";
import { isOurs } from "../../ownership.ts";
import { annotate } from "../../writes.ts";

export const CONCURRENT_WRITES = 10;
/** The time that a move gets for each wave. Longer than a NodeClaim gets to join, so that its own failure shows first. */
export const WAVE_MILLIS = 20 * 60_000;

export function claimOf({ cluster }: Context, node: Node): NodeClaimObject | undefined {
  const claim = node.claim && cluster.cache(NODE_CLAIMS).get({ name: node.claim.name });
  return claim && isOurs(claim.spec) ? claim : undefined;
}

export function isStaying(node: Node): boolean {
  return node.phase !== "Deleting";
}

/** Writes each node's part in a move on its NodeClaim. `null` takes it out of the move. */
export function writeParts(
  context: Context,
  nodes: readonly Node[],
  partOf: (node: Node) => string | null,
): Promise<void> {
  return concurrently(nodes, CONCURRENT_WRITES, async (node) => {
    const claim = claimOf(context, node);
    if (claim) await annotate(context, NODE_CLAIMS, claim, { [MOVE_ANNOTATION]: partOf(node) });
  });
}

/** Records an event on the Node, where people look, or on the NodeClaim while there is none. */
export function announce(context: Context, node: Node, reason: string, message: string, warning = false): void {
  const claim = claimOf(context, node);
  const about = claim && (context.view.nodeOf(claim) ?? claim);
  if (about) context.events.record(about, warning ? "Warning" : "Normal", reason, message);
}
