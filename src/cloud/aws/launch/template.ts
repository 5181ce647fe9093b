import type {
  CreateLaunchTemplateRequest,
  LaunchTemplateInstanceNetworkInterfaceSpecificationRequest as Interface,
  RequestLaunchTemplateData,
} from "@aws-sdk/client-ec2";
import type { Ec2NodeClassObject } from "../../../api/ec2-node-class.ts";
import { digestOf } from "../digest.ts";
import { diskGiB } from "../disks.ts";
import { disksOf } from "../family.ts";
import { DEFAULT_METADATA_OPTIONS } from "../node-class-hash.ts";
import type { Spec } from "../spec.ts";
import { ownershipTags, tagList } from "../tags.ts";
import type { ClusterIdentity } from "../user-data/boot.ts";
import { type NodeIdentity, renderUserData } from "../user-data/render.ts";

export const TEMPLATE_PREFIX = "tenon.sh/";

export type ReservationKind = "default" | "capacity-block" | "interruptible";

/** All that differs between the templates of one node class. The image and the subnet go in the fleet's overrides. */
export interface Variant extends NodeIdentity {
  readonly nodePool: string;
  readonly efas: number;
  readonly dedicated: boolean;
  readonly placementGroupId?: string;
  readonly reservation?: { readonly id: string; readonly kind: ReservationKind };
}

export type Template = CreateLaunchTemplateRequest & { LaunchTemplateName: string };

const MARKETS = { "capacity-block": "capacity-block", interruptible: "interruptible-capacity-reservation" } as const;

function interfacesOf({ spec, status }: Ec2NodeClassObject, efas: number, ipv6: boolean): Interface[] {
  const { connectionTracking: timeouts, ipPrefixCount, networkInterfaces = [] } = spec;
  const attached = { Groups: status?.securityGroups?.map(({ id }) => id).sort(), DeleteOnTermination: true };
  const addressed: Interface = {
    ...(ipv6 ? { Ipv6AddressCount: 1, Ipv6PrefixCount: ipPrefixCount } : { Ipv4PrefixCount: ipPrefixCount }),
    ConnectionTrackingSpecification: timeouts && {
      TcpEstablishedTimeout: timeouts.tcpEstablishedTimeout,
      UdpStreamTimeout: timeouts.udpStreamTimeout,
      UdpTimeout: timeouts.udpTimeout,
    },
  };
  const primary = { AssociatePublicIpAddress: spec.associatePublicIPAddress, PrimaryIpv6: ipv6 || undefined };
  const at = (NetworkCardIndex: number, DeviceIndex: number, InterfaceType: string): Interface => ({
    ...{ NetworkCardIndex, DeviceIndex, InterfaceType },
    ...attached,
    ...(InterfaceType !== "efa-only" && addressed),
    ...(NetworkCardIndex === 0 && DeviceIndex === 0 && primary),
  });
  if (networkInterfaces.length > 0) {
    return networkInterfaces.map((each) => at(each.networkCardIndex, each.deviceIndex, each.interfaceType));
  }
  if (efas > 0) return Array.from({ length: efas }, (_, card) => at(card, Math.min(card, 1), "efa"));
  return [{ DeviceIndex: 0, ...attached, ...addressed, ...primary }];
}

function mappingsOf(spec: Spec): RequestLaunchTemplateData["BlockDeviceMappings"] {
  const mappings = disksOf(spec).map((disk) => ({
    DeviceName: disk.deviceName,
    Ebs: disk.ebs && {
      // A volume that outlived its instance would be a leak that nothing sweeps.
      DeleteOnTermination: disk.ebs.deleteOnTermination ?? true,
      Encrypted: disk.ebs.encrypted,
      Iops: disk.ebs.iops,
      KmsKeyId: disk.ebs.kmsKeyID,
      SnapshotId: disk.ebs.snapshotID,
      Throughput: disk.ebs.throughput,
      VolumeInitializationRate: disk.ebs.volumeInitializationRate,
      VolumeSize: diskGiB(disk),
      VolumeType: disk.ebs.volumeType,
    },
  }));
  return mappings.length > 0 ? mappings : undefined;
}

function capacityOf({ reservation }: Variant): RequestLaunchTemplateData {
  // Without "none", an instance could slip into an open reservation that its class does not select.
  if (!reservation) return { CapacityReservationSpecification: { CapacityReservationPreference: "none" } };
  return {
    CapacityReservationSpecification: {
      CapacityReservationPreference: "capacity-reservations-only",
      CapacityReservationTarget: { CapacityReservationId: reservation.id },
    },
    InstanceMarketOptions: reservation.kind === "default" ? undefined : { MarketType: MARKETS[reservation.kind] },
  };
}

/** Named after its content, so a template never changes, and any process that needs it arrives at the same name. */
export function templateFor(cluster: ClusterIdentity, nodeClass: Ec2NodeClassObject, variant: Variant): Template {
  const { spec, status } = nodeClass;
  const { dedicated, placementGroupId } = variant;
  const Tags = tagList(ownershipTags(cluster.name, nodeClass, variant.nodePool));
  const metadata = { ...DEFAULT_METADATA_OPTIONS, ...spec.metadataOptions };
  const ipv6 = (cluster.serviceCidr ?? cluster.dnsAddress ?? "").includes(":");
  const profile = status?.instanceProfile ?? spec.instanceProfile;
  const nested = spec.cpuOptions?.nestedVirtualization;
  const data: RequestLaunchTemplateData = {
    IamInstanceProfile: profile ? { Name: profile } : undefined,
    UserData: Buffer.from(renderUserData(spec, cluster, variant)).toString("base64") || undefined,
    BlockDeviceMappings: mappingsOf(spec),
    NetworkInterfaces: interfacesOf(nodeClass, variant.efas, ipv6),
    MetadataOptions: {
      HttpEndpoint: metadata.httpEndpoint,
      HttpProtocolIpv6: metadata.httpProtocolIPv6,
      HttpPutResponseHopLimit: metadata.httpPutResponseHopLimit,
      HttpTokens: metadata.httpTokens,
      // An account may turn this on by default, and then EC2 refuses tag keys with a slash.
      InstanceMetadataTags: "disabled",
    },
    Monitoring: { Enabled: spec.detailedMonitoring ?? false },
    CpuOptions: nested && { NestedVirtualization: nested },
    Placement:
      dedicated || placementGroupId
        ? { Tenancy: dedicated ? "dedicated" : undefined, GroupId: placementGroupId }
        : undefined,
    ...capacityOf(variant),
    TagSpecifications: [
      { ResourceType: "network-interface", Tags },
      ...(variant.capacityType === "spot" ? [{ ResourceType: "spot-instances-request" as const, Tags }] : []),
    ],
  };
  return {
    LaunchTemplateName: TEMPLATE_PREFIX + digestOf(data, 32),
    LaunchTemplateData: data,
    TagSpecifications: [{ ResourceType: "launch-template", Tags }],
  };
}
