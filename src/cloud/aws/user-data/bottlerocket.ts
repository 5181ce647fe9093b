import { parse, stringify, TomlError } from "smol-toml";
import { type Boot, UserDataError } from "./boot.ts";
import { formatOf } from "./format.ts";

type Table = Record<string, unknown>;

const STORAGE = ["apiclient", "ephemeral-storage"];
const BOUND_FOLDERS = ["/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"];
const MOUNT_LOCAL_DISKS = {
  commands: [
    [...STORAGE, "init"],
    [...STORAGE, "bind", "--dirs", ...BOUND_FOLDERS],
  ],
  essential: true,
  mode: "always",
};

/** Integers are read as bigints and numbers written as floats, so that the user's `1.0` stays a float. */
function readOwn(own: string): Table {
  const format = formatOf(own);
  if (format !== "TOML" && format !== "Text") throw new UserDataError(`is ${format}, but Bottlerocket takes TOML`);
  try {
    return parse(own, { integersAsBigInt: true });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const fault = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    throw new UserDataError(`is not the TOML that Bottlerocket takes: line ${error.line}: ${fault}`);
  }
}

function tableAt(root: Table, ...path: string[]): Table {
  let table = root;
  for (const [index, key] of path.entries()) {
    table[key] ??= {};
    const value = table[key];
    if (typeof value !== "object" || Array.isArray(value) || value instanceof Date) {
      throw new UserDataError(`must have a TOML table at ${path.slice(0, index + 1).join(".")}`);
    }
    table = value as Table;
  }
  return table;
}

export function tomlUserData({ cluster, labels, taints, kubelet, raid0, own }: Boot): string {
  const root = readOwn(own);
  const integer = (value: number | undefined): bigint | undefined => (value === undefined ? undefined : BigInt(value));
  const taintsByKey = new Map<string, string[]>();
  for (const { key, value = "", effect } of taints) {
    taintsByKey.set(key, [...(taintsByKey.get(key) ?? []), `${value}:${effect}`]);
  }
  const ours = {
    "cluster-name": cluster.name,
    "api-server": cluster.endpoint,
    "cluster-certificate": cluster.caBundle,
    "cluster-dns-ip": kubelet.clusterDNS?.[0],
    "max-pods": integer(kubelet.maxPods),
    "node-labels": { ...tableAt(root, "settings", "kubernetes", "node-labels"), ...labels },
    "node-taints": Object.fromEntries(taintsByKey),
    "system-reserved": kubelet.systemReserved,
    "kube-reserved": kubelet.kubeReserved,
    "eviction-hard": kubelet.evictionHard,
    "eviction-soft": kubelet.evictionSoft,
    "eviction-soft-grace-period": kubelet.evictionSoftGracePeriod,
    "eviction-max-pod-grace-period": integer(kubelet.evictionMaxPodGracePeriod),
    "image-gc-high-threshold-percent": kubelet.imageGCHighThresholdPercent?.toString(),
    "image-gc-low-threshold-percent": kubelet.imageGCLowThresholdPercent?.toString(),
    "cpu-cfs-quota-enforced": kubelet.cpuCFSQuota,
  };
  const kubernetes = tableAt(root, "settings", "kubernetes");
  for (const [key, value] of Object.entries(ours)) if (value !== undefined) kubernetes[key] = value;
  if (raid0) tableAt(root, "settings", "bootstrap-commands")["000-mount-instance-storage"] = MOUNT_LOCAL_DISKS;
  return stringify(root, { numbersAsFloat: true });
}
