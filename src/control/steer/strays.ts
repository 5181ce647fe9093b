import { NODES } from "../../api/core/kinds.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import type { Context } from "../context.ts";
import { watch, workQueue } from "../watch.ts";
import { isSteered, openNode } from "./taint.ts";

/** Opens steered nodes whose NodeClaim was removed by force, since nothing else would. */
export function runStrayTaints(context: Context): Promise<void> {
  const { cluster, view } = context;
  const queue = workQueue(context, {
    name: "stray-taints",
    async reconcile(name: string): Promise<undefined> {
      const node = cluster.cache(NODES).get({ name });
      if (node && !view.claimOf(node)) await openNode(context, node, "NodeClaimGone");
    },
  });
  watch(context, NODES, (node) => {
    if (node && isSteered(node) && !view.claimOf(node)) queue.add(node.metadata.name);
  });
  watch(context, NODE_CLAIMS, (after, before) => {
    const node = !after && before ? view.nodeOf(before) : undefined;
    if (node && isSteered(node)) queue.add(node.metadata.name);
  });
  return queue.done;
}
