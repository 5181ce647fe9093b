import { millisOf, timestampOf } from "../../../api/core/meta.ts";
import { durationMillis } from "../../../api/duration.ts";
import { TERMINATION_DEADLINE_ANNOTATION } from "../../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import type { Context } from "../../context.ts";
import { update } from "../../writes.ts";

function storedDeadlineMillis(claim: NodeClaimObject | undefined): number {
  return millisOf(claim?.metadata.annotations?.[TERMINATION_DEADLINE_ANNOTATION]) ?? Number.POSITIVE_INFINITY;
}

/** When the instance ends, whatever is still on it. Infinite without a `terminationGracePeriod`. */
export function deadlineMillisOf(claim: NodeClaimObject | undefined): number {
  const grace = durationMillis(claim?.spec.terminationGracePeriod ?? "Never") ?? Number.POSITIVE_INFINITY;
  const deletedAt = millisOf(claim?.metadata.deletionTimestamp) ?? Number.POSITIVE_INFINITY;
  const stored = storedDeadlineMillis(claim);
  return Number.isFinite(stored) ? stored : deletedAt + grace;
}

/** Stores the deadline, unless an earlier one is there. */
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
