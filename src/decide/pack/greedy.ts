import type { LaunchBin } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { purchaseAs } from "./choices.ts";
import { type Balance, type Fill, fillNode } from "./fill.ts";
import type { Candidate, Item, Market } from "./market.ts";
import { reprice } from "./prices.ts";
import { addTo, fitsIn, scratchVector, zeros } from "./vector.ts";

/** How one try goes about filling nodes. */
export interface Style {
  readonly balance: Balance;
  /** It gives up once it has spent this much. */
  readonly below?: number;
}

/** Prices are worked out anew once this share of the waiting pods' value has been placed. */
const REPRICE_SHARE = 0.1;
/** How strongly a boost moves a class forward, against the rule that larger pods go first. */
const BOOST_EXPONENT = 6;
/** No fill is expected to reach more than this share of a candidate's worth until one has been tried. */
const UNTRIED_YIELD = 1.05;
const FEW_ITEMS = 12;
/** A candidate is not tried for a gain below this. */
const GOOD_ENOUGH = 1.001;

const scratchHopes = scratchVector();

function valueLeft(items: readonly Item[]): number {
  return items.reduce((sum, { demand, value }) => sum + demand.left * value, 0);
}

function inFillOrder(items: readonly Item[]): Item[] {
  for (const item of items) item.rank = item.boost === 1 ? item.value : item.value * item.boost ** BOOST_EXPONENT;
  return items.toSorted((a, b) => +b.urgent - +a.urgent || b.rank - a.rank);
}

/** With few classes to choose from, keeping the balance may only let small pods crowd out a large one. */
function fillEitherWay(market: Market, candidate: Candidate, items: readonly Item[], balance: Balance): Fill {
  const balanced = fillNode(market, candidate, items, balance);
  if (items.length === 1 || items.length > FEW_ITEMS || !balanced.heldBack) return balanced;
  const plain = fillNode(market, candidate, items, []);
  return plain.value >= balanced.value ? plain : balanced;
}

/**
 * The fill with the most value for its cost. Candidates are tried, most promising first, while one could still win.
 * None can hold more value than `ceiling`.
 */
function bestFill(market: Market, items: readonly Item[], style: Style, ceiling: number): Fill | undefined {
  const { candidates, board } = market;
  const hopes = scratchHopes(candidates.length);
  for (let at = 0; at < hopes.length; at++) {
    const { worth, yield: share, cost } = candidates[at] as Candidate;
    hopes[at] = Math.min(worth * share, ceiling) / cost;
  }
  let best: Fill | undefined;
  let bestRatio = 0;
  for (;;) {
    let next = 0;
    for (let at = 1; at < hopes.length; at++) if ((hopes[at] as number) > (hopes[next] as number)) next = at;
    board.work += Math.ceil(hopes.length / 16);
    const candidate = candidates[next];
    if (!candidate || (hopes[next] as number) <= bestRatio * GOOD_ENOUGH) return best;
    hopes[next] = 0;
    if (board.ledger.shortfall(candidate.site, candidate.offer.choice)) continue;
    const fill = fillEitherWay(market, candidate, items, style.balance);
    candidate.yield = fill.value / candidate.worth;
    if (fill.value / candidate.cost <= bestRatio) continue;
    best = fill;
    bestRatio = fill.value / candidate.cost;
  }
}

/** The cheapest single node below a cost that takes every waiting pod. */
function lastFill(market: Market, items: readonly Item[], below: number): Fill | undefined {
  const load = zeros(market.board.dimensions);
  let pods = 0;
  for (const { demand } of items) {
    addTo(load, demand.requests, demand.left);
    pods += demand.left;
  }
  const refused = new Set<Candidate["site"]>();
  for (const candidate of market.candidates) {
    const { site, offer, room, cost } = candidate;
    if (cost >= below) return undefined;
    if (!fitsIn(load, room) || refused.has(site) || market.board.ledger.shortfall(site, offer.choice)) continue;
    const fill = fillNode(market, candidate, items, []);
    if (fill.takes.reduce((sum, { count }) => sum + count, 0) === pods) return fill;
    refused.add(site);
  }
  return undefined;
}

