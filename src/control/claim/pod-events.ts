import { NODES, PODS } from "../../api/core/kinds.ts";
import { millisOf, timestampOf } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import type { Context } from "../context.ts";
import { isLive } from "../ownership.ts";
import { isActive, isWorkload } from "../pod-state.ts";
import { watch, workQueue } from "../watch.ts";
import { update } from "../writes.ts";

const LEAST_GAP_MILLIS = 10_000;

/** Keeps `status.lastPodEventTime`, from which `consolidateAfter` runs. */
export function runPodEvents(context: Context): Promise<void> {
  const { cluster, clock, view } = context;
  /** When a pod last came or went, by node, until it is written. */
  const unwritten = new Map<string, number>();

  async function reconcile(name: string): Promise<number | undefined> {
    const node = cluster.cache(NODES).get({ name });
    const claim = node && view.claimOf(node);
    const eventMillis = unwritten.get(name);
    if (eventMillis !== undefined && isLive(claim)) {
      const nextMillis = (millisOf(claim.status?.lastPodEventTime) ?? 0) + LEAST_GAP_MILLIS;
      if (clock.nowMillis() < nextMillis) return nextMillis;
      const lastPodEventTime = timestampOf(eventMillis);
      const patch = { status: { lastPodEventTime } };
      await update(
        context,
        NODE_CLAIMS,
        claim,
        ({ status }) => (status?.lastPodEventTime === lastPodEventTime ? undefined : patch),
        "status",
      );
    }
    if (unwritten.get(name) === eventMillis) unwritten.delete(name);
    return undefined;
  }

  const queue = workQueue(context, { name: "pod-events", concurrency: 4, reconcile });
  let caughtUp = false;
  watch(context, PODS, (after, before) => {
    if (!caughtUp || runsOn(after) === runsOn(before)) return;
    const name = runsOn(after) ?? runsOn(before) ?? "";
    unwritten.set(name, clock.nowMillis());
    queue.add(name);
  });
  caughtUp = true;
  return queue.done;
}

function runsOn(pod: PodObject | undefined): string | undefined {
  return (isActive(pod) && isWorkload(pod) && pod.spec.nodeName) || undefined;
}
