import { remember } from "../../model/memo.ts";
import { type Check, mostPerNode } from "./checks.ts";
import type { Candidate, Item, Market, Segment } from "./market.ts";
import { cheapestCover } from "./simplex.ts";
import { addTo, CPU, dot, fitsIn, MEMORY, scratchVector, type Vector, zeros } from "./vector.ts";

/** Of a fleet's cost, the least that its CPU or its memory is worth if all is used. A free one gets squandered. */
const LEAST_SHARE = 0.02;
/** A class is urgent from this share of the nodes that are still to come. */
const URGENT_SHARE = 0.5;
/** How sharply the price of a node's slot goes to the rules that need the most nodes. */
const NEED_EXPONENT = 8;

const scratchColumns = scratchVector();

/** For each rule that limits pods per node, how many nodes its waiting pods need. */
function nodesNeeded(items: readonly Item[]): Map<Check, number> {
  const needs = new Map<Check, number>();
  for (const { demand } of items) {
    for (const constraint of demand.constraints) {
      const most = mostPerNode(constraint);
      if (most) needs.set(constraint.check, (needs.get(constraint.check) ?? 0) + demand.left / most);
    }
  }
  return needs;
}

/** The cheapest fleet if nodes came in fractions and pooled their room. */
interface Fleet {
  readonly cost: number;
  readonly nodes: number;
  /** The fewest nodes that the rules on pods per node allow. */
  readonly mostNeeded: number;
  /** What one more of those would cost. */
  readonly slotPrice: number;
}

/** Prices each dimension by the duals of that fleet's program. */
function priceSegment(
  market: Market,
  segment: Segment,
  items: readonly Item[],
  candidates: readonly Candidate[],
): Fleet {
  const total = zeros(market.board.dimensions);
  for (const { demand } of items) addTo(total, demand.requests, demand.left);
  const needs = nodesNeeded(items);
  const mostNeeded = [...needs.values()].reduce((a, b) => Math.max(a, Math.ceil(b - 1e-9)), 0);
  const rows = [...total.keys()].filter((at) => total[at] !== 0);
  const height = rows.length + (mostNeeded > 1 ? 1 : 0);
  const columns = scratchColumns((candidates.length + 1) * (height + 1));
  let next = 0;
  for (const { room, cost } of candidates) {
    for (const at of rows) columns[next++] = (room[at] as number) / (total[at] as number);
    if (mostNeeded > 1) columns[next++] = 1 / mostNeeded;
    columns[next++] = cost;
  }
  const { duals, amounts } = cheapestCover(columns, height);
  market.board.work += columns.length + items.length * 4;
  const cost = duals.reduce((a, b) => a + b, 0);
  const supply = zeros(market.board.dimensions);
  for (const [at, { room }] of candidates.entries()) if (amounts[at]) addTo(supply, room, amounts[at]);
  segment.prices = total.map((amount, at) => {
    if (amount === 0) return 0;
    const bought = Math.max(amount, supply[at] as number);
    const least = at === CPU || at === MEMORY ? ((LEAST_SHARE * cost) / bought) * (amount / bought) : 0;
    return Math.max(least, (duals[rows.indexOf(at)] as number) / amount);
  });
  const slotPrice = (duals[rows.length] ?? 0) / Math.max(1, mostNeeded);
  const fleet = { cost, nodes: amounts.reduce((a, b) => a + b, 0), mostNeeded, slotPrice };
  valueItems(items, needs, fleet);
  return fleet;
}

function valueItems(items: readonly Item[], needs: ReadonlyMap<Check, number>, fleet: Fleet): void {
  const claimOf = (need: number): number => (need / fleet.mostNeeded) ** NEED_EXPONENT;
  const claims = [...needs.values()].reduce((sum, need) => sum + claimOf(need), 0);
  for (const item of items) {
    let value = dot(item.demand.requests, item.segment.prices);
    item.urgent = false;
    for (const constraint of item.demand.constraints) {
      const need = needs.get(constraint.check);
      const most = mostPerNode(constraint);
      if (!need || !most) continue;
      value += (fleet.slotPrice * claimOf(need)) / claims / most;
      item.urgent ||= need >= URGENT_SHARE * fleet.nodes;
    }
    item.value = Math.max(value, Number.EPSILON) * item.boost;
  }
}

/**
 * Sets the value of each waiting item and the worth of each candidate, by what is still to be placed. Gives what the
 * items would cost at the least, if each segment had nodes of its own.
 */
export function reprice(market: Market, items: readonly Item[], candidates: readonly Candidate[]): number {
  const bySegment = new Map<Segment, Item[]>();
  const none = (): Item[] => [];
  for (const item of items) remember(bySegment, item.segment, none).push(item);
  for (const candidate of candidates) candidate.worth = 0;
  let least = 0;
  for (const [segment, members] of bySegment) {
    const useful = candidates.filter(({ site, offer }) => segment.sites.has(site) && holdsAny(offer.room, members));
    // Sites that differ only in a label, such as the zone, would add the same columns again.
    const distinct = useful.filter((each, at) => !isTwin(each, useful[at - 1]));
    const { cost, slotPrice } = priceSegment(market, segment, members, distinct);
    least += cost;
    for (const candidate of useful) {
      const worth = dot(candidate.room, segment.prices) + slotPrice + Number.EPSILON;
      if (worth <= candidate.worth) continue;
      candidate.worth = worth;
      candidate.prices = segment.prices;
    }
  }
  return least;
}

/** The smallest pods are last. */
function holdsAny(room: Vector, items: readonly Item[]): boolean {
  for (let at = items.length - 1; at >= 0; at--) if (fitsIn((items[at] as Item).demand.requests, room)) return true;
  return false;
}

function isTwin(a: Candidate, b: Candidate | undefined): boolean {
  return b !== undefined && b.cost <= a.cost && fitsIn(a.room, b.room);
}
