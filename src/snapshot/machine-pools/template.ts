import type { Taint } from "../../api/core/node.ts";
import * as names from "../../api/names.ts";
import type { MachineTemplate } from "../../model/machine-pool.ts";
import type { InstanceType, Offering } from "../../model/offering.ts";
import type { Labels } from "../../model/requirements.ts";
import { amountOf, parseResources, type Resources } from "../../model/resources.ts";
import { withStableKeys } from "../node-terms.ts";
import type { NodeFacts } from "../read-machines.ts";
import { boughtAs } from "../supply.ts";
import type { DeclaredPool } from "./declared.ts";

const CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/";
const GIB = 2 ** 30;
/** Those of an m5, for a shape that no catalog knows. */
const ESTIMATE = { perCore: 0.032, perGiB: 0.004 };
const DISK_SHARE = 0.88;

/** A running node of the pool says most; then the catalog; then the annotations for scaling from zero. */
export function templateOf(
  pool: DeclaredPool,
  sample: NodeFacts | undefined,
  catalog: readonly InstanceType[],
): MachineTemplate | undefined {
  const seen: Labels = { ...sample?.labels };
  const labels = withStableKeys({ ...withoutHostname(seen), ...pool.labels, ...annotatedLabels(pool.annotations) });
  const name = pool.instanceType ?? labels[names.INSTANCE_TYPE_LABEL];
  const zone = pool.zone ?? labels[names.ZONE_LABEL];
  const capacityType = pool.spot ? "spot" : "on-demand";
  const wanted = {
    [names.INSTANCE_TYPE_LABEL]: name ?? "",
    [names.ZONE_LABEL]: zone ?? "",
    [names.CAPACITY_TYPE_LABEL]: capacityType,
  };
  const { type, offering } = boughtAs(catalog, wanted);
  const sampleIsCurrent = sample && (name === undefined || seen[names.INSTANCE_TYPE_LABEL] === name);
  const sizes = sampleIsCurrent ? sample : type ? withDisk(type, pool.diskGiB) : annotatedSizes(pool.annotations);
  if (!sizes) return undefined;
  const only: Offering = {
    zone: zone ?? "",
    capacityType,
    labels: zone === undefined ? {} : { [names.ZONE_LABEL]: zone },
    pricePerHour: offering?.pricePerHour ?? estimatedPrice(sizes.capacity),
    priceIsEstimate: offering?.priceIsEstimate ?? true,
    available: true,
  };
  const { [names.ZONE_LABEL]: _zone, ...rest } = labels;
  return {
    instanceType: {
      name: name ?? "unknown",
      family: type?.family ?? "unknown",
      labels: { [names.OS_LABEL]: "linux", [names.ARCH_LABEL]: "amd64", ...rest, ...standardLabels(type, offering) },
      capacity: sizes.capacity,
      allocatable: sizes.allocatable,
      attachLimits: type?.attachLimits ?? {},
      diskCostPerHour: type?.diskCostPerHour ?? 0,
      special: type?.special ?? false,
      offerings: [only],
    },
    taints: [
      ...pool.taints,
      ...annotatedTaints(pool.annotations).filter(({ key }) => !pool.taints.some((own) => own.key === key)),
    ],
  };
}

function withoutHostname({ [names.HOSTNAME_LABEL]: _, ...rest }: Labels): Labels {
  return rest;
}

/** Only Tenon and Karpenter put the `karpenter.*` labels on a node. */
function standardLabels(type: InstanceType | undefined, offering: Offering | undefined): Labels {
  const all = { ...offering?.labels, ...type?.labels };
  const keys = [names.INSTANCE_TYPE_LABEL, names.ARCH_LABEL, names.REGION_LABEL];
  return Object.fromEntries(Object.entries(all).filter(([key]) => keys.includes(key)));
}

type Sizes = Pick<InstanceType, "capacity" | "allocatable">;

function withDisk({ capacity, allocatable }: Sizes, diskGiB: number | undefined): Sizes {
  if (!diskGiB) return { capacity, allocatable };
  return {
    capacity: { ...capacity, "ephemeral-storage": diskGiB * GIB },
    allocatable: { ...allocatable, "ephemeral-storage": Math.floor(diskGiB * DISK_SHARE) * GIB },
  };
}

function annotatedSizes(annotations: Labels): Sizes | undefined {
  const read = (key: string, older?: string): string | undefined =>
    annotations[CAPACITY + key] ?? (older && annotations[`machine.openshift.io/${older}`]);
  const memoryMiB = annotations["machine.openshift.io/memoryMb"];
  const [cpu, memory] = [read("cpu", "vCPU"), read("memory") ?? (memoryMiB && `${memoryMiB}Mi`)];
  if (!cpu || !memory) return undefined;
  const capacity = parseResources({
    cpu,
    memory,
    pods: read("maxPods", "maxPods") ?? 110,
    "ephemeral-storage": read("ephemeral-disk") ?? 0,
    [read("gpu-type") ?? "nvidia.com/gpu"]: read("gpu-count", "GPU") ?? 0,
  });
  return { capacity, allocatable: capacity };
}

function estimatedPrice(capacity: Resources): number {
  return (amountOf(capacity, "cpu") / 1000) * ESTIMATE.perCore + (amountOf(capacity, "memory") / GIB) * ESTIMATE.perGiB;
}

function listed(annotations: Labels, key: string): string[] {
  return (annotations[CAPACITY + key] ?? "")
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

function annotatedLabels(annotations: Labels): Labels {
  return Object.fromEntries(listed(annotations, "labels").map((item) => [...item.split("="), ""].slice(0, 2)));
}

function annotatedTaints(annotations: Labels): Taint[] {
  return listed(annotations, "taints").map((item) => {
    const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(item) ?? [];
    if (!key || !effect) throw new RangeError(`${JSON.stringify(item)} in ${CAPACITY}taints is not key=value:Effect`);
    return { key, value, effect };
  });
}
