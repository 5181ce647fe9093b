import type { SecurityGroup, Subnet } from "@aws-sdk/client-ec2";
import type { Ec2NodeClassStatus } from "../../../api/ec2-node-class.ts";
import { type Aws, listAll } from "../api/client.ts";
import type { PlacementGroup } from "../instance-types.ts";
import type { Spec, SubnetStatus } from "../spec.ts";
import { findAny, optionalFilter, tagFilters } from "./filters.ts";

export interface FoundSubnet extends SubnetStatus {
  readonly freeAddresses: number;
}

type Term = { id?: string; name?: string; tags?: Readonly<Record<string, string>> };

/** Most free addresses first. A term without a filter would match the whole account, so it matches nothing. */
export async function findSubnets(aws: Aws, spec: Spec): Promise<FoundSubnet[]> {
  const find = async ({ id, tags }: Term): Promise<Subnet[]> => {
    const Filters = [...optionalFilter("subnet-id", id), ...tagFilters(tags)];
    if (Filters.length === 0) return [];
    return listAll(aws, "ec2:DescribeSubnets", { Filters, MaxResults: 500 }, (page) => page.Subnets);
  };
  const subnets = await findAny(spec.subnetSelectorTerms, find, (subnet) => subnet.SubnetId);
  return subnets
    .map((subnet) => ({
      id: subnet.SubnetId ?? "",
      zone: subnet.AvailabilityZone ?? "",
      zoneID: subnet.AvailabilityZoneId,
      freeAddresses: subnet.AvailableIpAddressCount ?? 0,
    }))
    .sort((a, b) => b.freeAddresses - a.freeAddresses);
}

export async function findSecurityGroups(
  aws: Aws,
  spec: Spec,
): Promise<NonNullable<Ec2NodeClassStatus["securityGroups"]>> {
  const find = async ({ id, name, tags }: Term): Promise<SecurityGroup[]> => {
    const Filters = [...optionalFilter("group-id", id), ...optionalFilter("group-name", name), ...tagFilters(tags)];
    if (Filters.length === 0) return [];
    return listAll(aws, "ec2:DescribeSecurityGroups", { Filters, MaxResults: 500 }, (page) => page.SecurityGroups);
  };
  const groups = await findAny(spec.securityGroupSelectorTerms, find, (group) => group.GroupId);
  return groups.map((group) => ({ id: group.GroupId ?? "", name: group.GroupName }));
}

export async function findPlacementGroup(
  aws: Aws,
  { placementGroupSelector }: Spec,
): Promise<PlacementGroup | undefined> {
  if (!placementGroupSelector) return undefined;
  const { id, name = "" } = placementGroupSelector;
  const selector = id ? { GroupIds: [id] } : { GroupNames: [name] };
  const { PlacementGroups = [] } = await aws.call("ec2:DescribePlacementGroups", selector);
  const group = PlacementGroups.find((each) => each.State === "available");
  return group?.GroupId ? { id: group.GroupId, strategy: group.Strategy ?? "" } : undefined;
}
