import { readFile } from "node:fs/promises";
import { Registry } from "prom-client";
import { SimulatedCloud } from "../cloud/simulated/cloud.ts";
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
import { checkClusterVersion, checkRosaFlags, hostedSite, managementEndpoint, type Site } from "./run-hosted.ts";
import type { RunOptions } from "./run-options.ts";

export async function run(options: RunOptions, version: string): Promise<void> {
  checkRosaFlags(options);
  const management = managementEndpoint(options);
  const endpoint = loadEndpoint({ kubeconfig: options.kubeconfig, context: options.context });
  const log = createLogger(options.logLevel);
  await untilTerminated(log, async (signal) => {
    const runtime = { clock: systemClock, log, signal, metrics: new Registry(), authority: new Authority() };
    const operation = operationOf(options, siteOf(options, endpoint, management, runtime), runtime);
    log.info({ version, cloud: options.cloud, server: endpoint.url.origin, dryRun: options.dryRun }, "starting");
    await operate(runtime, { ...operation, version });
  });
}

function siteOf(options: RunOptions, endpoint: Endpoint, management: Endpoint | undefined, runtime: Runtime): Site {
  const { hostedCluster } = options;
  const { cluster, leaseApi } = connect(endpoint, runtime, {
    qps: options.kubeClientQps,
    burst: options.kubeClientBurst,
  });
  if (hostedCluster && management) return hostedSite({ ...options, hostedCluster }, cluster, management, runtime);
  return {
    cluster,
    leaseApi,
    namespace: options.leaderElectionNamespace,
    rivals: [],
    loops: [],
    async provider(connectCloud): Promise<Provider> {
      if (options.profile === "rosa") await checkClusterVersion(cluster);
      return connectCloud(options.clusterName);
    },
  };
}

function operationOf(options: RunOptions, site: Site, runtime: Runtime): Omit<Operation, "version"> {
  const { limitFile: path, dryRun } = options;
  const { cluster, leaseApi, namespace } = site;
  const connectCloud = cloudConnector(options, site, runtime);
  const limitFile = path === undefined ? undefined : { path, read: async () => decodeText(await readFile(path)) };
  return {
    cluster,
    election: options.disableLeaderElection ? undefined : { api: leaseApi, namespace },
    provider: () => site.provider(connectCloud),
    rivals: dryRun ? [] : [...site.rivals, karpenterLease(cluster, runtime.clock, options.karpenterLease)],
    controller: {
      dryRun,
      loops: dryRun ? [] : site.loops,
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
function cloudConnector(
  options: RunOptions,
  { cluster, namespace }: Site,
  runtime: Runtime,
): (clusterName: string | undefined) => Promise<Provider> {
  const { clock, log, signal, authority } = runtime;
  const market = marketFor(options);
  if (options.cloud === "aws") {
    if (!options.hostedCluster) awsSettingsOf(options);
    const fenced = { clock, log, signal, objection: authority.objection };
    return async (clusterName) =>
      connectAws({ ...options, clusterName }, { ...fenced, clusterDns: await clusterDnsAddress(cluster) });
  }
  const { platform } = profileOf(options, market);
  const { simulatedBoot: bootMillis } = options;
  return async () => ({
    platform,
    cloud: new SimulatedCloud({ cluster, clock, log, platform, namespace, behaviour: { bootMillis } }),
  });
}
