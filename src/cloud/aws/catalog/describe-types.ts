import type { InstanceTypeInfo } from "@aws-sdk/client-ec2";
import type { MachineType } from "./catalog.ts";

function slug(text: string | undefined): string | undefined {
  return text?.toLowerCase().replaceAll(" ", "-");
}

function devicesOf({ GpuInfo, NeuronInfo, InferenceAcceleratorInfo }: InstanceTypeInfo): Partial<MachineType> {
  const gpu = GpuInfo?.Gpus?.[0];
  const neuron = NeuronInfo?.NeuronDevices?.[0];
  const accelerator = neuron ?? InferenceAcceleratorInfo?.Accelerators?.[0];
  return {
    gpuManufacturer: slug(gpu?.Manufacturer),
    gpuName: slug(gpu?.Name),
    gpuCount: gpu?.Count,
    gpuMemoryMiB: gpu?.MemoryInfo?.SizeInMiB,
    acceleratorName: slug(accelerator?.Name),
    acceleratorCount: accelerator?.Count,
    neuronCores: neuron && (neuron.Count ?? 0) * (neuron.CoreInfo?.Count ?? 0),
  };
}

/** `known` supplies the branch interfaces, which no API reports. `undefined` for a type that cannot be a node. */
export function machineTypeOf(
  info: InstanceTypeInfo,
  known: MachineType | undefined,
): Omit<MachineType, "onDemandPrice"> | undefined {
  const {
    InstanceType: name,
    ProcessorInfo: processor,
    NetworkInfo: network,
    EbsInfo: ebs,
    InstanceStorageInfo: local,
  } = info;
  const architectures = processor?.SupportedArchitectures ?? [];
  const arch = architectures.includes("x86_64") ? "amd64" : architectures.includes("arm64") ? "arm64" : undefined;
  const vcpus = info.VCpuInfo?.DefaultVCpus;
  const memoryMiB = info.MemoryInfo?.SizeInMiB;
  if (!name || !arch || !vcpus || !memoryMiB) return undefined;
  const cards = network?.NetworkCards ?? [];
  const card = cards.find((each) => each.NetworkCardIndex === (network?.DefaultNetworkCardIndex ?? 0));
  const baselineMbps = Math.round(cards.reduce((sum, each) => sum + (each.BaselineBandwidthInGbps ?? 0), 0) * 1000);
  const nvme = local?.NvmeSupport === "unsupported" ? undefined : local;
  return {
    ...{ name, arch, vcpus, memoryMiB },
    maxEnis: card?.MaximumNetworkInterfaces ?? network?.MaximumNetworkInterfaces ?? 0,
    ipv4PerEni: network?.Ipv4AddressesPerInterface ?? 0,
    hypervisor: info.Hypervisor ?? "",
    cpuManufacturer: slug(processor?.Manufacturer) ?? "",
    clockMhz: Math.round((processor?.SustainedClockSpeedInGhz ?? 0) * 1000),
    encryptsInTransit: network?.EncryptionInTransitSupported ?? false,
    ebsMbps: ebs?.EbsOptimizedSupport === "default" ? ebs.EbsOptimizedInfo?.MaximumBandwidthInMbps : undefined,
    networkMbps: known?.networkMbps ?? (baselineMbps || undefined),
    localNvmeGB: nvme?.TotalSizeInGB,
    podEnis: known?.podEnis,
    efas: network?.EfaInfo?.MaximumEfaInterfaces,
    ...devicesOf(info),
    ebsAttachments: ebs?.MaximumEbsAttachments,
    ebsLimitIsDedicated: ebs?.AttachmentLimitType && ebs.AttachmentLimitType === "dedicated",
    localDisks: nvme?.Disks?.reduce((sum, disk) => sum + (disk.Count ?? 0), 0),
    networkCards: network?.MaximumNetworkCards,
    enclaves: info.NitroEnclavesSupport === "supported",
    nestedVirtualization: processor?.SupportedFeatures?.includes("nested-virtualization") ?? false,
    placementStrategies: info.PlacementGroupInfo?.SupportedStrategies,
  };
}
