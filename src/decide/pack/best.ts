import { type LaunchBin, weightOf } from "./board.ts";
import { mayCover, undominated } from "./cover.ts";
import type { Market } from "./market.ts";
import { addTo, zeros } from "./vector.ts";

/** Keeps rounding from passing for a saving. */
const LEAST_GAIN = 1e-9;

export function sizeLeft({ items }: Market): number {
  return items.reduce((sum, { demand }) => sum + demand.left * demand.size, 0);
}

/** Gives a test that is false for a cost below which no nodes of the market can hold the pods of `plan`. */
export function beatable({ board, candidates }: Market, plan: readonly LaunchBin[]): (weight: number) => boolean {
  const wares = undominated(candidates.map(({ offer }) => ({ cost: offer.weight, room: offer.room })));
  const load = zeros(board.dimensions);
  for (const bin of plan) addTo(load, bin.load, 1);
  return (weight) => mayCover(wares, load, weight - LEAST_GAIN);
}

/** Keeps the best of several tries: the one that places the most, then the lightest. */
export class Best {
  readonly #market: Market;
  bins: LaunchBin[] = [];
  #sizeLeft = Number.POSITIVE_INFINITY;

  constructor(market: Market) {
    this.#market = market;
  }

  get placesAll(): boolean {
    return this.#sizeLeft === 0;
  }

  /** Judges a try that is on the board, and takes it off. Tells whether it placed every pod. */
  consider(bins: LaunchBin[]): boolean {
    const left = sizeLeft(this.#market);
    this.#market.board.withdraw(bins);
    if (left < this.#sizeLeft || (left === this.#sizeLeft && weightOf(bins) < weightOf(this.bins) - LEAST_GAIN)) {
      [this.bins, this.#sizeLeft] = [bins, left];
    }
    return left === 0;
  }
}
