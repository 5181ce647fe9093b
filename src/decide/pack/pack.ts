import { remember } from "../../model/memo.ts";
import { Best, beatable, sizeLeft } from "./best.ts";
import { type Board, type LaunchBin, weightOf } from "./board.ts";
import { type Budget, chargeOf } from "./budget.ts";
import type { Demand } from "./demand.ts";
import { isTiny, packExactly } from "./exact.ts";
import { packGreedily, type Style } from "./greedy.ts";
import { type Candidate, type Item, type Market, MEBIBYTE, type Segment } from "./market.ts";
import { itemsForPatterns, packByPatterns } from "./patterns.ts";
import { reprice } from "./prices.ts";
import { repack } from "./repack.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import { CPU, fitsIn, MEMORY, PODS, zeros } from "./vector.ts";

/** `Quick` packs once; `Full` goes on to look for a cheaper plan. */
export type Effort = "Quick" | "Full";

export interface PackOptions {
  readonly keepsMinValues: boolean;
  readonly effort: Effort;
}

/** A class of pods and the sites that it may use in this round. */
export interface Bid {
  readonly demand: Demand;
  readonly sites: ReadonlySet<Site>;
}

/** The steps spent on improving a first plan. */
const WORK_PER_POD = 10_000;
const MOST_WORK = 2e6;
/** A plan within this factor of the fractional bound gets only a short repack. */
const NEAR_ENOUGH = 1.012;
const MOST_TRIES = 6;
const TRIES_SHARE = 0.5;
const BOOST_STEP = 0.5;
const MOST_BOOST = 2;
const STYLE: Style = { balance: [1.5, 1.5, 3] };
/** Tolls for all of a scarce budget, as multiples of what the plan cost without any. */
const TOLLS = [0.02, 0.05, 0.15, 0.4, 1, 3, 30];

function marketOf(board: Board, bids: readonly Bid[], keepsMinValues: boolean): Market {
  const segments = new Map<ReadonlySet<Site>, Map<string, Segment>>();
  const items: Item[] = [];
  for (const { demand, sites } of bids) {
    const fits = (site: Site): boolean => site.frontier.findLastIndex(({ room }) => fitsIn(demand.requests, room)) >= 0;
    if (![...sites].some(fits)) continue;
    let kinds = "";
    for (let at = PODS + 1; at < demand.requests.length; at++) kinds += demand.requests[at] ? "1" : "0";
    const alike = remember(segments, sites, () => new Map<string, Segment>());
    const segment = remember(alike, kinds, () => ({ sites, prices: zeros(board.dimensions) }));
    const [millicores, mebibytes] = [demand.requests[CPU] as number, (demand.requests[MEMORY] as number) / MEBIBYTE];
    items.push({
      demand,
      segment,
      millicores: Math.floor(millicores),
      mebibytes: Math.floor(mebibytes),
      value: 0,
      boost: 1,
      rank: 0,
      urgent: false,
    });
  }
  const candidates: Candidate[] = [];
  for (const site of new Set([...segments.keys()].flatMap((sites) => [...sites]))) {
    const scratch = board.draft(site, site.frontier[0] as Offer, keepsMinValues);
    for (const offer of site.frontier) {
      if (board.ledger.shortfall(site, offer.choice)) continue;
      const room = board.usableRoom(offer);
      candidates.push({ site, offer, room, scratch, cost: offer.weight, worth: 0, prices: room, yield: 0 });
    }
  }
  candidates.sort((a, b) => a.cost - b.cost);
  return { board, items, candidates, keepsMinValues };
}

/** The budgets that now keep some candidate from being bought. */
function exhausted({ board, candidates }: Market): Set<Budget> {
  return new Set(candidates.flatMap(({ site, offer }) => board.ledger.shortfall(site, offer.choice) ?? []));
}

function setToll({ board, candidates }: Market, scarce: ReadonlySet<Budget>, toll: number): void {
  for (const candidate of candidates) {
    const { site, offer } = candidate;
    const budgets = board.ledger.budgetsOf(site).filter((budget) => scarce.has(budget) && budget.left > 0);
    const share = budgets.reduce((sum, budget) => sum + chargeOf(budget, offer.choice) / budget.left, 0);
    candidate.cost = offer.weight + toll * share;
  }
  candidates.sort((a, b) => a.cost - b.cost);
}

