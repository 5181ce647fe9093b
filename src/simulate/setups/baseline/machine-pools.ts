import { NODES, PODS } from "../../../api/core/kinds.ts";
import type { NodeObject, Taint } from "../../../api/core/node.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import { EC2_NODE_CLASSES } from "../../../api/ec2-node-class.ts";
import { HOSTNAME_LABEL, LABEL_ALIASES } from "../../../api/names.ts";
import { hasStatus } from "../../../kube/api-server.ts";
import { formatResources } from "../../../model/resources.ts";
import type { Choice } from "../../../model/schedule.ts";
import { readPod } from "../../../snapshot/read-pod.ts";
import type { Meter, Why } from "../../measure/meter.ts";
import type { MachinePoolShape } from "../../scenario/scenario.ts";
import type { SimulatedCluster } from "../../simulated-cluster.ts";
import type { SizedPool } from "../setup.ts";

/** A pool's machines in one zone: a MachineSet, or a node group. */
export interface Group extends Choice {
  readonly shape: MachinePoolShape;
  /** Those that boot or run. One that is being drained has left. */
  readonly members: Set<Member>;
}

export interface Member {
  readonly name: string;
  readonly group: Group;
  readonly imageVersion: number;
  booted: boolean;
}

const DRAIN_RETRY_MILLIS = 5000;
const LAUNCH_RETRY_MILLIS = 5 * 60_000;
const DRAINING: Taint = { key: "ToBeDeletedByClusterAutoscaler", effect: "NoSchedule" };

/** Machine pools as their own controllers run them: they boot, drain and replace machines, and decide nothing. */
export class MachinePools {
  readonly groups: Group[] = [];
  /** For each pool, its zones' sizes when it was largest, and the fewest machines that it had, the warm-up aside. */
  readonly usage = new Map<MachinePoolShape, { peak: SizedPool; most: number; fewest: number }>();
  /** Off under an autoscaler, which buys what the pending pods need instead. */
  replacesLosses = true;
  readonly #cluster: SimulatedCluster;
  readonly #meter: Meter;
  readonly #upgrading = new Set<MachinePoolShape>();
  #launched = 0;

  constructor(cluster: SimulatedCluster, meter: Meter, pools: readonly SizedPool[]) {
    this.#cluster = cluster;
    this.#meter = meter;
    for (const { shape, sizes } of pools) {
      const { platform, api } = cluster;
      const nodeClass = api.store.get(EC2_NODE_CLASSES, { name: shape.nodeClass ?? "" }) ?? platform.defaultNodeClass;
      const instanceType = platform.instanceTypes(nodeClass).find(({ name }) => name === shape.instanceType);
      for (const offering of instanceType?.offerings ?? []) {
        if (!instanceType || offering.capacityType !== shape.capacityType || !shape.zones.includes(offering.zone))
          continue;
        const group = { shape, instanceType, offering, members: new Set<Member>() };
        this.groups.push(group);
        for (let count = sizes.get(offering.zone) ?? 0; count > 0; count--) this.#join(this.#add(group));
      }
    }
  }

  sizeOf(shape: MachinePoolShape): number {
    return this.groups.reduce((sum, group) => sum + (group.shape === shape ? group.members.size : 0), 0);
  }

