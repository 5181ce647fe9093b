import type { Move } from "../../model/move.ts";
import type { Placement } from "../../model/schedule.ts";
import type { Candidate, Pass } from "./pass.ts";
import { podsToMove, restartWeightOf } from "./pods.ts";
import { costOfNodes, rehome } from "./rehome.ts";

function removal(pass: Pass, { node }: Candidate, placements: readonly Placement[]): Move {
  const runs = placements.length === 0 ? "no pod but those of DaemonSets" : "only pods that cost nothing to restart";
  return {
    ...{ reason: "Empty", message: `Node ${node.name} runs ${runs}.`, order: "LaunchFirst" },
    ...{ victims: [node.name], laterVictims: [], launches: [], placements },
    savingPerHour: costOfNodes(pass.actual.settings, [node]),
  };
}

/** Each goes in a move of its own, so that a pod that lands on one does not save the others. */
export function removeEmpty(pass: Pass): void {
  const idle = pass.candidates().filter(({ node }) => restartWeightOf(node) === 0);
  // Those with a hold may yet go as drifted or expiring. The last step gives their reason.
  const free = idle.filter((candidate) => !pass.holdOn(candidate, "Empty"));
  free.sort((a, b) => (b.node.pricePerHour ?? 0) - (a.node.pricePerHour ?? 0));
  const empty = free.filter(({ node }) => podsToMove(node).length === 0);
  const [now, later] = pass.withinBudgets(empty, "Empty");
  pass.accept(now.map((candidate) => removal(pass, candidate, [])));
  // Pods that were moved onto it would turn a free removal into evictions.
  for (const { node, pool } of later) if (pass.budget(pool, "Empty").hold.passing) pass.doomed.add(node.name);
  for (const candidate of free) {
    const { node, pool } = candidate;
    if (podsToMove(node).length === 0 || pass.budget(pool, "Empty").nodes === 0 || !pass.hasWorkLeft) continue;
    if (!pass.view.nodes.includes(node)) continue;
    const { launches, placements, unschedulable } = rehome(pass, { victims: [node], effort: "Quick" });
    if (launches.length + unschedulable.length === 0) pass.accept([removal(pass, candidate, placements)]);
  }
}
