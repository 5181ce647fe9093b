import type { LaunchBin } from "./board.ts";
import { isPlain } from "./demand.ts";
import type { Take } from "./fill.ts";
import { launch } from "./greedy.ts";
import type { Candidate, Item, Market } from "./market.ts";
import { lacksDepth } from "./spot-depth.ts";
import { addTo, fitsIn, zeros } from "./vector.ts";

/** As many as seven unlike pods have subsets. */
const MOST_SUBSETS = 128;

/** Whether the pods are so few, and so free of rules toward each other, that every way to split them can be tried. */
export function isTiny({ items }: Market): boolean {
  const subsets = items.reduce((product, { demand }) => product * (demand.left + 1), 1);
  return subsets <= MOST_SUBSETS && items.every(({ demand }) => isPlain(demand));
}

/** Every subset, as a count for each item. A subset's position is its counts read as digits, so positions subtract. */
function subsetsOf(items: readonly Item[]): number[][] {
  return items.reduce<number[][]>(
    (subsets, { demand }) =>
      Array.from({ length: demand.left + 1 }, (_, count) => subsets.map((counts) => [...counts, count])).flat(),
    [[]],
  );
}

function takesOf(items: readonly Item[], counts: readonly number[]): Take[] {
  return items.map((item, at) => ({ item, count: counts[at] as number })).filter(({ count }) => count > 0);
}

function cheapestHolder({ board, candidates }: Market, takes: readonly Take[]): Candidate | undefined {
  const load = zeros(board.dimensions);
  for (const { item, count } of takes) addTo(load, item.demand.requests, count);
  const isAlone = takes.length === 1 && takes[0]?.count === 1;
  return candidates.find(
    ({ site, offer, room }) =>
      fitsIn(load, isAlone ? offer.room : room) &&
      takes.every(({ item }) => item.segment.sites.has(site)) &&
      (takes.some(({ item }) => lacksDepth(site, item.demand.requests)) || !lacksDepth(site, load)),
  );
}

/** Launches the cheapest split of a tiny market's pods into nodes, as far as the budgets and `minValues` allow it. */
export function packExactly(market: Market): LaunchBin[] {
  const subsets = subsetsOf(market.items);
  const takes = subsets.map((counts) => takesOf(market.items, counts));
  const holders = takes.map((each) => cheapestHolder(market, each));
  const costs = [0];
  const firstNodes = [0];
  for (let whole = 1; whole < subsets.length; whole++) {
    const counts = subsets[whole] as number[];
    costs[whole] = Number.POSITIVE_INFINITY;
    firstNodes[whole] = whole;
    for (let part = whole; part > 0; part--) {
      const cost = (holders[part]?.cost ?? Number.POSITIVE_INFINITY) + (costs[whole - part] as number);
      if (cost >= (costs[whole] as number) || subsets[part]?.some((n, at) => n > (counts[at] as number))) continue;
      costs[whole] = cost;
      firstNodes[whole] = part;
    }
  }
  const bins: LaunchBin[] = [];
  for (let rest = subsets.length - 1; rest > 0; rest -= firstNodes[rest] as number) {
    const part = firstNodes[rest] as number;
    const candidate = holders[part];
    const bin = candidate && launch(market, { candidate, takes: takes[part] as Take[] });
    if (bin) bins.push(bin);
  }
  return bins;
}
