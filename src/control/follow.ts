import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { sleep } from "../runtime/clock.ts";
import { messageOf } from "../runtime/log.ts";
import type { Context } from "./context.ts";

type Change = [kind: Kind, after: KubeObject | undefined, before: KubeObject | undefined];

/** A large cluster takes seconds to read. Between slices the Lease is renewed and the probes are answered. */
const CHANGES_PER_SLICE = 1000;

/**
 * Hands on every object in the caches of these kinds, then each change as it comes, in order, until the abort.
 * Resolves once it has caught up.
 */
export async function follow(
  { cluster, clock, log, signal }: Pick<Context, "cluster" | "clock" | "log" | "signal">,
  kinds: readonly Kind[],
  take: (...change: Change) => void,
): Promise<void> {
  let backlog: Change[] | undefined = [];
  for (const kind of kinds) {
    const stop = cluster.cache(kind).listen((after, before) => {
      if (backlog) backlog.push([kind, after, before]);
      else take(kind, after, before);
    });
    signal.addEventListener("abort", stop, { once: true });
  }
  for (const [at, change] of backlog.entries()) {
    if (at > 0 && at % CHANGES_PER_SLICE === 0) await sleep(clock, 0, signal);
    if (signal.aborted) break;
    try {
      take(...change);
    } catch (error) {
      const [{ kind }, after, before] = change;
      const object = (after ?? before)?.metadata.name;
      log.error({ kind, object, error: messageOf(error) }, "could not handle a change");
    }
  }
  backlog = undefined;
}
