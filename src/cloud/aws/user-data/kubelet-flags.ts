import { describeTaint } from "../../../model/taints.ts";
import { type Boot, UserDataError } from "./boot.ts";

/**
 * The flags are split again by systemd, a shell or a service wrapper, each with its own rules. No valid label, taint or
 * threshold needs a character that any of them reads, so those are refused rather than escaped.
 */
const PLAIN = /^[\w./:=<%+µ-]*$/;

function listFlag(name: string, items: readonly string[]): string[] {
  const odd = items.find((item) => !PLAIN.test(item));
  if (odd !== undefined) throw new UserDataError(`cannot hold ${JSON.stringify(odd)} in the kubelet's --${name}`);
  return items.length === 0 ? [] : [`--${name}="${items.join(",")}"`];
}

function mapFlag(name: string, map: Readonly<Record<string, string>> | undefined, separator: string): string[] {
  const items = Object.entries(map ?? {}).map(([key, value]) => key + separator + value);
  return listFlag(name, items.sort());
}

export function labelFlags({ labels }: Boot): string[] {
  return mapFlag("node-labels", labels, "=");
}

export function kubeletFlags(boot: Boot): string[] {
  const { kubelet, taints } = boot;
  const scalars = {
    "max-pods": kubelet.maxPods,
    "pods-per-core": kubelet.podsPerCore,
    "eviction-max-pod-grace-period": kubelet.evictionMaxPodGracePeriod,
    "image-gc-high-threshold": kubelet.imageGCHighThresholdPercent,
    "image-gc-low-threshold": kubelet.imageGCLowThresholdPercent,
    "cpu-cfs-quota": kubelet.cpuCFSQuota,
  };
  return [
    ...labelFlags(boot),
    ...listFlag("register-with-taints", taints.map(describeTaint)),
    ...Object.entries(scalars).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`])),
    ...mapFlag("system-reserved", kubelet.systemReserved, "="),
    ...mapFlag("kube-reserved", kubelet.kubeReserved, "="),
    ...mapFlag("eviction-hard", kubelet.evictionHard, "<"),
    ...mapFlag("eviction-soft", kubelet.evictionSoft, "<"),
    ...mapFlag("eviction-soft-grace-period", kubelet.evictionSoftGracePeriod, "="),
  ];
}
