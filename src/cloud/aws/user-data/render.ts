import type { Taint } from "../../../api/core/node.ts";
import { UNREGISTERED_TAINT } from "../../../api/names.ts";
import type { Labels } from "../../../model/requirements.ts";
import { type ImageFamily, imageFamilyOf } from "../family.ts";
import { kubeletOf } from "../kubelet.ts";
import { PROVIDER_KEYS } from "../names.ts";
import type { Spec } from "../spec.ts";
import { bootstrapScriptUserData, nodeConfigUserData } from "./amazon-linux.ts";
import { type Boot, type ClusterIdentity, UserDataError } from "./boot.ts";
import { tomlUserData } from "./bottlerocket.ts";
import { powerShellUserData } from "./windows.ts";

/** EC2's limit, before base64. */
const MOST_BYTES = 16_384;
/** A kubelet that is given such a label refuses to start. */
const KUBERNETES_LABEL = /^([^/]*\.)?(kubernetes|k8s)\.io\//;

const WRITERS: Readonly<Record<ImageFamily["boot"], (boot: Boot) => string>> = {
  NodeConfig: nodeConfigUserData,
  BootstrapScript: bootstrapScriptUserData,
  Toml: tomlUserData,
  PowerShell: powerShellUserData,
  Custom: ({ own }: Boot): string => own,
};

export class UserDataTooLarge extends UserDataError {}

export interface NodeIdentity {
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly capacityType: string;
  /** Left out where the image works out the same number. */
  readonly maxPods?: number;
}

/** Labels that follow from the instance are left to registration, so that all types can share one launch template. */
function bootLabels({ labels, capacityType }: NodeIdentity): Labels {
  const own = Object.entries(labels).filter(([key]) => !KUBERNETES_LABEL.test(key) && !PROVIDER_KEYS.has(key));
  return {
    ...Object.fromEntries(own.sort(([a], [b]) => (a < b ? -1 : 1))),
    "karpenter.sh/capacity-type": capacityType,
    "karpenter.sh/do-not-sync-taints": "true",
  };
}

function bootTaints(taints: readonly Taint[]): Taint[] {
  const all = [...taints, { key: UNREGISTERED_TAINT, effect: "NoExecute" } as Taint];
  const distinct = new Map(all.map((taint) => [`${taint.key}:${taint.effect}`, taint]));
  return [...distinct.values()].map(({ key, value, effect }) => ({ key, ...(value && { value }), effect }));
}

export function renderUserData(spec: Spec, cluster: ClusterIdentity, node: NodeIdentity): string {
  const kubelet = kubeletOf(spec);
  const dns = kubelet.clusterDNS?.length ? kubelet.clusterDNS : cluster.dnsAddress ? [cluster.dnsAddress] : undefined;
  const text = WRITERS[imageFamilyOf(spec).boot]({
    cluster,
    labels: bootLabels(node),
    taints: bootTaints(node.taints),
    kubelet: { ...kubelet, clusterDNS: dns, maxPods: kubelet.maxPods ?? node.maxPods },
    rawKubelet: spec.kubelet ?? {},
    raid0: spec.instanceStorePolicy === "RAID0",
    own: spec.userData ?? "",
  });
  const bytes = Buffer.byteLength(text);
  if (bytes <= MOST_BYTES) return text;
  throw new UserDataTooLarge(
    `comes to ${bytes} bytes with what the node needs to join, and EC2 takes ${MOST_BYTES}: ` +
      "move scripts into the image, or download them at boot",
  );
}
