import { PLANNED_PODS_ANNOTATION } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { remember } from "../../model/memo.ts";
import { movePartOf } from "../../model/move-record.ts";
import type { Context } from "../context.ts";
import { isLive } from "../ownership.ts";
import { update } from "../writes.ts";

/** An object's annotations may hold 256 KiB in all. A pod that does not fit in is planned again. */
const LONGEST_LIST = 200_000;

const lists = new WeakMap<object, readonly string[]>();

export function plannedPodsOf(claim: NodeClaimObject | undefined): readonly string[] {
  const annotations = claim?.metadata.annotations;
  const list = annotations?.[PLANNED_PODS_ANNOTATION];
  return annotations && list ? remember(lists, annotations, () => list.split(",").filter(Boolean)) : [];
}

export function joinPlannedPods(podIds: Iterable<string>): string {
  const list = [...new Set(podIds)].join(",");
  return list.length <= LONGEST_LIST ? list : list.slice(0, list.lastIndexOf(",", LONGEST_LIST));
}

/** A replacement is kept for pods that are yet to be evicted, until its move ends. Zero for any other NodeClaim. */
export function heldUntilMillis(claim: NodeClaimObject): number {
  const part = movePartOf(claim.metadata);
  return part?.role === "Replacement" ? part.deadlineMillis : 0;
}

/** Keeps room on a NodeClaim's node for more pods. The steering loop then lets them in. */
export async function planPods(context: Context, claimName: string, podIds: readonly string[]): Promise<void> {
  const claim = context.cluster.cache(NODE_CLAIMS).get({ name: claimName });
  if (!isLive(claim)) return;
  await update(context, NODE_CLAIMS, claim, (current) => {
    const before = plannedPodsOf(current);
    const list = joinPlannedPods([...before, ...podIds]);
    return list === before.join(",") ? undefined : { metadata: { annotations: { [PLANNED_PODS_ANNOTATION]: list } } };
  });
}

/** Takes pods off a NodeClaim's list, and the annotation with the last. Those that are still unbound are pending again. */
export async function unplanPods(context: Context, claim: NodeClaimObject, podIds: readonly string[]): Promise<void> {
  const dropped = new Set(podIds);
  await update(context, NODE_CLAIMS, claim, (current) => {
    const list = joinPlannedPods(plannedPodsOf(current).filter((id) => !dropped.has(id))) || null;
    const before = current.metadata.annotations?.[PLANNED_PODS_ANNOTATION] ?? null;
    return list === before ? undefined : { metadata: { annotations: { [PLANNED_PODS_ANNOTATION]: list } } };
  });
}
