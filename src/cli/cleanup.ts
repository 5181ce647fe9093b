import type { Command } from "commander";
import { LEASES } from "../api/core/kinds.ts";
import type { Cluster } from "../kube/cluster.ts";
import type { Endpoint } from "../kube/http-api-server.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import { silentLog } from "../runtime/log.ts";
import { addClusterOptions } from "./options.ts";
import { addHostedOptions, type HostedOptions, karpenterLeaseOption } from "./run-options.ts";

interface CleanupOptions extends HostedOptions {
  readonly karpenterLease: string;
}

/** Long enough for the Lease of a Tenon that was killed a moment ago to go still. */
const LONGEST_WAIT_SECONDS = 45;

async function cleanup(options: CleanupOptions): Promise<void> {
  const { kubeconfig, context, hostedCluster, karpenterLease: leaseName } = options;
  const { httpApiServer, loadEndpoint } = await import("../kube/http-api-server.ts");
  const { connectCluster } = await import("../kube/connect.ts");
  const { karpenterLease, TENON_LEASE, tenonLease } = await import("../operate/rival.ts");
  const { cleanUp } = await import("../operate/cleanup.ts");
  const { managementEndpoint } = await import("./run-hosted.ts");
  const { controlPlaneNamespace, Hosting } = await import("../openshift/hosted/hosting.ts");
  const { uninstallHosted } = await import("../openshift/hosted/uninstall.ts");
  const stop = new AbortController();
  const { signal } = stop;
  const open = (endpoint: Endpoint): Cluster =>
    connectCluster(httpApiServer(endpoint), { clock: systemClock, log: silentLog, signal });
  const management = managementEndpoint(options);
  const cluster = open(loadEndpoint({ kubeconfig, context }));
  const home = management ? open(management) : cluster;
  const namespace = hostedCluster && controlPlaneNamespace(hostedCluster);
  try {
    // A cache would try for ever. These fail at once on a server that is away, or a missing permission.
    await home.list(LEASES, { namespace, fieldSelector: `metadata.name=${TENON_LEASE}` });
    await cluster.list(LEASES, { fieldSelector: `metadata.name=${leaseName}` });
    const hosting = hostedCluster && new Hosting(home, hostedCluster);
    await hosting?.probe();
    const tenon = tenonLease(home, systemClock, namespace);
    const karpenter = hosting?.karpenter() ?? karpenterLease(cluster, systemClock, leaseName);
    await Promise.all([tenon.synced, karpenter.synced]);
    for (let seconds = 0; tenon.objection() !== undefined; seconds++) {
      if (seconds === 0) process.stderr.write("Waiting until it is certain that Tenon has stopped.\n");
      if (seconds === LONGEST_WAIT_SECONDS) throw new Error(tenon.objection());
      await sleep(systemClock, 1000, signal);
    }
    for await (const { from, keys } of cleanUp(cluster, karpenter.objection() !== undefined)) {
      process.stdout.write(`${from}: removed ${keys.join(", ")}\n`);
    }
    if (hosting) for await (const line of uninstallHosted(cluster, hosting)) process.stdout.write(`${line}\n`);
    process.stderr.write("No node has a taint of Tenon's.\n");
  } finally {
    stop.abort();
  }
}

export function register(program: Command): void {
  const command = program.command("cleanup").description("take Tenon's taints off the nodes, after it was stopped");
  addHostedOptions(addClusterOptions(command)).addOption(karpenterLeaseOption()).action(cleanup);
}
