import type { LaunchBin } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { purchaseAs } from "./choices.ts";
import { type Balance, type Fill, fillNode } from "./fill.ts";
import type { Candidate, Item, Market } from "./market.ts";
import { reprice } from "./prices.ts";
import { addTo, fitsIn, zeros } from "./vector.ts";

/** How one try goes about filling nodes. */
export interface Style {
  readonly balance: Balance;
}

/** Prices are worked out anew once this share of the waiting pods' value has been placed. */
const REPRICE_SHARE = 0.1;
/** How strongly a boost moves a class forward, against the rule that larger pods go first. */
const BOOST_EXPONENT = 6;
/** No fill is expected to reach more than this share of a candidate's worth until one has been tried. */
const UNTRIED_YIELD = 1.05;

function hopeOf({ worth, yield: share, cost }: Candidate): number {
  return (worth * share) / cost;
}

function valueLeft(items: readonly Item[]): number {
  return items.reduce((sum, { demand, value }) => sum + demand.left * value, 0);
}

function inFillOrder(items: readonly Item[]): Item[] {
  const ranked = items.map((item) => ({ item, rank: item.value * item.boost ** BOOST_EXPONENT }));
  return ranked.sort((a, b) => +b.item.urgent - +a.item.urgent || b.rank - a.rank).map(({ item }) => item);
}

/** The fill with the most value for its cost. Candidates are tried, most promising first, while one could still win. */
function bestFill(market: Market, items: readonly Item[], candidates: Candidate[], style: Style): Fill | undefined {
  const ceiling = valueLeft(items);
  const hopes = candidates.map((candidate) => Math.min(hopeOf(candidate), ceiling / candidate.cost));
  let best: Fill | undefined;
  let bestRatio = 0;
  for (;;) {
    let next = 0;
    for (let at = 1; at < hopes.length; at++) if ((hopes[at] as number) > (hopes[next] as number)) next = at;
    market.board.work += hopes.length / 8;
    const candidate = candidates[next];
    if (!candidate || (hopes[next] as number) <= bestRatio) return best;
    hopes[next] = 0;
    if (market.board.ledger.shortfall(candidate.site, candidate.offer.choice)) continue;
    const fill = fillNode(market, candidate, items, style.balance);
    candidate.yield = fill.value / candidate.worth;
    if (fill.value / candidate.cost <= bestRatio) continue;
    best = fill;
    bestRatio = fill.value / candidate.cost;
  }
}

/** The cheapest single node below a cost that takes every waiting pod. */
function lastFill(market: Market, items: readonly Item[], candidates: Candidate[], below: number): Fill | undefined {
  const load = zeros(market.board.dimensions);
  let pods = 0;
  for (const { demand } of items) {
    addTo(load, demand.requests, demand.left);
    pods += demand.left;
  }
  const refused = new Set<Candidate["site"]>();
  for (const candidate of candidates) {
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
function launch({ board, keepsMinValues }: Market, { candidate, takes }: Fill): LaunchBin | undefined {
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

/** Buys the node with the most value for its cost, again and again, until no pod waits or none can be placed. */
export function packGreedily(market: Market, style: Style): LaunchBin[] {
  const bins: LaunchBin[] = [];
  const candidates = market.candidates.toSorted((a, b) => a.cost - b.cost);
  const mostBoost = market.items.reduce((most, { boost }) => Math.max(most, boost), 1);
  const forget = (): void => {
    for (const candidate of candidates) candidate.yield = UNTRIED_YIELD * mostBoost;
  };
  forget();
  let items = market.items;
  let ending: Ending | undefined;
  let [spent, untilReprice, isFresh] = [0, 0, true];
  for (;;) {
    items = items.filter(({ demand }) => demand.left > 0);
    if (items.length === 0 || (ending && ending.cost <= spent)) break;
    if (untilReprice <= 0) {
      reprice(market, items, candidates);
      items = inFillOrder(items);
      untilReprice = REPRICE_SHARE * valueLeft(items);
    }
    const last = lastFill(market, items, candidates, (ending?.cost ?? Number.POSITIVE_INFINITY) - spent);
    if (last) ending = { after: bins.length, fill: last, cost: spent + last.candidate.cost };
    if (ending && ending.cost <= spent + (candidates[0] as Candidate).cost * 2 && last) break;
    const fill = bestFill(market, items, candidates, style);
    let bin = fill && launch(market, fill);
    if (!fill || !bin) {
      // What was learnt of the candidates may be out of date: a pod just placed can open a domain to others.
      if (isFresh) break;
      forget();
      [untilReprice, isFresh] = [0, true];
      continue;
    }
    isFresh = false;
    while (bin) {
      bins.push(bin);
      spent += fill.candidate.cost;
      untilReprice -= fill.value;
      bin = untilReprice > 0 ? launch(market, fill) : undefined;
    }
  }
  if (ending && (items.length > 0 || ending.cost < spent)) {
    market.board.withdraw(bins.splice(ending.after));
    const bin = launch(market, ending.fill);
    if (bin) bins.push(bin);
  }
  return bins;
}
