import { PODS } from "../../api/core/kinds.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import { successorPlacements } from "../../decide/disrupt/under-way.ts";
import { MOVE_ANNOTATION } from "../../model/move-record.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { isUnschedulable } from "../pod-state.ts";
import { planPods } from "../steer/planned-pods.ts";
import { watch, workQueue } from "../watch.ts";
import { CONCURRENT_WRITES } from "./moves/members.ts";

const GATHER_MILLIS = 100;

/**
 * Gives the successor of an evicted pod its planned place. The provisioner would too, but only after its batching
 * window, and a PodDisruptionBudget makes the next eviction wait for this pod.
 */
export function successorLoop(context: Context): Promise<void> {
  const { view, clock } = context;

  async function reconcile(): Promise<undefined> {
    const snapshot = view.snapshot();
    const steered = new Map(
      snapshot.nodes.flatMap(({ name, claim, steered }) => (steered && claim ? [[name, claim.name]] : [])),
    );
    const podsByClaim = new Map<string, string[]>();
    for (const { pod, node } of successorPlacements(snapshot)) {
      const claimName = steered.get(node);
      if (claimName) podsByClaim.set(claimName, [...(podsByClaim.get(claimName) ?? []), pod.id]);
    }
    await concurrently(podsByClaim, CONCURRENT_WRITES, ([claimName, podIds]) => planPods(context, claimName, podIds));
  }

  const queue = workQueue(context, { name: "successors", reconcile });
  const inMoves = new Set<string>();
  watch(context, NODE_CLAIMS, (after, before) => {
    if (after?.metadata.annotations?.[MOVE_ANNOTATION]) inMoves.add(after.metadata.name);
    else if (before) inMoves.delete(before.metadata.name);
  });
  watch(context, PODS, (after) => {
    if (inMoves.size > 0 && isUnschedulable(after)) queue.addAt("", clock.nowMillis() + GATHER_MILLIS);
  });
  return queue.done;
}
