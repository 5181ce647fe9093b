import type { Instance as Ec2Instance, Filter } from "@aws-sdk/client-ec2";
import { NODE_POOL_LABEL } from "../../api/names.ts";
import { CloudError, type Instance } from "../cloud.ts";
import { batched } from "./api/batch.ts";
import { type Aws, listAll } from "./api/client.ts";
import { hasCode, ignoring, isKind } from "./api/errors.ts";
import { Memory } from "./api/memory.ts";
import { CLAIM_TAG, CLAIM_UID_TAG, filter, isOwned, ownershipFilters, tagList, tagOf } from "./tags.ts";

/** How long a new instance is taken to be able to stay out of EC2's answers. AWS gives no bound; seconds are usual. */
export const SHOWS_WITHIN_MILLIS = 3 * 60_000;
const DESCRIPTION_LASTS_MILLIS = 3 * 60_000;
const NOT_FOUND = /^InvalidInstanceID\.NotFound/;

const STATES: Readonly<Record<string, Instance["state"]>> = {
  pending: "Pending",
  running: "Running",
  stopping: "Stopped",
  stopped: "Stopped",
  "shutting-down": "Terminating",
};

export function providerIdOf(zone: string, instanceId: string): string {
  return `aws:///${zone}/${instanceId}`;
}

function instanceIdOf(providerId: string): string | undefined {
  return /^aws:\/\/.*\/(i-[0-9a-z]+)$/.exec(providerId)?.[1];
}

/** An instance that merely fell into an open reservation was not launched as reserved. */
export function reservationOf(found: Ec2Instance): string | undefined {
  const wanted = found.CapacityReservationSpecification;
  const targeted =
    wanted?.CapacityReservationPreference === "capacity-reservations-only" || wanted?.CapacityReservationTarget;
  return (targeted && found.CapacityReservationId) || undefined;
}

export function instanceOf(found: Ec2Instance): Instance {
  const zone = found.Placement?.AvailabilityZone ?? "";
  const reservationId = reservationOf(found);
  const isSpot = found.InstanceLifecycle === "spot" || found.SpotInstanceRequestId;
  const addresses = [
    found.PrivateDnsName,
    found.PrivateIpAddress,
    found.Ipv6Address,
    found.PublicDnsName,
    found.PublicIpAddress,
    ...(found.NetworkInterfaces ?? []).flatMap(({ PrivateIpAddresses = [], Ipv6Addresses = [] }) => [
      ...PrivateIpAddresses.map(({ PrivateIpAddress }) => PrivateIpAddress),
      ...Ipv6Addresses.map(({ Ipv6Address }) => Ipv6Address),
    ]),
  ];
  return {
    providerId: providerIdOf(zone, found.InstanceId ?? ""),
    claimName: tagOf(found.Tags, CLAIM_TAG),
    nodePool: tagOf(found.Tags, NODE_POOL_LABEL) ?? "",
    state: STATES[found.State?.Name ?? ""] ?? "Terminating",
    launchedAtMillis: found.LaunchTime?.getTime() ?? 0,
    instanceType: found.InstanceType ?? "",
    zone,
    capacityType: isSpot ? "spot" : reservationId ? "reserved" : "on-demand",
    imageId: found.ImageId,
    reservationId,
    addresses: [...new Set(addresses)].filter((address): address is string => Boolean(address)),
  };
}

function isTerminated(found: Ec2Instance): boolean {
  return found.State?.Name === "terminated";
}

/** This cluster's instances, through EC2's eventual consistency. */
export class Instances {
  readonly #aws: Aws;
  readonly #clusterName: string;
  /** Launched by this process, and perhaps not visible yet. */
  readonly #new: Memory<Instance>;
  readonly #described: Memory<Ec2Instance>;
  /** The time by which an instance that EC2 does not show would have shown. */
  readonly #dueAtMillis: Memory<number>;
  readonly #byId: (id: string) => Promise<Ec2Instance[]>;
  readonly #byClaim: (uid: string) => Promise<Ec2Instance[]>;
  readonly #terminate: (id: string) => Promise<unknown>;

  constructor(aws: Aws, clusterName: string) {
    this.#aws = aws;
    this.#clusterName = clusterName;
    this.#new = new Memory(aws.clock, SHOWS_WITHIN_MILLIS);
    this.#described = new Memory(aws.clock, DESCRIPTION_LASTS_MILLIS);
    this.#dueAtMillis = new Memory(aws.clock, 3_600_000);
    // With a filter, one unknown id does not fail the whole batch.
    this.#byId = batched(aws, (ids) => this.#describe([filter("instance-id", ...ids)]));
    this.#byClaim = batched(aws, (uids) => this.#describe([filter(`tag:${CLAIM_UID_TAG}`, ...uids)]));
    this.#terminate = batched(aws, (InstanceIds) => aws.call("ec2:TerminateInstances", { InstanceIds }));
  }

