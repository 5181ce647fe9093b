import { dump } from "js-yaml";
import { type Boot, UserDataError } from "./boot.ts";
import { kubeletFlags, labelFlags } from "./kubelet-flags.ts";
import { joinParts, mediaTypeOf, NODE_CONFIG_TYPE, partsOf, textPart } from "./mime.ts";

/** AL2023. nodeadm merges NodeConfigs in order, so ours goes last and wins. */
export function nodeConfigUserData(boot: Boot): string {
  const { cluster, kubelet, rawKubelet, taints, raid0, own } = boot;
  const config = {
    apiVersion: "node.eks.aws/v1alpha1",
    kind: "NodeConfig",
    spec: {
      cluster: {
        name: cluster.name,
        apiServerEndpoint: cluster.endpoint,
        certificateAuthority: cluster.caBundle,
        cidr: cluster.serviceCidr,
      },
      kubelet: { config: { ...rawKubelet, ...kubelet, registerWithTaints: taints }, flags: labelFlags(boot) },
      instance: raid0 ? { localStorage: { strategy: "RAID0" } } : undefined,
    },
  };
  const body = dump(config, { lineWidth: -1, skipInvalid: true, sortKeys: true, noRefs: true });
  return joinParts([...partsOf(own), { headers: `Content-Type: ${NODE_CONFIG_TYPE}`, body }]);
}

function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** AL2. */
export function bootstrapScriptUserData(boot: Boot): string {
  const { cluster, kubelet, raid0, own } = boot;
  const parts = partsOf(own);
  if (parts.some((part) => mediaTypeOf(part) === NODE_CONFIG_TYPE)) {
    throw new UserDataError("holds a NodeConfig, which AL2023 reads but AL2 does not");
  }
  const dns = kubelet.clusterDNS?.[0];
  const options = {
    "apiserver-endpoint": cluster.endpoint,
    "b64-cluster-ca": cluster.caBundle,
    "ip-family": (dns ?? cluster.serviceCidr)?.includes(":") ? "ipv6" : undefined,
    "dns-cluster-ip": dns,
    "use-max-pods": kubelet.maxPods === undefined ? undefined : "false",
    "kubelet-extra-args": kubeletFlags(boot).join(" "),
    "local-disks": raid0 ? "raid0" : undefined,
  };
  const words = Object.entries(options).flatMap(([name, value]) => (value ? [`--${name} ${shellQuoted(value)}`] : []));
  const command = [`/etc/eks/bootstrap.sh ${shellQuoted(cluster.name)}`, ...words].join(" \\\n  ");
  return joinParts([...parts, textPart("text/x-shellscript", `#!/bin/bash\nset -ex\n${command}\n`)]);
}
