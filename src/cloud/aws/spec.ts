import type { Ec2NodeClassSpec, Ec2NodeClassStatus } from "../../api/ec2-node-class.ts";

/** Partial, so that a function can be given just the fields that it reads. */
export type Spec = Partial<Ec2NodeClassSpec>;
export type Disk = NonNullable<Spec["blockDeviceMappings"]>[number];

export type SubnetStatus = NonNullable<Ec2NodeClassStatus["subnets"]>[number];
export type ImageStatus = NonNullable<Ec2NodeClassStatus["amis"]>[number];
export type ReservationStatus = NonNullable<Ec2NodeClassStatus["capacityReservations"]>[number];
