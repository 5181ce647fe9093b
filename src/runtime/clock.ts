import { setTimeout as delay } from "node:timers/promises";

export interface Clock {
  nowMillis(): number;
  /** Resolves early, without throwing, on abort. An infinite time waits for the abort alone. */
  sleepUntil(millis: number, signal: AbortSignal): Promise<void>;
  /** Calls back at that time, never within this call. Gives a function that cancels it. Cheaper than a sleep. */
  at(millis: number, fire: () => void): () => void;
}

/** Node.js fires a longer timer at once. */
const LONGEST_TIMER_MILLIS = 2 ** 31 - 1;

const waitFor = (millis: number): number => Math.min(Math.max(millis - Date.now(), 0), LONGEST_TIMER_MILLIS);

export const systemClock: Clock = {
  nowMillis: () => Date.now(),
  async sleepUntil(millis: number, signal: AbortSignal): Promise<void> {
    do {
      await delay(waitFor(millis), undefined, { signal }).catch(() => undefined);
    } while (!signal.aborted && Date.now() < millis);
  },
  at(millis: number, fire: () => void): () => void {
    const wake = (): void => {
      if (Date.now() < millis) timer = setTimeout(wake, waitFor(millis));
      else fire();
    };
    let timer = setTimeout(wake, waitFor(millis));
    return () => clearTimeout(timer);
  },
};

export function sleep(clock: Clock, millis: number, signal: AbortSignal): Promise<void> {
  return clock.sleepUntil(clock.nowMillis() + millis, signal);
}
