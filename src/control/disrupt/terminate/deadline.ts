import { conditionOf, millisOf, timestampOf } from "../../../api/core/meta.ts";
import { durationMillis } from "../../../api/duration.ts";
import { TERMINATION_DEADLINE_ANNOTATION } from "../../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import type { Context } from "../../context.ts";
import { update } from "../../writes.ts";
import { INTERRUPTED } from "../remove.ts";

/** The removals that store a deadline just before they delete the NodeClaim. */
const URGENT_REASONS: ReadonlySet<string | undefined> = new Set(["Unhealthy", INTERRUPTED]);
const DELETION_FOLLOWS_WITHIN_MILLIS = 5 * 60_000;

/**
 * A deadline stays behind where such a removal is cut short and the node then recovers. It must not count for a later
 * deletion, whose pods it would end at once, past their budgets.
 */
function storedDeadlineMillis(claim: NodeClaimObject | undefined): number {
  const stored = millisOf(claim?.metadata.annotations?.[TERMINATION_DEADLINE_ANNOTATION]);
  const deletedAt = millisOf(claim?.metadata.deletionTimestamp);
  if (stored === undefined || deletedAt === undefined) return Number.POSITIVE_INFINITY;
  const isUrgent = URGENT_REASONS.has(conditionOf(claim?.status?.conditions, "DisruptionReason")?.reason);
  return stored >= deletedAt - (isUrgent ? DELETION_FOLLOWS_WITHIN_MILLIS : 0) ? stored : Number.POSITIVE_INFINITY;
}

/** When the instance ends, whatever is still on it. Infinite without a `terminationGracePeriod`. */
export function deadlineMillisOf(claim: NodeClaimObject | undefined): number {
  const grace = durationMillis(claim?.spec.terminationGracePeriod ?? "Never") ?? Number.POSITIVE_INFINITY;
  const deletedAt = millisOf(claim?.metadata.deletionTimestamp) ?? Number.POSITIVE_INFINITY;
  const stored = storedDeadlineMillis(claim);
  return Number.isFinite(stored) ? stored : deletedAt + grace;
}

/** Stores the deadline, unless an earlier one counts already. */
export function bringDeadlineForward(
  context: Context,
  claim: NodeClaimObject,
  deadlineMillis: number,
): Promise<NodeClaimObject | undefined> {
  return update(context, NODE_CLAIMS, claim, (current) =>
    deadlineMillis < storedDeadlineMillis(current)
      ? { metadata: { annotations: { [TERMINATION_DEADLINE_ANNOTATION]: timestampOf(deadlineMillis) } } }
      : undefined,
  );
}
