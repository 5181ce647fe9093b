import { ARCH_LABEL, INSTANCE_TYPE_LABEL, OS_LABEL, REGION_LABEL } from "../../api/names.ts";
import type { Labels } from "../../model/requirements.ts";
import { familyOf, type MachineType, sizeOf } from "./catalog/catalog.ts";
import type { ImageFamily } from "./family.ts";
import { LABELS } from "./names.ts";

/** `u-6tb1` is of category `u` and generation 1. */
const CATEGORY_AND_GENERATION = /^([a-z]+)(?:-\d+tb)?(\d+)/;

export function typeLabels(type: MachineType, { windowsBuild }: ImageFamily, region: string): Record<string, string> {
  const labels: Record<string, string> = {};
  const set = (key: string, value: string | number | boolean | undefined): void => {
    if (value !== undefined) labels[key] = String(value);
  };
  const family = familyOf(type.name);
  const [, category, generation] = CATEGORY_AND_GENERATION.exec(family) ?? [];
  set(INSTANCE_TYPE_LABEL, type.name);
  set(ARCH_LABEL, type.arch);
  set(OS_LABEL, windowsBuild ? "windows" : "linux");
  set(REGION_LABEL, region);
  set(LABELS.windowsBuild, windowsBuild);
  set(LABELS.category, category);
  set(LABELS.family, family);
  set(LABELS.generation, generation);
  set(LABELS.size, sizeOf(type.name));
  set(LABELS.flex, family.includes("-flex"));
  set(LABELS.cpu, type.vcpus);
  set(LABELS.cpuManufacturer, type.cpuManufacturer);
  set(LABELS.clockMhz, type.clockMhz);
  set(LABELS.memory, type.memoryMiB);
  set(LABELS.hypervisor, type.hypervisor);
  set(LABELS.encryptsInTransit, type.encryptsInTransit);
  set(LABELS.enclaves, type.enclaves);
  set(LABELS.localNvme, type.localNvmeGB);
  set(LABELS.ebsBandwidth, type.ebsMbps);
  set(LABELS.networkBandwidth, type.networkMbps);
  set(LABELS.gpuName, type.gpuName);
  set(LABELS.gpuManufacturer, type.gpuManufacturer);
  set(LABELS.gpuCount, type.gpuCount);
  set(LABELS.gpuMemory, type.gpuMemoryMiB);
  set(LABELS.acceleratorName, type.acceleratorName);
  set(LABELS.acceleratorManufacturer, type.acceleratorName && "aws");
  set(LABELS.acceleratorCount, type.acceleratorCount);
  return labels;
}

export const TENANCY_CHOICE: Readonly<Record<string, readonly string[]>> = {
  [LABELS.tenancy]: ["default", "dedicated"],
};

export function isDedicated(labels: Labels | undefined): boolean {
  return labels?.[LABELS.tenancy] === "dedicated";
}
