import type { Log } from "../runtime/log.ts";

/** Within Kubernetes' default grace period of 30 s. */
const LONGEST_SHUTDOWN_MILLIS = 20_000;
const SIGNALS = ["SIGTERM", "SIGINT"] as const;

/** Runs `main` with a signal that aborts on SIGTERM or SIGINT, and once `main` has ended. A second one kills. */
export async function untilTerminated(log: Log, main: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const stop = new AbortController();

  function shutDown(): void {
    for (const name of SIGNALS) process.off(name, onSignal);
    if (stop.signal.aborted) return;
    stop.abort();
    // All state is in the cluster, so nothing is lost by not waiting for a call that hangs.
    setTimeout(() => {
      log.warn({}, "exiting without waiting for the calls that are still under way");
      process.exit();
    }, LONGEST_SHUTDOWN_MILLIS).unref();
  }

  function onSignal(name: string): void {
    log.info({ signal: name }, "shutting down");
    shutDown();
  }

  for (const name of SIGNALS) process.on(name, onSignal);
  try {
    await main(stop.signal);
  } finally {
    shutDown();
  }
}
