import { PODS } from "../api/core/kinds.ts";
import { isTrue, millisOf } from "../api/core/meta.ts";
import type { PodObject } from "../api/core/pod.ts";
import type { Context } from "../control/context.ts";
import { histogram } from "../control/metrics.ts";
import { aborted } from "../runtime/signals.ts";

/** Times each pod that it sees being bound, and becoming ready, from the pod's creation. */
export async function timePods(context: Pick<Context, "cluster" | "clock" | "metrics" | "signal">): Promise<void> {
  const { cluster, clock, metrics, signal } = context;
  const bound = histogram(metrics, "karpenter_pods_bound_duration_seconds", "Time that pods were pending.");
  const started = histogram(metrics, "karpenter_pods_startup_duration_seconds", "Time until pods were first ready.");
  /** A pod that turns ready a second time is not starting. */
  const starting = new Set<string | undefined>();
  const ageOf = ({ metadata }: PodObject): number =>
    Math.max(0, clock.nowMillis() - (millisOf(metadata.creationTimestamp) ?? clock.nowMillis())) / 1000;

  const stop = cluster.cache(PODS).listen((after, before) => {
    if (!after) {
      starting.delete(before?.metadata.uid);
      return;
    }
    if (after.spec.nodeName && before && !before.spec.nodeName) bound.observe(ageOf(after));
    if (after.status?.phase === "Pending") starting.add(after.metadata.uid);
    else if (isTrue(after.status?.conditions, "Ready") && starting.delete(after.metadata.uid))
      started.observe(ageOf(after));
  });
  await aborted(signal);
  stop();
}
