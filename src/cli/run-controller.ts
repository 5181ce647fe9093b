import { readFile } from "node:fs/promises";
import { Registry } from "prom-client";
import { SimulatedCloud } from "../cloud/simulated/cloud.ts";
import type { Cluster } from "../kube/cluster.ts";
import { type Endpoint, loadEndpoint } from "../kube/http-api-server.ts";
import { decodeText } from "../manifests/files.ts";
import { Authority } from "../operate/authority.ts";
import { clusterDnsAddress } from "../operate/cluster-dns.ts";
import { connect, type Runtime } from "../operate/connection.ts";
import { untilTerminated } from "../operate/lifetime.ts";
import { createLogger } from "../operate/logger.ts";
import { type Operation, operate, type Provider } from "../operate/operate.ts";
import { karpenterLease } from "../operate/rival.ts";
import { systemClock } from "../runtime/clock.ts";
import { awsSettingsOf, connectAws } from "./aws-options.ts";
import { marketFor } from "./market.ts";
import { settingsOf } from "./options.ts";
import { profileOf } from "./profile.ts";
import type { RunOptions } from "./run-options.ts";

export async function run(options: RunOptions, version: string): Promise<void> {
  const endpoint = loadEndpoint({ kubeconfig: options.kubeconfig, context: options.context });
  const log = createLogger(options.logLevel);
  await untilTerminated(log, async (signal) => {
    const runtime = { clock: systemClock, log, signal, metrics: new Registry(), authority: new Authority() };
    const operation = operationOf(options, endpoint, runtime);
    log.info({ version, cloud: options.cloud, server: endpoint.url.origin, dryRun: options.dryRun }, "starting");
    await operate(runtime, { ...operation, version });
  });
}

function operationOf(options: RunOptions, endpoint: Endpoint, runtime: Runtime): Omit<Operation, "version"> {
  const { leaderElectionNamespace: namespace, limitFile: path, dryRun } = options;
  const { cluster, leaseApi } = connect(endpoint, runtime, {
    qps: options.kubeClientQps,
    burst: options.kubeClientBurst,
  });
  const limitFile = path === undefined ? undefined : { path, read: async () => decodeText(await readFile(path)) };
  return {
    cluster,
    election: options.disableLeaderElection ? undefined : { api: leaseApi, namespace },
    provider: providerOf(options, cluster, runtime),
    rivals: dryRun ? [] : [karpenterLease(cluster, runtime.clock, options.karpenterLease)],
    controller: {
      dryRun,
      settings: settingsOf(options),
      batch: { idleMillis: options.batchIdleDuration, maxMillis: options.batchMaxDuration },
      limits: { namespace, limitFile, limitConfigMap: options.limitConfigmap },
    },
    serve: {
      // On a workstation, the cluster's node names and costs are nobody else's business.
      address: options.bindAddress ?? (process.env.KUBERNETES_SERVICE_HOST ? undefined : "127.0.0.1"),
      metricsPort: options.metricsPort,
      probePort: options.healthProbePort,
    },
    perNodeMetrics: !options.disableClusterStateObservability,
  };
}

/** Throws for bad flags at once. What needs the cluster waits for the function that it gives. */
function providerOf(options: RunOptions, cluster: Cluster, runtime: Runtime): () => Promise<Provider> {
  const { clock, log, signal, authority } = runtime;
  const market = marketFor(options);
  if (options.cloud === "aws") {
    awsSettingsOf(options);
    const fenced = { clock, log, signal, objection: authority.objection };
    return async () => connectAws(options, { ...fenced, clusterDns: await clusterDnsAddress(cluster) });
  }
  const { platform } = profileOf(options, market);
  const { leaderElectionNamespace: namespace, simulatedBoot: bootMillis } = options;
  return async () => ({
    platform,
    cloud: new SimulatedCloud({ cluster, clock, log, platform, namespace, behaviour: { bootMillis } }),
  });
}
