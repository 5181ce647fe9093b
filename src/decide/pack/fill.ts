import type { Board } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { purchaseAs, spannedRules } from "./choices.ts";
import { followsOthers, seatPods } from "./demand.ts";
import { type Candidate, type Item, type Market, MEBIBYTE, type Segment } from "./market.ts";
import { lacksDepth } from "./spot-depth.ts";
import { addTo, CPU, dot, MEMORY, timesIn, type Vector } from "./vector.ts";

export interface Take {
  readonly item: Item;
  count: number;
}

/** The pods for one node, in an order in which they can be placed. */
export interface Fill {
  readonly candidate: Candidate;
  readonly takes: readonly Take[];
  readonly value: number;
  /** Whether keeping the balance held any pod back. */
  readonly heldBack: boolean;
}

/** For each sweep over the items: by what factor the free share of one dear dimension may exceed another's. */
export type Balance = readonly number[];

const UNBALANCED = Number.POSITIVE_INFINITY;
/** A free share too small to be worth keeping in balance. */
const NEGLIGIBLE = 0.001;

/** The share of a node's worth from which a dimension should run out together with the others. */
const DEAR_SHARE = 0.01;

function dearDimensions({ room, prices }: Candidate): number[] {
  const least = DEAR_SHARE * dot(room, prices);
  const dear: number[] = [];
  for (let at = 0; at < room.length; at++) if ((room[at] as number) * (prices[at] as number) > least) dear.push(at);
  return dear;
}

/** One node while it is filled. */
class Filling {
  readonly takes: Take[] = [];
  heldBack = false;
  readonly #candidate: Candidate;
  readonly #free: Vector;
  readonly #dear: number[];

  constructor(candidate: Candidate) {
    this.#candidate = candidate;
    this.#free = candidate.room.slice();
    this.#dear = dearDimensions(candidate);
  }

  /** Takes what it can of each item in turn. Gives those that it passed over though they had room. */
  sweep(items: readonly Item[], factor: number): Item[] {
    const { site, scratch, offer } = this.#candidate;
    const free = this.#free;
    const passed: Item[] = [];
    // A first pod may use the slack too.
    let limit = this.takes.length === 0 ? offer.room : free;
    let suited: Segment | undefined;
    for (let at = 0; at < items.length; at++) {
      const item = items[at] as Item;
      if (item.millicores > (limit[CPU] as number) || item.mebibytes * MEBIBYTE > (limit[MEMORY] as number)) continue;
      const { demand, segment } = item;
      if (demand.left === 0) continue;
      if (segment !== suited && !segment.sites.has(site)) continue;
      suited = segment;
      let fitting = timesIn(demand.requests, free, demand.left);
      if (fitting === 0 && limit !== free) fitting = timesIn(demand.requests, limit, Math.min(1, demand.left));
      if (fitting === 0) continue;
      const wanted = factor === UNBALANCED || item.urgent ? fitting : this.#balanced(demand.requests, factor, fitting);
      if (wanted < fitting) this.heldBack = true;
      const count = wanted > 0 ? topologyRoom(demand.constraints, scratch, wanted) : 0;
      if (count < wanted ? followsOthers(demand) : count < fitting) passed.push(item);
      if (count === 0) continue;
      this.takes.push({ item, count });
      addTo(free, demand.requests, -count);
      seatPods(demand, scratch, count);
      limit = free;
    }
    return passed;
  }

  /** How many pods can be added before one dear dimension runs out so far ahead of another that the rest is wasted. */
  #balanced(requests: Vector, factor: number, most: number): number {
    const { room } = this.#candidate;
    const free = this.#free;
    const dear = this.#dear;
    let count = most;
    for (let first = 0; first < dear.length; first++) {
      const scarce = dear[first] as number;
      const scale = factor / (room[scarce] as number);
      for (let second = 0; second < dear.length; second++) {
        const ample = dear[second] as number;
        const drift = scale * (requests[scarce] as number) - (requests[ample] as number) / (room[ample] as number);
        if (first === second || drift <= 0) continue;
        const margin = scale * (free[scarce] as number) - (free[ample] as number) / (room[ample] as number);
        count = Math.min(count, Math.floor((margin + NEGLIGIBLE) / drift));
      }
    }
    return count;
  }
}

/** Fills one node from the items in their order, and leaves the board as it was. */
export function fillNode(market: Market, candidate: Candidate, items: readonly Item[], balance: Balance): Fill {
  const { scratch } = candidate;
  const filling = new Filling(candidate);
  const { takes } = filling;
  // Room only shrinks, so each sweep need look only at what the one before passed over.
  let open = items;
  for (let sweep = 0; sweep <= balance.length && open.length > 0; sweep++) {
    market.board.work += open.length;
    open = filling.sweep(open, balance[sweep] ?? UNBALANCED);
  }
  for (const { item, count } of takes) seatPods(item.demand, scratch, -count);
  market.board.work += 20 + takes.length * 4;
  keepChoices(market, candidate, takes);
  const value = takes.reduce((sum, { item, count }) => sum + item.value * count, 0);
  return { candidate, takes, value, heldBack: filling.heldBack };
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
