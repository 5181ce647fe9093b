import { NODES } from "../../../api/core/kinds.ts";
import { isTrue, type KubeObject, millisOf } from "../../../api/core/meta.ts";
import type { NodeObject } from "../../../api/core/node.ts";
import { groupOf } from "../../../api/kind.ts";
import {
  CAPACITY_TYPE_LABEL,
  NODE_CLASS_LABEL,
  NODE_POOL_LABEL,
  REGISTERED_LABEL,
  TERMINATION_FINALIZER,
  ZONE_LABEL,
} from "../../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import type { Context } from "../../context.ts";
import { counter, histogram } from "../../metrics.ts";
import { isOurMachine, isOurs, poolNameOf } from "../../ownership.ts";
import { latest, removeFinalizer } from "../../writes.ts";
import { bringDeadlineForward, deadlineMillisOf } from "./deadline.ts";
import { releaseToReplacement } from "./handover.ts";
import { findUnrecordedInstance, recordInstance } from "./instance.ts";
import { type Progress, shutDown } from "./shut-down.ts";

const SEARCH_POLL_MILLIS = 10_000;

export function hasOurFinalizer({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.includes(TERMINATION_FINALIZER) ?? false;
}

export function awaitsUs(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined && hasOurFinalizer(object);
}

/** Ends the machine of a deleted NodeClaim. Gives the time to come back at, or `undefined` when it is done. */
export async function finalizeClaim(
  context: Context,
  deleted: NodeClaimObject,
  progress: Progress,
): Promise<number | undefined> {
  let claim = await bringDeadlineForward(context, deleted, deadlineMillisOf(deleted));
  if (claim && !claim.status?.providerID) {
    const instance = await findUnrecordedInstance(context, claim);
    if (instance === "Unknown") return context.clock.nowMillis() + SEARCH_POLL_MILLIS;
    if (instance !== "None") claim = await recordInstance(context, claim, instance);
  }
  if (!claim) return undefined;

  let node = await nodeOf(context, claim);
  // Without the finalizer it would vanish at once, and its pods with it.
  if (node && hasOurFinalizer(node) && !node.metadata.deletionTimestamp) node = await deleteNode(context, node);
  const next = await shutDown(context, { providerId: claim.status?.providerID, claim, node }, progress);
  if (next !== "Gone") return next;

  if (node) await releaseNode(context, node);
  const ended = claim;
  await releaseToReplacement(context, ended, () => releaseClaim(context, ended));
  return undefined;
}

/** Passes a Node's deletion on to its NodeClaim or, where that is lost, ends the machine itself. */
export async function finalizeNode(
  context: Context,
  node: NodeObject,
  progress: Progress,
): Promise<number | undefined> {
  const { cluster, view, gate } = context;
  const owner = node.metadata.ownerReferences?.find(
    ({ apiVersion, kind }) => kind === NODE_CLAIMS.kind && groupOf(apiVersion) === groupOf(NODE_CLAIMS.apiVersion),
  );
  const claim = view.claimOf(node);
  // Another Karpenter provider uses the same finalizer.
  if (claim ? !isOurs(claim.spec) : node.metadata.labels?.[NODE_CLASS_LABEL] === undefined) return undefined;
  if (claim && !claim.metadata.deletionTimestamp) {
    await cluster.delete(NODE_CLAIMS, claim.metadata, { uid: claim.metadata.uid });
  }
  // The NodeClaim's own turn sees to the Node, and this one comes again if the Node outlives it.
  if (claim && hasOurFinalizer(claim) && view.nodeOf(claim)?.metadata.name === node.metadata.name) return undefined;
  // A second Node of one instance is only a stale record: the instance belongs to the other.
  const providerId = claim && hasOurFinalizer(claim) ? undefined : node.spec?.providerID;
  const next = await shutDown(context, { providerId, claim: undefined, node }, progress);
  if (next !== "Gone") return next;
  await releaseNode(context, node);
  if (owner && !claim) gate.ended(owner.name);
  return undefined;
}

/** Asks the server where the cache has none: a lagging watch must not cost a node its drain, or leave a Node behind. */
async function nodeOf({ cluster, view, cloud }: Context, claim: NodeClaimObject): Promise<NodeObject | undefined> {
  const { providerID, nodeName } = claim.status ?? {};
  if (!providerID) return undefined;
  const isIts = (node: NodeObject | undefined): boolean => node?.spec?.providerID === providerID;
  const joined = isTrue(claim.status?.conditions, "Registered") && nodeName;
  const labelSelector = `${NODE_POOL_LABEL}=${poolNameOf(claim)},!${REGISTERED_LABEL}`;
  const node =
    view.nodeOf(claim) ??
    (joined ? [await cluster.get(NODES, { name: nodeName })] : await cluster.list(NODES, { labelSelector })).find(
      isIts,
    );
  return node && (await isOurMachine({ cloud }, node)) ? node : undefined;
}

function deleteNode({ cluster }: Context, { metadata }: NodeObject): Promise<NodeObject | undefined> {
  return cluster.delete(NODES, metadata, { uid: metadata.uid });
}

async function releaseNode(context: Context, node: NodeObject): Promise<void> {
  const { metrics, clock, log } = context;
  const current = latest(context, NODES, node);
  const lingering = current.metadata.deletionTimestamp ? current : await deleteNode(context, node);
  if (lingering && !hasOurFinalizer(lingering)) return;
  if (lingering) await removeFinalizer(context, NODES, lingering, TERMINATION_FINALIZER);

  const labels = { nodepool: poolNameOf(node), zone: node.metadata.labels?.[ZONE_LABEL] ?? "" };
  counter(metrics, "karpenter_nodes_terminated_total", "Nodes that Tenon ended.", Object.keys(labels)).inc(labels);
  const seconds = (clock.nowMillis() - (millisOf(node.metadata.deletionTimestamp) ?? clock.nowMillis())) / 1000;
  const help = "Time from a Node's deletion until its instance is gone.";
  const durations = histogram(metrics, "karpenter_nodes_termination_duration_seconds", help, ["nodepool"]);
  durations.observe({ nodepool: labels.nodepool }, Math.max(seconds, 0));
  log.info({ node: node.metadata.name, nodePool: labels.nodepool }, "ended a node");
}

async function releaseClaim(context: Context, claim: NodeClaimObject): Promise<void> {
  const { name, labels: own } = claim.metadata;
  context.gate.ended(name);
  await removeFinalizer(context, NODE_CLAIMS, latest(context, NODE_CLAIMS, claim), TERMINATION_FINALIZER);
  const labels = {
    nodepool: poolNameOf(claim),
    capacity_type: own?.[CAPACITY_TYPE_LABEL] ?? "",
    zone: own?.[ZONE_LABEL] ?? "",
  };
  const help = "NodeClaims whose instance is gone.";
  counter(context.metrics, "karpenter_nodeclaims_terminated_total", help, Object.keys(labels)).inc(labels);
  context.log.info({ nodeClaim: name, providerId: claim.status?.providerID }, "released a NodeClaim");
}
