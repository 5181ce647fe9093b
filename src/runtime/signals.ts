import { setMaxListeners } from "node:events";

/** A controller that also aborts with its parent. Abort it when done: that lets the parent forget it. */
export function childController(parent: AbortSignal): AbortController {
  const child = new AbortController();
  setMaxListeners(0, parent, child.signal);
  if (parent.aborted) {
    child.abort(parent.reason);
    return child;
  }
  const follow = (): void => child.abort(parent.reason);
  parent.addEventListener("abort", follow, { once: true });
  child.signal.addEventListener("abort", () => parent.removeEventListener("abort", follow), { once: true });
  return child;
}

export function aborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(), { once: true }));
}

/** Waits for the promise, but no longer than until the abort, which gives `undefined`. */
export async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  const waiting = childController(signal);
  try {
    return await Promise.race([promise, aborted(waiting.signal).then(() => undefined)]);
  } finally {
    waiting.abort("done");
  }
}
