import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Context } from "../context.ts";
import { countDisrupted } from "../metrics.ts";
import { poolNameOf } from "../ownership.ts";

/** Event reasons, each with its value for the `reason` label of metrics. */
const METRIC_REASONS = {
  InsufficientCapacityError: "insufficient_capacity",
  NodeClassNotReady: "nodeclass_not_ready",
  NotAdmitted: "limit",
  LaunchTimeout: "launch_timeout",
  RegistrationTimeout: "registration_timeout",
  InitializationTimeout: "initialization_timeout",
  GarbageCollected: "garbage_collected",
} as const;

export type AbandonReason = keyof typeof METRIC_REASONS;

/** Deletes a NodeClaim that will not become a working node. Its pods are planned again, and termination does the rest. */
export async function abandon(
  context: Context,
  claim: NodeClaimObject,
  reason: AbandonReason,
  message: string,
): Promise<undefined> {
  const { name, uid } = claim.metadata;
  await context.cluster.delete(NODE_CLAIMS, { name }, { uid });
  context.log.warn({ nodeClaim: name, nodePool: poolNameOf(claim), reason, detail: message }, "gave up a NodeClaim");
  context.events.record(claim, "Warning", reason, message);
  countDisrupted(context, claim, METRIC_REASONS[reason]);
  return undefined;
}
