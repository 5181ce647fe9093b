import { CAPACITY_TYPE_LABEL, ZONE_LABEL } from "../../api/names.ts";
import type { CapacityType, InstanceType, Offering } from "../../model/offering.ts";
import type { Labels } from "../../model/requirements.ts";
import type { MachineType } from "./catalog/catalog.ts";
import { LABELS } from "./names.ts";
import type { ReservationStatus } from "./spec.ts";

/** Spot as a share of on-demand, where no real price is known. */
const ESTIMATED_SPOT_SHARE = 0.4;
/** A reservation is paid for already. What is left of the price only ranks reservations among themselves. */
const RESERVED_SHARE = 1e-7;

export interface Zone {
  readonly name: string;
  readonly id?: string;
}

function offeringLabels({ name, id }: Zone, capacityType: CapacityType): Labels {
  return { [ZONE_LABEL]: name, [CAPACITY_TYPE_LABEL]: capacityType, ...(id && { [LABELS.zoneId]: id }) };
}

/** `borrowed`: on-demand prices are another region's. All prices are for Linux, so under Windows they are too low. */
export function offererFor(
  zones: readonly Zone[],
  borrowed: boolean,
  windows: boolean,
): (type: MachineType) => Offering[] {
  const labelled = zones.map((zone) => ({
    zone: zone.name,
    onDemand: offeringLabels(zone, "on-demand"),
    spot: offeringLabels(zone, "spot"),
  }));
  return ({ zones: soldIn, onDemandPrice, spotPrices }: MachineType): Offering[] => {
    const offerings: Offering[] = [];
    for (const { zone, onDemand, spot } of labelled) {
      if (soldIn && !soldIn.includes(zone)) continue;
      const add = (
        capacityType: CapacityType,
        labels: Labels,
        pricePerHour: number,
        priceIsEstimate: boolean,
      ): void => {
        offerings.push({ zone, capacityType, labels, pricePerHour, priceIsEstimate, available: true });
      };
      add("on-demand", onDemand, onDemandPrice, borrowed || windows);
      const spotPrice = spotPrices ? spotPrices[zone] : Math.round(onDemandPrice * ESTIMATED_SPOT_SHARE * 1e6) / 1e6;
      if (spotPrice) add("spot", spot, spotPrice, windows || !spotPrices);
    }
    return offerings;
  };
}

export interface ReservationRoom extends ReservationStatus {
  readonly room: number;
}

export function withReservations(type: InstanceType, reservations: readonly ReservationRoom[]): InstanceType {
  const reserved = reservations.flatMap((reservation): Offering[] => {
    const { id, instanceType, availabilityZone, reservationType = "default", interruptible = false } = reservation;
    if (instanceType !== type.name) return [];
    const onDemand = type.offerings.find((each) => each.zone === availabilityZone && each.capacityType === "on-demand");
    if (!onDemand) return [];
    const room = reservation.state === "expiring" ? 0 : reservation.room;
    const labels = {
      ...onDemand.labels,
      [CAPACITY_TYPE_LABEL]: "reserved",
      [LABELS.reservationId]: id,
      [LABELS.reservationType]: reservationType,
      [LABELS.reservationInterruptible]: String(interruptible),
    };
    const price = { pricePerHour: onDemand.pricePerHour * RESERVED_SHARE, priceIsEstimate: false };
    const place = { zone: availabilityZone, capacityType: "reserved", labels } as const;
    return [{ ...place, ...price, available: room > 0, reservation: { id, available: room } }];
  });
  return reserved.length === 0 ? type : { ...type, offerings: [...reserved, ...type.offerings] };
}
