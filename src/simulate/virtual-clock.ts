import { setImmediate } from "node:timers/promises";
import type { Clock } from "../runtime/clock.ts";

interface Timer {
  readonly millis: number;
  readonly order: number;
  /** Unset once it has fired or was cancelled. */
  fire: (() => void) | undefined;
}

/** A loop that keeps sleeping until now would otherwise hang the run without a word. */
const MOST_ROUNDS_PER_INSTANT = 100_000;
const DAY_MILLIS = 86_400_000;

/**
 * Time stands still while any promise can make progress, then jumps to the next timer. Timers of one instant fire in
 * the order in which they were set, so a run repeats exactly. Real I/O is not waited for.
 */
export class VirtualClock implements Clock {
  #now: number;
  #timersSet = 0;
  readonly #heap: Timer[] = [];
  /** One listener a signal: thousands of sleepers share a few signals. */
  readonly #sleepers = new WeakMap<AbortSignal, Set<() => void>>();

  constructor(startMillis = 0) {
    this.#now = startMillis;
  }

  nowMillis(): number {
    return this.#now;
  }

  sleepUntil(millis: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    const sleepers = this.#sleepersOn(signal);
    return new Promise((resolve) => {
      const wake = (): void => {
        sleepers.delete(wake);
        cancel();
        resolve();
      };
      const cancel = this.at(millis, wake);
      sleepers.add(wake);
    });
  }

  /** Calls back at that time, or at once if it has passed. Gives a function that cancels it. */
  at(millis: number, fire: () => void): () => void {
    if (Number.isNaN(millis)) throw new RangeError("a timer was set for NaN");
    const timer: Timer = { millis: Math.max(millis, this.#now), order: this.#timersSet++, fire };
    if (millis !== Number.POSITIVE_INFINITY) push(this.#heap, timer);
    return () => {
      timer.fire = undefined;
    };
  }

  /** Runs all that is due now. */
  settle(): Promise<void> {
    return this.advance(0);
  }

  async advance(millis: number): Promise<void> {
    await this.advanceUntil(() => false, millis);
  }

  /** Stops at the first instant at which `done` holds. False where it still does not after `withinMillis`. */
  async advanceUntil(done: () => boolean, withinMillis: number): Promise<boolean> {
    const end = this.#now + withinMillis;
    for (let rounds = 0; rounds < MOST_ROUNDS_PER_INSTANT; rounds++) {
      await setImmediate();
      if (done()) return true;
      const next = this.#next();
      if (!next || next.millis > end) {
        this.#now = Math.max(this.#now, end);
        return done();
      }
      if (next.millis > this.#now) rounds = 0;
      this.#now = next.millis;
      this.#fireDue();
    }
    throw new Error(`time cannot pass ${new Date(this.#now).toISOString()}: something keeps sleeping until now`);
  }

  /** Lets time pass until the promise settles. */
  async run<T>(promise: Promise<T>, withinMillis = DAY_MILLIS): Promise<T> {
    let settled = false;
    const mark = (): void => {
      settled = true;
    };
    promise.then(mark, mark);
    if (await this.advanceUntil(() => settled, withinMillis)) return promise;
    throw new Error(`still waiting after ${withinMillis / 1000} s of virtual time`);
  }

  #next(): Timer | undefined {
    while (this.#heap[0] && !this.#heap[0].fire) pop(this.#heap);
    return this.#heap[0];
  }

  #fireDue(): void {
    const setBefore = this.#timersSet;
    for (let timer = this.#next(); timer?.millis === this.#now && timer.order < setBefore; timer = this.#next()) {
      const { fire } = timer;
      timer.fire = undefined;
      fire?.();
    }
  }

  #sleepersOn(signal: AbortSignal): Set<() => void> {
    const known = this.#sleepers.get(signal);
    if (known) return known;
    const sleepers = new Set<() => void>();
    this.#sleepers.set(signal, sleepers);
    signal.addEventListener("abort", () => {
      for (const wake of sleepers) wake();
    });
    return sleepers;
  }
}

function isEarlier(a: Timer, b: Timer): boolean {
  return a.millis < b.millis || (a.millis === b.millis && a.order < b.order);
}

function push(heap: Timer[], timer: Timer): void {
  let index = heap.length;
  while (index > 0) {
    const parentIndex = (index - 1) >> 1;
    const parent = heap[parentIndex] as Timer;
    if (!isEarlier(timer, parent)) break;
    heap[index] = parent;
    index = parentIndex;
  }
  heap[index] = timer;
}

function pop(heap: Timer[]): void {
  const last = heap.pop();
  if (!last || heap.length === 0) return;
  let index = 0;
  for (let child = 1; child < heap.length; child = 2 * index + 1) {
    if (child + 1 < heap.length && isEarlier(heap[child + 1] as Timer, heap[child] as Timer)) child++;
    if (!isEarlier(heap[child] as Timer, last)) break;
    heap[index] = heap[child] as Timer;
    index = child;
  }
  heap[index] = last;
}
