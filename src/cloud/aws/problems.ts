import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { diskGiB } from "./disks.ts";
import { aliasOf, imageFamilyOf } from "./family.ts";
import { kubeletOf, kubeletSchema } from "./kubelet.ts";
import type { Spec } from "./spec.ts";
import { type ClusterIdentity, UserDataError } from "./user-data/boot.ts";
import { renderUserData, UserDataTooLarge } from "./user-data/render.ts";

export interface Problem {
  /** A class with an error launches nothing. */
  readonly severity: "error" | "warning";
  /** From the object's root. */
  readonly path: readonly (string | number)[];
  readonly message: string;
  /** Of an error, for the `ValidationSucceeded` condition. */
  readonly reason?: string;
}

/** Its parts have the sizes of a real EKS cluster's, so that user data comes out at about its real size. */
export const EXAMPLE_CLUSTER: ClusterIdentity = {
  name: "example",
  endpoint: `https://${"0".repeat(32)}.gr7.us-east-1.eks.amazonaws.com`,
  caBundle: "A".repeat(1476),
  serviceCidr: "10.100.0.0/16",
};

/** EC2 allows 50, and Tenon sets up to 7. */
const MOST_TAGS = 43;
const BAD_KUBELET = "InvalidKubeletConfiguration";
const UNSUPPORTED_KUBELET = "UnsupportedKubeletConfiguration";

function error(reason: string, path: Problem["path"], message: string): Problem {
  return { severity: "error", path: ["spec", ...path], message, reason };
}

function warning(path: Problem["path"], message: string): Problem {
  return { severity: "warning", path: ["spec", ...path], message };
}

function* kubeletValueProblems(spec: Spec): Iterable<Problem> {
  for (const { path, message } of kubeletSchema.safeParse(spec.kubelet ?? {}).error?.issues ?? []) {
    yield error(BAD_KUBELET, ["kubelet", ...(path as (string | number)[])], message);
  }
  const { evictionSoft = {}, evictionSoftGracePeriod = {} } = spec.kubelet ?? {};
  const soft = { evictionSoft, evictionSoftGracePeriod };
  for (const [field, other] of [
    ["evictionSoft", "evictionSoftGracePeriod"],
    ["evictionSoftGracePeriod", "evictionSoft"],
  ] as const) {
    for (const signal of Object.keys(soft[field]).filter((each) => !Object.hasOwn(soft[other], each))) {
      yield error(BAD_KUBELET, ["kubelet", field, signal], `needs the same signal in ${other}`);
    }
  }
  const { imageGCHighThresholdPercent: high, imageGCLowThresholdPercent: low } = kubeletOf(spec);
  if (high !== undefined && low !== undefined && high <= low) {
    yield error(BAD_KUBELET, ["kubelet", "imageGCHighThresholdPercent"], "must be above imageGCLowThresholdPercent");
  }
}

function* kubeletSupportProblems(spec: Spec): Iterable<Problem> {
  const { name, boot } = imageFamilyOf(spec);
  const known = Object.keys(kubeletSchema.shape);
  const takesAnyField = boot === "NodeConfig" || boot === "Custom";
  for (const key of Object.keys(spec.kubelet ?? {}).filter((each) => !known.includes(each))) {
    if (key === "registerWithTaints")
      yield error(BAD_KUBELET, ["kubelet", key], "is not allowed: set taints in the NodePool");
    else if (!takesAnyField) {
      yield error(
        UNSUPPORTED_KUBELET,
        ["kubelet", key],
        `is not supported on ${name}: set it in userData, or use AL2023`,
      );
    }
  }
  const { clusterDNS = [], podsPerCore } = kubeletOf(spec);
  if (!takesAnyField && clusterDNS.length > 1) {
    yield error(UNSUPPORTED_KUBELET, ["kubelet", "clusterDNS"], `can hold only one address on ${name}`);
  }
  if (boot === "Toml" && podsPerCore) {
    yield error(UNSUPPORTED_KUBELET, ["kubelet", "podsPerCore"], "is not supported on Bottlerocket: use maxPods");
  }
}

