// Usage: tsx scripts/generate-catalog.ts FACTS.json
// Writes the embedded catalog from a file of instance type facts; docs/catalog.md describes that file.
import { readFileSync, writeFileSync } from "node:fs";
import { encodeCatalog, type MachineType } from "../src/cloud/aws/catalog/catalog.ts";
import { parseCatalog } from "../src/cloud/aws/catalog/file.ts";

interface TypeFacts extends Pick<MachineType, "name" | "arch" | "vcpus" | "memoryMiB" | "maxEnis" | "ipv4PerEni"> {
  onDemandPrice: number;
  labels: Record<string, string>;
  allocatable: Record<string, string>;
}

interface Facts {
  region: string;
  pricesAsOf: string;
  source: string;
  instanceTypes: TypeFacts[];
}

const TARGET = new URL("../src/cloud/aws/catalog/us-east-1.generated.json", import.meta.url);

function machineTypeOf({ labels, allocatable, ...facts }: TypeFacts): MachineType {
  const label = (name: string): string | undefined => labels[`karpenter.k8s.aws/instance-${name}`];
  const number = (text: string | undefined): number | undefined => (text === undefined ? undefined : Number(text));
  return {
    ...facts,
    hypervisor: label("hypervisor") ?? "",
    cpuManufacturer: label("cpu-manufacturer") ?? "",
    clockMhz: number(label("cpu-sustained-clock-speed-mhz")) ?? 0,
    encryptsInTransit: label("encryption-in-transit-supported") === "true",
    ebsMbps: number(label("ebs-bandwidth")),
    networkMbps: number(label("network-bandwidth")),
    localNvmeGB: number(label("local-nvme")),
    podEnis: number(allocatable["vpc.amazonaws.com/pod-eni"]),
    efas: number(allocatable["vpc.amazonaws.com/efa"]),
    gpuManufacturer: label("gpu-manufacturer"),
    gpuName: label("gpu-name"),
    gpuCount: number(label("gpu-count")),
    gpuMemoryMiB: number(label("gpu-memory")),
    acceleratorName: label("accelerator-name"),
    acceleratorCount: number(label("accelerator-count")),
    neuronCores: number(allocatable["aws.amazon.com/neuroncore"]),
  };
}

const [path] = process.argv.slice(2);
if (!path) {
  console.error("Usage: tsx scripts/generate-catalog.ts FACTS.json");
  process.exit(2);
}
const { region, pricesAsOf, source, instanceTypes }: Facts = JSON.parse(readFileSync(path, "utf8"));
const text = encodeCatalog({ region, pricesAsOf, source, types: instanceTypes.map(machineTypeOf) });
const { types } = parseCatalog(text, path);
writeFileSync(TARGET, text);
console.error(`Wrote ${types.length} instance types with prices of ${pricesAsOf}.`);
