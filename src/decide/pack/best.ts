import { type LaunchBin, weightOf } from "./board.ts";
import type { Market } from "./market.ts";

/** Keeps rounding from passing for a saving. */
const LEAST_GAIN = 1e-9;

export function sizeLeft({ items }: Market): number {
  return items.reduce((sum, { demand }) => sum + demand.left * demand.size, 0);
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
