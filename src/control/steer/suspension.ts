import { timestampOf } from "../../api/core/meta.ts";
import type { Context } from "../context.ts";

const REFUSALS_IN_A_ROW = 3;
export const SUSPENSION_MILLIS = 30 * 60_000;
/** How the API server words a denial by RBAC, which holds for every pod, unlike one by admission. */
const NO_RIGHT = /cannot patch resource "pods"/;

/** Turns steering off for a while where patches to pods keep being refused, so that plans leave slack instead. */
export interface Suspension {
  isSteering(): boolean;
  accepted(): void;
  refused(reason: string): void;
}

export function createSuspension({ clock, log, settings, signal, view }: Context): Suspension {
  let refusals = 0;
  let suspended = false;

  async function suspend(reason: string): Promise<void> {
    const untilMillis = clock.nowMillis() + SUSPENSION_MILLIS;
    suspended = true;
    view.store.observe({ settings: { ...settings, steering: false } });
    log.warn({ reason, until: timestampOf(untilMillis) }, "steering is suspended, so plans leave slack");
    await clock.sleepUntil(untilMillis, signal);
    suspended = false;
    view.store.observe({ settings });
  }

  return {
    isSteering: () => settings.steering && !suspended,
    accepted(): void {
      refusals = 0;
    },
    refused(reason: string): void {
      refusals++;
      if (!suspended && (refusals >= REFUSALS_IN_A_ROW || NO_RIGHT.test(reason))) void suspend(reason);
    },
  };
}
