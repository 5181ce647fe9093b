import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import type { Listener } from "../kube/cluster.ts";
import { createWorkQueue, type WorkQueue, type WorkQueueOptions } from "../runtime/work-queue.ts";
import type { Context } from "./context.ts";

/** Tells of every object that is there now, then of each change until the term ends. */
export function watch<T extends KubeObject>(
  { cluster, signal }: Pick<Context, "cluster" | "signal">,
  kind: Kind<T>,
  listener: Listener<T>,
): void {
  signal.addEventListener("abort", cluster.cache(kind).listen(listener), { once: true });
}

export function workQueue(
  { clock, log, signal }: Pick<Context, "clock" | "log" | "signal">,
  options: Omit<WorkQueueOptions, "clock" | "log" | "signal">,
): WorkQueue {
  return createWorkQueue({ clock, log, signal, ...options });
}
