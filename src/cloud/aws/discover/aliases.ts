import type { SelectorRequirement } from "../../../api/core/meta.ts";
import { OS_LABEL } from "../../../api/names.ts";
import type { Alias } from "../family.ts";
import { LABELS } from "../names.ts";

export interface AliasParameter {
  /** Of the SSM parameter that holds the image's id. */
  readonly name: string;
  /** The image serves types that meet any one of these, beside its architecture. */
  readonly variants: readonly (readonly SelectorRequirement[])[];
}

const STANDARD = [
  { key: LABELS.gpuCount, operator: "DoesNotExist" },
  { key: LABELS.acceleratorCount, operator: "DoesNotExist" },
];
const NVIDIA = [{ key: LABELS.gpuCount, operator: "Exists" }];
const NEURON = [{ key: LABELS.acceleratorCount, operator: "Exists" }];

function amazonLinux(kubernetes: string, folder: string, release: string, version: string): string {
  const leaf = version === "latest" ? "recommended" : `amazon-eks-${release}-${kubernetes}-${version}`;
  return `/aws/service/eks/optimized-ami/${kubernetes}/${folder}/${leaf}/image_id`;
}

function al2023(kubernetes: string, version: string): AliasParameter[] {
  const image = (arch: string, variant: string, requirements: SelectorRequirement[]): AliasParameter => ({
    name: amazonLinux(kubernetes, `amazon-linux-2023/${arch}/${variant}`, `node-al2023-${arch}-${variant}`, version),
    variants: [requirements],
  });
  const onBoth = ["x86_64", "arm64"].flatMap((arch) => [
    image(arch, "standard", STANDARD),
    image(arch, "nvidia", NVIDIA),
  ]);
  return [...onBoth, image("x86_64", "neuron", NEURON)];
}

function al2(kubernetes: string, version: string): AliasParameter[] {
  return [
    { name: amazonLinux(kubernetes, "amazon-linux-2", "node", version), variants: [STANDARD] },
    { name: amazonLinux(kubernetes, "amazon-linux-2-arm64", "arm64-node", version), variants: [STANDARD] },
    { name: amazonLinux(kubernetes, "amazon-linux-2-gpu", "gpu-node", version), variants: [NVIDIA, NEURON] },
  ];
}

function bottlerocket(kubernetes: string, version: string): AliasParameter[] {
  const name = (flavour: string, arch: string): string =>
    `/aws/service/bottlerocket/aws-k8s-${kubernetes}${flavour}/${arch}/${version.replace(/^v/, "")}/image_id`;
  return [
    { name: name("", "x86_64"), variants: [STANDARD, NEURON] },
    { name: name("", "arm64"), variants: [STANDARD] },
    { name: name("-nvidia", "x86_64"), variants: [NVIDIA] },
    { name: name("-nvidia", "arm64"), variants: [NVIDIA] },
  ];
}

/** Where AWS publishes an alias's images for a Kubernetes version such as `1.34`. */
export function parametersOf({ family, version }: Alias, kubernetes: string): AliasParameter[] {
  if (family.name === "AL2023") return al2023(kubernetes, version);
  if (family.name === "AL2") return al2(kubernetes, version);
  if (!family.windowsBuild) return bottlerocket(kubernetes, version);
  const image = `Windows_Server-${family.name.slice(-4)}-English-Core-EKS_Optimized-${kubernetes}`;
  const requirements = [
    { key: OS_LABEL, operator: "In", values: ["windows"] },
    { key: LABELS.windowsBuild, operator: "In", values: [family.windowsBuild] },
  ];
  return [{ name: `/aws/service/ami-windows-latest/${image}/image_id`, variants: [requirements] }];
}
