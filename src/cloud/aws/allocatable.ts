import { scaledQuantity } from "../../api/quantity.ts";
import { amountOf, parseResources, type Resources } from "../../model/resources.ts";
import type { MachineType } from "./catalog/catalog.ts";
import { ephemeralDiskBytes } from "./disks.ts";
import type { Distribution } from "./distribution.ts";
import { imageFamilyOf } from "./family.ts";
import { kubeletOf } from "./kubelet.ts";
import { EFA_RESOURCE } from "./names.ts";
import type { Spec } from "./spec.ts";

const MIB = 1024 ** 2;
/** Graviton instances keep this much for contiguous allocations. */
const ARM_RESERVED_MIB = 64;

export interface Sizing {
  readonly distribution: Distribution;
  /** The share of an instance's memory that its kernel never sees. */
  readonly memoryOverheadShare: number;
  /** Interfaces that pods get no address from, as with the VPC CNI's custom networking. */
  readonly reservedEnis: number;
}

export interface Size {
  readonly capacity: Resources;
  readonly allocatable: Resources;
}

function thresholdBytes(threshold: string, capacity: number): number {
  if (!threshold.endsWith("%")) return scaledQuantity(threshold, 0) ?? 0;
  const percent = Number.parseFloat(threshold);
  // To the kubelet, 100% turns the signal off.
  return percent === 100 ? 0 : Math.ceil((capacity * percent) / 100);
}

function devicesOf(type: MachineType, efas: number | undefined, windows: boolean): Resources {
  const devices: Record<string, number> = {};
  const add = (name: string, count: number | undefined): void => {
    if (count) devices[name] = count;
  };
  add(type.gpuManufacturer === "habana" ? "habana.ai/gaudi" : `${type.gpuManufacturer}.com/gpu`, type.gpuCount);
  add("aws.amazon.com/neuron", type.neuronCores && type.acceleratorCount);
  add("aws.amazon.com/neuroncore", type.neuronCores);
  add("vpc.amazonaws.com/pod-eni", type.podEnis);
  add("vpc.amazonaws.com/PrivateIPv4Address", windows ? type.ipv4PerEni - 1 : 0);
  add(EFA_RESOURCE, efas);
  return devices;
}

/** Reads the class once, and then tells what a kubelet would report on each type. */
export function sizerFor(spec: Spec, sizing: Sizing): (type: MachineType) => Size {
  const { distribution, memoryOverheadShare, reservedEnis } = sizing;
  const family = imageFamilyOf(spec);
  const kubelet = kubeletOf(spec);
  const ownReserved = { kube: parseResources(kubelet.kubeReserved), system: parseResources(kubelet.systemReserved) };
  const thresholds = { "memory.available": "100Mi", "nodefs.available": "10%", ...kubelet.evictionHard };
  const podsPerCore = (family.boot !== "Toml" && kubelet.podsPerCore) || Number.POSITIVE_INFINITY;
  const diskBytes = ephemeralDiskBytes(spec);
  const efaOnly = spec.networkInterfaces?.filter((each) => each.interfaceType === "efa-only");
  const efasOnFirstCard = efaOnly?.filter((each) => each.networkCardIndex === 0).length ?? 0;

  return (type: MachineType): Size => {
    const eniPods = (unusable: number): number => {
      const enis = type.maxEnis - efasOnFirstCard - unusable;
      return enis > 0 ? enis * (type.ipv4PerEni - 1) + 2 : 0;
    };
    const wantedPods = kubelet.maxPods ?? distribution.defaultMaxPods({ type, family, eniPods: eniPods(reservedEnis) });
    const pods = Math.min(wantedPods, podsPerCore * type.vcpus);
    const defaults = distribution.reserved({ type, family, eniPods: eniPods(0) }, pods);
    const free = (name: string, total: number, evictedBelow: number): number => {
      const kube = ownReserved.kube[name] ?? amountOf(defaults.kubeReserved, name);
      const system = ownReserved.system[name] ?? amountOf(defaults.systemReserved, name);
      return Math.max(total - kube - system - evictedBelow, 0);
    };
    const nominalMiB = type.memoryMiB - (type.arch === "arm64" ? ARM_RESERVED_MIB : 0);
    const memory = (nominalMiB - Math.ceil(nominalMiB * memoryOverheadShare)) * MIB;
    const storage = spec.instanceStorePolicy === "RAID0" && type.localNvmeGB ? type.localNvmeGB * 1e9 : diskBytes;
    const devices = devicesOf(type, efaOnly?.length ?? type.efas, family.windowsBuild !== undefined);
    return {
      capacity: { cpu: type.vcpus * 1000, memory, "ephemeral-storage": storage, pods, ...devices },
      allocatable: {
        cpu: free("cpu", type.vcpus * 1000, 0),
        memory: free("memory", memory, thresholdBytes(thresholds["memory.available"], memory)),
        "ephemeral-storage": free(
          "ephemeral-storage",
          storage,
          thresholdBytes(thresholds["nodefs.available"], storage),
        ),
        pods,
        ...devices,
      },
    };
  };
}
