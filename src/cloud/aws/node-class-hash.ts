import { digestOf } from "./digest.ts";
import { diskBytes } from "./disks.ts";
import type { Distribution } from "./distribution.ts";
import { imageFamilyOf } from "./family.ts";
import { kubeletOf } from "./kubelet.ts";
import type { Spec } from "./spec.ts";

/** Selectors drift a node only through what they resolve to, and prefixes bear only on a node's first minutes. */
const UNHASHED = {
  subnetSelectorTerms: undefined,
  securityGroupSelectorTerms: undefined,
  amiSelectorTerms: undefined,
  capacityReservationSelectorTerms: undefined,
  ipPrefixCount: undefined,
};

export const DEFAULT_METADATA_OPTIONS = {
  httpEndpoint: "enabled",
  httpProtocolIPv6: "disabled",
  httpPutResponseHopLimit: 1,
  httpTokens: "required",
} as const;

function isEmpty(value: unknown): boolean {
  return (
    value === undefined ||
    value === null ||
    value === "" ||
    (typeof value === "object" && Object.keys(value).length === 0)
  );
}

function withoutEmpty(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}

function unordered(list: readonly object[] | undefined): string[] | undefined {
  return list?.map((each) => digestOf(each, 32)).sort();
}

/** Two ways to write the same node hash alike. A change to what is hashed needs a new `HASH_VERSION`. */
export function hashNodeClass(spec: Spec, distribution: Distribution): string {
  const disks = spec.blockDeviceMappings?.map((disk) => ({
    ...disk,
    rootVolume: disk.rootVolume || undefined,
    ebs: withoutEmpty({ ...disk.ebs, volumeSize: diskBytes(disk) }),
  }));
  const fields = {
    ...spec,
    ...UNHASHED,
    amiFamily: imageFamilyOf(spec).name,
    userData: spec.userData && distribution.userDataIdentity(spec.userData),
    detailedMonitoring: spec.detailedMonitoring || undefined,
    metadataOptions: { ...DEFAULT_METADATA_OPTIONS, ...spec.metadataOptions },
    kubelet: withoutEmpty({ ...spec.kubelet, ...kubeletOf(spec) }),
    blockDeviceMappings: unordered(disks),
    networkInterfaces: unordered(spec.networkInterfaces),
  };
  return digestOf(withoutEmpty(fields), 16);
}
