import { setTimeout } from "node:timers/promises";

export interface Clock {
  nowMillis(): number;
  /** Resolves early, without throwing, on abort. An infinite time waits for the abort alone. */
  sleepUntil(millis: number, signal: AbortSignal): Promise<void>;
}

/** Node.js fires a longer timer at once. */
const LONGEST_TIMER_MILLIS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMillis: () => Date.now(),
  async sleepUntil(millis: number, signal: AbortSignal): Promise<void> {
    do {
      const wait = Math.min(Math.max(millis - Date.now(), 0), LONGEST_TIMER_MILLIS);
      await setTimeout(wait, undefined, { signal }).catch(() => undefined);
    } while (!signal.aborted && Date.now() < millis);
  },
};

export function sleep(clock: Clock, millis: number, signal: AbortSignal): Promise<void> {
  return clock.sleepUntil(clock.nowMillis() + millis, signal);
}
