import type { NodeObject } from "../../api/core/node.ts";
import type { Ec2NodeClassObject, Ec2NodeClassStatus } from "../../api/ec2-node-class.ts";
import { ARCH_LABEL, CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, NODE_POOL_LABEL, ZONE_LABEL } from "../../api/names.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import { hasStatus } from "../../kube/api-server.ts";
import type { Cluster } from "../../kube/cluster.ts";
import type { CapacityType, InstanceType, SoldOut } from "../../model/offering.ts";
import { amountOf, parseResources } from "../../model/resources.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Clock } from "../../runtime/clock.ts";
import { type Log, messageOf } from "../../runtime/log.ts";
import { createWorkQueue } from "../../runtime/work-queue.ts";
import type { Platform } from "../../snapshot/platform.ts";
import { imageFor } from "../aws/image-choice.ts";
import {
  type Cloud,
  CloudError,
  type Instance,
  type Interruption,
  type Launched,
  type LaunchRequest,
} from "../cloud.ts";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.ts";
import type { Environment } from "./environment.ts";
import { runKubelet } from "./kubelet.ts";
import { runMachines } from "./machines.ts";
import { Market } from "./market.ts";
import { hexOf, type InstanceRecord, instanceOf, type Machine, Records, recordIdOf } from "./records.ts";

export interface SimulatedCloudOptions {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly log: Log;
  readonly platform: Platform;
  /** Where the instances' ConfigMaps live. Default `kube-system`. */
  readonly namespace?: string;
  readonly behaviour?: Partial<Behaviour>;
  /**
   * For an in-memory cluster: it plays the kubelet of every Node and renews no Lease, and its owner calls `operate`,
   * so that machines keep working while no controller runs.
   */
  readonly inMemory?: boolean;
}

/** A cloud of make-believe machines with real instance types and prices. It also plays their kubelets. */
export class SimulatedCloud implements Cloud {
  readonly #environment: Environment;
  readonly #platform: Platform;
  readonly #market: Market;
  readonly #records: Records;

  constructor(options: SimulatedCloudOptions) {
    const { cluster, clock, log, platform, namespace = "kube-system", inMemory = false } = options;
    const behaviour = { ...DEFAULT_BEHAVIOUR, ...options.behaviour };
    this.#records = new Records(cluster, namespace);
    this.#environment = { cluster, clock, log, inMemory, behaviour, records: this.#records };
    this.#platform = platform;
    this.#market = new Market(this.#environment, platform);
  }

  get behaviour(): Behaviour {
    return this.#environment.behaviour;
  }

  configure(changes: Partial<Behaviour>): void {
    this.#environment.behaviour = { ...this.behaviour, ...changes };
  }

  /** Sends the notice. Unless it is a `Rebalance`, the instance goes when `noticeMillis` are over. */
  async interrupt(providerId: string, kind: Interruption["kind"] = "Spot"): Promise<void> {
    await this.#records.update(recordIdOf(providerId), { interruption: kind, noticeHandled: false });
  }