function* userDataProblems(spec: Spec, cluster: ClusterIdentity): Iterable<Problem> {
  const labels = { "karpenter.sh/nodepool": "default", "karpenter.k8s.aws/ec2nodeclass": "default" };
  try {
    renderUserData(spec, cluster, { labels, taints: [], capacityType: "on-demand", maxPods: 110 });
  } catch (cause) {
    if (!(cause instanceof UserDataError)) throw cause;
    const reason = cause instanceof UserDataTooLarge ? "UserDataSizeLimitExceeded" : "InvalidUserData";
    yield error(reason, ["userData"], cause.message);
  }
  if (imageFamilyOf(spec).boot === "Custom" && !spec.userData) {
    yield warning(
      ["userData"],
      "is empty, and amiFamily Custom adds nothing: the image must join the cluster by itself",
    );
  }
}

function* tagProblems({ tags = {} }: Spec): Iterable<Problem> {
  const refuse = (path: string[], message: string): Problem => error("TagValidationFailed", ["tags", ...path], message);
  if (Object.keys(tags).length > MOST_TAGS) yield refuse([], `can hold at most ${MOST_TAGS} tags beside Tenon's own`);
  for (const [key, value] of Object.entries(tags)) {
    if (/^(aws:|tenon\.sh\/)/i.test(key)) yield refuse([key], "has a prefix that is reserved");
    if (key.length > 128 || value.length > 256)
      yield refuse([key], "is too long: EC2 takes keys of 128 characters and values of 256");
  }
}

function* diskProblems({ blockDeviceMappings = [] }: Spec): Iterable<Problem> {
  for (const [index, disk] of blockDeviceMappings.entries()) {
    const refuse = (path: string[], message: string): Problem =>
      error("InvalidBlockDeviceMapping", ["blockDeviceMappings", index, ...path], message);
    const { volumeType, iops, throughput } = disk.ebs ?? {};
    if (!disk.deviceName) yield refuse([], "needs a deviceName, such as /dev/xvda");
    else if (blockDeviceMappings.findIndex((other) => other.deviceName === disk.deviceName) < index) {
      yield refuse(["deviceName"], "is used by an earlier disk");
    }
    if (volumeType?.startsWith("io") && iops === undefined) yield refuse(["ebs"], `needs iops for ${volumeType}`);
    if (throughput !== undefined && (volumeType ?? "gp3") !== "gp3")
      yield refuse(["ebs", "throughput"], "is only for gp3");
    if ((volumeType === "st1" || volumeType === "sc1") && (diskGiB(disk) ?? 125) < 125) {
      yield refuse(["ebs", "volumeSize"], `must be at least 125Gi for ${volumeType}`);
    }
  }
}

function* advice({ spec, status }: Ec2NodeClassObject): Iterable<Problem> {
  if (!spec.amiSelectorTerms?.length && aliasOf(spec)) {
    yield warning(
      ["amiFamily"],
      `without amiSelectorTerms means the latest ${spec.amiFamily} image, so each release will drift every node. ` +
        "Karpenter's own CRD would refuse this class. Pin a release with an alias.",
    );
  }
  const reservations = status?.capacityReservations;
  const counted = reservations?.every((each) => each.availableInstanceCount !== undefined) ?? Boolean(status);
  if (spec.capacityReservationSelectorTerms?.length && !counted) {
    yield warning(
      ["capacityReservationSelectorTerms"],
      "are left out of this plan: only AWS knows how much room they have",
    );
  }
}

/** What is wrong with a class that its schema accepts, as far as that shows without AWS. */
export function nodeClassProblems(
  nodeClass: Ec2NodeClassObject,
  cluster: ClusterIdentity = EXAMPLE_CLUSTER,
): Problem[] {
  const { spec } = nodeClass;
  return [
    ...kubeletValueProblems(spec),
    ...kubeletSupportProblems(spec),
    ...userDataProblems(spec, cluster),
    ...tagProblems(spec),
    ...diskProblems(spec),
    ...advice(nodeClass),
  ];
}
