import { NODES } from "../../api/core/kinds.ts";
import { isTrue } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import { NODE_CLASS_LABEL, TERMINATION_FINALIZER } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Instance } from "../../cloud/cloud.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { isLive, poolNameOf } from "../ownership.ts";
import { nextPollMillis } from "../poll.ts";
import { workQueue } from "../watch.ts";
import { abandon } from "./abandon.ts";
import { relabelEndedReservations } from "./ended-reservations.ts";

/** Nothing tells of an instance that has lost its NodeClaim, so this is the one loop that polls the cloud. */
export const COLLECTION_INTERVAL_MILLIS = 2 * 60_000;
const YOUNGEST_ORPHAN_MILLIS = 60_000;
const CONCURRENT_CALLS = 10;

/** Ends instances that have no NodeClaim, and deletes NodeClaims and Nodes that have no instance. */
export function runGarbageCollection(context: Context): Promise<void> {
  const queue = workQueue(context, {
    name: "garbage-collection",
    backoff: { firstMillis: 10_000, longestMillis: COLLECTION_INTERVAL_MILLIS },
    async reconcile(): Promise<number> {
      const instances = await context.cloud.list();
      const listed = new Set(instances.map(({ providerId }) => providerId));
      const sweeps = [
        endOrphans(context, instances),
        dropClaims(context, listed),
        dropNodes(context, listed),
        relabelEndedReservations(context, instances),
      ];
      await concurrently(sweeps, sweeps.length, (sweep) => sweep);
      return nextPollMillis(context, COLLECTION_INTERVAL_MILLIS);
    },
  });
  queue.add("all");
  return queue.done;
}

function orphansAmong(instances: readonly Instance[], claims: readonly NodeClaimObject[]): Instance[] {
  const owned = new Set(claims.map(({ status }) => status?.providerID));
  // The reply to a launch may be lost, or on its way.
  const launching = claims.filter(({ status }) => !status?.providerID);
  const mayBeFor = ({ claimName, nodePool }: Instance, claim: NodeClaimObject): boolean =>
    claimName ? claim.metadata.name === claimName : poolNameOf(claim) === nodePool;
  return instances.filter((each) => !owned.has(each.providerId) && !launching.some((claim) => mayBeFor(each, claim)));
}

async function endOrphans(context: Context, instances: readonly Instance[]): Promise<void> {
  const { cluster, cloud, clock, log } = context;
  const latestMillis = clock.nowMillis() - YOUNGEST_ORPHAN_MILLIS;
  const old = instances.filter(
    ({ state, launchedAtMillis }) => state !== "Terminating" && launchedAtMillis <= latestMillis,
  );
  const suspects = orphansAmong(old, [...cluster.cache(NODE_CLAIMS).all()]);
  if (suspects.length === 0) return;
  // A cache may lag, and is empty while the CRD is missing. Only the server's word ends an instance.
  const orphans = orphansAmong(suspects, await cluster.list(NODE_CLAIMS));
  const nodes = new Map([...cluster.cache(NODES).all()].map((node) => [node.spec?.providerID, node]));
  await concurrently(orphans, CONCURRENT_CALLS, async ({ providerId, claimName }) => {
    const node = nodes.get(providerId);
    // Termination drains a Node that has our finalizer, within its pods' budgets, and then ends the instance.
    const isDrained = node?.metadata.finalizers?.includes(TERMINATION_FINALIZER);
    if (context.signal.aborted || (isDrained && node?.metadata.deletionTimestamp)) return;
    if (!isDrained) await cloud.terminate(providerId);
    if (node) await cluster.delete(NODES, node.metadata, { uid: node.metadata.uid });
    const fields = { providerId, nodeClaim: claimName, node: node?.metadata.name, reason: "GarbageCollected" };
    log.warn(fields, "ending an instance that has no NodeClaim");
  });
}

/** Missing from a listing proves nothing. The cloud must say that it is gone, and no kubelet may say otherwise. */
async function isGone({ cloud }: Context, providerId: string, node: NodeObject | undefined): Promise<boolean> {
  return !isTrue(node?.status?.conditions, "Ready") && (await cloud.get(providerId)) === undefined;
}

function dropClaims(context: Context, listed: ReadonlySet<string>): Promise<void> {
  const claims = [...context.cluster.cache(NODE_CLAIMS).all()].filter(isLive);
  return concurrently(claims, CONCURRENT_CALLS, async (claim) => {
    const providerId = claim.status?.providerID;
    if (!providerId || listed.has(providerId)) return;
    if (!(await isGone(context, providerId, context.view.nodeOf(claim)))) return;
    await abandon(context, claim, "GarbageCollected", `Its instance ${providerId} is gone.`);
  });
}

function dropNodes(context: Context, listed: ReadonlySet<string>): Promise<void> {
  const { cluster, view, log } = context;
  const ours = [...cluster.cache(NODES).all()].filter(
    ({ metadata }) => metadata.labels?.[NODE_CLASS_LABEL] && poolNameOf({ metadata }) && !metadata.deletionTimestamp,
  );
  return concurrently(ours, CONCURRENT_CALLS, async (node) => {
    const providerId = node.spec?.providerID;
    if (!providerId || listed.has(providerId) || view.claimOf(node) || !(await isGone(context, providerId, node)))
      return;
    await cluster.delete(NODES, node.metadata, { uid: node.metadata.uid });
    log.warn({ node: node.metadata.name, reason: "GarbageCollected" }, "deleted a Node that has no instance");
  });
}
