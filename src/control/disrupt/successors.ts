import { PODS } from "../../api/core/kinds.ts";
import { successorPlacements } from "../../decide/disrupt/under-way.ts";
import { movesUnderWay } from "../../model/move-record.ts";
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
    if (movesUnderWay(snapshot.nodes).length === 0) return;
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
  watch(context, PODS, (after) => {
    if (isUnschedulable(after)) queue.addAt("", clock.nowMillis() + GATHER_MILLIS);
  });
  return queue.done;
}
