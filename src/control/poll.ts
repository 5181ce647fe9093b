import type { Context } from "./context.ts";

/** When a loop that asks the cloud every so often should next do so. */
export function nextPollMillis(context: Pick<Context, "clock" | "cloudQuietUntil">, everyMillis: number): number {
  return Math.max(context.clock.nowMillis() + everyMillis, context.cloudQuietUntil?.() ?? 0);
}
