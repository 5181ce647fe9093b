import type { LaunchBin } from "./board.ts";
import { isPlain } from "./demand.ts";
import { launch } from "./greedy.ts";
import { betterPackings, type Packing } from "./knapsack.ts";
import type { Candidate, Item, Market } from "./market.ts";
import { type Column, PatternProgram } from "./pattern-program.ts";
import { lacksDepth } from "./spot-depth.ts";
import { addTo, fitsIn, timesIn, type Vector, zeros } from "./vector.ts";

interface Pattern extends Column {
  readonly candidate: Candidate;
}

/** The program's work grows with the square of this. */
const MOST_CLASSES = 160;
/** Patterns know nothing of topology, so the pods that it bears on must be few. */
const LEAST_PLAIN_SHARE = 0.8;
const KNAPSACK_STEPS = 1500;
const MOST_STALLS = 8;
const LEAST_VALUE = 1e-9;
const MOST_ROUNDS = 60;
/** It stops once several rounds in a row have each saved less than this share. */
const LEAST_PROGRESS = 0.0002;

/** The classes to plan by patterns: none unless they are few and each fills several nodes. */
export function itemsForPatterns({ items }: Market, nodes: number): Item[] {
  const sizeOf = (some: readonly Item[]): number =>
    some.reduce((sum, { demand }) => sum + demand.left * demand.size, 0);
  const plain = items
    .filter(({ demand }) => isPlain(demand))
    .sort((a, b) => b.demand.left * b.demand.size - a.demand.left * a.demand.size)
    .slice(0, Math.min(MOST_CLASSES, nodes));
  return plain.length > 1 && sizeOf(plain) >= LEAST_PLAIN_SHARE * sizeOf(items) ? plain : [];
}

function isDeepEnough(market: Market, items: readonly Item[], { candidate, entries }: Pattern): boolean {
  const load = zeros(market.board.dimensions);
  const requestsIn = (row: number): Vector => (items[row] as Item).demand.requests;
  for (const [row, count] of entries) addTo(load, requestsIn(row), count);
  return !lacksDepth(candidate.site, load) || entries.some(([row]) => lacksDepth(candidate.site, requestsIn(row)));
}

/** The cheapest way to place one class by itself. */
function singleOf(market: Market, items: readonly Item[], row: number): Pattern | undefined {
  const { demand, segment } = items[row] as Item;
  let best: Pattern | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const candidate of market.candidates) {
    const count = segment.sites.has(candidate.site) ? timesIn(demand.requests, candidate.room, demand.left) : 0;
    if (count === 0 || candidate.cost / count >= least) continue;
    const pattern: Pattern = { candidate, cost: candidate.cost, entries: [[row, count]] };
    if (isDeepEnough(market, items, pattern)) [best, least] = [pattern, candidate.cost / count];
  }
  return best;
}

/** For each candidate, patterns that are worth more than they cost at these values, if any can be found. */
function betterPatterns(market: Market, items: readonly Item[], values: Float64Array): Pattern[] {
  const pieces = items
    .map(({ demand: { requests, left }, segment }, row) => ({
      row,
      requests,
      most: left,
      value: values[row] as number,
      segment,
    }))
    .filter(({ value }) => value > LEAST_VALUE);
  return market.candidates.flatMap((candidate) => {
    const { site, room, cost } = candidate;
    const fitting = pieces.filter(({ requests, segment }) => fitsIn(requests, room) && segment.sites.has(site));
    const { packings, steps } = betterPackings(fitting, room, cost * (1 + LEAST_PROGRESS), KNAPSACK_STEPS);
    market.board.work += steps + pieces.length;
    const patterns = packings.slice(-3).map((entries) => ({ candidate, cost, entries }));
    return patterns.filter((pattern) => isDeepEnough(market, items, pattern));
  });
}

/** The distinct patterns of a plan's nodes. */
function patternsIn(market: Market, items: readonly Item[], plan: readonly LaunchBin[]): Pattern[] {
  const rows = new Map(items.map(({ demand }, row) => [demand, row]));
  const patterns = new Map<string, Pattern>();
  for (const { site, offer, takes } of plan) {
    const at = market.candidates.findIndex((each) => each.offer === offer && each.site === site);
    const candidate = market.candidates[at];
    const entries: Packing = [];
    for (const [demand, count] of takes) if (rows.has(demand)) entries.push([rows.get(demand) as number, count]);
    if (candidate) patterns.set(`${at} ${entries}`, { candidate, cost: candidate.cost, entries });
  }
  return [...patterns.values()];
}

/**
 * Launches the whole nodes of the cheapest fractional mix of patterns, found by column generation. Where pods are large
 * beside nodes, prices for resources cannot tell which pods go well together, and this can.
 */
export function packByPatterns(
  market: Market,
  given: readonly Item[],
  plan: readonly LaunchBin[],
  untilWork: number,
): LaunchBin[] {
  const items = given.filter((_, row) => singleOf(market, given, row));
  const singles = items.map((_, row) => singleOf(market, items, row) as Pattern);
  const program = new PatternProgram(
    singles,
    items.map(({ demand }) => demand.left),
  );
  const patterns = [...singles, ...patternsIn(market, items, plan)];
  market.board.work += program.improveWith(patterns, items.length * 4);
  for (
    let round = 0, stalls = 0;
    round < MOST_ROUNDS && stalls < MOST_STALLS && market.board.work < untilWork;
    round++
  ) {
    const found = betterPatterns(market, items, program.duals);
    if (found.length === 0) break;
    const before = program.cost;
    patterns.push(...found);
    market.board.work += program.improveWith(patterns, items.length * 2);
    stalls = before - program.cost < LEAST_PROGRESS * before ? stalls + 1 : 0;
  }

  const bins: LaunchBin[] = [];
  for (const [at, { candidate, entries }] of program.basis.entries()) {
    const takes = entries.map(([row, count]) => ({ item: items[row] as Item, count }));
    for (let left = Math.floor((program.uses[at] as number) + 1e-6); left > 0; left--) {
      const bin = launch(market, { candidate, takes });
      if (!bin) break;
      bins.push(bin);
    }
  }
  return bins;
}
