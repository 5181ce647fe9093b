import type { Ec2NodeClassObject, Ec2NodeClassStatus } from "../../api/ec2-node-class.ts";
import { ARCH_LABEL, CAPACITY_TYPE_LABEL } from "../../api/names.ts";
import type { InstanceType, Offering, SoldOut } from "../../model/offering.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Platform } from "../../snapshot/platform.ts";
import type { SimulatedReservation } from "./behaviour.ts";
import type { Environment } from "./environment.ts";
import { hexOf } from "./records.ts";

const RESERVATION_LABEL = "karpenter.k8s.aws/capacity-reservation-id";
const RESERVATION_TYPE_LABEL = "karpenter.k8s.aws/capacity-reservation-type";
/** Paid for already; what is left of the price only ranks reservations among themselves. */
const RESERVED_PRICE_SHARE = 1e-7;
const CONDITIONS = [
  "AMIsReady",
  "SubnetsReady",
  "SecurityGroupsReady",
  "InstanceProfileReady",
  "ValidationSucceeded",
  "Ready",
];

/** What the simulated cloud has for sale. */
export class Market {
  readonly #environment: Environment;
  readonly #platform: Platform;
  readonly #withReservations = new WeakMap<readonly InstanceType[], { key: string; types: InstanceType[] }>();
  readonly #resolved = new WeakMap<Ec2NodeClassObject, { imageVersion: number; status: Ec2NodeClassStatus }>();
  /** The reservations of instances whose records are being written, by instance. */
  readonly #promised = new Map<string, string | undefined>();

  constructor(environment: Environment, platform: Platform) {
    this.#environment = environment;
    this.#platform = platform;
  }

  /** Every selector finds something: a subnet in each zone, one security group and an image per architecture. */
  resolve(nodeClass: Ec2NodeClassObject): Ec2NodeClassStatus {
    const { imageVersion } = this.#environment.behaviour;
    const known = this.#resolved.get(nodeClass);
    if (known?.imageVersion === imageVersion) return known.status;
    const status = this.#statusOf(nodeClass);
    this.#resolved.set(nodeClass, { imageVersion, status });
    return status;
  }

  #statusOf(nodeClass: Ec2NodeClassObject): Ec2NodeClassStatus {
    const { name } = nodeClass.metadata;
    const places =
      nodeClass.status?.subnets ?? this.#platform.instanceTypes(nodeClass).flatMap((type) => type.offerings);
    const zones = places.map(({ zone }) => zone);
    return {
      subnets: [...new Set(zones)].sort().map((zone) => ({ id: `subnet-${hexOf(zone)}`, zone })),
      securityGroups: [{ id: `sg-${hexOf(name)}`, name }],
      amis: ["amd64", "arm64"].map((arch) => ({
        id: this.imageId(nodeClass, arch),
        name: `simulated-${arch}-v${this.#environment.behaviour.imageVersion}`,
        requirements: [{ key: ARCH_LABEL, operator: "In", values: [arch] }],
      })),
      instanceProfile: `simulated-${name}`,
      conditions: CONDITIONS.map((type) => ({ type, status: "True", reason: type, message: "" })),
    };
  }

  imageId(nodeClass: Ec2NodeClassObject, arch: string | undefined): string {
    const { imageVersion } = this.#environment.behaviour;
    return `ami-${hexOf(JSON.stringify([nodeClass.spec.amiSelectorTerms, arch, imageVersion]))}`;
  }

  instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[] {
    const plain = this.#platform.instanceTypes(nodeClass);
    const { reservations } = this.#environment.behaviour;
    if (reservations.length === 0 || !nodeClass.spec.capacityReservationSelectorTerms) return plain;
    const open = reservations.map((reservation) => ({ ...reservation, count: this.#roomIn(reservation.id) }));
    const key = JSON.stringify(open);
    const known = this.#withReservations.get(plain);
    if (known?.key === key) return known.types;
    const types = plain.map((type) => withReservations(type, open));
    this.#withReservations.set(plain, { key, types });
    return types;
  }

  /** How a choice is sold out, if it is. */
  refusal({ instanceType, offering }: Choice): SoldOut | undefined {
    const reservationId = offering.reservation?.id;
    const asked = { instanceType: instanceType.name, zone: offering.zone, capacityType: offering.capacityType };
    const whole: SoldOut = { ...asked, ...(reservationId && { reservationId }) };
    if (reservationId && this.#roomIn(reservationId) === 0) return whole;
    const covers = (gone: SoldOut): boolean =>
      Object.entries(gone).every(([key, value]) => value === undefined || whole[key as keyof SoldOut] === value);
    return this.#environment.behaviour.soldOut.some(covers) ? whole : undefined;
  }

  /** Keeps the offering's place in its reservation while the instance is being recorded. */
  async holding<T>(id: string, { reservation }: Offering, record: () => Promise<T>): Promise<T> {
    this.#promised.set(id, reservation?.id);
    return record().finally(() => this.#promised.delete(id));
  }

  #roomIn(id: string): number {
    const { behaviour, records } = this.#environment;
    const users = new Map(this.#promised);
    for (const record of records.live()) users.set(record.id, record.instance.reservationId);
    const count = behaviour.reservations.find((reservation) => reservation.id === id)?.count ?? 0;
    return Math.max(count - [...users.values()].filter((used) => used === id).length, 0);
  }
}

function withReservations(type: InstanceType, reservations: readonly SimulatedReservation[]): InstanceType {
  const reserved = reservations.flatMap(({ id, instanceType, zone, count }): Offering[] => {
    const base = type.offerings.find((offering) => offering.zone === zone && offering.capacityType === "on-demand");
    if (instanceType !== type.name || !base) return [];
    const own = { [CAPACITY_TYPE_LABEL]: "reserved", [RESERVATION_LABEL]: id, [RESERVATION_TYPE_LABEL]: "default" };
    const price = { pricePerHour: base.pricePerHour * RESERVED_PRICE_SHARE };
    const stock = { available: count > 0, reservation: { id, available: count } };
    return [{ ...base, ...price, ...stock, capacityType: "reserved", labels: { ...base.labels, ...own } }];
  });
  return reserved.length === 0 ? type : { ...type, offerings: [...reserved, ...type.offerings] };
}
