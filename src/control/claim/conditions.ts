import { conditionOf, millisOf } from "../../api/core/meta.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import type { ConditionChange } from "../writes.ts";

const STAGES = ["Launched", "Registered", "Initialized"] as const;
export type Stage = (typeof STAGES)[number];

/** The conditions of a NodeClaim that has passed the stages before this one, and stands at it for this reason. */
export function standingAt(stage: Stage, reason: string, message: string, status = "Unknown"): ConditionChange[] {
  const at = STAGES.indexOf(stage);
  const conditions = STAGES.map((type, index): ConditionChange => {
    if (index < at) return { type, status: "True" };
    return index === at ? { type, status, reason, message } : { type, status: "Unknown", reason: `Awaiting${stage}` };
  });
  return [...conditions, { type: "Ready", status, reason, message }];
}

export const ALL_PASSED: readonly ConditionChange[] = [...STAGES, "Ready"].map((type) => ({ type, status: "True" }));

const REFUSALS = ["NodeClassNotReady", "NotAdmitted", "InsufficientCapacityError"] as const;
export type Refusal = (typeof REFUSALS)[number];

/** Why the NodeClaim was given up before any instance started, if it was. It is never launched after that. */
export function refusalOf(claim: NodeClaimObject): { reason: Refusal; message: string } | undefined {
  const launched = conditionOf(claim.status?.conditions, "Launched");
  const reason = REFUSALS.find((each) => launched?.status === "False" && launched.reason === each);
  return reason && { reason, message: launched?.message ?? "" };
}

/** When it passed the stage, if it has. */
export function passedAtMillis(claim: NodeClaimObject, stage: Stage): number | undefined {
  const condition = conditionOf(claim.status?.conditions, stage);
  return condition?.status === "True" ? (millisOf(condition.lastTransitionTime) ?? createdAtMillis(claim)) : undefined;
}

export function createdAtMillis(claim: NodeClaimObject): number {
  return millisOf(claim.metadata.creationTimestamp) ?? 0;
}
