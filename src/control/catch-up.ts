import { NODE_CLAIMS, type NodeClaimObject } from "../api/node-claim.ts";
import { hasStatus } from "../kube/api-server.ts";
import { type Backoff, backoffMillis } from "../runtime/backoff.ts";
import { sleep } from "../runtime/clock.ts";
import { messageOf } from "../runtime/log.ts";
import type { Context } from "./context.ts";

const RETRY: Backoff = { firstMillis: 250, longestMillis: 5000 };

/**
 * Waits until the cache shows what a former leader wrote to NodeClaims. A standby's watch may lag or be broken, and it
 * would then spend a budget a second time, or launch again for pods that have a node on its way.
 */
export async function catchUpOnClaims(context: Pick<Context, "cluster" | "clock" | "log" | "signal">): Promise<void> {
  const { cluster, clock, log, signal } = context;
  const cache = cluster.cache(NODE_CLAIMS);
  const isBehind = ({ metadata }: NodeClaimObject): boolean =>
    Number(cache.get(metadata)?.metadata.resourceVersion ?? 0) < Number(metadata.resourceVersion);
  let awaited: NodeClaimObject[] | undefined;
  for (let attempt = 1; !signal.aborted; attempt++) {
    try {
      const live = await cluster.list(NODE_CLAIMS);
      // Later lists only tell which are gone, so that the goal does not keep moving.
      const uids = new Set(live.map(({ metadata }) => metadata.uid));
      awaited = (awaited ?? live).filter((claim) => uids.has(claim.metadata.uid) && isBehind(claim));
      if (awaited.length === 0) return;
      log.info({ nodeClaims: awaited.length }, "waiting for the watch of NodeClaims to catch up");
    } catch (error) {
      if (hasStatus(error, 404)) return;
      log.warn({ error: messageOf(error) }, "could not list NodeClaims; will try again");
    }
    await sleep(clock, backoffMillis(RETRY, attempt), signal);
  }
}
