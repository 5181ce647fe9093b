import type { CapacityReservation } from "@aws-sdk/client-ec2";
import { millisOf, timestampOf } from "../../../api/core/meta.ts";
import { type Aws, listAll } from "../api/client.ts";
import { ignoring } from "../api/errors.ts";
import type { ReservationStatus, Spec } from "../spec.ts";
import { filter } from "../tags.ts";
import { findAny, optionalFilter, tagFilters } from "./filters.ts";

/** EC2 starts to end a Capacity Block's instances 30 minutes before the block's end. This leaves 10 for the drain. */
const BLOCK_CLOSES_MILLIS = 40 * 60_000;

type Term = NonNullable<Spec["capacityReservationSelectorTerms"]>[number];

export function isExpiring({ reservationType, endTime }: ReservationStatus, nowMillis: number): boolean {
  const end = millisOf(endTime);
  return reservationType === "capacity-block" && end !== undefined && nowMillis >= end - BLOCK_CLOSES_MILLIS;
}

function statusOf(found: CapacityReservation, nowMillis: number): ReservationStatus {
  const status: ReservationStatus = {
    id: found.CapacityReservationId ?? "",
    ownerID: found.OwnerId ?? "",
    availabilityZone: found.AvailabilityZone ?? "",
    instanceType: found.InstanceType ?? "",
    instanceMatchCriteria: found.InstanceMatchCriteria ?? "open",
    reservationType: found.ReservationType === "capacity-block" ? "capacity-block" : "default",
    interruptible: found.Interruptible ?? false,
    availableInstanceCount: found.AvailableInstanceCount ?? 0,
    ...(found.EndDate && { endTime: timestampOf(found.EndDate.getTime()) }),
  };
  return { ...status, state: isExpiring(status, nowMillis) ? "expiring" : "active" };
}

export async function findReservations(aws: Aws, spec: Spec): Promise<ReservationStatus[]> {
  const find = async ({ id, ownerID, instanceMatchCriteria, tags }: Term): Promise<CapacityReservation[]> => {
    const filters = [
      ...optionalFilter("owner-id", ownerID),
      ...optionalFilter("instance-match-criteria", instanceMatchCriteria),
      ...tagFilters(tags),
    ];
    if (!id && filters.length === 0) return [];
    const Filters = [...filters, filter("state", "active")];
    const input = id ? { Filters, CapacityReservationIds: [id] } : { Filters, MaxResults: 1000 };
    const listing = listAll(aws, "ec2:DescribeCapacityReservations", input, (page) => page.CapacityReservations);
    return (await listing.catch(ignoring(/^InvalidCapacityReservationId\./))) ?? [];
  };
  const found = await findAny(spec.capacityReservationSelectorTerms, find, (each) => each.CapacityReservationId);
  const nowMillis = aws.clock.nowMillis();
  return found
    .filter(({ EndDate }) => !EndDate || EndDate.getTime() > nowMillis)
    .map((each) => statusOf(each, nowMillis));
}
