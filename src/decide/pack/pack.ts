import { type Board, type LaunchBin, weightOf } from "./board.ts";
import { type Budget, chargeOf } from "./budget.ts";
import type { Demand } from "./demand.ts";
import { packGreedily, type Style } from "./greedy.ts";
import type { Candidate, Item, Market, Segment } from "./market.ts";
import { remember } from "./memo.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import { fitsIn, PODS, zeros } from "./vector.ts";

export interface PackOptions {
  readonly keepsMinValues: boolean;
  readonly effort: "Quick" | "Full";
  /** Pods that come later need the budgets too, so spend as little of them as can be. */
  readonly sparing: boolean;
}

/** A class of pods and the sites that it may use in this round. */
export interface Bid {
  readonly demand: Demand;
  readonly sites: ReadonlySet<Site>;
}

const STYLE: Style = { balance: [1.5, 1.5, 3] };
/** Tolls for all of a scarce budget, as multiples of what the plan cost without any. */
const TOLLS = [0.02, 0.05, 0.15, 0.4, 1, 3, 30];

function marketOf(board: Board, bids: readonly Bid[], keepsMinValues: boolean): Market {
  const segments = new Map<ReadonlySet<Site>, Map<string, Segment>>();
  const items: Item[] = [];
  for (const { demand, sites } of bids) {
    const fits = (site: Site): boolean => site.frontier.findLastIndex(({ room }) => fitsIn(demand.requests, room)) >= 0;
    if (![...sites].some(fits)) continue;
    const kinds = demand.requests.map((amount, at) => (at > PODS && amount > 0 ? 1 : 0)).join("");
    const alike = remember(segments, sites, () => new Map<string, Segment>());
    const segment = remember(alike, kinds, () => ({ sites, prices: zeros(board.dimensions) }));
    items.push({ demand, segment, value: 0, boost: 1, urgent: false });
  }
  const candidates: Candidate[] = [];
  for (const site of new Set([...segments.keys()].flatMap((sites) => [...sites]))) {
    const scratch = board.draft(site, site.frontier[0] as Offer, keepsMinValues);
    for (const offer of site.frontier) {
      if (board.ledger.shortfall(site, offer.choice)) continue;
      const room = board.usableRoom(offer);
      candidates.push({ site, offer, room, scratch, cost: offer.weight, worth: 0, dear: [], yield: 0 });
    }
  }
  return { board, items, candidates, keepsMinValues };
}

function sizeLeft({ items }: Market): number {
  return items.reduce((sum, { demand }) => sum + demand.left * demand.size, 0);
}

/** The budgets that now keep some candidate from being bought. */
function exhausted({ board, candidates }: Market): Set<Budget> {
  return new Set(candidates.flatMap(({ site, offer }) => board.ledger.shortfall(site, offer.choice) ?? []));
}

/** Keeps the best of several tries: the one that places the most, then the lightest. */
class Best {
  readonly #market: Market;
  bins: LaunchBin[] = [];
  sizeLeft = Number.POSITIVE_INFINITY;

  constructor(market: Market) {
    this.#market = market;
  }

  /** Judges a try that is on the board, and takes it off. Tells whether it placed every pod. */
  consider(bins: LaunchBin[]): boolean {
    const left = sizeLeft(this.#market);
    this.#market.board.withdraw(bins);
    if (left < this.sizeLeft || (left === this.sizeLeft && weightOf(bins) < weightOf(this.bins))) {
      [this.bins, this.sizeLeft] = [bins, left];
    }
    return left === 0;
  }
}

function setToll({ board, candidates }: Market, scarce: ReadonlySet<Budget>, toll: number): void {
  for (const candidate of candidates) {
    const { site, offer } = candidate;
    const budgets = board.ledger.budgetsOf(site).filter((budget) => scarce.has(budget) && budget.left > 0);
    const share = budgets.reduce((sum, budget) => sum + chargeOf(budget, offer.choice) / budget.left, 0);
    candidate.cost = offer.weight + toll * share;
  }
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

/** Launches nodes for as many of the pods as it can, at the least cost that it finds. */
export function pack(board: Board, bids: readonly Bid[], options: PackOptions): void {
  const market = marketOf(board, bids, options.keepsMinValues);
  if (market.items.length === 0 || market.candidates.length === 0) return;
  const best = new Best(market);
  const first = packGreedily(market, STYLE);
  const scarce = sizeLeft(market) > 0 ? exhausted(market) : new Set<Budget>();
  best.consider(first);
  if (scarce.size > 0 && first.length > 0) ration(market, best, scarce);
  board.restore(best.bins);
}
