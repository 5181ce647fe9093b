// The process that is measured: the controller as `tenon run` wires it, on a cloud in which nothing happens.
import { Registry } from "prom-client";
import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, NODE_POOL_LABEL, ZONE_LABEL } from "../../src/api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../src/api/node-claim.ts";
import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import type { Instance } from "../../src/cloud/cloud.ts";
import { SimulatedCloud } from "../../src/cloud/simulated/cloud.ts";
import { loadEndpoint } from "../../src/kube/http-api-server.ts";
import type { CapacityType } from "../../src/model/offering.ts";
import { DEFAULT_SETTINGS } from "../../src/model/settings.ts";
import { Authority } from "../../src/operate/authority.ts";
import { connect } from "../../src/operate/connection.ts";
import { untilTerminated } from "../../src/operate/lifetime.ts";
import { createLogger } from "../../src/operate/logger.ts";
import { operate } from "../../src/operate/operate.ts";
import { karpenterLease } from "../../src/operate/rival.ts";
import { systemClock as clock } from "../../src/runtime/clock.ts";
import { aborted } from "../../src/runtime/signals.ts";

export type Question = "usage" | "scrape" | "heap";

export interface Usage {
  readonly cpuSeconds: number;
  readonly peakBytes: number;
  readonly heapBytes: number;
}

function instanceOf({ metadata, status }: NodeClaimObject): Instance {
  const label = (key: string): string => metadata.labels?.[key] ?? "";
  return {
    providerId: status?.providerID ?? "",
    claimName: metadata.name,
    nodePool: label(NODE_POOL_LABEL),
    state: "Running",
    launchedAtMillis: 0,
    instanceType: label(INSTANCE_TYPE_LABEL),
    zone: label(ZONE_LABEL),
    capacityType: label(CAPACITY_TYPE_LABEL) as CapacityType,
    addresses: [],
  };
}

const log = createLogger("info");
const metrics = new Registry();

process.on("disconnect", () => process.exit());
process.on("message", async (question: Question) => {
  if (question === "scrape") await metrics.metrics();
  if (question === "heap") globalThis.gc?.();
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const heapBytes = process.memoryUsage().heapUsed;
  process.send?.({
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    peakBytes: maxRSS * 1024,
    heapBytes,
  } satisfies Usage);
});

await untilTerminated(log, (signal) => {
  const runtime = { clock, log, signal, metrics, authority: new Authority() };
  const { cluster, leaseApi } = connect(loadEndpoint({ kubeconfig: process.argv[2] }), runtime, {
    qps: 2000,
    burst: 2000,
  });
  const platform = ec2Platform();
  const instances = (): Instance[] => [...cluster.cache(NODE_CLAIMS).all()].map(instanceOf);
  // The simulated kubelets' heartbeats would be most of the work, and are no part of a real controller.
  const cloud = Object.assign(new SimulatedCloud({ cluster, clock, log, platform }), {
    list: async () => instances(),
    get: async (id: string) => instances().find(({ providerId }) => providerId === id),
    drift: async () => undefined,
    registered: async () => undefined,
    run: (_: unknown, until: AbortSignal) => aborted(until),
  });
  return operate(runtime, {
    version: "bench",
    cluster,
    election: { api: leaseApi, namespace: "kube-system" },
    rivals: [karpenterLease(cluster, clock, "karpenter-leader-election")],
    provider: async () => ({ cloud, platform }),
    controller: { settings: DEFAULT_SETTINGS },
    serve: { metricsPort: 0, probePort: 0 },
    perNodeMetrics: true,
  });
});
process.exit();
