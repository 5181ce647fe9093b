import type { Instance as Ec2Instance } from "@aws-sdk/client-ec2";
import { isTrue } from "../../api/core/meta.ts";
import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import type { PlacementGroup } from "./instance-types.ts";
import { reservationOf } from "./instances.ts";

/** A selector that finds nothing, or that could not be looked up, drifts no node: no better one could be launched. */
export function instanceDrift(
  instance: Ec2Instance,
  { spec, status = {} }: Ec2NodeClassObject,
  placementGroup: PlacementGroup | undefined,
): string | undefined {
  const found = (condition: string, list: readonly { id: string }[] = []): string[] | undefined =>
    isTrue(status.conditions, condition) ? list.map(({ id }) => id).sort() : undefined;

  const groups = found("SecurityGroupsReady", status.securityGroups);
  // Other interfaces belong to the CNI, which may give them groups of its own.
  const primary = instance.NetworkInterfaces?.find(
    ({ Attachment }) => Attachment?.DeviceIndex === 0 && !Attachment.NetworkCardIndex,
  );
  const attached = (primary?.Groups ?? instance.SecurityGroups ?? []).map(({ GroupId }) => GroupId).sort();
  if (groups?.length && attached.length > 0 && attached.join() !== groups.join()) return "SecurityGroupDrift";

  const subnets = found("SubnetsReady", status.subnets);
  if (subnets?.length && instance.SubnetId && !subnets.includes(instance.SubnetId)) return "SubnetDrift";

  const reservation = reservationOf(instance);
  const reservations = found("CapacityReservationsReady", status.capacityReservations);
  if (reservation && reservations && !reservations.includes(reservation)) return "CapacityReservationDrift";

  const placementKnown = placementGroup !== undefined || !spec.placementGroupSelector;
  if (placementKnown && (instance.Placement?.GroupId || undefined) !== placementGroup?.id) return "PlacementGroupDrift";
  return undefined;
}
