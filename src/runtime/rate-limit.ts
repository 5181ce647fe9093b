import type { Clock } from "./clock.ts";

/** A token bucket. The function that it gives resolves, in the order of the calls, when the caller may go on. */
export function rateLimiter(clock: Clock, perSecond: number, burst: number): (signal: AbortSignal) => Promise<void> {
  const intervalMillis = 1000 / perSecond;
  let fullAtMillis = Number.NEGATIVE_INFINITY;
  return async (signal: AbortSignal): Promise<void> => {
    const nowMillis = clock.nowMillis();
    fullAtMillis = Math.max(fullAtMillis, nowMillis) + intervalMillis;
    const turnMillis = fullAtMillis - burst * intervalMillis;
    if (turnMillis > nowMillis) await clock.sleepUntil(turnMillis, signal);
  };
}
