import { type Node, nodeWith } from "../model/node.ts";
import type { Pod } from "../model/pod.ts";
import type { Schedule } from "../model/schedule.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { podBudgetHold } from "./disrupt/pod-budgets.ts";
import { podsToMove } from "./disrupt/pods.ts";
import { podProtection } from "./disrupt/protection.ts";
import { allowancesOf } from "./limit/allowances.ts";
import { isWaiting } from "./pack/demand.ts";
import type { Effort } from "./pack/pack.ts";
import { solve } from "./pack/solve.ts";
import { replicasMissing, scaleUpStaticPools } from "./pack/static-pools.ts";
import { serveWithoutVacantDomains } from "./pack/vacant-domains.ts";

const NOTHING: Schedule = { launches: [], placements: [], unschedulable: [], relaxations: [] };

/** The pods of a leaving node that will come back. One that cannot be evicted would leave its new node idle. */
function podsLeaving(snapshot: Snapshot, node: Node): Pod[] {
  const anyProtected = podProtection(node, snapshot.nowMillis) !== undefined;
  return podsToMove(node).filter((pod) => {
    if (!pod.owner || (anyProtected && podProtection(nodeWith(node, { pods: [pod] }), snapshot.nowMillis)))
      return false;
    const hold = podBudgetHold(snapshot, [pod]);
    return !hold || hold.passing;
  });
}

/** Finds places for pending pods and for the pods of nodes that are being deleted, and fills static NodePools. */
export function provision(snapshot: Snapshot, effort?: Effort): Schedule {
  const leaving = snapshot.nodes.flatMap((node) => (node.phase === "Deleting" ? podsLeaving(snapshot, node) : []));
  const pods = [...snapshot.pending, ...leaving];
  if (pods.length === 0 && !snapshot.nodePools.some((pool) => replicasMissing(snapshot, pool) > 0)) return NOTHING;
  return solve(
    snapshot,
    { pods, allowances: allowancesOf(snapshot), effort },
    {
      before: ({ board }) => scaleUpStaticPools(board),
      after: (solver, problem) => {
        const homeless = problem.demands.filter((demand) => isWaiting(demand) && demand.sample.nodeName !== undefined);
        if (homeless.length > 0) {
          problem.board.ledger.widenedTo(allowancesOf(snapshot, { replacement: true }), () => solver.serve(homeless));
        }
        serveWithoutVacantDomains(solver, problem);
      },
    },
  );
}
