import { aborted, childController } from "../runtime/signals.ts";
import { createSnapshotStore, SNAPSHOT_KINDS } from "../snapshot/create-store.ts";
import { catchUpOnClaims } from "./catch-up.ts";
import { runGarbageCollection } from "./claim/collect-garbage.ts";
import { learnAllocatable } from "./claim/learn-allocatable.ts";
import { runLifecycle } from "./claim/lifecycle.ts";
import { runPodEvents } from "./claim/pod-events.ts";
import { createPoolHealth } from "./claim/pool-health.ts";
import type { Context, Loop } from "./context.ts";
import { disruptionLoops } from "./disrupt/loops.ts";
import { runDry } from "./dry-run.ts";
import { createEvents } from "./events.ts";
import { createGate, type GateOptions } from "./limit/create-gate.ts";
import { runScaleIn } from "./machine-pools/scale-in.ts";
import { applyProvisioning } from "./provision/apply.ts";
import { type BatchWindow, DEFAULT_BATCH } from "./provision/batch.ts";
import { runProvisioning } from "./provision/provisioning.ts";
import { runNodeClassStatus } from "./status/node-classes.ts";
import { runNodeOverlayStatus } from "./status/node-overlays.ts";
import { runNodePoolStatus } from "./status/node-pools.ts";
import { runPriorityAdmission } from "./steer/priority.ts";
import { Steering } from "./steer/steering.ts";
import { runStrayTaints } from "./steer/strays.ts";
import { createView } from "./view.ts";

export interface ControllerOptions extends Omit<Context, "view" | "events" | "gate"> {
  /** Decides and logs, but writes nothing. */
  readonly dryRun?: boolean;
  readonly batch?: BatchWindow;
  /** Where limits come from, and where slots are recorded. By default in `kube-system`. */
  readonly limits?: Omit<GateOptions, "dryRun">;
  /** Run beside the controller's own, in a dry run too. */
  readonly loops?: readonly Loop[];
  /** In place of the usual loops that remove and replace nodes. */
  readonly disruption?: readonly Loop[];
  /** Called once the caches are in sync, before any loop starts. */
  readonly onStarted?: (context: Context) => void;
}

/** Runs every loop for one term as leader. Resolves after the abort; if a loop fails, stops the others and rejects. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { cluster, cloud, platform, settings, clock, log, metrics, random, cloudQuietUntil, dryRun = false } = options;
  const term = childController(options.signal);
  const { signal } = term;
  try {
    await Promise.race([Promise.all(SNAPSHOT_KINDS.map((kind) => cluster.cache(kind).synced)), aborted(signal)]);
    if (!dryRun) await catchUpOnClaims({ cluster, clock, log, signal });
    if (signal.aborted) return;
    const ports = { cluster, cloud, platform, settings, clock, log, metrics, random, cloudQuietUntil, signal };
    const store = createSnapshotStore({ platform, settings, pending: "Unschedulable" });
    const view = await createView(ports, store, SNAPSHOT_KINDS);
    if (signal.aborted) return;
    const events = dryRun ? { record: () => undefined } : createEvents(ports);
    const limits = await createGate(
      { ...ports, view, events },
      { namespace: "kube-system", ...options.limits, dryRun },
    );
    const context: Context = { ...ports, view, events, gate: limits.gate };
    log.info({ nodes: view.snapshot().nodes.length, dryRun }, "in sync with the cluster");
    options.onStarted?.(context);
    const own = dryRun ? [runDry(context, options.batch ?? DEFAULT_BATCH)] : startLoops(context, options);
    await Promise.all([limits.done, ...own, ...(options.loops ?? []).map((loop) => loop(context))]);
  } finally {
    term.abort("ended");
  }
}

function startLoops(context: Context, options: ControllerOptions): Promise<void>[] {
  const { batch = DEFAULT_BATCH, disruption = disruptionLoops } = options;
  const health = createPoolHealth(context);
  const steering = new Steering(context);
  learnAllocatable(context);
  return [
    runNodeClassStatus(context),
    runNodePoolStatus(context, health),
    runNodeOverlayStatus(context),
    runProvisioning(context, batch, (snapshot, decision) => applyProvisioning(context, snapshot, decision)),
    runLifecycle(context, health, steering),
    steering.done,
    runPriorityAdmission(context),
    runStrayTaints(context),
    runPodEvents(context),
    runGarbageCollection(context),
    runScaleIn(context),
    ...disruption.map((loop) => loop(context)),
  ];
}
