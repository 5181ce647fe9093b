import type { Cluster } from "@aws-sdk/client-eks";
import { CloudError } from "../../cloud.ts";
import type { Aws } from "../api/client.ts";
import { isKind } from "../api/errors.ts";
import { Memory, recall } from "../api/memory.ts";
import { imageFamilyOf } from "../family.ts";
import type { Spec } from "../spec.ts";
import type { ClusterIdentity } from "../user-data/boot.ts";

/** After an upgrade of the control plane, aliases move to the new version within this time. */
const DESCRIPTION_LASTS_MILLIS = 5 * 60_000;

/** What is left out comes from EKS, and only if a node class needs it. */
export interface ClusterSettings extends Partial<ClusterIdentity> {
  readonly name: string;
  readonly kubernetesVersion?: string;
}

export interface ClusterFacts {
  identityFor(spec: Spec): Promise<ClusterIdentity>;
  /** Such as `1.34`. */
  kubernetesVersion(): Promise<string>;
}

export function clusterFacts(aws: Aws, { kubernetesVersion, ...given }: ClusterSettings): ClusterFacts {
  const memory = new Memory<Promise<Cluster | undefined>>(aws.clock, DESCRIPTION_LASTS_MILLIS);
  let last: Cluster | undefined;

  async function describe(): Promise<Cluster | undefined> {
    try {
      last = (await aws.call("eks:DescribeCluster", { name: given.name })).cluster;
    } catch (error) {
      // An outage of EKS must not stop launches.
      if (!last || !isKind(error, "Transient")) throw error;
    }
    return last;
  }

  async function fromEks(flag: string, read: (cluster: Cluster) => string | undefined): Promise<string> {
    const advice = `; for a cluster that is not on EKS, pass ${flag}`;
    const cluster = await recall(memory, "", describe).catch((cause: CloudError) => {
      throw new CloudError(cause.kind, cause.message + advice, { cause });
    });
    const value = cluster && read(cluster);
    if (!value) throw new CloudError("Invalid", `EKS does not describe the cluster ${given.name} in full${advice}`);
    return value;
  }

  const cidrOf = ({ kubernetesNetworkConfig: network }: Cluster): string | undefined =>
    network?.serviceIpv4Cidr ?? network?.serviceIpv6Cidr;

  return {
    kubernetesVersion: async () => kubernetesVersion ?? fromEks("--kubernetes-version", (cluster) => cluster.version),
    async identityFor(spec: Spec): Promise<ClusterIdentity> {
      const { boot } = imageFamilyOf(spec);
      if (boot === "Custom") return { ...given, endpoint: given.endpoint ?? "" };
      const endpoint = given.endpoint ?? (await fromEks("--cluster-endpoint", (cluster) => cluster.endpoint));
      const caBundle =
        given.caBundle ?? (await fromEks("--cluster-ca-bundle", (cluster) => cluster.certificateAuthority?.data));
      const serviceCidr =
        given.serviceCidr ?? (boot === "NodeConfig" ? await fromEks("--cluster-cidr", cidrOf) : last && cidrOf(last));
      return { ...given, endpoint, caBundle, serviceCidr };
    },
  };
}
