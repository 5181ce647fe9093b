import type { Bin, Board } from "./board.ts";
import { type Check, type Constraint, leastOf, type SpreadCheck } from "./checks.ts";
import type { Demand } from "./demand.ts";
import { cellOf } from "./tally.ts";

function spreadsOf(demands: readonly Demand[]): Map<SpreadCheck, number> {
  const waiting = new Map<SpreadCheck, number>();
  for (const { constraints, left } of demands) {
    for (const { check, self } of constraints) {
      if (check.kind === "Spread") waiting.set(check, (waiting.get(check) ?? 0) + (self ? left : 0));
    }
  }
  return waiting;
}

/** How many of the `count` pods that a node took under a constraint cannot stay. */
function excessUnder({ check, self }: Constraint, bin: Bin, count: number, doubted: ReadonlySet<Check>): number {
  if (check.kind === "Near") return check.tallies.some((tally) => !cellOf(tally, bin)?.count) ? count : 0;
  if (check.kind !== "Spread" || !doubted.has(check) || check.tally.perNode) return 0;
  const excess = (cellOf(check.tally, bin)?.count ?? 0) - leastOf(check) - check.maxSkew;
  if (excess <= 0) return 0;
  return self ? Math.min(count, excess) : count;
}

/** Takes pods off until the spreads hold, along with pods that followed them. Gives their classes. */
export function trim(board: Board, doubted: ReadonlySet<Check>): Set<Demand> {
  const trimmed = new Set<Demand>();
  const bins = [...board.nodeBins.values(), ...board.launches].filter(({ takes }) => takes.size > 0).reverse();
  for (let changed = true; changed; ) {
    changed = false;
    for (const bin of bins) {
      for (const [demand, count] of bin.takes) {
        let excess = 0;
        for (const each of demand.constraints) excess = Math.max(excess, excessUnder(each, bin, count, doubted));
        if (excess === 0) continue;
        board.place(bin, demand, -excess);
        trimmed.add(demand);
        changed = true;
      }
    }
  }
  board.withdraw([...board.launches].filter(({ takes, site }) => takes.size === 0 && site.pool.replicas === undefined));
  return trimmed;
}

/**
 * Runs `place` with the classes' spreads looking ahead, which lets one node take a whole domain's share. Where the
 * other domains' shares then found no place, it takes the excess off again, and gives the classes that lost pods.
 */
export function lookingAhead(board: Board, demands: readonly Demand[], place: () => void): Set<Demand> {
  const spreads = spreadsOf(demands);
  for (const [check, waiting] of spreads) Object.assign(check, { waiting, looksAhead: true });
  place();
  for (const check of spreads.keys()) check.looksAhead = false;
  return spreads.size > 0 ? trim(board, new Set(spreads.keys())) : new Set();
}