/** Makes scarce budgets dearer until all pods fit in them, which favours fewer and better filled nodes. */
function ration(market: Market, best: Best, scarce: ReadonlySet<Budget>): void {
  const scale = weightOf(best.bins);
  let [low, high] = [0, TOLLS.length];
  for (let at = high - 1; low < high; at = (low + high) >> 1) {
    setToll(market, scarce, scale * (TOLLS[at] as number));
    if (best.consider(packGreedily(market, STYLE))) high = at;
    else low = at + 1;
  }
  setToll(market, scarce, scale * (TOLLS[Math.min(high, TOLLS.length - 1)] as number));
}

/** Raises the boost of the classes whose pods ended on nodes that cost more than their pods' value. */
function boostUnlucky({ items }: Market, bins: readonly LaunchBin[], values: Map<Demand, number>): void {
  const paid = new Map<Demand, number>();
  const placed = new Map<Demand, number>();
  for (const { takes, offer } of bins) {
    let value = 0;
    for (const [demand, count] of takes) value += count * (values.get(demand) ?? 0);
    for (const [demand, count] of takes) {
      paid.set(demand, (paid.get(demand) ?? 0) + (count * offer.weight) / value);
      placed.set(demand, (placed.get(demand) ?? 0) + count);
    }
  }
  for (const item of items) {
    const markup = (paid.get(item.demand) ?? 1) / (placed.get(item.demand) ?? 1);
    item.boost += BOOST_STEP * (Math.min(markup, MOST_BOOST) - item.boost);
  }
}

/** Looks for a cheaper plan than the best so far, and leaves the best on the board. */
function refine(market: Market, best: Best, firstWork: number): void {
  const { board, items } = market;
  const mayBeat = best.placesAll ? beatable(market, best.bins) : (): boolean => true;
  if (!mayBeat(weightOf(best.bins))) {
    board.restore(best.bins);
    return;
  }
  const nearEnough = reprice(market, items, market.candidates) * NEAR_ENOUGH;
  const values = new Map(items.map(({ demand, value }) => [demand, value]));
  const pods = items.reduce((sum, { demand }) => sum + demand.left, 0);
  const work = Math.min(WORK_PER_POD * pods, MOST_WORK);
  const start = board.work;
  const mayGain = (): boolean => !best.placesAll || weightOf(best.bins) > nearEnough;
  const coarse = mayGain() ? itemsForPatterns(market, best.bins.length) : [];
  if (coarse.length > 0) {
    best.consider([...packByPatterns(market, coarse, best.bins, start + 2 * work), ...packGreedily(market, STYLE)]);
  }
  let last = best.bins;
  for (
    let tries = 0;
    tries < Math.min(MOST_TRIES, best.bins.length - 1) &&
    mayGain() &&
    board.work + firstWork < start + work * TRIES_SHARE;
    tries++
  ) {
    boostUnlucky(market, last, values);
    last = packGreedily(market, STYLE);
    best.consider(last);
  }
  const rest = mayGain() ? start + work - board.work : 0;
  board.restore(best.bins);
  setToll(market, new Set(), 0);
  repack(market, best.bins, { values, mayBeat, untilWork: board.work + Math.max(rest, work / 8) });
}

/** Launches nodes for as many of the pods as it can, at the least cost that it finds. */
export function pack(board: Board, bids: readonly Bid[], options: PackOptions): void {
  const market = marketOf(board, bids, options.keepsMinValues);
  if (market.items.length === 0 || market.candidates.length === 0) return;
  const best = new Best(market);
  if (isTiny(market) && best.consider(packExactly(market))) {
    board.restore(best.bins);
    return;
  }
  const start = board.work;
  const first = packGreedily(market, STYLE);
  const firstWork = board.work - start;
  const scarce = sizeLeft(market) > 0 ? exhausted(market) : new Set<Budget>();
  best.consider(first);
  if (scarce.size > 0 && first.length > 0) ration(market, best, scarce);
  if (options.effort === "Full" && (best.bins.length > 1 || market.items.length > 1)) refine(market, best, firstWork);
  else board.restore(best.bins);
}
