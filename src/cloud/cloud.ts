import type { StringMap } from "../api/core/meta.ts";
import type { Ec2NodeClassObject, Ec2NodeClassStatus } from "../api/ec2-node-class.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import type { CapacityType, InstanceType, SoldOut } from "../model/offering.ts";
import type { Resources } from "../model/resources.ts";
import type { Choice } from "../model/schedule.ts";

/** An instance that carries this cluster's ownership tags. The cloud never shows or ends any other. */
export interface Instance {
  readonly providerId: string;
  /** The NodeClaim that it was launched for, where that is known. */
  readonly claimName?: string;
  readonly nodePool: string;
  readonly state: "Pending" | "Running" | "Stopped" | "Terminating";
  readonly launchedAtMillis: number;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly imageId?: string;
  readonly reservationId?: string;
  /** Its DNS names and addresses, the one that its Node will be named after first. */
  readonly addresses: readonly string[];
}

export interface LaunchRequest {
  readonly claim: NodeClaimObject;
  readonly nodeClass: Ec2NodeClassObject;
  /** Best first, all of one capacity type. */
  readonly choices: readonly Choice[];
}

export interface Launched {
  readonly instance: Instance;
  /** Those of its type and offering. */
  readonly labels: StringMap;
  /** For the NodeClaim. */
  readonly annotations: StringMap;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** Choices that turned out to be sold out on the way. */
  readonly soldOut: readonly SoldOut[];
}

export class CloudError extends Error {
  /**
   * `SoldOut`: no instance started; try other choices. `Unauthorized` and `Invalid`: no instance started, and a person
   * must act. `Transient`: an instance may have started; repeat the same call.
   */
  readonly kind: "SoldOut" | "Unauthorized" | "Invalid" | "Transient";
  readonly soldOut: readonly SoldOut[];

  constructor(kind: CloudError["kind"], message: string, options?: ErrorOptions & { soldOut?: readonly SoldOut[] }) {
    super(message, options);
    this.kind = kind;
    this.soldOut = options?.soldOut ?? [];
  }
}

export interface Interruption {
  readonly providerId: string;
  /** A `Rebalance` is only advice; with every other kind the instance is going. */
  readonly kind: "Spot" | "Rebalance" | "Maintenance" | "Stopping" | "ReservationEnding" | "Impaired";
  readonly message: string;
}

export interface Cloud {
  /** Looks up what the class selects. Its conditions carry no times, and `Ready` is among them. */
  resolveNodeClass(nodeClass: Ec2NodeClassObject): Promise<Ec2NodeClassStatus>;
  /** Deletes what was made for a class that no NodeClaim uses any more. */
  releaseNodeClass(nodeClass: Ec2NodeClassObject): Promise<void>;
  /** From memory. Gives the same array until the class, a price or a reservation changes. */
  instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[];
  /** At most one instance ever starts for a NodeClaim, however often this is called, and by whichever process. */
  launch(request: LaunchRequest): Promise<Launched>;
  /** `undefined` only when it is known to be gone, never because a new instance is not visible yet. */
  get(providerId: string): Promise<Instance | undefined>;
  /** All that are not gone. One that has just started may be missing. */
  list(): Promise<Instance[]>;
  /** Starts the termination; `get` tells when it is over. One that is gone already is no error. */
  terminate(providerId: string): Promise<void>;
  /** Called once its Node has joined, also again after a restart: names the instance. */
  registered(providerId: string, claimName: string, nodeName: string): Promise<void>;
  /** How the instance differs from what its class resolves to now, such as `SubnetDrift`. Hashes aside. */
  drift(claim: NodeClaimObject, nodeClass: Ec2NodeClassObject): Promise<string | undefined>;
  /**
   * The leader's background work, until abort: refreshes prices, sweeps what it leaked and reports interruptions.
   * A notice whose handler rejects comes again.
   */
  run(onInterruption: (notice: Interruption) => Promise<void>, signal: AbortSignal): Promise<void>;
}
