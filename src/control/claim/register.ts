import { NODES } from "../../api/core/kinds.ts";
import type { StringMap } from "../../api/core/meta.ts";
import type { NodeObject, Taint } from "../../api/core/node.ts";
import { REGISTERED_LABEL, TERMINATION_FINALIZER, UNREGISTERED_TAINT, ZONE_LABEL } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { MergePatch } from "../../kube/api-server.ts";
import type { Context } from "../context.ts";
import { counter } from "../metrics.ts";
import { ownerReferenceTo, poolNameOf } from "../ownership.ts";
import { update, withConditions } from "../writes.ts";
import { standingAt } from "./conditions.ts";

const DO_NOT_SYNC_TAINTS_LABEL = "karpenter.sh/do-not-sync-taints";

export function isRegistered(node: NodeObject | undefined): boolean {
  return node?.metadata.labels?.[REGISTERED_LABEL] === "true";
}

export function isUnregistered(node: NodeObject): boolean {
  return node.spec?.taints?.some(({ key }) => key === UNREGISTERED_TAINT) ?? false;
}

/** Makes the Node ours in one write, so that it is never open to pods before it has its labels and taints. */
export async function register(
  context: Context,
  claim: NodeClaimObject,
  node: NodeObject,
  steering: Taint | undefined,
): Promise<void> {
  const { clock, events, log, metrics } = context;
  if (!isRegistered(node) && !isUnregistered(node)) {
    const message = `Its Node joined without the taint ${UNREGISTERED_TAINT}, so pods could land before it was set up.`;
    events.record(claim, "Warning", "UnregisteredTaintMissing", message);
  }
  const adopt = (current: NodeObject): MergePatch => registrationPatch(claim, current, steering);
  if (!(await update(context, NODES, node, adopt))) return;
  const nodeName = node.metadata.name;
  const starting = standingAt("Initialized", "NodeNotReady", "Its Node is not Ready yet.");
  const registered = (current: NodeClaimObject): MergePatch => ({
    status: { nodeName, conditions: withConditions(current, starting, clock.nowMillis()) },
  });
  await update(context, NODE_CLAIMS, claim, registered, "status");
  log.info({ nodeClaim: claim.metadata.name, node: nodeName, steered: steering !== undefined }, "registered a node");
  const labels = { nodepool: poolNameOf(claim), zone: claim.metadata.labels?.[ZONE_LABEL] ?? "" };
  counter(metrics, "karpenter_nodes_created_total", "Nodes that joined the cluster.", Object.keys(labels)).inc(labels);
}

function registrationPatch(claim: NodeClaimObject, node: NodeObject, steering: Taint | undefined): MergePatch {
  const { labels, finalizers = [], ownerReferences = [] } = node.metadata;
  const taints = (node.spec?.taints ?? []).filter(({ key }) => key !== UNREGISTERED_TAINT);
  const synced = labels?.[DO_NOT_SYNC_TAINTS_LABEL] === "true" ? [] : [claim.spec.taints, claim.spec.startupTaints];
  // A second go, after a crash, must not bring back the start-up taints that have been removed since the first.
  for (const taint of isRegistered(node) ? [] : [...synced.flat(), steering]) {
    if (taint && !taints.some(({ key, effect }) => key === taint.key && effect === taint.effect)) taints.push(taint);
  }
  return {
    metadata: {
      labels: { ...claim.metadata.labels, [REGISTERED_LABEL]: "true" },
      annotations: inheritedAnnotations(claim),
      finalizers: [...new Set([...finalizers, TERMINATION_FINALIZER])],
      ownerReferences: [...ownerReferences.filter(({ uid }) => uid !== claim.metadata.uid), ownerReferenceTo(claim)],
    },
    spec: { taints },
  };
}

/** Tenon's own are working state, of which a copy would go stale. */
function inheritedAnnotations({ metadata }: NodeClaimObject): StringMap {
  const isInherited = (key: string): boolean =>
    !key.startsWith("tenon.sh/") && !key.startsWith("kubectl.kubernetes.io/");
  return Object.fromEntries(Object.entries(metadata.annotations ?? {}).filter(([key]) => isInherited(key)));
}
