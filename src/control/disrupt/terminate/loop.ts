import { DISRUPTION_BUDGETS, NODES, PODS, VOLUME_ATTACHMENTS } from "../../../api/core/kinds.ts";
import type { NodeObject } from "../../../api/core/node.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import { aborted } from "../../../runtime/signals.ts";
import type { Context } from "../../context.ts";
import { isOurs } from "../../ownership.ts";
import { watch, workQueue } from "../../watch.ts";
import { retryRefused } from "./drain.ts";
import { awaitsUs, finalizeClaim, finalizeNode } from "./finalize.ts";
import type { Progress } from "./shut-down.ts";

const CONCURRENT_MACHINES = 20;

/** Drains and ends the machine of every Node or NodeClaim that is deleted, by whomever. */
export async function terminationLoop(context: Context): Promise<void> {
  const { cluster, view, signal } = context;
  const [nodes, claims] = [cluster.cache(NODES), cluster.cache(NODE_CLAIMS)];
  const attachments = cluster.cache(VOLUME_ATTACHMENTS);
  await Promise.race([attachments.synced, aborted(signal)]);
  /** By the queue's key: `NodeClaim/<name>` or `Node/<name>`. */
  const underWay = new Map<string, Progress>();
  const queue = workQueue(context, { name: "termination", concurrency: CONCURRENT_MACHINES, reconcile });

  async function reconcile(key: string): Promise<number | undefined> {
    const [kind, name = ""] = key.split("/");
    const progress = underWay.get(key) ?? { attempts: new Map() };
    underWay.set(key, progress);
    const [claim, node] = kind === "Node" ? [undefined, nodes.get({ name })] : [claims.get({ name })];
    let next: number | undefined;
    if (claim && awaitsUs(claim) && isOurs(claim.spec)) next = await finalizeClaim(context, claim, progress);
    else if (node && awaitsUs(node)) next = await finalizeNode(context, node, progress);
    if (next === undefined) underWay.delete(key);
    return next;
  }

  function wake(claim: NodeClaimObject | undefined, node: NodeObject | undefined): void {
    if (claim && awaitsUs(claim)) queue.add(`NodeClaim/${claim.metadata.name}`);
    if (node && awaitsUs(node)) queue.add(`Node/${node.metadata.name}`);
  }

  function wakeNode(name: string | undefined): void {
    const node = name && underWay.size > 0 ? nodes.get({ name }) : undefined;
    if (node) wake(view.claimOf(node), node);
  }

  watch(context, NODE_CLAIMS, (after, before) => {
    const claim = after ?? before;
    if (claim) wake(claim, view.nodeOf(claim));
  });
  watch(context, NODES, (after, before) => {
    const node = after ?? before;
    if (node) wake(view.claimOf(node), node);
  });
  watch(context, PODS, (after, before) => wakeNode((after ?? before)?.spec.nodeName));
  watch(context, VOLUME_ATTACHMENTS, (after, before) => wakeNode((after ?? before)?.spec.nodeName));
  watch(context, DISRUPTION_BUDGETS, (after, before) => {
    if (after && !after.status?.disruptionsAllowed) return;
    const budget = after ?? before;
    for (const [key, progress] of underWay) if (budget && retryRefused(progress, budget)) queue.add(key);
  });
  await queue.done;
}
