import {
  ARCH_LABEL,
  CAPACITY_TYPE_LABEL,
  INSTANCE_TYPE_LABEL,
  OS_LABEL,
  REGION_LABEL,
  ZONE_LABEL,
} from "../../api/names.ts";

const GROUP = "karpenter.k8s.aws";

export const LABELS = {
  category: `${GROUP}/instance-category`,
  family: `${GROUP}/instance-family`,
  generation: `${GROUP}/instance-generation`,
  size: `${GROUP}/instance-size`,
  cpu: `${GROUP}/instance-cpu`,
  cpuManufacturer: `${GROUP}/instance-cpu-manufacturer`,
  clockMhz: `${GROUP}/instance-cpu-sustained-clock-speed-mhz`,
  memory: `${GROUP}/instance-memory`,
  hypervisor: `${GROUP}/instance-hypervisor`,
  localNvme: `${GROUP}/instance-local-nvme`,
  ebsBandwidth: `${GROUP}/instance-ebs-bandwidth`,
  networkBandwidth: `${GROUP}/instance-network-bandwidth`,
  encryptsInTransit: `${GROUP}/instance-encryption-in-transit-supported`,
  flex: `${GROUP}/instance-capability-flex`,
  tenancy: `${GROUP}/instance-tenancy`,
  gpuName: `${GROUP}/instance-gpu-name`,
  gpuManufacturer: `${GROUP}/instance-gpu-manufacturer`,
  gpuCount: `${GROUP}/instance-gpu-count`,
  gpuMemory: `${GROUP}/instance-gpu-memory`,
  acceleratorName: `${GROUP}/instance-accelerator-name`,
  acceleratorManufacturer: `${GROUP}/instance-accelerator-manufacturer`,
  acceleratorCount: `${GROUP}/instance-accelerator-count`,
  enclaves: `${GROUP}/nitro-sandbox`,
  reservationId: `${GROUP}/capacity-reservation-id`,
  reservationType: `${GROUP}/capacity-reservation-type`,
  reservationInterruptible: `${GROUP}/capacity-reservation-interruptible`,
  placementGroupId: `${GROUP}/placement-group-id`,
  placementGroupPartition: `${GROUP}/placement-group-partition`,
  zoneId: "topology.k8s.aws/zone-id",
  windowsBuild: "node.kubernetes.io/windows-build",
} as const;

export const PROVIDER_KEYS: ReadonlySet<string> = new Set([
  ...Object.values(LABELS),
  ARCH_LABEL,
  OS_LABEL,
  INSTANCE_TYPE_LABEL,
  ZONE_LABEL,
  REGION_LABEL,
  CAPACITY_TYPE_LABEL,
]);

export const EFA_RESOURCE = "vpc.amazonaws.com/efa";
