import { type Backoff, backoffMillis } from "./backoff.ts";
import type { Clock } from "./clock.ts";
import { type Log, messageOf } from "./log.ts";
import { aborted } from "./signals.ts";

export interface WorkQueueOptions {
  /** For logs. */
  readonly name: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** How many keys are worked on at once. One key never is twice. Default 1. */
  readonly concurrency?: number;
  readonly backoff?: Backoff;
  /** Gives the time at which to look at the key again, if any. A rejection is logged, and retried with back-off. */
  reconcile(key: string): Promise<number | undefined>;
}

export interface WorkQueue {
  /** Has the key worked on soon, never within this call; again afterwards, if that is under way. */
  add(key: string): void;
  /** The earliest time asked for wins. Any start of work on the key clears it. */
  addAt(key: string, millis: number): void;
  /** Resolves after the abort, once the work under way has ended. */
  readonly done: Promise<void>;
}

const DEFAULT_BACKOFF: Backoff = { firstMillis: 250, longestMillis: 60_000 };

/** Starts at once, and runs until the signal aborts. */
export function createWorkQueue(options: WorkQueueOptions): WorkQueue {
  const { name, clock, log, signal, concurrency = 1, backoff = DEFAULT_BACKOFF } = options;
  const waiting = new Set<string>();
  const running = new Map<string, Promise<void>>();
  const runAgain = new Set<string>();
  const failures = new Map<string, number>();
  const timers = new Map<string, { millis: number; cancel: () => void }>();

  function add(key: string): void {
    if (signal.aborted) return;
    (running.has(key) ? runAgain : waiting).add(key);
    if (running.size < concurrency) queueMicrotask(startWaiting);
  }

  function addAt(key: string, millis: number): void {
    if (signal.aborted || !(millis < (timers.get(key)?.millis ?? Number.POSITIVE_INFINITY))) return;
    clearTimer(key);
    const cancel = clock.at(millis, () => {
      timers.delete(key);
      add(key);
    });
    timers.set(key, { millis, cancel });
  }

  function clearTimer(key: string): void {
    timers.get(key)?.cancel();
    timers.delete(key);
  }

  function startWaiting(): void {
    for (const key of waiting) {
      if (signal.aborted || running.size >= concurrency) return;
      waiting.delete(key);
      clearTimer(key);
      // Deferred, so that the key counts as running before `reconcile` can add it.
      running.set(key, Promise.resolve(key).then(work));
    }
  }

  async function work(key: string): Promise<void> {
    try {
      const next = await options.reconcile(key);
      failures.delete(key);
      if (next !== undefined) addAt(key, next);
    } catch (error) {
      retryLater(key, error);
    }
    running.delete(key);
    if (runAgain.delete(key)) waiting.add(key);
    startWaiting();
  }

  function retryLater(key: string, error: unknown): void {
    if (signal.aborted) return;
    const count = (failures.get(key) ?? 0) + 1;
    failures.set(key, count);
    const retryInMillis = backoffMillis(backoff, count);
    // A write that lost a race is routine, unless it keeps losing.
    const routine = count < 3 && (error as { status?: unknown } | undefined)?.status === 409;
    log[routine ? "debug" : "warn"]({ loop: name, key, error: messageOf(error), retryInMillis }, "will try again");
    addAt(key, clock.nowMillis() + retryInMillis);
  }

  const done = aborted(signal).then(async () => {
    for (const key of timers.keys()) clearTimer(key);
    await Promise.all(running.values());
  });
  return { add, addAt, done };
}
