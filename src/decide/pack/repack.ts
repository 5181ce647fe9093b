import { type LaunchBin, weightOf } from "./board.ts";
import type { Demand } from "./demand.ts";
import type { Balance } from "./fill.ts";
import { packGreedily } from "./greedy.ts";
import type { Item, Market } from "./market.ts";
import { downsize } from "./top-up.ts";

const BALANCES: readonly Balance[] = [[1.5, 1.5, 3], [1.15, 1.5, 3], [3], []];
const MOST_NODES = 4;
/** The most by which a repack's values are shaken, so that it does not find the same nodes again. */
const SHAKE = 1;
/** Keeps rounding from passing for a change in cost. */
const SAME_COST = 1e-9;

/** How many fruitless repacks in a row to bear. Few classes allow few packings, and small solves must stay quick. */
function patienceFor(nodes: number, classes: number): number {
  return nodes === 0 ? 0 : Math.max(2 * nodes, classes ** 2 / 2);
}

/** The same sequence on every run, so that the same input gives the same plan. */
function shaker(): () => number {
  let state = 0x2545f491;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Moving a pod that others follow could strand them. */
function isMovable({ takes }: LaunchBin): boolean {
  for (const { tallies } of takes.keys()) if (tallies.some((tally) => tally.anchors)) return false;
  return true;
}

/** A wasteful node and a few others, mostly from its own site. `bins` has the most wasteful first. */
function pickNeighbours(bins: readonly LaunchBin[], random: () => number): LaunchBin[] {
  const pick = (from: readonly LaunchBin[], bias: number): LaunchBin =>
    from[Math.floor(random() ** bias * from.length)] as LaunchBin;
  const first = pick(bins, 3);
  const near = bins.filter(({ site }) => site === first.site);
  const picked = new Set([first]);
  for (let more = 1 + Math.floor(random() * (MOST_NODES - 1)); more > 0; more--) {
    picked.add(pick(random() < 0.7 ? near : bins, random() < 0.5 ? 3 : 1));
  }
  return [...picked];
}

/** Packs the pods of some nodes afresh, and leaves the better packing on the board. */
function repackOnce(market: Market, items: Map<Demand, Item>, old: LaunchBin[], random: () => number): LaunchBin[] {
  const { board } = market;
  const sites = new Set(old.map(({ site }) => site));
  const weight = weightOf(old);
  const local: Market = {
    ...market,
    items: [...new Set(old.flatMap(({ takes }) => [...takes.keys()]))].map((demand) => items.get(demand) as Item),
    candidates: market.candidates.filter(({ site, cost }) => cost <= weight + SAME_COST && sites.has(site)),
  };
  const shake = SHAKE * random();
  for (const item of local.items) item.boost = 1 + shake * random() ** 2;
  const leftBefore = local.items.map(({ demand }) => demand.left);
  board.withdraw(old);
  const balance = BALANCES[Math.floor(random() * BALANCES.length)] as Balance;
  const bins = packGreedily(local, { balance, below: weight + SAME_COST });
  for (const bin of bins) downsize(board, bin, false);
  // A packing of equal cost is taken too: it moves the free room about, which later repacks can use.
  const placesAsMany = local.items.every(({ demand }, at) => demand.left <= (leftBefore[at] as number));
  if (placesAsMany && weightOf(bins) <= weight + SAME_COST) return bins;
  board.withdraw(bins);
  board.restore(old);
  return old;
}

interface Search {
  /** The pods' values at the prices for the whole plan, which tell what a node wastes. */
  readonly values: ReadonlyMap<Demand, number>;
  /** False for a weight that no plan can undercut. */
  readonly mayBeat: (weight: number) => boolean;
  /** It ends once the board has done this much. */
  readonly untilWork: number;
}

/** Improves a plan that is on the board by packing a few of its nodes at a time afresh. */
export function repack(market: Market, plan: LaunchBin[], { values, mayBeat, untilWork }: Search): void {
  const { board } = market;
  let weight = weightOf(plan);
  if (!mayBeat(weight)) return;
  const items = new Map(market.items.map((item) => [item.demand, item]));
  const wastes = new Map<LaunchBin, number>();
  const ranked = (kept: LaunchBin[], added: LaunchBin[]): LaunchBin[] => {
    for (const bin of added) {
      let waste = bin.offer.weight;
      for (const [demand, count] of bin.takes) waste -= count * (values.get(demand) ?? 0);
      wastes.set(bin, waste / Math.sqrt(bin.offer.weight));
    }
    return [...kept, ...added].sort((a, b) => (wastes.get(b) as number) - (wastes.get(a) as number));
  };
  const random = shaker();
  let bins = ranked([], plan.filter(isMovable));
  for (let fruitless = 0; board.work < untilWork && fruitless < patienceFor(bins.length, items.size); fruitless++) {
    const old = pickNeighbours(bins, random);
    board.work += bins.length;
    const better = repackOnce(market, items, old, random);
    if (better === old) continue;
    bins = ranked(
      bins.filter((bin) => !old.includes(bin)),
      better,
    );
    const gain = weightOf(old) - weightOf(better);
    if (gain <= SAME_COST) continue;
    weight -= gain;
    if (!mayBeat(weight)) return;
    fruitless = -1;
  }
}
