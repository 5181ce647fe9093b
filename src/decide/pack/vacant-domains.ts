import { trim } from "./audit.ts";
import type { Board } from "./board.ts";
import type { SpreadCheck } from "./checks.ts";
import { interchangeableSites, spannedRules } from "./choices.ts";
import { isWaiting } from "./demand.ts";
import type { Site } from "./sites.ts";
import type { Problem, Solver } from "./solver.ts";
import { cellIn, domainOf } from "./tally.ts";

/** The sites at which the plan's nodes start, or must be free to start for the sake of `minValues`. */
function sitesInUse(board: Board): Site[] {
  const sites = [...board.launches].flatMap((bin) =>
    spannedRules(bin.site).length > 0 ? interchangeableSites(board, bin) : bin.site,
  );
  return [...new Set(sites)];
}

/**
 * A last resort: spreads that still hold pods back ignore the domains that have no node and got none. kube-scheduler
 * knows only domains with nodes, so it would place these pods, though less widely than their NodePools promised.
 */
export function serveWithoutVacantDomains(solver: Solver, { board, topology, demands }: Problem): void {
  const waiting = demands.filter(isWaiting);
  if (waiting.length === 0) return;
  const checks = new Set(waiting.flatMap(({ required }) => required.map(({ check }) => check)));
  const narrowed = new Set<SpreadCheck>();
  const before = sitesInUse(board);
  for (const [check, vacant] of topology.vacantDomains) {
    const { tally } = check;
    if (!checks.has(check)) continue;
    for (const domain of vacant) {
      if (before.some((site) => domainOf(tally, site) === domain)) continue;
      tally.cells.delete(domain);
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
