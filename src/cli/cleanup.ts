import type { Command } from "commander";
import { LEASES } from "../api/core/kinds.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import { silentLog } from "../runtime/log.ts";
import { addClusterOptions, type ClusterOptions } from "./options.ts";
import { karpenterLeaseOption } from "./run-options.ts";

interface CleanupOptions extends ClusterOptions {
  readonly karpenterLease: string;
}

/** Long enough for the Lease of a Tenon that was killed a moment ago to go still. */
const LONGEST_WAIT_SECONDS = 45;

async function cleanup({ kubeconfig, context, karpenterLease: leaseName }: CleanupOptions): Promise<void> {
  const { httpApiServer, loadEndpoint } = await import("../kube/http-api-server.ts");
  const { connectCluster } = await import("../kube/connect.ts");
  const { karpenterLease, TENON_LEASE, tenonLease } = await import("../operate/rival.ts");
  const { cleanUp } = await import("../operate/cleanup.ts");
  const stop = new AbortController();
  const { signal } = stop;
  const cluster = connectCluster(httpApiServer(loadEndpoint({ kubeconfig, context })), {
    clock: systemClock,
    log: silentLog,
    signal,
  });
  try {
    // A cache would try for ever. These fail at once on a server that is away, or a missing permission.
    for (const name of [TENON_LEASE, leaseName]) await cluster.list(LEASES, { fieldSelector: `metadata.name=${name}` });
    const [tenon, karpenter] = [tenonLease(cluster, systemClock), karpenterLease(cluster, systemClock, leaseName)];
    await Promise.all([tenon.synced, karpenter.synced]);
    for (let seconds = 0; tenon.objection() !== undefined; seconds++) {
      if (seconds === 0) process.stderr.write("Waiting until it is certain that Tenon has stopped.\n");
      if (seconds === LONGEST_WAIT_SECONDS) throw new Error(tenon.objection());
      await sleep(systemClock, 1000, signal);
    }
    for await (const { from, keys } of cleanUp(cluster, karpenter.objection() !== undefined)) {
      process.stdout.write(`${from}: removed ${keys.join(", ")}\n`);
    }
    process.stderr.write("No node has a taint of Tenon's.\n");
  } finally {
    stop.abort();
  }
}

export function register(program: Command): void {
  addClusterOptions(program.command("cleanup").description("take Tenon's taints off the nodes, after it was stopped"))
    .addOption(karpenterLeaseOption())
    .action(cleanup);
}
