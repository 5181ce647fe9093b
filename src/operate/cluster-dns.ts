import type { KubeObject } from "../api/core/meta.ts";
import { namespacedKind } from "../api/kind.ts";
import { hasStatus } from "../kube/api-server.ts";
import type { Cluster } from "../kube/cluster.ts";

const SERVICES = namespacedKind<KubeObject & { spec?: { clusterIP?: string } }>("v1", "Service", "services");

/** The address of the cluster's DNS Service. Without it, nodes work it out from the Services' range. */
export async function clusterDnsAddress(cluster: Cluster): Promise<string | undefined> {
  try {
    const address = (await cluster.get(SERVICES, { namespace: "kube-system", name: "kube-dns" }))?.spec?.clusterIP;
    return address === "None" ? undefined : address;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
