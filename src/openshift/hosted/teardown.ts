import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { NODE_POOLS } from "../../api/node-pool.ts";
import { HOSTED_CONTROL_PLANES } from "../../api/openshift.ts";
import { type Cloud, CloudError, type Launched, type LaunchRequest } from "../../cloud/cloud.ts";
import { concurrently } from "../../control/concurrently.ts";
import type { Context } from "../../control/context.ts";
import { removeClaim } from "../../control/disrupt/remove.ts";
import { bringDeadlineForward } from "../../control/disrupt/terminate/deadline.ts";
import { isLive, isOurs } from "../../control/ownership.ts";
import { workQueue } from "../../control/watch.ts";
import { addFinalizer, removeFinalizer } from "../../control/writes.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Hosting } from "./hosting.ts";

/** Keeps the control plane until the last instance is gone. HyperShift would strip Karpenter's where AutoNode is off. */
export const NODES_FINALIZER = "tenon.sh/nodes";
export const KARPENTER_FINALIZER = "hypershift.openshift.io/karpenter-finalizer";

/** Evicted pods have nowhere to go, so a PodDisruptionBudget would hold a drain up for ever. */
const DRAIN_MILLIS = 5 * 60_000;
/** After this, the guest's objects are no longer waited for. */
const GUEST_MILLIS = DRAIN_MILLIS + 2 * 60_000;
const CHECK_MILLIS = 5000;
const CONCURRENCY = 20;
const WHY = {
  reason: "ClusterDeleted",
  metric: "cluster_deleted",
  event: "DisruptionTerminating",
  message: "The hosted cluster is being deleted.",
};

/** A cloud that starts no instance which could outlive the cluster. */
export function heldByFinalizer(cloud: Cloud, hosting: Hosting): Cloud {
  async function launch(request: LaunchRequest): Promise<Launched> {
    if (hosting.deletedAtMillis() !== undefined) throw new CloudError("Invalid", "the hosted cluster is being deleted");
    if (hosting.plane()?.metadata.finalizers?.includes(NODES_FINALIZER)) return cloud.launch(request);
    throw new CloudError("Transient", `the HostedControlPlane does not have the finalizer ${NODES_FINALIZER} yet`);
  }
  return {
    launch,
    resolveNodeClass: (nodeClass) => cloud.resolveNodeClass(nodeClass),
    releaseNodeClass: (nodeClass) => cloud.releaseNodeClass(nodeClass),
    instanceTypes: (nodeClass) => cloud.instanceTypes(nodeClass),
    get: (providerId) => cloud.get(providerId),
    list: () => cloud.list(),
    terminate: (providerId) => cloud.terminate(providerId),
    registered: (providerId, claim, node) => cloud.registered(providerId, claim, node),
    drift: (claim, nodeClass) => cloud.drift(claim, nodeClass),
    run: (onInterruption, signal) => cloud.run(onInterruption, signal),
  };
}

/** Holds the control plane while the cluster lives, and ends every instance once it is deleted. */
export function runTeardown(context: Context, hosting: Hosting): Promise<void> {
  const { clock, log } = context;
  const writer = { ...context, cluster: hosting.management };

  async function reconcile(): Promise<number | undefined> {
    const [plane, deletedAt] = [hosting.plane(), hosting.deletedAtMillis()];
    if (!plane) return undefined;
    if (deletedAt === undefined)
      return void (await addFinalizer(writer, HOSTED_CONTROL_PLANES, plane, NODES_FINALIZER));
    // The operator's finalizer waits for the same thing, and a stopped operator cannot take it off.
    const finalizers = [...(hosting.hasKarpenterOperator() ? [] : [KARPENTER_FINALIZER]), NODES_FINALIZER];
    if (!(await endNodes(context, deletedAt))) return clock.nowMillis() + CHECK_MILLIS;
    for (const finalizer of finalizers.filter((each) => plane.metadata.finalizers?.includes(each))) {
      await removeFinalizer(writer, HOSTED_CONTROL_PLANES, hosting.plane() ?? plane, finalizer);
      log.info({ finalizer, reason: WHY.reason }, "released the hosted control plane");
    }
    return undefined;
  }

  const queue = workQueue(context, { name: "hosted-teardown", reconcile });
  hosting.onChange(() => queue.add("teardown"), context.signal);
  return queue.done;
}

/** True once no instance is left. */
async function endNodes(context: Context, deletedAtMillis: number): Promise<boolean> {
  const { cloud, clock, log } = context;
  const overdue = clock.nowMillis() >= deletedAtMillis + GUEST_MILLIS;
  const drained = await drainAll(context, deletedAtMillis + DRAIN_MILLIS).catch((error) => {
    if (!overdue) throw error;
    log.warn({ error: messageOf(error) }, "cannot drain the deleted cluster's nodes");
    return false;
  });
  if (!drained && !overdue) return false;
  const instances = await cloud.list();
  const running = instances.filter(({ state }) => state !== "Terminating");
  await concurrently(running, CONCURRENCY, async ({ providerId }) => {
    await cloud.terminate(providerId);
    log.info({ providerId, reason: WHY.reason }, "ended an instance without a drain");
  });
  return instances.length === 0;
}

/** True once no NodeClaim is left. */
async function drainAll(context: Context, deadlineMillis: number): Promise<boolean> {
  const { cluster, log } = context;
  const claims = (): NodeClaimObject[] => [...cluster.cache(NODE_CLAIMS).all()].filter(({ spec }) => isOurs(spec));
  for (const { metadata, spec } of [...cluster.cache(NODE_POOLS).all()]) {
    if (metadata.deletionTimestamp || !isOurs(spec?.template?.spec)) continue;
    await cluster.delete(NODE_POOLS, metadata, { uid: metadata.uid });
    log.info({ nodePool: metadata.name, reason: WHY.reason }, "deleted a NodePool");
  }
  await concurrently(claims(), CONCURRENCY, async (claim) => {
    const current = await bringDeadlineForward(context, claim, deadlineMillis);
    if (isLive(current)) await removeClaim(context, current, WHY);
  });
  return claims().length === 0;
}
