import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setFlagsFromString } from "node:v8";
import type { Cloud } from "../cloud/cloud.ts";
import type { View } from "../control/context.ts";
import { type ControllerOptions, runController } from "../control/controller.ts";
import type { ApiServer } from "../kube/api-server.ts";
import type { Cluster } from "../kube/cluster.ts";
import { unlessAborted } from "../runtime/signals.ts";
import type { Platform } from "../snapshot/platform.ts";
import { registerClusterMetrics } from "./cluster-metrics.ts";
import type { Runtime } from "./connection.ts";
import { guardCloud } from "./guard-cloud.ts";
import { timePods } from "./pod-metrics.ts";
import { registerProcessMetrics } from "./process-metrics.ts";
import { awaitCluster } from "./readiness.ts";
import { type Rival, TENON_LEASE } from "./rival.ts";
import { type ServeOptions, serveProbesAndMetrics } from "./serve.ts";

export interface Provider {
  readonly cloud: Cloud;
  readonly platform: Platform;
}

/** Everything that differs between one way of running the controller and another. */
export interface Operation {
  readonly version: string;
  /** The cluster that is scaled. */
  readonly cluster: Cluster;
  /** Where the Lease is, which need not be that cluster. Without it, there is no election. */
  readonly election?: { readonly api: ApiServer; readonly namespace: string };
  readonly rivals: readonly Rival[];
  /** Called once the cluster answers. Gives `undefined` only on abort. */
  provider(): Promise<Provider | undefined>;
  readonly controller: Omit<ControllerOptions, keyof Runtime | keyof Provider | "cluster" | "random" | "onStarted">;
  readonly serve: Pick<ServeOptions, "address" | "metricsPort" | "probePort">;
  readonly perNodeMetrics: boolean;
}

/** On a machine with much memory, V8 lets the heap reach four times what is live before it collects. */
const HEAP_GROWTH_FLAG = "--heap-growing-percent=60";

/** The controller as a process: probes and metrics, then the caches, then the loops whenever it may act. */
export async function operate(runtime: Runtime, operation: Operation): Promise<void> {
  const { metrics, authority, clock, log, signal } = runtime;
  const { cluster, controller, election, rivals, version } = operation;
  setFlagsFromString(HEAP_GROWTH_FLAG);
  let unready: string | undefined = "starting";
  let view: View | undefined;
  registerProcessMetrics(runtime, { version, dryRun: controller.dryRun, isSynced: () => unready === undefined });
  registerClusterMetrics(metrics, () => view?.snapshot(), operation.perNodeMetrics);

  async function act({ cloud, platform }: Provider, term: AbortSignal): Promise<void> {
    try {
      await runController({
        ...controller,
        ...{ cluster, platform, clock, log, metrics },
        cloud: guardCloud(cloud, metrics, authority.objection),
        random: Math.random,
        signal: term,
        loops: [timePods, ...(controller.loops ?? [])],
        onStarted: (context) => {
          view = context.view;
        },
      });
    } finally {
      view = undefined;
    }
  }

  const stopServing = await serveProbesAndMetrics({ ...operation.serve, metrics, unready: () => unready });
  try {
    const synced = await awaitCluster(cluster, runtime, (why) => {
      unready = why;
    });
    const provider = synced && (await unlessAborted(operation.provider(), signal));
    if (!provider) return;
    unready = undefined;
    // A dry run never asks for authority, so each write that it might try would be refused unsent.
    if (controller.dryRun) return await act(provider, signal);
    const candidacy = election && {
      api: election.api,
      lease: { namespace: election.namespace, name: TENON_LEASE },
      identity: `${hostname()}_${randomUUID()}`,
    };
    await authority.run({ clock, log, signal, rivals, election: candidacy }, (term) => act(provider, term));
  } finally {
    stopServing();
  }
}
