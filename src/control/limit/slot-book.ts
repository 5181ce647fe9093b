import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, NODE_POOL_LABEL, ZONE_LABEL } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Instance } from "../../cloud/cloud.ts";
import { parseResources } from "../../model/resources.ts";
import { messageOf } from "../../runtime/log.ts";
import { typeInAnyPool } from "../../snapshot/supply.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import type { Ledger, Slot } from "./ledger.ts";

export type Surroundings = Omit<Context, "gate">;

/** Longer than a call that is under way can take to land, and than EC2 takes to list a new instance. */
const UNACCOUNTED_MILLIS = 3 * 60_000;
const CONCURRENT_CALLS = 10;

/**
 * The machines that exist or may come to exist, though the caches might not show them. A slot is entered before
 * anything is created, and struck out once a Node has joined for it or the machine is known to be gone.
 */
export class SlotBook {
  readonly #context: Surroundings;
  readonly #ledger: Ledger;
  readonly #slots = new Map<string, Slot>();
  /** Names that this process put in the ledger, or tried to. It knows better than the ledger what became of them. */
  #written = new Set<string>();
  readonly #missingSince = new Map<string, number>();
  /** NodeClaims that the last listing showed an instance for. */
  #launched: ReadonlySet<string | undefined> = new Set();
  #inStep = false;

  constructor(context: Surroundings, ledger: Ledger) {
    this.#context = context;
    this.#ledger = ledger;
  }

  get size(): number {
    return this.#slots.size;
  }

  /** Whether the ledger still holds a slot that has been struck out. */
  get hasLeftovers(): boolean {
    return [...this.#written].some((name) => !this.#slots.has(name));
  }

  get(name: string): Slot | undefined {
    return this.#slots.get(name);
  }

  hasInstance(claimName: string): boolean {
    return this.#launched.has(claimName);
  }

  enter(slots: readonly Slot[]): void {
    for (const slot of slots) this.#slots.set(slot.name, slot);
    if (slots.length > 0) this.#publish();
  }

  strike(names: readonly string[]): void {
    for (const name of names) this.#missingSince.delete(name);
    if (names.filter((name) => this.#slots.delete(name)).length > 0) this.#publish();
  }

  /**
   * Learns what another process did. The order matters: a slot that had left the ledger when it was read has a
   * NodeClaim or an instance that the lists then show, and one entered since makes the next `save` fail.
   */
  async catchUp(): Promise<void> {
    if (this.#inStep) return;
    const stored = await this.#ledger.read();
    this.enter(stored.filter(({ name }) => !this.#slots.has(name) && !this.#written.has(name)));
    for (const { name } of stored) this.#written.add(name);
    const claims = await this.#context.cluster.list(NODE_CLAIMS);
    this.enter(claims.filter(({ metadata }) => !this.#claim(metadata.name)).map(slotOfClaim));
    await this.listInstances();
    this.#inStep = true;
  }

  /** Rejects where another process wrote first, or where it is unknown whether the write landed. */
  async save(): Promise<void> {
    const names = [...this.#slots.keys()];
    const quotaKeys = this.#context.view
      .setup()
      .capacityQuotas.flatMap(({ selector }) => selector.map(({ key }) => key));
    for (const name of names) this.#written.add(name);
    this.#inStep = false;
    await this.#ledger.write(this.#slots.values(), new Set([NODE_POOL_LABEL, ...quotaKeys]));
    this.#inStep = true;
    this.#written = new Set(names);
  }

  /** Enters the instances that no NodeClaim accounts for. */
  async listInstances(): Promise<void> {
    const { cloud, cluster } = this.#context;
    const instances = await cloud.list();
    const known = new Set([...this.#slots.values()].map(({ providerId }) => providerId));
    for (const claim of cluster.cache(NODE_CLAIMS).all()) known.add(claim.status?.providerID);
    this.#launched = new Set(instances.map(({ claimName }) => claimName));
    for (const instance of instances.filter(({ providerId }) => !known.has(providerId))) {
      const { claimName = "", providerId } = instance;
      const claim = this.#claim(claimName);
      if (claim && !claim.status?.providerID) continue;
      const reserved = claim ? undefined : this.#slots.get(claimName);
      this.enter([reserved && !reserved.providerId ? { ...reserved, providerId } : this.#slotOfInstance(instance)]);
    }
  }

  /** Strikes out what the objects have taken over and what is gone. */
  async audit(): Promise<void> {
    const slots = [...this.#slots.values()];
    this.strike(slots.filter(({ name }) => this.#claim(name)?.status?.nodeName).map(({ name }) => name));
    const unseen = slots.filter(({ name }) => !this.#claim(name));
    const overdue: string[] = [];
    const examine = async ({ name, providerId }: Slot): Promise<void> => {
      if (providerId) {
        if (!(await this.#context.cloud.get(providerId)) && !(await this.#existsLive(name))) this.strike([name]);
      } else if (await this.#isOverdue(name)) overdue.push(name);
    };
    // EC2 cannot tell for minutes whether an instance that it does not show is gone. The other slots must not wait.
    await concurrently(unseen, CONCURRENT_CALLS, examine).catch((error) =>
      this.#context.log.info({ error: messageOf(error) }, "cannot tell yet whether a slot is free"),
    );
    if (overdue.length === 0) return;
    await this.listInstances();
    this.strike(overdue.filter((name) => !this.#slots.get(name)?.providerId && !this.#claim(name)));
  }

  /** A NodeClaim went, and nobody said that its instance had. */
  vanished(claim: NodeClaimObject): void {
    const { name } = claim.metadata;
    this.#missingSince.delete(name);
    if (!claim.status?.providerID) return;
    const slot = slotOfClaim(claim);
    // Where its capacity was never recorded, what was reserved for it still holds.
    this.enter([{ ...slot, capacity: { ...this.#slots.get(name)?.capacity, ...slot.capacity } }]);
  }

  async #isOverdue(name: string): Promise<boolean> {
    const nowMillis = this.#context.clock.nowMillis();
    const since = this.#missingSince.get(name) ?? nowMillis;
    if (this.#slots.has(name)) this.#missingSince.set(name, since);
    return nowMillis - since >= UNACCOUNTED_MILLIS && !(await this.#existsLive(name));
  }

  async #existsLive(name: string): Promise<boolean> {
    // An orphan's slot is named after its provider ID, which is no object's name.
    return !name.includes("/") && (await this.#context.cluster.get(NODE_CLAIMS, { name })) !== undefined;
  }

  #claim(name: string): NodeClaimObject | undefined {
    return this.#context.cluster.cache(NODE_CLAIMS).get({ name });
  }

  #slotOfInstance({ providerId, nodePool, instanceType, zone, capacityType }: Instance): Slot {
    const type = typeInAnyPool(this.#context.view.setup().nodePools, instanceType);
    const where = { [INSTANCE_TYPE_LABEL]: instanceType, [ZONE_LABEL]: zone, [CAPACITY_TYPE_LABEL]: capacityType };
    const labels = { ...type?.labels, ...where, [NODE_POOL_LABEL]: nodePool };
    return { name: providerId, providerId, labels, capacity: type?.capacity ?? {}, replacement: false };
  }

  #publish(): void {
    this.#context.view.store.observe({ heldSlots: [...this.#slots.values()] });
  }
}

function slotOfClaim({ metadata, status }: NodeClaimObject): Slot {
  const { name, labels = {} } = metadata;
  return {
    name,
    providerId: status?.providerID,
    labels,
    capacity: parseResources(status?.capacity),
    replacement: false,
  };
}