/** Adds a node with a fill's pods to the plan, if they are all still waiting and every rule still allows it. */
export function launch(
  { board, keepsMinValues }: Market,
  { candidate, takes }: Pick<Fill, "candidate" | "takes">,
): LaunchBin | undefined {
  if (takes.some(({ item, count }) => count > item.demand.left)) return undefined;
  const bin = board.draft(candidate.site, candidate.offer, keepsMinValues);
  board.work += 50 + takes.length * 8;
  const placedAll = takes.every(({ item: { demand }, count }) => {
    if (count > demand.left || topologyRoom(demand.constraints, bin, count) < count) return false;
    board.place(bin, demand, count);
    return true;
  });
  const purchase = placedAll ? purchaseAs(board, bin, candidate.offer) : undefined;
  if (purchase) board.buy(bin, purchase.offer, purchase.charges);
  else board.withdraw([bin]);
  return purchase && bin;
}

/** An ending that was passed over: the first `after` nodes, then one that takes the rest. */
interface Ending {
  readonly after: number;
  readonly fill: Fill;
  readonly cost: number;
}

/** One try: buys the node with the most value for its cost, again and again. */
class Greedy {
  readonly #market: Market;
  readonly #style: Style;
  readonly #bins: LaunchBin[] = [];
  #items: readonly Item[];
  #ending: Ending | undefined;
  #spent = 0;
  #waitingValue = 0;
  #repriceBelow = Number.POSITIVE_INFINITY;
  #mostWorth = 0;

  constructor(market: Market, style: Style) {
    this.#market = market;
    this.#style = style;
    this.#items = market.items.filter(({ demand }) => demand.left > 0);
  }

  run(): LaunchBin[] {
    // What was learnt of the candidates goes out of date: a pod just placed can open a domain to others.
    for (let bought = -1; bought < this.#bins.length && this.#mayGain(); ) {
      bought = this.#bins.length;
      this.#forget();
      while (this.#mayGain() && this.#step());
    }
    const ending = this.#ending;
    if (ending && (this.#items.length > 0 || ending.cost < this.#spent)) {
      this.#market.board.withdraw(this.#bins.splice(ending.after));
      const bin = launch(this.#market, ending.fill);
      if (bin) this.#bins.push(bin);
    }
    return this.#bins;
  }

  /** What more may be spent without passing the best ending so far. */
  get #leeway(): number {
    return (this.#ending?.cost ?? this.#style.below ?? Number.POSITIVE_INFINITY) - this.#spent;
  }

  #mayGain(): boolean {
    return this.#items.length > 0 && this.#leeway > (this.#market.candidates[0]?.cost ?? Number.POSITIVE_INFINITY);
  }

  #forget(): void {
    const mostBoost = this.#items.reduce((most, { boost }) => Math.max(most, boost), 1);
    for (const candidate of this.#market.candidates) candidate.yield = UNTRIED_YIELD * mostBoost;
    this.#repriceBelow = Number.POSITIVE_INFINITY;
  }

  #reprice(): void {
    const { candidates } = this.#market;
    reprice(this.#market, this.#items, candidates);
    this.#items = inFillOrder(this.#items);
    this.#waitingValue = valueLeft(this.#items);
    this.#repriceBelow = (1 - REPRICE_SHARE) * this.#waitingValue;
    this.#mostWorth = candidates.reduce((most, { worth }) => Math.max(most, worth), 0);
  }

  /** Tells whether it bought anything. */
  #step(): boolean {
    const market = this.#market;
    if (this.#waitingValue <= this.#repriceBelow) this.#reprice();
    const last = this.#waitingValue <= this.#mostWorth * 4 ? lastFill(market, this.#items, this.#leeway) : undefined;
    if (last) this.#ending = { after: this.#bins.length, fill: last, cost: this.#spent + last.candidate.cost };
    if (last && this.#leeway <= 2 * (market.candidates[0] as Candidate).cost) return false;
    const fill = bestFill(market, this.#items, this.#style, this.#waitingValue);
    let bin = fill && launch(market, fill);
    if (!fill || !bin) return false;
    while (bin) {
      this.#bins.push(bin);
      this.#spent += fill.candidate.cost;
      this.#waitingValue -= fill.value;
      bin = this.#waitingValue > this.#repriceBelow ? launch(market, fill) : undefined;
    }
    if (fill.takes.some(({ item }) => item.demand.left === 0)) {
      this.#items = this.#items.filter(({ demand }) => demand.left > 0);
    }
    return true;
  }
}

/** Launches nodes until no pod waits or none can be placed. */
export function packGreedily(market: Market, style: Style): LaunchBin[] {
  return new Greedy(market, style).run();
}
