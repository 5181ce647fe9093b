import type { NodePool } from "../../model/node-pool.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Board } from "./board.ts";
import { cheapestPurchase } from "./choices.ts";

/** How many nodes a static NodePool lacks. One that is being deleted no longer counts. */
export function replicasMissing({ nodes }: Snapshot, { name, replicas, unusable }: NodePool): number {
  if (replicas === undefined || unusable !== undefined) return 0;
  const own = nodes.filter(
    ({ owner, phase }) => owner.kind === "NodePool" && owner.name === name && phase !== "Deleting",
  );
  return Math.max(0, replicas - own.length);
}

function launchCheapest(board: Board, pool: NodePool): boolean {
  const policies = board.snapshot.settings.minValuesPolicy === "BestEffort" ? [true, false] : [true];
  for (const keepsMinValues of policies) {
    const [best] = board.sites
      .flatMap((site) => {
        const bin = site.pool === pool && site.frontier[0] && board.draft(site, site.frontier[0], keepsMinValues);
        const purchase = bin && cheapestPurchase(board, bin, true);
        return bin && purchase ? [{ bin, ...purchase }] : [];
      })
      .sort((a, b) => a.offer.weight - b.offer.weight);
    if (!best) continue;
    board.buy(best.bin, best.offer, best.charges);
    return true;
  }
  return false;
}

/** Plans the nodes that static NodePools lack, as far as the allowances go. */
export function scaleUpStaticPools(board: Board): void {
  for (const pool of board.snapshot.nodePools) {
    let missing = replicasMissing(board.snapshot, pool);
    while (missing > 0 && launchCheapest(board, pool)) missing--;
  }
}
