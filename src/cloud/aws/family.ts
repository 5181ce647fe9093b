import type { Disk, Spec } from "./spec.ts";

export interface ImageFamily {
  readonly name: string;
  /** How it reads user data. `Custom` takes the user's as it is. */
  readonly boot: "NodeConfig" | "BootstrapScript" | "Toml" | "PowerShell" | "Custom";
  readonly windowsBuild?: string;
  /** Sizes in GiB by device. Pods' ephemeral storage is on the last. */
  readonly defaultDisks: Readonly<Record<string, number>>;
}

const LINUX_DISKS = { "/dev/xvda": 20 };
const WINDOWS = { boot: "PowerShell", defaultDisks: { "/dev/sda1": 50 } } as const;
const CUSTOM: ImageFamily = { name: "Custom", boot: "Custom", defaultDisks: {} };
const FAMILIES: readonly ImageFamily[] = [
  { name: "AL2023", boot: "NodeConfig", defaultDisks: LINUX_DISKS },
  { name: "AL2", boot: "BootstrapScript", defaultDisks: LINUX_DISKS },
  { name: "Bottlerocket", boot: "Toml", defaultDisks: { "/dev/xvda": 4, "/dev/xvdb": 20 } },
  { name: "Windows2019", windowsBuild: "10.0.17763", ...WINDOWS },
  { name: "Windows2022", windowsBuild: "10.0.20348", ...WINDOWS },
  { name: "Windows2025", windowsBuild: "10.0.26100", ...WINDOWS },
];

function familyNamed(name: string | undefined): ImageFamily {
  return FAMILIES.find((family) => family.name.toLowerCase() === name?.toLowerCase()) ?? CUSTOM;
}

export interface Alias {
  readonly family: ImageFamily;
  /** `latest`, or a release such as `v20240625`. */
  readonly version: string;
}

/** The class's alias. A family without any selector term stands for its latest image. */
export function aliasOf({ amiSelectorTerms = [], amiFamily }: Spec): Alias | undefined {
  const alias = amiSelectorTerms.length === 0 ? amiFamily : amiSelectorTerms.find((term) => term.alias)?.alias;
  const [name, version = "latest"] = alias?.split("@") ?? [];
  const family = familyNamed(name);
  return family === CUSTOM ? undefined : { family, version };
}

export function imageFamilyOf(spec: Spec): ImageFamily {
  return spec.amiFamily ? familyNamed(spec.amiFamily) : (aliasOf(spec)?.family ?? CUSTOM);
}

/** The volumes that an instance starts with. Any mapping of the user's replaces all of the family's. */
export function disksOf(spec: Spec): readonly Disk[] {
  if (spec.blockDeviceMappings?.length) return spec.blockDeviceMappings;
  return Object.entries(imageFamilyOf(spec).defaultDisks).map(([deviceName, size]) => ({
    deviceName,
    ebs: { volumeSize: `${size}Gi`, volumeType: "gp3", encrypted: true },
  }));
}