  noteUsage(): void {
    if (this.#meter.isWarmingUp) return;
    for (const shape of new Set(this.groups.map((group) => group.shape))) {
      const size = this.sizeOf(shape);
      const known = this.usage.get(shape);
      const sizes = new Map(this.groups.filter((g) => g.shape === shape).map((g) => [g.offering.zone, g.members.size]));
      const largest = known && known.most >= size ? known : { peak: { shape, sizes }, most: size };
      this.usage.set(shape, { ...largest, fewest: Math.min(known?.fewest ?? size, size) });
    }
  }

  /** What a machine of the group is once it has joined. */
  nodeOf({ shape, instanceType, offering }: Group, name: string): NodeObject {
    const labels: Record<string, string> = {
      ...instanceType.labels,
      ...offering.labels,
      ...shape.labels,
      [HOSTNAME_LABEL]: name,
    };
    for (const [alias, key] of LABEL_ALIASES) if (labels[key]) labels[alias] = labels[key];
    const resources = {
      capacity: formatResources(instanceType.capacity),
      allocatable: formatResources(instanceType.allocatable),
    };
    const status = { ...resources, conditions: [{ type: "Ready", status: "True" }] };
    return { apiVersion: "v1", kind: "Node", metadata: { name, labels }, spec: { taints: [...shape.taints] }, status };
  }

  /** Resolves once the machine has joined. Gives nothing where the group's offering is sold out. */
  launch(group: Group, why: Why): Promise<void> | undefined {
    if (this.#cluster.cloud.isSoldOut(group)) return undefined;
    const member = this.#add(group, why);
    return this.#after(this.#cluster.cloud.behaviour.bootMillis).then(() => this.#join(member));
  }

  /** Drains the node within its pods' budgets, until the deadline if there is one, and ends the machine. */
  async remove(member: Member, why: Why, deadlineMillis = Number.POSITIVE_INFINITY): Promise<void> {
    const { api, clock, cloud } = this.#cluster;
    if (!member.group.members.delete(member)) return;
    this.#meter.decided({ action: "Remove", node: member.name, ...why });
    this.setTaint(member, DRAINING, true);
    for (
      let pods = this.#podsOn(member);
      pods.length > 0 && clock.nowMillis() < deadlineMillis;
      pods = this.#podsOn(member)
    ) {
      for (const { metadata } of pods) {
        await api.evict(metadata).catch((error) => hasStatus(error, 404, 429, 500) || Promise.reject(error));
      }
      await this.#after(DRAIN_RETRY_MILLIS);
    }
    const node = api.store.get(NODES, member);
    if (node) api.store.delete(node);
    await this.#after(cloud.behaviour.terminationMillis);
    this.#meter.ended(member.name);
  }

  setTaint({ name }: Member, taint: Taint, on: boolean): void {
    const { store } = this.#cluster.api;
    const node = store.get(NODES, { name });
    const taints = node?.spec?.taints ?? [];
    if (!node || taints.includes(taint) === on) return;
    store.update({ ...node, spec: { taints: on ? [...taints, taint] : taints.filter((each) => each !== taint) } });
  }

  /** Replaces each pool's outdated machines one at a time, the new one first where the limit leaves a slot for it. */
  upgrade(): void {
    for (const { shape } of this.groups) if (!this.#upgrading.has(shape)) void this.#upgrade(shape);
  }

  async #upgrade(shape: MachinePoolShape): Promise<void> {
    const why = { reason: "Upgrade", message: "The pool replaces its machines with those of a new image." };
    const outdated = (): Member | undefined =>
      this.groups
        .flatMap((group) => (group.shape === shape ? [...group.members] : []))
        .find(({ imageVersion }) => imageVersion < this.#cluster.cloud.behaviour.imageVersion);
    this.#upgrading.add(shape);
    for (let member = outdated(); member; member = outdated()) {
      const surges = this.#meter.freeSlots > 0;
      if (surges) await this.#replace(member.group, why);
      await this.remove(member, why);
      if (!surges) await this.#replace(member.group, why);
    }
    this.#upgrading.delete(shape);
  }

  async #replace(group: Group, why: Why): Promise<void> {
    for (;;) {
      const joining = this.launch(group, why);
      if (joining) return joining;
      await this.#after(LAUNCH_RETRY_MILLIS);
    }
  }

  /** A termination handler drains the node on the notice, and the pool replaces the machine once it is gone. */
  async #interrupt(member: Member): Promise<void> {
    if (!member.group.members.has(member)) return;
    const { clock, cloud } = this.#cluster;
    const why = { reason: "SpotInterrupted", message: "EC2 takes the spot instance back." };
    await this.remove(member, why, clock.nowMillis() + cloud.behaviour.noticeMillis);
    if (this.replacesLosses) await this.#replace(member.group, { ...why, message: `It replaces ${member.name}.` });
  }

  #add(group: Group, why?: Why): Member {
    const { shape, instanceType, offering } = group;
    const name = `${shape.name}-${++this.#launched}`;
    const member = { name, group, imageVersion: this.#cluster.cloud.behaviour.imageVersion, booted: false };
    group.members.add(member);
    const { zone, capacityType, pricePerHour, priceIsEstimate } = offering;
    const bought = { instanceType: instanceType.name, zone, capacityType, pricePerHour, priceIsEstimate };
    this.#meter.started(
      { name, pool: `MachinePool/${shape.name}`, ...bought, interrupt: () => void this.#interrupt(member) },
      why,
    );
    return member;
  }

  #join(member: Member): void {
    member.booted = true;
    if (member.group.members.has(member)) this.#cluster.api.store.create(this.nodeOf(member.group, member.name));
  }

  #podsOn({ name }: Member): PodObject[] {
    const { scheduler, api } = this.#cluster;
    const pods = [...(scheduler.placements.nodes.get(name)?.pods ?? [])];
    return pods.flatMap(
      ({ object }) => (readPod(object).role === "Workload" && api.store.get(PODS, object.metadata)) || [],
    );
  }

  #after(millis: number): Promise<void> {
    const { clock } = this.#cluster;
    return new Promise((resolve) => clock.at(clock.nowMillis() + millis, resolve));
  }
}
