import { NODES } from "../../api/core/kinds.ts";
import { isTrue } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import { INITIALIZED_LABEL } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { amountOf, parseResources } from "../../model/resources.ts";
import { describeTaint, isPassingTaint } from "../../model/taints.ts";
import type { Context } from "../context.ts";
import { setConditions, update } from "../writes.ts";
import { ALL_PASSED, createdAtMillis } from "./conditions.ts";

export interface Wait {
  readonly reason: string;
  readonly message: string;
}

/** What a registered node still lacks before it can run the pods that it was launched for. */
export function awaitedBy(claim: NodeClaimObject, node: NodeObject): Wait | undefined {
  if (!isTrue(node.status?.conditions, "Ready"))
    return { reason: "NodeNotReady", message: "Its Node is not Ready yet." };
  for (const taint of node.spec?.taints ?? []) {
    const message = `Its Node still has the taint ${describeTaint(taint)}.`;
    const isStartup = claim.spec.startupTaints?.some(({ key, effect }) => key === taint.key && effect === taint.effect);
    if (isStartup) return { reason: "StartupTaintsExist", message };
    if (isPassingTaint(taint)) return { reason: "KnownEphemeralTaintsExist", message };
  }
  const allocatable = parseResources(node.status?.allocatable);
  const requests = Object.entries(parseResources(claim.spec.resources?.requests));
  const [missing] = requests.find(([name, amount]) => amount > 0 && amountOf(allocatable, name) === 0) ?? [];
  if (missing === undefined) return undefined;
  return {
    reason: "ResourceNotRegistered",
    message: `Its Node offers no ${missing} yet. Is its device plugin running?`,
  };
}

export async function initialize(context: Context, claim: NodeClaimObject, node: NodeObject): Promise<void> {
  const labelled = await update(context, NODES, node, ({ metadata }) =>
    metadata.labels?.[INITIALIZED_LABEL] === "true"
      ? undefined
      : { metadata: { labels: { [INITIALIZED_LABEL]: "true" } } },
  );
  if (!labelled) return;
  await setConditions(context, NODE_CLAIMS, claim, ALL_PASSED);
  const seconds = Math.round((context.clock.nowMillis() - createdAtMillis(claim)) / 1000);
  context.log.info({ nodeClaim: claim.metadata.name, node: node.metadata.name, seconds }, "a node is ready");
}
