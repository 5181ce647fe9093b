import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { afterCharging, allowancesOf, exceededBy } from "../../decide/limit/allowances.ts";
import { hasStatus } from "../../kube/api-server.ts";
import type { Allowance } from "../../model/limit.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { createWorkQueue, type WorkQueue } from "../../runtime/work-queue.ts";
import { counter } from "../metrics.ts";
import { nextPollMillis } from "../poll.ts";
import type { Gate, SlotRequest } from "./gate.ts";
import type { SlotBook, Surroundings } from "./slot-book.ts";

const AUDIT_MILLIS = 10_000;
const LISTING_MILLIS = 2 * 60_000;
const WRITE_ATTEMPTS = 3;

/** Where no limit is set, it keeps its book in memory and calls nothing, so it can never hold a launch up. */
export class SlotGate implements Gate {
  readonly #context: Surroundings;
  readonly #book: SlotBook;
  readonly #upkeep: WorkQueue;
  readonly #ended = new Set<string>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(context: Surroundings, book: SlotBook) {
    this.#context = context;
    this.#book = book;
    const { clock, log, signal, cluster } = context;
    const reconcile = (job: string): Promise<number | undefined> => (job === "list" ? this.#list() : this.#audit());
    this.#upkeep = createWorkQueue({ name: "slots", clock, log, signal, reconcile });
    const stop = cluster.cache(NODE_CLAIMS).listen((after, before) => {
      if (after || !before || this.#ended.delete(before.metadata.name)) return;
      book.vanished(before);
      this.#auditSoon();
    });
    signal.addEventListener("abort", stop, { once: true });
    this.#upkeep.add("list");
  }

  get done(): Promise<void> {
    return this.#upkeep.done;
  }

  reserve(requests: readonly SlotRequest[], options?: { allOrNothing?: boolean }): Promise<ReadonlySet<string>> {
    return this.#take(() => {
      const granted = this.#within(requests, this.#context.view.snapshot());
      return options?.allOrNothing && granted.length < requests.length ? [] : granted;
    });
  }

  async release(names: readonly string[]): Promise<void> {
    this.#book.strike(names);
    this.#auditSoon();
  }

  async admit(claim: NodeClaimObject): Promise<boolean> {
    const { name } = claim.metadata;
    // Others may have added nodes, or the limit may have been lowered, since the slot was reserved.
    const request = (): SlotRequest[] => this.#requestIfWithin(name);
    if (!this.#isLimited() && this.#book.get(name)) return true;
    if (this.#book.get(name) ? request().length > 0 : (await this.#take(request)).has(name)) return true;
    // After a lost reply the instance runs already, and its Node is what makes the count one too many.
    await this.#book.listInstances();
    if (this.#book.hasInstance(name)) return true;
    const claims = [...this.#context.cluster.cache(NODE_CLAIMS).all()];
    const twice = claims.find(({ metadata, status }) => !status?.providerID && this.#book.hasInstance(metadata.name));
    if (twice) throw new Error(`NodeClaim ${twice.metadata.name} may count twice until its launch is recorded`);
    return false;
  }

  ended(claimName: string): void {
    if (this.#context.cluster.cache(NODE_CLAIMS).get({ name: claimName })) this.#ended.add(claimName);
    this.#book.strike([claimName]);
    this.#auditSoon();
  }

  #take(choose: () => readonly SlotRequest[]): Promise<ReadonlySet<string>> {
    return this.#inTurn(async () => {
      for (let attempt = 1; ; attempt++) {
        const limited = this.#isLimited();
        if (limited) await this.#book.catchUp();
        const granted = choose();
        const fresh = granted.filter(({ name }) => !this.#book.get(name));
        this.#book.enter(fresh);
        this.#auditSoon();
        try {
          if (limited && fresh.length > 0) await this.#book.save();
          return new Set(granted.map(({ name }) => name));
        } catch (error) {
          this.#book.strike(fresh.map(({ name }) => name));
          if (!hasStatus(error, 404, 409) || attempt === WRITE_ATTEMPTS) throw error;
        }
      }
    });
  }

  #within(requests: readonly SlotRequest[], snapshot: Snapshot): SlotRequest[] {
    const granted: SlotRequest[] = [];
    const left = new Map<string, Allowance[]>();
    for (const request of requests) {
      const terms = `${request.replacement} ${request.replaces}`;
      const allowances = left.get(terms) ?? granted.reduce(afterCharging, allowancesFor(request, snapshot));
      left.set(terms, allowances);
      const exceeded = exceededBy(allowances, request);
      if (exceeded) {
        this.#countRefusal(request, exceeded);
        continue;
      }
      granted.push(request);
      for (const [key, each] of left) left.set(key, afterCharging(each, request));
    }
    return granted;
  }

  #requestIfWithin(claimName: string): SlotRequest[] {
    const snapshot = this.#context.view.snapshot();
    const node = snapshot.nodes.find(({ claim }) => claim?.name === claimName);
    if (!node) return [];
    const { labels, capacity } = node;
    const request = this.#book.get(claimName) ?? { name: claimName, labels, capacity, replacement: false };
    // One that was granted keeps its slot when replacements take theirs afterwards.
    const asked = { ...request, replacement: this.#book.get(claimName) !== undefined };
    const exceeded = exceededBy(allowancesFor(asked, snapshot, claimName), request);
    if (exceeded) this.#countRefusal(request, exceeded);
    return exceeded ? [] : [request];
  }

  #countRefusal({ name }: SlotRequest, { reason, source }: Allowance): void {
    const { log, metrics } = this.#context;
    log.info({ nodeClaim: name, reason, source }, "a limit has no room for a node");
    counter(metrics, "tenon_limit_refusals_total", "Nodes that a limit turned away at the gate.", ["reason"]).inc({
      reason,
    });
  }

  #isLimited(): boolean {
    const { clusterLimits, capacityQuotas, nodePools } = this.#context.view.setup();
    return (
      clusterLimits.length + capacityQuotas.length > 0 || nodePools.some(({ limits }) => Object.keys(limits).length > 0)
    );
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => undefined);
    return result;
  }

  #auditSoon(): void {
    if (this.#book.size === 0 && !this.#book.hasLeftovers) return;
    this.#upkeep.addAt("audit", this.#context.clock.nowMillis() + AUDIT_MILLIS);
  }

  async #audit(): Promise<undefined> {
    await this.#book.audit();
    await this.#inTurn(async () => {
      if (!this.#book.hasLeftovers) return;
      await this.#book.catchUp();
      await this.#book.save();
    });
    this.#auditSoon();
    return undefined;
  }

  async #list(): Promise<number> {
    if (this.#isLimited()) {
      await this.#inTurn(() => this.#book.catchUp());
      await this.#book.listInstances();
      this.#auditSoon();
    }
    return nextPollMillis(this.#context, LISTING_MILLIS);
  }
}

function allowancesFor({ replacement, replaces }: SlotRequest, snapshot: Snapshot, itself?: string): Allowance[] {
  const claims = [replaces, itself].filter((name) => name !== undefined);
  const leftOut = claims.length === 0 ? [] : snapshot.nodes.filter(({ claim }) => claim && claims.includes(claim.name));
  return allowancesOf(snapshot, { replacement, without: new Set(leftOut.map(({ name }) => name)) });
}
