import { type Check, mostPerNode } from "./checks.ts";
import type { Candidate, Item, Market, Segment } from "./market.ts";
import { remember } from "./memo.ts";
import { cheapestCover } from "./simplex.ts";
import { addTo, CPU, dot, fitsIn, MEMORY, type Vector, zeros } from "./vector.ts";

/** Of the whole cost, what CPU and memory are each worth at least. At no price, either would be squandered. */
const LEAST_SHARE = 0.02;
/** The share of a node's worth from which a dimension counts as dear. */
const DEAR_SHARE = 0.01;
/** A class is urgent from this share of the nodes that are still to come. */
const URGENT_SHARE = 0.5;
/** How sharply the price of a node's slot goes to the rules that need the most nodes. */
const NEED_EXPONENT = 8;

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

/** Prices each dimension by the duals of the cheapest fractional fleet. Gives the price of a node's slot. */
function priceSegment(
  market: Market,
  segment: Segment,
  items: readonly Item[],
  candidates: readonly Candidate[],
): number {
  const total = zeros(market.board.dimensions);
  for (const { demand } of items) addTo(total, demand.requests, demand.left);
  const needs = nodesNeeded(items);
  const mostNeeded = [...needs.values()].reduce((a, b) => Math.max(a, Math.ceil(b - 1e-9)), 0);
  const rows = total.flatMap((amount, at) => (amount > 0 ? [at] : []));
  const shares: number[] = [];
  for (const { room } of candidates) {
    for (const at of rows) shares.push((room[at] as number) / (total[at] as number));
    if (mostNeeded > 1) shares.push(1 / mostNeeded);
  }
  const costs = candidates.map(({ cost }) => cost);
  const { duals, units } = cheapestCover(shares, costs, rows.length + (mostNeeded > 1 ? 1 : 0));
  market.board.work += shares.length * 4;
  const least = LEAST_SHARE * duals.reduce((a, b) => a + b, 0);
  segment.prices = total.map((amount, at) => {
    const dual = duals[rows.indexOf(at)] ?? 0;
    return amount === 0 ? 0 : (at === CPU || at === MEMORY ? Math.max(dual, least) : dual) / amount;
  });
  const slotPrice = (duals[rows.length] ?? 0) / Math.max(1, mostNeeded);
  valueItems(items, needs, { slotPrice, mostNeeded, nodes: units });
  return slotPrice;
}

interface Fleet {
  readonly slotPrice: number;
  readonly mostNeeded: number;
  readonly nodes: number;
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
    item.value = Math.max(value, Number.MIN_VALUE * 2 ** 600) * item.boost;
  }
}

function dearDimensions(room: Vector, prices: Vector): number[] {
  const least = DEAR_SHARE * dot(room, prices);
  const dear: number[] = [];
  for (let at = 0; at < room.length; at++) if ((room[at] as number) * (prices[at] as number) > least) dear.push(at);
  return dear;
}

/** Sets the value of each waiting item and the worth of each candidate, by what is still to be placed. */
export function reprice(market: Market, items: readonly Item[], candidates: readonly Candidate[]): void {
  const bySegment = new Map<Segment, Item[]>();
  for (const item of items) remember(bySegment, item.segment, () => []).push(item);
  for (const candidate of candidates) candidate.worth = 0;
  for (const [segment, members] of bySegment) {
    const useful = candidates.filter(
      ({ site, offer }) =>
        segment.sites.has(site) && members.findLastIndex(({ demand }) => fitsIn(demand.requests, offer.room)) >= 0,
    );
    const slotPrice = priceSegment(market, segment, members, useful);
    for (const candidate of useful) {
      const worth = dot(candidate.room, segment.prices) + slotPrice + Number.EPSILON;
      if (worth <= candidate.worth) continue;
      candidate.worth = worth;
      candidate.dear = dearDimensions(candidate.room, segment.prices);
    }
  }
}
