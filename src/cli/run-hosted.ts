import { CLUSTER_VERSIONS } from "../api/openshift.ts";
import { hasStatus } from "../kube/api-server.ts";
import type { Cluster } from "../kube/cluster.ts";
import { type Endpoint, loadEndpoint } from "../kube/http-api-server.ts";
import { InputError } from "../manifests/input-error.ts";
import { refuseOldControlPlane } from "../openshift/findings.ts";
import { controlPlaneNamespace, Hosting } from "../openshift/hosted/hosting.ts";
import { hostedLoops } from "../openshift/hosted/loops.ts";
import { hostedView } from "../openshift/hosted/routing.ts";
import { awaitControlPlane } from "../openshift/hosted/start.ts";
import { heldByFinalizer } from "../openshift/hosted/teardown.ts";
import { type Connection, connect, type Runtime } from "../operate/connection.ts";
import type { Operation, Provider } from "../operate/operate.ts";
import type { HostedOptions, RunOptions } from "./run-options.ts";

/** What differs between running in the cluster that is scaled and running beside its hosted control plane. */
export interface Site extends Connection, Pick<Operation, "rivals"> {
  /** Of the Lease and the ledger of slots. */
  readonly namespace: string;
  readonly loops: Operation["controller"]["loops"];
  /** Checks the cluster, and has `connectCloud` connect under the name that its instances carry. */
  provider(connectCloud: (clusterName: string | undefined) => Promise<Provider>): Promise<Provider | undefined>;
}

/** `undefined` outside hosted mode. Throws for flags that do not go together. */
export function managementEndpoint(options: HostedOptions): Endpoint | undefined {
  const { hostedCluster, managementKubeconfig: kubeconfig } = options;
  if (!hostedCluster) {
    if (kubeconfig === undefined) return undefined;
    throw new InputError({ message: "--management-kubeconfig needs --hosted-cluster NAMESPACE/NAME" });
  }
  // Otherwise both would default to the same cluster, and Tenon would scale the management cluster.
  if (options.kubeconfig === undefined) {
    throw new InputError({ message: "--hosted-cluster needs --kubeconfig, which names the guest cluster" });
  }
  return loadEndpoint({ kubeconfig });
}

export function checkRosaFlags({ hostedCluster, profile, cloud, dryRun, leaderElectionNamespace }: RunOptions): void {
  if (!hostedCluster) {
    if (profile !== "rosa" || cloud !== "aws" || dryRun) return;
    throw new InputError({
      message: "from inside a ROSA cluster, Tenon can neither boot nodes nor see whether Karpenter runs",
      fix: "Add --hosted-cluster, or --dry-run.",
    });
  }
  if (profile !== "rosa") throw new InputError({ message: `--hosted-cluster does not go with --profile ${profile}` });
  const namespace = controlPlaneNamespace(hostedCluster);
  if (![namespace, "kube-system"].includes(leaderElectionNamespace)) {
    throw new InputError({
      message: `in hosted mode the Lease is in ${namespace}, not in ${leaderElectionNamespace}`,
      fix: "Leave out --leader-election-namespace.",
    });
  }
}

/** For `--profile rosa` without a management cluster, where the guest may show its version. */
export async function checkClusterVersion(cluster: Cluster): Promise<void> {
  const version = await cluster.get(CLUSTER_VERSIONS, { name: "version" }).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
  });
  if (version) refuseOldControlPlane(version);
}

export function hostedSite(
  options: RunOptions & Required<Pick<RunOptions, "hostedCluster">>,
  guest: Cluster,
  endpoint: Endpoint,
  runtime: Runtime,
): Site {
  const management = connect(endpoint, runtime, { qps: options.kubeClientQps, burst: options.kubeClientBurst });
  const hosting = new Hosting(management.cluster, options.hostedCluster);
  return {
    cluster: hostedView(guest, hosting),
    leaseApi: management.leaseApi,
    namespace: hosting.namespace,
    rivals: [hosting.karpenter()],
    loops: hostedLoops(hosting),
    async provider(connectCloud): Promise<Provider | undefined> {
      const infraId = await awaitControlPlane(hosting, runtime);
      if (infraId === undefined) return undefined;
      // Under another cluster's name, Tenon would end that one's instances as strays.
      if (options.clusterName && options.clusterName !== infraId) {
        const message = `the cluster's instances carry its infraID ${infraId}, not ${options.clusterName}`;
        throw new InputError({ message, fix: "Leave out --cluster-name and CLUSTER_NAME." });
      }
      const { cloud, platform } = await connectCloud(infraId);
      return { cloud: heldByFinalizer(cloud, hosting), platform: { ...platform, ownsAllMachinePools: true } };
    },
  };
}
