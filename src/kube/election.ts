import { LEASES } from "../api/core/kinds.ts";
import { keyOf } from "../api/core/meta.ts";
import type { LeaseObject } from "../api/core/misc.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { type Log, messageOf } from "../runtime/log.ts";
import { childController } from "../runtime/signals.ts";
import { type ApiServer, hasStatus } from "./api-server.ts";

export interface ElectionOptions {
  readonly api: Pick<ApiServer, "get" | "create" | "patch">;
  readonly lease: { readonly namespace: string; readonly name: string };
  /** Unique to this process. */
  readonly identity: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly timing?: ElectionTiming;
}

export interface ElectionTiming {
  /** How long others wait, from when they last saw the Lease change. */
  readonly leaseMillis: number;
  /** How long the leader goes on after sending its last good renewal. The rest is for calls under way to end. */
  readonly actMillis: number;
  readonly retryMillis: number;
}

export interface Term {
  /** Aborts on shutdown, and when the Lease is lost or was not renewed in time. */
  readonly signal: AbortSignal;
  /** Reads the clock, so it is right even in a process that has just woken and whose timers have not fired yet. */
  holds(): boolean;
}

const DEFAULT_TIMING: ElectionTiming = { leaseMillis: 15_000, actMillis: 10_000, retryMillis: 2_000 };

/**
 * Calls `lead` for each term that this process wins, one at a time, until the abort. When `lead` ends before its term,
 * so does the election, and the Lease is given up so that another process need not wait for it to run out.
 */
export async function runElection(options: ElectionOptions, lead: (term: Term) => Promise<void>): Promise<void> {
  const { clock, log, signal, timing = DEFAULT_TIMING } = options;
  const candidate = new Candidate(options, timing);
  while (!signal.aborted) {
    const sentMillis = clock.nowMillis();
    if ((await candidate.claim()) === "Won" && clock.nowMillis() < sentMillis + timing.actMillis) {
      log.info({ lease: keyOf(options.lease), identity: options.identity }, "became the leader");
      if ((await serveTerm(candidate, options, timing, sentMillis, lead)) === "Ended") return;
    }
    await sleep(clock, timing.retryMillis, signal);
  }
}

async function serveTerm(
  candidate: Candidate,
  { clock, log, signal }: ElectionOptions,
  { actMillis, retryMillis }: ElectionTiming,
  sentMillis: number,
  lead: (term: Term) => Promise<void>,
): Promise<"Ended" | "Lost"> {
  const term = childController(signal);
  // Outlasts a shutdown: the Lease stays ours while `lead` winds down.
  const tenure = new AbortController();
  let untilMillis = sentMillis + actMillis;
  let lost = false;

  function lose(why: string): void {
    if (tenure.signal.aborted) return;
    lost = true;
    log.warn({ why }, "is no longer the leader, and stops acting");
    term.abort();
    tenure.abort();
  }

  function holds(): boolean {
    if (clock.nowMillis() >= untilMillis) lose("the Lease could not be renewed in time");
    return !term.signal.aborted;
  }

  async function renew(): Promise<void> {
    for (;;) {
      await sleep(clock, retryMillis, tenure.signal);
      holds();
      if (tenure.signal.aborted) return;
      const startMillis = clock.nowMillis();
      const outcome = await candidate.claim();
      holds();
      if (outcome === "Won") untilMillis = startMillis + actMillis;
      if (outcome === "Held") lose("another process holds the Lease");
    }
  }

  async function expire(): Promise<void> {
    while (!tenure.signal.aborted) {
      await clock.sleepUntil(untilMillis, tenure.signal);
      holds();
    }
  }

  const background = Promise.all([renew(), expire()]);
  try {
    if (holds()) await lead({ signal: term.signal, holds });
  } finally {
    term.abort();
    tenure.abort();
    await background;
    if (!lost) await candidate.release();
  }
  return lost ? "Lost" : "Ended";
}

/** Expiry is judged by our own clock, from when we saw the Lease change, so clocks need not agree. */
class Candidate {
  readonly #options: ElectionOptions;
  readonly #timing: ElectionTiming;
  #seen: { lease: LeaseObject; atMillis: number } | undefined;
  /** The Lease is as we last wrote it, as far as we know, so a renewal needs no read. */
  #ours = false;

  constructor(options: ElectionOptions, timing: ElectionTiming) {
    this.#options = options;
    this.#timing = timing;
  }

  async claim(): Promise<"Won" | "Held" | "Unknown"> {
    const { api, lease: ref, log } = this.#options;
    try {
      const lease = this.#ours ? this.#seen?.lease : await api.get(LEASES, ref);
      this.#ours = false;
      if (lease) this.#see(lease);
      // A holder whose Lease was deleted acts until it finds out, so its time has to run out all the same.
      if (this.#heldByAnother()) return "Held";
      this.#see(await this.#write(lease));
      this.#ours = true;
      return "Won";
    } catch (error) {
      log[hasStatus(error, 409) ? "debug" : "warn"](
        { lease: keyOf(ref), error: messageOf(error) },
        "cannot claim the Lease",
      );
      return "Unknown";
    }
  }

  async release(): Promise<void> {
    const { api, lease: ref, log } = this.#options;
    if (!this.#ours) return;
    const metadata = { resourceVersion: this.#seen?.lease.metadata.resourceVersion };
    await api
      .patch(LEASES, ref, { metadata, spec: { holderIdentity: null } })
      .catch((error) => log.warn({ error: messageOf(error) }, "cannot give up the Lease; it will run out"));
  }

  #see(lease: LeaseObject): void {
    const before = this.#seen;
    const same = before && JSON.stringify(before.lease.spec) === JSON.stringify(lease.spec);
    this.#seen = { lease, atMillis: same ? before.atMillis : this.#options.clock.nowMillis() };
  }

  #heldByAnother(): boolean {
    const { holderIdentity, leaseDurationSeconds } = this.#seen?.lease.spec ?? {};
    if (!this.#seen || !holderIdentity || holderIdentity === this.#options.identity) return false;
    const durationMillis = leaseDurationSeconds ? leaseDurationSeconds * 1000 : this.#timing.leaseMillis;
    return this.#options.clock.nowMillis() < this.#seen.atMillis + durationMillis;
  }

  #write(lease: LeaseObject | undefined): Promise<LeaseObject> {
    const { api, lease: ref, identity, clock } = this.#options;
    // A Lease's times must have exactly six decimals.
    const now = new Date(clock.nowMillis()).toISOString().replace("Z", "000Z");
    const leaseTransitions = lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0;
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(this.#timing.leaseMillis / 1000),
      renewTime: now,
      ...(lease?.spec?.holderIdentity !== identity && { acquireTime: now, leaseTransitions }),
    };
    return lease
      ? api.patch(LEASES, ref, { metadata: { resourceVersion: lease.metadata.resourceVersion }, spec })
      : api.create(LEASES, { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata: { ...ref }, spec });
  }
}
