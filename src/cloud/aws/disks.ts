import { scaledQuantity } from "../../api/quantity.ts";
import { familyOf, type MachineType, sizeOf } from "./catalog/catalog.ts";
import { disksOf, imageFamilyOf } from "./family.ts";
import type { Disk, Spec } from "./spec.ts";

const GIB = 1024 ** 3;
const HOURS_A_MONTH = 730;
/** Assumed for a volume whose size comes from its image or snapshot. */
const UNKNOWN_DISK_GIB = 20;

/** Dollars a month in us-east-1. */
const EBS_PRICES: Readonly<Record<string, { gib: number; iops?: number; freeIops?: number }>> = {
  gp3: { gib: 0.08, iops: 0.005, freeIops: 3000 },
  gp2: { gib: 0.1 },
  io1: { gib: 0.125, iops: 0.065 },
  io2: { gib: 0.125, iops: 0.065 },
  st1: { gib: 0.045 },
  sc1: { gib: 0.015 },
  standard: { gib: 0.05 },
};
const GP3_THROUGHPUT = { free: 125, price: 0.04 };

export function diskBytes(disk: Disk | undefined): number | undefined {
  return disk?.ebs?.volumeSize === undefined ? undefined : scaledQuantity(disk.ebs.volumeSize, 0);
}

/** EBS sells whole GiB. */
export function diskGiB(disk: Disk): number | undefined {
  const bytes = diskBytes(disk);
  return bytes === undefined ? undefined : Math.ceil(bytes / GIB);
}

/** The size of the volume that holds pods' ephemeral storage, local disks aside. */
export function ephemeralDiskBytes(spec: Spec): number {
  const disks = disksOf(spec);
  const [device, defaultGiB] = Object.entries(imageFamilyOf(spec).defaultDisks).at(-1) ?? [];
  const usual = device ? disks.find((disk) => disk.deviceName === device) : disks.at(-1);
  return diskBytes(disks.find((disk) => disk.rootVolume)) ?? diskBytes(usual) ?? (defaultGiB ?? UNKNOWN_DISK_GIB) * GIB;
}

function monthlyCost(disk: Disk): number {
  const { volumeType = "gp3", iops = 0, throughput = 0 } = disk.ebs ?? {};
  const { gib = 0, iops: perIops = 0, freeIops = 0 } = EBS_PRICES[volumeType] ?? {};
  const extraThroughput = volumeType === "gp3" ? Math.max(throughput - GP3_THROUGHPUT.free, 0) : 0;
  const size = diskGiB(disk) ?? UNKNOWN_DISK_GIB;
  return size * gib + Math.max(iops - freeIops, 0) * perIops + extraThroughput * GP3_THROUGHPUT.price;
}

export function diskCostPerHour(spec: Spec): number {
  const disks = disksOf(spec);
  return (disks.length > 0 ? disks : [{}]).reduce((sum, disk) => sum + monthlyCost(disk), 0) / HOURS_A_MONTH;
}

const XEN_ATTACHMENTS = 40;
const NITRO_ATTACHMENTS = 28;
/** The interfaces that a node has when the EBS driver counts its free slots: its own and a warm one. */
const ENIS_AT_START = 2;
const DEDICATED_LIMIT_FAMILIES = /^([cmr]7[ai]|i7i|u7i|[cimrx]([89]|\d\d))/;
const DEDICATED_LIMITS: Readonly<Record<string, number>> = {
  "16xlarge": 48,
  "24xlarge": 64,
  "32xlarge": 88,
  "48xlarge": 128,
};

/** For a catalog without EC2's own figures. It errs low, since a pod that cannot attach its volume never starts. */
function estimatedAttachments(type: MachineType): { slots: number; dedicated: boolean } {
  if (type.hypervisor === "xen") return { slots: XEN_ATTACHMENTS, dedicated: true };
  const family = familyOf(type.name);
  if (family.startsWith("d3")) return { slots: 3, dedicated: true };
  if (!DEDICATED_LIMIT_FAMILIES.test(family)) return { slots: NITRO_ATTACHMENTS, dedicated: false };
  return { slots: DEDICATED_LIMITS[sizeOf(type.name)] ?? 32, dedicated: true };
}

/** How many EBS volumes pods can attach beside the instance's own. */
export function ebsAttachLimit(type: MachineType, ownVolumes: number): number {
  const { slots, dedicated } = type.ebsAttachments
    ? { slots: type.ebsAttachments, dedicated: type.ebsLimitIsDedicated }
    : estimatedAttachments(type);
  const localDisks = type.localDisks ?? (type.localNvmeGB ? Math.min(Math.ceil(type.vcpus / 12), 8) : 0);
  const devices = ENIS_AT_START + localDisks + (type.gpuCount ?? 0) + (type.acceleratorCount ?? 0);
  return Math.max(slots - Math.max(ownVolumes, 1) - (dedicated ? 0 : devices), 1);
}