  launched(instance: Instance): void {
    const id = instanceIdOf(instance.providerId) ?? "";
    this.#new.set(id, instance);
    this.#dueAtMillis.set(id, instance.launchedAtMillis + SHOWS_WITHIN_MILLIS);
  }

  /** Also one that has ended, since its NodeClaim must not get another. */
  async ofClaim(uid: string): Promise<Instance | undefined> {
    const found = (await this.#byClaim(uid)).find(
      (each) => tagOf(each.Tags, CLAIM_UID_TAG) === uid && this.#owns(each),
    );
    return found && instanceOf(found);
  }

  /** By EC2's id, in any state, from memory if it was seen in the last minutes. `undefined` for anybody else's. */
  async recent(id: string): Promise<Instance | undefined> {
    const found = this.#described.get(id) ?? (await this.#find(id));
    if (!found) return this.#new.get(id);
    return this.#owns(found) ? instanceOf(found) : undefined;
  }

  /** EC2's own description of a live instance, from memory if it was seen in the last minutes. */
  async description(providerId: string): Promise<Ec2Instance | undefined> {
    const id = instanceIdOf(providerId);
    const found = id && (this.#described.get(id) ?? (await this.#find(id)));
    return found && this.#owns(found) && !isTerminated(found) ? found : undefined;
  }

  async get(providerId: string): Promise<Instance | undefined> {
    const id = instanceIdOf(providerId);
    if (!id) return undefined;
    const found = await this.#find(id);
    if (found) return this.#owns(found) && !isTerminated(found) ? instanceOf(found) : undefined;
    const fresh = this.#new.get(id);
    if (fresh) return fresh;
    // An earlier leader may have launched it a moment ago.
    const nowMillis = this.#aws.clock.nowMillis();
    if (nowMillis >= this.#dueAtMillis.set(id, this.#dueAtMillis.get(id) ?? nowMillis + SHOWS_WITHIN_MILLIS))
      return undefined;
    throw new CloudError("Transient", `EC2 does not show ${id}, which may yet be too new to show`);
  }

  async descriptions(): Promise<Ec2Instance[]> {
    const filters = [...ownershipFilters(this.#clusterName), filter("instance-state-name", ...Object.keys(STATES))];
    return (await this.#describe(filters)).filter((found) => this.#owns(found) && !isTerminated(found));
  }

  async list(): Promise<Instance[]> {
    return (await this.descriptions()).map(instanceOf);
  }

  async terminate(providerId: string): Promise<void> {
    const instance = await this.get(providerId);
    const id = instanceIdOf(providerId);
    if (!instance || !id || instance.state === "Terminating") return;
    try {
      await this.#terminate(id).catch((error) => {
        if (isKind(error, "Transient")) throw error;
        // One protected or unknown instance fails its whole batch.
        return this.#aws.call("ec2:TerminateInstances", { InstanceIds: [id] });
      });
    } catch (cause) {
      if (!hasCode(cause, NOT_FOUND)) throw cause;
      throw new CloudError("Transient", `EC2 cannot terminate ${id} until it shows it`, { cause });
    }
    this.#described.delete(id);
  }

  /** A `Name` from the class's tags stays. */
  async name(providerId: string, claimName: string, nodeName: string): Promise<void> {
    const found = await this.description(providerId);
    if (!found?.InstanceId) {
      if (await this.get(providerId)) throw new CloudError("Transient", `EC2 does not show ${providerId} yet`);
      return;
    }
    const wanted = tagList({ Name: nodeName, [CLAIM_TAG]: claimName });
    const Tags = wanted.filter(({ Key }) => tagOf(found.Tags, Key) === undefined);
    if (Tags.length === 0) return;
    await this.#aws.call("ec2:CreateTags", { Resources: [found.InstanceId], Tags }).catch(ignoring(NOT_FOUND));
    found.Tags = [...(found.Tags ?? []), ...Tags];
  }

  #owns(found: Ec2Instance): boolean {
    return isOwned(found.Tags, this.#clusterName);
  }

  async #find(id: string): Promise<Ec2Instance | undefined> {
    return (await this.#byId(id)).find((found) => found.InstanceId === id);
  }

  async #describe(Filters: Filter[]): Promise<Ec2Instance[]> {
    const groups = await listAll(
      this.#aws,
      "ec2:DescribeInstances",
      { Filters, MaxResults: 1000 },
      (page) => page.Reservations,
    );
    const all = groups.flatMap((group) => group.Instances ?? []);
    for (const found of all) {
      const id = found.InstanceId ?? "";
      this.#described.set(id, found);
      this.#dueAtMillis.set(id, isTerminated(found) ? 0 : (found.LaunchTime?.getTime() ?? 0) + SHOWS_WITHIN_MILLIS);
      if (isTerminated(found)) this.#new.delete(id);
    }
    return all;
  }
}
