import type { Board } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { purchaseAs, spannedRules } from "./choices.ts";
import { seatPods } from "./demand.ts";
import type { Candidate, Item, Market } from "./market.ts";
import { lacksDepth } from "./spot-depth.ts";
import { addTo, fitsIn, timesIn, type Vector } from "./vector.ts";

export interface Take {
  readonly item: Item;
  count: number;
}

/** The pods for one node, in an order in which they can be placed. */
export interface Fill {
  readonly candidate: Candidate;
  readonly takes: readonly Take[];
  readonly value: number;
}

/** For each sweep over the items: by what factor the free share of one dear dimension may exceed another's. */
export type Balance = readonly number[];

const UNBALANCED = Number.POSITIVE_INFINITY;
/** A free share too small to be worth keeping in balance. */
const NEGLIGIBLE = 0.001;

/** How many pods can be added before one dear dimension runs out so far ahead of another that the rest is wasted. */
function balancedCount(
  requests: Vector,
  free: Vector,
  { room, dear }: Candidate,
  factor: number,
  most: number,
): number {
  let count = most;
  for (const scarce of dear) {
    const scarceRoom = room[scarce] as number;
    for (const ample of dear) {
      if (ample === scarce) continue;
      const ampleRoom = room[ample] as number;
      const drift = (factor * (requests[scarce] as number)) / scarceRoom - (requests[ample] as number) / ampleRoom;
      if (drift <= 0) continue;
      const margin = (factor * (free[scarce] as number)) / scarceRoom - (free[ample] as number) / ampleRoom;
      count = Math.min(count, Math.floor((margin + NEGLIGIBLE) / drift));
    }
  }
  return count;
}

/** Fills one node from the items in their order, and leaves the board as it was. */
export function fillNode(market: Market, candidate: Candidate, items: readonly Item[], balance: Balance): Fill {
  const { site, scratch, offer } = candidate;
  const free = candidate.room.slice();
  const takes: Take[] = [];
  const take = (item: Item, count: number): void => {
    takes.push({ item, count });
    addTo(free, item.demand.requests, -count);
    seatPods(item.demand, scratch, count);
  };
  // Room only shrinks, so each sweep need look only at the items that the one before could still have taken.
  let open = items;
  for (let sweep = 0; sweep <= balance.length && open.length > 0; sweep++) {
    const factor = balance[sweep] ?? UNBALANCED;
    const passed: Item[] = [];
    market.board.work += open.length;
    for (const item of open) {
      const { demand } = item;
      let fitting = timesIn(demand.requests, free, demand.left);
      if (takes.length === 0 && fitting === 0 && demand.left > 0 && fitsIn(demand.requests, offer.room)) fitting = 1;
      if (fitting === 0 || (sweep === 0 && !item.segment.sites.has(site))) continue;
      const isFree = factor === UNBALANCED || item.urgent;
      const wanted = isFree ? fitting : balancedCount(demand.requests, free, candidate, factor, fitting);
      const count = wanted > 0 ? topologyRoom(demand.constraints, scratch, wanted) : 0;
      if (count > 0) take(item, count);
      if (count < fitting) passed.push(item);
    }
    open = passed;
  }
  for (const { item, count } of takes) seatPods(item.demand, scratch, -count);
  market.board.work += takes.length * 4;
  keepChoices(market, candidate, takes);
  return { candidate, takes, value: takes.reduce((sum, { item, count }) => sum + item.value * count, 0) };
}

/** The share of its pods that a fill gives up at a time. */
const SHRINK_SHARE = 0.04;

/** Drops pods from the end of a fill until enough other types hold it too, for `minValues` and for spot. */
function keepChoices({ board, keepsMinValues }: Market, { site, scratch, offer }: Candidate, takes: Take[]): void {
  const hasMinValues = keepsMinValues && spannedRules(site).length > 0;
  if (!hasMinValues && site.sample.offering.capacityType !== "spot") return;
  const first = takes[0];
  if (!first) return;
  // Where one pod alone fits few types, packing less would not add any.
  const wantsDepth = !lacksDepth(site, first.item.demand.requests);
  for (const { item, count } of takes) board.place(scratch, item.demand, count);
  const isNarrow = (): boolean =>
    (wantsDepth && lacksDepth(site, scratch.load)) || (hasMinValues && !purchaseAs(board, scratch, offer));
  while (takes.length > 0 && isNarrow()) shrink(board, scratch, takes);
  for (const { item, count } of takes) board.place(scratch, item.demand, -count);
}

function shrink(board: Board, scratch: Candidate["scratch"], takes: Take[]): void {
  let excess = Math.ceil(SHRINK_SHARE * takes.reduce((sum, { count }) => sum + count, 0));
  for (let last = takes.at(-1); last && excess > 0; last = takes.at(-1)) {
    const count = Math.min(excess, last.count);
    board.place(scratch, last.item.demand, -count);
    excess -= count;
    last.count -= count;
    if (last.count === 0) takes.pop();
  }
  board.work += 100;
}