  /** Gives a Node that exists already, or a launched NodeClaim, an instance of this cloud. */
  async adopt(given: { node?: NodeObject; claim?: NodeClaimObject }): Promise<void> {
    const machine = adoptedMachine(given, this.#platform, this.#environment.clock.nowMillis());
    if (machine) await this.#records.create(machine, { joined: given.node !== undefined });
  }

  isSoldOut(choice: Choice): boolean {
    return this.#market.refusal(choice) !== undefined;
  }

  /** The image that the class resolves to now. */
  imageId(nodeClass: Ec2NodeClassObject, arch: string): string {
    return this.#market.imageId(nodeClass, arch);
  }

  /** The instances that are not gone, from memory. */
  instances(): Instance[] {
    return this.#records.live().map(instanceOf);
  }

  /** Hears of every instance, then of each change to one. */
  listen(listener: (record: InstanceRecord) => void): () => void {
    return this.#records.listen(listener);
  }

  /** Plays the machines, their kubelets and the cloud controller until the abort. */
  async operate(signal: AbortSignal): Promise<void> {
    await Promise.all([runMachines(this.#environment, signal), runKubelet(this.#environment, signal)]);
  }

  async resolveNodeClass(nodeClass: Ec2NodeClassObject): Promise<Ec2NodeClassStatus> {
    return this.#market.resolve(nodeClass);
  }

  /** Nothing is made for a class. */
  async releaseNodeClass(): Promise<void> {}

  instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[] {
    return this.#market.instanceTypes(nodeClass);
  }

  launch(request: LaunchRequest): Promise<Launched> {
    return asCloudCall(async () => {
      const { name, uid } = request.claim.metadata;
      const id = `i-${hexOf(`${name}/${uid}`)}`;
      const soldOut: SoldOut[] = [];
      await this.#records.synced;
      const record = (await this.#records.find(id)) ?? (await this.#start(id, request, soldOut));
      if (!record) throw new CloudError("Transient", `the record of instance ${id} cannot be read`);
      const { labels, capacity, predictedAllocatable: allocatable } = record;
      return { instance: instanceOf(record), labels, annotations: {}, capacity, allocatable, soldOut };
    });
  }

  get(providerId: string): Promise<Instance | undefined> {
    return asCloudCall(async () => {
      const record = await this.#records.find(recordIdOf(providerId));
      return record && !record.ended ? instanceOf(record) : undefined;
    });
  }

  async list(): Promise<Instance[]> {
    await this.#records.synced;
    return this.instances();
  }

  terminate(providerId: string): Promise<void> {
    return asCloudCall(async () => {
      const record = await this.#records.find(recordIdOf(providerId));
      if (!record || record.ended || record.endsAtMillis !== undefined) return;
      const endsAtMillis = this.#environment.clock.nowMillis() + this.behaviour.terminationMillis;
      await this.#records.update(record.id, { endsAtMillis });
    });
  }

  /** A simulated instance knows its names from the start. */
  async registered(): Promise<void> {}

  /** Its subnets and security groups never change, and a new image shows in the class's status. */
  async drift(claim: NodeClaimObject, nodeClass: Ec2NodeClassObject): Promise<string | undefined> {
    return this.#platform.drift(claim, nodeClass);
  }

  async run(onInterruption: (notice: Interruption) => Promise<void>, signal: AbortSignal): Promise<void> {
    const { clock, log, inMemory } = this.#environment;
    const reconcile = async (id: string): Promise<undefined> => {
      const record = this.#records.cached(id);
      if (!record?.interruption || record.noticeHandled) return;
      const { interruption: kind, instance } = record;
      await onInterruption({ providerId: instance.providerId, kind, message: `simulated ${kind} notice for ${id}` });
      if (this.#records.cached(id)?.interruption === kind) await this.#records.update(id, { noticeHandled: true });
    };
    const notices = createWorkQueue({ name: "simulated-notices", clock, log, signal, concurrency: 8, reconcile });
    const stop = this.#records.listen(({ id, interruption }) => interruption && notices.add(id));
    await Promise.all([notices.done, inMemory || this.operate(signal)]);
    stop();
  }

  #start(id: string, request: LaunchRequest, soldOut: SoldOut[]): Promise<InstanceRecord | undefined> {
    for (const choice of request.choices) {
      const refusal = this.#market.refusal(choice);
      if (!refusal)
        return this.#market.holding(id, choice.offering, () =>
          this.#records.create(this.#machine(id, request, choice)),
        );
      soldOut.push(refusal);
    }
    throw new CloudError("SoldOut", `all ${soldOut.length} offerings that were asked for are sold out`, { soldOut });
  }

  #machine(id: string, { claim, nodeClass }: LaunchRequest, { instanceType, offering }: Choice): Machine {
    const now = this.#environment.clock.nowMillis();
    const { zone, capacityType, reservation } = offering;
    // The choice may carry what the controller has learnt, and a NodeOverlay's price.
    const real = this.instanceTypes(nodeClass).find(({ name }) => name === instanceType.name) ?? instanceType;
    const sold = real.offerings.find((each) => each.zone === zone && each.capacityType === capacityType) ?? offering;
    const predicted = { ...instanceType.allocatable, ...real.allocatable };
    const instance: Instance = {
      providerId: `simulated:///${zone}/${id}`,
      claimName: claim.metadata.name,
      nodePool: claim.metadata.labels?.[NODE_POOL_LABEL] ?? "",
      state: "Pending",
      launchedAtMillis: now,
      instanceType: real.name,
      zone,
      capacityType,
      imageId:
        imageFor(nodeClass.status?.amis ?? [], real.labels)?.id ??
        this.#market.imageId(nodeClass, real.labels[ARCH_LABEL]),
      reservationId: reservation?.id,
      addresses: [id.replace("i-", "sim-"), "127.0.0.1"],
    };
    return {
      instance,
      pricePerHour: sold.pricePerHour,
      labels: { ...real.labels, ...offering.labels },
      claimLabels: claim.metadata.labels ?? {},
      taints: claim.spec.taints ?? [],
      startupTaints: claim.spec.startupTaints ?? [],
      capacity: instanceType.capacity,
      predictedAllocatable: instanceType.allocatable,
      allocatable: {
        ...predicted,
        memory: Math.floor(amountOf(predicted, "memory") * this.behaviour.allocatableShare),
      },
      joinsAtMillis: this.behaviour.neverJoins(instance) ? undefined : now + this.behaviour.bootMillis,
    };
  }
}

async function asCloudCall<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    if (error instanceof CloudError) throw error;
    const kind = hasStatus(error, 401, 403) ? "Unauthorized" : "Transient";
    throw new CloudError(kind, `the simulated cloud cannot use its ConfigMaps: ${messageOf(error)}`, { cause: error });
  }
}

function adoptedMachine(
  { node, claim }: { node?: NodeObject; claim?: NodeClaimObject },
  platform: Platform,
  nowMillis: number,
): Machine | undefined {
  const providerId = node?.spec?.providerID ?? claim?.status?.providerID;
  const labels = { ...claim?.metadata.labels, ...node?.metadata.labels };
  const nodePool = labels[NODE_POOL_LABEL];
  if (!providerId || !nodePool) return undefined;
  const [instanceType = "", zone = ""] = [labels[INSTANCE_TYPE_LABEL], labels[ZONE_LABEL]];
  const capacityType = (labels[CAPACITY_TYPE_LABEL] ?? "on-demand") as CapacityType;
  const type = platform.instanceTypes(platform.defaultNodeClass).find(({ name }) => name === instanceType);
  const offering = type?.offerings.find((each) => each.zone === zone && each.capacityType === capacityType);
  const status = node?.status ?? claim?.status;
  const allocatable = parseResources(status?.allocatable);
  const addresses = [(node ?? claim)?.metadata.name ?? "", "127.0.0.1"];
  const identity = {
    providerId,
    claimName: claim?.metadata.name,
    nodePool,
    imageId: claim?.status?.imageID,
    addresses,
  };
  return {
    instance: { ...identity, state: "Running", launchedAtMillis: nowMillis, instanceType, zone, capacityType },
    pricePerHour: offering?.pricePerHour ?? 0,
    labels,
    claimLabels: {},
    taints: claim?.spec.taints ?? [],
    startupTaints: claim?.spec.startupTaints ?? [],
    capacity: parseResources(status?.capacity),
    predictedAllocatable: allocatable,
    allocatable,
  };
}
