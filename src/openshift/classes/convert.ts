import type { StringMap } from "../../api/core/meta.ts";
import { type Ec2NodeClassSpec, type Ec2NodeClassStatus, instanceTags } from "../../api/ec2-node-class.ts";
import type { ResourceTag } from "../../api/openshift.ts";
import {
  type OpenshiftNodeClassSpec,
  type OpenshiftNodeClassStatus,
  TYPED_KUBELET_FIELDS,
} from "../../api/openshift-node-class.ts";

export const DEFAULT_CLASS = "default";
/** On an EC2NodeClass that Tenon generated. */
export const DERIVED_LABEL = "tenon.sh/generated";

/** What a class takes from its cluster. */
export interface ClusterFacts {
  readonly infraId: string;
  readonly instanceProfile?: string;
  readonly tags: readonly ResourceTag[];
}

/** What a class takes from its release. */
export type BootFields = Pick<Ec2NodeClassSpec, "userData" | "amiSelectorTerms">;

type Selectors = Pick<Ec2NodeClassSpec, "subnetSelectorTerms" | "securityGroupSelectorTerms">;
type Item<List> = NonNullable<List> extends readonly (infer Element)[] ? Element : never;
type Disk = Item<Ec2NodeClassSpec["blockDeviceMappings"]>;

const USUAL_DISK: Disk = { deviceName: "/dev/xvda", ebs: { volumeSize: "120Gi", volumeType: "gp3", encrypted: true } };

/** The whole spec of the class `default`. */
export function defaultSelectors(infraId: string): Selectors {
  return {
    subnetSelectorTerms: [
      { tags: { "kubernetes.io/role/internal-elb": "1", [`kubernetes.io/cluster/${infraId}`]: "*" } },
    ],
    securityGroupSelectorTerms: [{ tags: { "karpenter.sh/discovery": infraId } }],
  };
}

function lower<Word extends string>(word: Word | undefined): Lowercase<Word> | undefined {
  return word?.toLowerCase() as Lowercase<Word> | undefined;
}

/** An unset field stays unset. */
function is<Word extends string>(word: Word | undefined, meaningTrue: NoInfer<Word>): boolean | undefined {
  return word === undefined ? undefined : word === meaningTrue;
}

/** As an API server would store it. */
function withoutUnset<T>(value: T): T {
  return JSON.parse(JSON.stringify(value));
}

function diskOf({ deviceName, rootVolume, ebs }: Item<OpenshiftNodeClassSpec["blockDeviceMappings"]>): Disk {
  const { volumeSizeGiB, volumeType, encrypted, deleteOnTermination, ...same } = ebs ?? {};
  return {
    deviceName,
    rootVolume: rootVolume === "RootVolume" || undefined,
    ebs: ebs && {
      ...same,
      volumeSize: volumeSizeGiB === undefined ? undefined : `${volumeSizeGiB}Gi`,
      volumeType: lower(volumeType),
      encrypted: is(encrypted, "Encrypted"),
      deleteOnTermination: is(deleteOnTermination, "Delete"),
    },
  };
}

/** `lost` are the keys for which the cluster's value replaces the class's. */
export function mergeTags(own: StringMap = {}, { tags }: ClusterFacts): { tags: StringMap; lost: string[] } {
  const allowed = tags.filter(({ key, value }) => instanceTags.safeParse({ [key]: value }).success);
  const winning = allowed.filter(({ key, overridePolicy }) => overridePolicy !== "Allow" || !Object.hasOwn(own, key));
  return {
    tags: { ...own, ...Object.fromEntries(winning.map(({ key, value }) => [key, value])) },
    lost: winning.filter(({ key, value }) => Object.hasOwn(own, key) && own[key] !== value).map(({ key }) => key),
  };
}

function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined;
}

export function ec2SpecOf(spec: OpenshiftNodeClassSpec, cluster: ClusterFacts, boot: BootFields): Ec2NodeClassSpec {
  const usual = defaultSelectors(cluster.infraId);
  const { access, httpIPProtocol, httpPutResponseHopLimit = 1, httpTokens = "Required" } = spec.metadataOptions ?? {};
  const kubelet = Object.entries(spec.kubelet ?? {}).filter(([field]) => TYPED_KUBELET_FIELDS.includes(field));
  return withoutUnset({
    amiFamily: "Custom",
    amiSelectorTerms: boot.amiSelectorTerms,
    userData: boot.userData,
    instanceProfile: cluster.instanceProfile,
    subnetSelectorTerms: spec.subnetSelectorTerms ?? usual.subnetSelectorTerms,
    securityGroupSelectorTerms: spec.securityGroupSelectorTerms ?? usual.securityGroupSelectorTerms,
    capacityReservationSelectorTerms: spec.capacityReservationSelectorTerms?.map((term) => ({
      ...term,
      instanceMatchCriteria: lower(term.instanceMatchCriteria),
    })),
    associatePublicIPAddress: is(spec.ipAddressAssociation, "Public"),
    detailedMonitoring: is(spec.monitoring, "Detailed"),
    instanceStorePolicy: spec.instanceStorePolicy,
    tags: unlessEmpty(mergeTags(spec.tags, cluster).tags),
    blockDeviceMappings: spec.blockDeviceMappings?.map(diskOf) ?? [USUAL_DISK],
    metadataOptions: {
      httpEndpoint: access === "None" ? "disabled" : "enabled",
      httpProtocolIPv6: httpIPProtocol === "IPv6" ? "enabled" : "disabled",
      httpPutResponseHopLimit,
      httpTokens: lower(httpTokens),
    },
    kubelet: unlessEmpty(Object.fromEntries(kubelet)),
  });
}

/** What the selectors found. HyperShift's CRD takes no empty list, and none of more than 100. */
export function mirroredStatus(status: Ec2NodeClassStatus | undefined): OpenshiftNodeClassStatus {
  const listed = <T>(list: T[] | undefined): T[] | undefined => unlessEmpty(list?.slice(0, 100));
  return withoutUnset({
    subnets: listed(status?.subnets),
    securityGroups: listed(status?.securityGroups),
    capacityReservations: listed(status?.capacityReservations)?.map((each) => ({
      id: each.id,
      ownerID: each.ownerID,
      availabilityZone: each.availabilityZone,
      instanceType: each.instanceType,
      endTime: each.endTime,
      instanceMatchCriteria: each.instanceMatchCriteria === "open" ? "Open" : "Targeted",
      reservationType: each.reservationType === "capacity-block" ? "CapacityBlock" : "Default",
      state: each.state === "expiring" ? "Expiring" : "Active",
    })),
  });
}
