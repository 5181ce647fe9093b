import { INSTANCE_TYPE_LABEL } from "./names.ts";
import { allows, type Labels, type Selector } from "./requirements.ts";
import type { Resources } from "./resources.ts";

export type CapacityType = "reserved" | "spot" | "on-demand";

export interface Reservation {
  readonly id: string;
  /** Instances that can still start in it. NodePools that share a reservation share this count. */
  readonly available: number;
}

/** One way to buy an instance type. */
export interface Offering {
  readonly zone: string;
  readonly capacityType: CapacityType;
  /** What it adds to its type's labels: zone, capacity type and the like. Shared between types, so it can key a Map. */
  readonly labels: Labels;
  /** Dollars for the instance alone. Reserved capacity is paid for already, so its price is next to nothing. */
  readonly pricePerHour: number;
  readonly priceIsEstimate: boolean;
  /** False while it is sold out. */
  readonly available: boolean;
  readonly reservation?: Reservation;
}

/** An instance type as one node class would boot it. */
export interface InstanceType {
  readonly name: string;
  readonly family: string;
  readonly labels: Labels;
  /** Labels that the launch may choose, with their values, the default first: tenancy, for one. */
  readonly labelChoices?: Readonly<Record<string, readonly string[]>>;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** Volumes that it can attach, by CSI driver. A driver that is not named has no limit. */
  readonly attachLimits: Resources;
  /** Dollars for its disks. Decisions weigh it; reported prices leave it out. */
  readonly diskCostPerHour: number;
  /** Bare metal or accelerated: never an alternative for pods that an ordinary type holds. */
  readonly special: boolean;
  readonly offerings: readonly Offering[];
}

/** Offerings to avoid for a while. A field that is left out matches any value. */
export interface SoldOut {
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: CapacityType;
  readonly reservationId?: string;
}

const indexes = new WeakMap<readonly InstanceType[], ReadonlyMap<string, InstanceType>>();

export function typeNamed(types: readonly InstanceType[], name: string | undefined): InstanceType | undefined {
  let index = indexes.get(types);
  if (!index) {
    index = new Map(types.map((type) => [type.name, type]));
    indexes.set(types, index);
  }
  return name === undefined ? undefined : index.get(name);
}

/** Those that the requirements allow by name. A NodeClaim lists up to 60 of several hundred. */
export function typesListedIn(types: readonly InstanceType[], requirements: Selector): readonly InstanceType[] {
  const onType = requirements.filter(({ key }) => key === INSTANCE_TYPE_LABEL);
  const list = onType.find(({ operator }) => operator === "In");
  const listed = list && new Set(list.values);
  return types.filter(
    ({ name }) => (listed?.has(name) ?? true) && onType.every((each) => each === list || allows(each, name)),
  );
}
