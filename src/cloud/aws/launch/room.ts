import type { Clock } from "../../../runtime/clock.ts";
import { Memory } from "../api/memory.ts";
import type { FoundSubnet } from "../discover/network.ts";
import type { ReservationStatus, SubnetStatus } from "../spec.ts";

const FULL_MILLIS = 3 * 60_000;
/** Long enough to outlast an outage of discovery, since a Capacity Block's end must not be missed. */
const KNOWN_MILLIS = 24 * 3_600_000;

/** Free addresses in subnets and free places in reservations: what discovery last saw, less the launches since. */
export class Room {
  readonly #addresses: Memory<number>;
  readonly #fullSubnets: Memory<true>;
  readonly #reservations: Memory<ReservationStatus>;

  constructor(clock: Clock) {
    this.#addresses = new Memory(clock, KNOWN_MILLIS);
    this.#fullSubnets = new Memory(clock, FULL_MILLIS);
    this.#reservations = new Memory(clock, KNOWN_MILLIS);
  }

  sawSubnets(subnets: readonly FoundSubnet[]): void {
    for (const { id, freeAddresses } of subnets) this.#addresses.set(id, freeAddresses);
  }

  /** Before any discovery the first wins, since a status lists the emptiest first. */
  bestSubnet(subnets: readonly SubnetStatus[], zone: string): string | undefined {
    const free = ({ id }: SubnetStatus): number => this.#addresses.get(id) ?? 0;
    const open = subnets.filter((subnet) => subnet.zone === zone && !this.#fullSubnets.get(subnet.id));
    return open.sort((a, b) => free(b) - free(a))[0]?.id;
  }

  takeAddresses(subnetId: string, count: number): void {
    this.#addresses.set(subnetId, (this.#addresses.get(subnetId) ?? 0) - count);
  }

  markFull(subnetId: string): void {
    this.#fullSubnets.set(subnetId, true);
  }

  sawReservations(reservations: readonly ReservationStatus[]): void {
    for (const reservation of reservations) this.#reservations.set(reservation.id, reservation);
  }

  reservations(): ReservationStatus[] {
    return this.#reservations.values();
  }

  placesIn(reservationId: string): number | undefined {
    return this.#reservations.get(reservationId)?.availableInstanceCount;
  }

  takePlaces(reservationId: string, count: number): void {
    const known = this.#reservations.get(reservationId);
    if (!known) return;
    const availableInstanceCount = Math.max((known.availableInstanceCount ?? 0) - count, 0);
    this.#reservations.set(reservationId, { ...known, availableInstanceCount });
  }
}
