import { type ElectionOptions, runElection, type Term } from "../kube/election.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import type { Log } from "../runtime/log.ts";
import { childController, unlessAborted } from "../runtime/signals.ts";
import type { Rival } from "./rival.ts";

export interface AuthorityOptions {
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Without it, this process takes itself for the only one. */
  readonly election?: Pick<ElectionOptions, "api" | "lease" | "identity" | "timing">;
  readonly rivals: readonly Rival[];
}

/** Writes are fenced at once. This only bounds how long the loops run on in vain. */
const CHECK_MILLIS = 1000;
const REMIND_MILLIS = 60_000;

/** Whether this process may change anything: only while it leads, and no rival is active. */
export class Authority {
  #term: Term | undefined;
  #rivals: readonly Rival[] = [];
  #acting: AbortSignal | undefined;

  /** Why nothing may be written now, if that is so. */
  readonly objection = (): string | undefined => {
    if (!this.#term?.holds()) return "this process is not the leader";
    return this.opposition() ?? (this.#acting?.aborted === false ? undefined : "this process is not acting");
  };

  /** What an active rival has against our acting. */
  opposition(): string | undefined {
    return this.#rivals.map((rival) => rival.objection()).find((objection) => objection !== undefined);
  }

  get leads(): boolean {
    return this.#term?.holds() ?? false;
  }

  /** Calls `act` for each stretch of time in which it may, until the abort. `act` runs until its own signal aborts. */
  async run(options: AuthorityOptions, act: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { election, rivals, ...common } = options;
    this.#rivals = rivals;
    const lead = (term: Term): Promise<void> => this.#lead(term, options, act);
    if (election) await runElection({ ...common, ...election }, lead);
    else await lead({ signal: common.signal, holds: () => !common.signal.aborted });
  }

  async #lead(term: Term, options: AuthorityOptions, act: (signal: AbortSignal) => Promise<void>): Promise<void> {
    this.#term = term;
    try {
      while (await this.#awaitNoOpposition(term.signal, options))
        await this.#actUntilOpposed(term.signal, options, act);
    } finally {
      this.#term = undefined;
    }
  }

  /** False on abort. */
  async #awaitNoOpposition(signal: AbortSignal, { clock, log }: AuthorityOptions): Promise<boolean> {
    await unlessAborted(Promise.all(this.#rivals.map((rival) => rival.synced)), signal);
    let remindAtMillis = clock.nowMillis();
    for (let why = this.opposition(); why !== undefined && !signal.aborted; why = this.opposition()) {
      if (clock.nowMillis() >= remindAtMillis) {
        log.warn({ why }, "refusing to act beside another autoscaler");
        remindAtMillis = clock.nowMillis() + REMIND_MILLIS;
      }
      await sleep(clock, CHECK_MILLIS, signal);
    }
    return !signal.aborted;
  }

  async #actUntilOpposed(
    signal: AbortSignal,
    { clock, log }: AuthorityOptions,
    act: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const acting = childController(signal);
    this.#acting = acting.signal;
    log.info({}, "started acting");
    const watch = async (): Promise<void> => {
      while (!acting.signal.aborted && this.opposition() === undefined) await sleep(clock, CHECK_MILLIS, acting.signal);
      acting.abort();
    };
    try {
      await Promise.all([watch(), act(acting.signal)]);
    } finally {
      acting.abort();
      log.info({}, "stopped acting");
    }
  }
}
