import { residentsOf } from "../fit/host.ts";
import { trim } from "./audit.ts";
import type { Board } from "./board.ts";
import type { SpreadCheck } from "./checks.ts";
import { interchangeableSites, spannedRules } from "./choices.ts";
import { type Demand, isWaiting } from "./demand.ts";
import type { Site } from "./sites.ts";
import type { Problem, Solver } from "./solver.ts";
import { cellIn, cellOf, domainOf, dropDomain, type Seat } from "./tally.ts";

/** Each pass adds one pod of a spread to each node, or more. */
const MOST_PASSES = 256;

/** The sites at which the plan's nodes start, or must be free to start for the sake of `minValues`. */
function sitesInUse(board: Board): Site[] {
  const sites = [...board.launches].flatMap((bin) =>
    spannedRules(bin.site).length > 0 ? interchangeableSites(board, bin) : bin.site,
  );
  return [...new Set(sites)];
}

function narrowSpreads(solver: Solver, { board, topology, demands }: Problem): void {
  const waiting = demands.filter(isWaiting);
  const checks = new Set(waiting.flatMap(({ required }) => required.map(({ check }) => check)));
  const narrowed = new Set<SpreadCheck>();
  const before = sitesInUse(board);
  for (const [check, vacant] of topology.vacantDomains) {
    const { tally } = check;
    if (!checks.has(check)) continue;
    for (const domain of vacant) {
      if (before.some((site) => domainOf(tally, site) === domain)) continue;
      dropDomain(tally, domain);
      narrowed.add(check);
      board.narrowedSpreads.add(tally);
    }
  }
  if (narrowed.size === 0) return;
  solver.serve(waiting);
  // A node for other pods may have started in such a domain after all.
  for (const site of sitesInUse(board)) {
    for (const { tally } of narrowed) {
      const domain = domainOf(tally, site);
      if (domain !== undefined) cellIn(tally, domain);
    }
  }
  trim(board, narrowed);
}

/** What the emptiest node holds, of those that take part in a spread over nodes. */
function floorOf(board: Board, { tally, minDomains }: SpreadCheck): number {
  const counts: number[] = [];
  const isEmpty = (seat: Seat): boolean => {
    const cell = cellOf(tally, seat);
    if (cell) counts.push(cell.count);
    return cell?.count === 0;
  };
  const anyEmpty =
    [...board.launches].some(isEmpty) ||
    board.snapshot.nodes.some(
      (node) =>
        node.phase !== "Deleting" &&
        isEmpty(board.nodeBins.get(node) ?? { host: node, residents: residentsOf(node), cells: new Map() }),
    );
  return anyEmpty || counts.length < Math.max(1, minDomains) ? 0 : counts.reduce((a, b) => Math.min(a, b));
}

/** No more nodes are coming, so spreads over nodes can measure their skew from the emptiest that there is. */
function raiseFloors(solver: Solver, { board, demands }: Problem): void {
  const spreadsOf = ({ required }: Demand): SpreadCheck[] =>
    required.flatMap(({ check }) => (check.kind === "Spread" && check.tally.perNode ? [check] : []));
  let waiting = demands.filter(isWaiting);
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    for (const check of new Set(waiting.flatMap(spreadsOf))) check.floor = floorOf(board, check);
    waiting = waiting.filter((demand) => isWaiting(demand) && spreadsOf(demand).some(({ floor }) => floor > 0));
    if (!solver.squeezeIn(waiting)) return;
  }
}

/**
 * A last resort: spreads that still hold pods back ignore the domains that have no node and got none. kube-scheduler
 * knows only domains with nodes, so it would place these pods, though less widely than their NodePools promised.
 */
export function serveWithoutVacantDomains(solver: Solver, problem: Problem): void {
  if (!problem.demands.some(isWaiting)) return;
  narrowSpreads(solver, problem);
  raiseFloors(solver, problem);
}
