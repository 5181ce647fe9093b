import type { Disruption } from "../../model/move.ts";
import { movePartOf } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import { arrivalHold, poolOf } from "./eligibility.ts";
import { type Hold, keptBy } from "./hold.ts";
import type { Pass } from "./pass.ts";
import { podsToMove } from "./pods.ts";

/** For a node that no step looked at. */
function standingHold(pass: Pass, node: Node, later: ReadonlySet<string>): Hold {
  const pool = poolOf(pass.actual, node);
  const part = movePartOf(node);
  if (!pool) {
    const name = node.owner.kind === "NodePool" ? node.owner.name : "";
    return {
      reason: "NodePoolMissing",
      problem: `NodePool/${name} is not known`,
      fix: "Apply it, or delete the node.",
    };
  }
  if (later.has(node.name) || part?.role === "LaterVictim") {
    const problem = `it is to leave in a later wave of a move, within the budgets of NodePool/${pool.name}`;
    return { reason: "Budget", problem, fix: "A larger budget would go faster." };
  }
  if (node.phase === "Starting") return { reason: "Starting", problem: "it is not ready yet" };
  if (node.phase === "NotReady") return { reason: "Unhealthy", problem: "it is not ready, so it cannot be drained" };
  if (part) return { reason: "Replacement", problem: "it replaces nodes that are still leaving" };
  return arrivalHold(node) ?? { reason: "ExpectedPods", problem: "it takes the pods of a node that is leaving" };
}

function waitsToGoEmpty(pass: Pass, node: Node): boolean {
  const pool = poolOf(pass.actual, node);
  if (!pool || pool.consolidateAfterMillis === Infinity) return false;
  return pass.kept.get(node.name)?.reason === "ConsolidateAfter" && podsToMove(node).length === 0 && !arrivalHold(node);
}

export function reportOn(pass: Pass, wasteful: readonly string[]): Disruption {
  const { moves, records, actual } = pass;
  const going = new Set(moves.flatMap(({ victims }) => victims));
  const later = new Set(moves.flatMap(({ laterVictims }) => laterVictims));
  const staying = actual.nodes.filter((node) => {
    const leaves = node.phase === "Deleting" || going.has(node.name) || movePartOf(node)?.role === "Victim";
    return node.owner.kind === "NodePool" && !leaves;
  });
  const kept = staying.map(
    (node) => pass.heldBy(node.name) ?? pass.kept.get(node.name) ?? keptBy(node, standingHold(pass, node, later)),
  );
  const targets = new Set(
    [...moves.flatMap((move) => move.placements), ...records.flatMap((record) => record.places)].map(
      ({ node }) => node,
    ),
  );
  const unwanted = new Set([...wasteful, ...pass.doomed]);
  const leaving = staying.filter((node) => unwanted.has(node.name) && !targets.has(node.name) && pass.isFree(node));
  const emptied = moves.flatMap(({ reason, victims }) => (reason === "Empty" ? victims : []));
  const waiting = staying.filter((node) => waitsToGoEmpty(pass, node) && !targets.has(node.name));
  return {
    moves,
    kept,
    leaving: moves.length + records.length > 0 ? leaving.map(({ name }) => name) : [],
    idle: [...emptied, ...waiting.map(({ name }) => name)],
    revisitAtMillis: pass.revisitAtMillis,
  };
}
