import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { type Kind, kindId } from "../api/kind.ts";
import { NODE_CLAIMS } from "../api/node-claim.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import type { Cluster } from "../kube/cluster.ts";
import { backoffMillis } from "../runtime/backoff.ts";
import { sleep } from "../runtime/clock.ts";
import { messageOf } from "../runtime/log.ts";
import { unlessAborted } from "../runtime/signals.ts";
import { SNAPSHOT_KINDS } from "../snapshot/create-store.ts";
import type { Runtime } from "./connection.ts";

const REQUIRED_KINDS: readonly Kind[] = [NODE_POOLS, NODE_CLAIMS, EC2_NODE_CLASSES];
const RETRY = { firstMillis: 500, longestMillis: 10_000 };

/**
 * Waits for the API server, the CRDs and the caches, saying what it waits for. False on abort. A standby does this
 * too, so that it can take over without listing the cluster first.
 */
export async function awaitCluster(
  cluster: Cluster,
  { clock, log, signal }: Pick<Runtime, "clock" | "log" | "signal">,
  onWaiting: (why: string) => void,
): Promise<boolean> {
  for (let attempt = 1; !signal.aborted; attempt++) {
    const why = await unlessAborted(whatIsMissing(cluster), signal);
    if (why === undefined) break;
    onWaiting(why);
    log.warn({ why }, "cannot start yet");
    await sleep(clock, backoffMillis(RETRY, attempt), signal);
  }
  onWaiting("the caches are not in sync yet");
  await unlessAborted(Promise.all(SNAPSHOT_KINDS.map((kind) => cluster.cache(kind).synced)), signal);
  return !signal.aborted;
}

async function whatIsMissing(cluster: Cluster): Promise<string | undefined> {
  try {
    const served = await Promise.all(REQUIRED_KINDS.map((kind) => cluster.serves(kind)));
    const missing = REQUIRED_KINDS.filter((_, index) => !served[index]).map(kindId);
    if (missing.length === 0) return undefined;
    return `the cluster has no CRD for ${missing.join(", ")}; run: tenon crds | kubectl apply --server-side -f -`;
  } catch (error) {
    return messageOf(error);
  }
}
