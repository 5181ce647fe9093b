import { setMaxListeners } from "node:events";
import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { type Cloud, CloudError } from "../cloud/cloud.ts";
import { ApiError, type ApiServer, type Scope, type WatchEvent } from "../kube/api-server.ts";
import type { Clock } from "../runtime/clock.ts";
import { type Random, seededRandom } from "../runtime/random.ts";
import { childController } from "../runtime/signals.ts";
import { type Call, drawFault, type Faults } from "./faults.ts";
import type { VirtualClock } from "./virtual-clock.ts";

export interface Surroundings {
  readonly api: ApiServer;
  readonly cloud: Cloud;
  readonly clock: VirtualClock;
}

const READS = new Set(["serves", "get", "listPage", "list", "drift", "resolveNodeClass"]);
const DEFAULT_STALL_MILLIS = 60_000;

/**
 * One process's view of the world, through which it can be killed, stalled and lied to. Once it is killed, no call of
 * its takes effect or returns, and no timer wakes it: it gets no chance to clean up.
 */
export class SimulatedProcess {
  readonly api: ApiServer;
  readonly cloud: Cloud;
  readonly clock: Clock;
  /** May be replaced at any time. */
  faults: Faults;
  readonly #outside: Surroundings;
  readonly #random: Random;
  readonly #shutdown = new AbortController();
  readonly #death = new AbortController();
  #calls = 0;
  #stalledUntil = Number.NEGATIVE_INFINITY;

  constructor(outside: Surroundings, seed: number | string, faults: Faults = {}) {
    this.#outside = outside;
    this.#random = seededRandom(`faults ${seed}`);
    this.faults = faults;
    setMaxListeners(0, this.#shutdown.signal, this.#death.signal);
    this.api = this.#wrapApi(outside.api);
    this.cloud = this.#wrapCloud(outside.cloud);
    this.clock = {
      nowMillis: () => outside.clock.nowMillis(),
      sleepUntil: (millis, signal) => outside.clock.sleepUntil(millis, signal).then(() => this.#awake()),
      at: (millis, fire) => this.#at(millis, fire),
    };
  }

  /** Aborts on `stop`, never on `kill`. */
  get signal(): AbortSignal {
    return this.#shutdown.signal;
  }

  /** Aborts when it is killed, also by a fault. */
  get killed(): AbortSignal {
    return this.#death.signal;
  }

  get callCount(): number {
    return this.#calls;
  }

  /** As SIGTERM. */
  stop(): void {
    this.#shutdown.abort("stopped");
  }

  /** As SIGKILL. Calls that are on their way still arrive. */
  kill(): void {
    this.#death.abort("killed");
  }

  /** As SIGSTOP, and SIGCONT after a while. */
  stall(millis: number): void {
    this.#stalledUntil = Math.max(this.#stalledUntil, this.clock.nowMillis() + millis);
  }

  /** Nothing where the process can run now. */
  #awake(): Promise<void> | undefined {
    if (this.killed.aborted) return new Promise(() => undefined);
    if (this.clock.nowMillis() >= this.#stalledUntil) return undefined;
    return this.#until(this.#stalledUntil).then(() => this.#awake());
  }

  #at(millis: number, fire: () => void): () => void {
    let cancelled = false;
    const cancel = this.#outside.clock.at(millis, async () => {
      await this.#awake();
      if (!cancelled) fire();
    });
    return () => {
      cancelled = true;
      cancel();
    };
  }

  #until(millis: number): Promise<void> {
    return new Promise((resolve) => this.#outside.clock.at(millis, resolve));
  }

  #travel(): Promise<void> | undefined {
    const { latencyMillis } = this.faults;
    return latencyMillis ? this.#until(this.clock.nowMillis() + Math.ceil(this.#random() * latencyMillis)) : undefined;
  }

  async #call<T>(described: Omit<Call, "index" | "writes">, send: () => Promise<T>): Promise<T> {
    await this.#awake();
    const call = { ...described, index: ++this.#calls, writes: !READS.has(described.method) };
    const fault = this.killed.aborted ? undefined : drawFault(this.faults, call, this.#random);
    if (fault === "CrashBefore") this.kill();
    if (fault === "Stall") this.stall(this.faults.stallMillis ?? DEFAULT_STALL_MILLIS);
    const held = this.#awake();
    if (held) await held;
    try {
      const journey = this.#travel();
      if (journey) await journey;
      if (fault instanceof Error) throw fault;
      if (fault === "Error") throw failureOf(call, 503, "is unavailable");
      const reply = await send();
      if (fault === "LostReply") throw failureOf(call, 0, "did not reply");
      return reply;
    } finally {
      if (fault === "CrashAfter") this.kill();
      await this.#travel();
      await this.#awake();
    }
  }

  async #watch<T extends KubeObject>(
    from: { kind: Kind<T>; scope: Scope; version: string },
    onEvent: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    await this.#awake();
    const stream = childController(signal);
    const close = (): void => stream.abort("closed");
    this.killed.addEventListener("abort", close);
    let broken: ApiError | undefined;
    let backlog = Promise.resolve();
    let late = 0;
    const deliver = (event: WatchEvent<T>): void => {
      if (stream.signal.aborted) return;
      const { watchBreakRate } = this.faults;
      if (watchBreakRate && this.#random() < watchBreakRate) {
        broken =
          this.#random() < 0.5 ? new ApiError(410, "Expired", "too old") : new ApiError(0, "", "connection reset");
        close();
      } else onEvent(event);
    };
    const receive = (event: WatchEvent<T>): void => {
      const now = this.clock.nowMillis();
      const lag = this.faults.watchLagMillis ? Math.ceil(this.#random() * this.faults.watchLagMillis) : 0;
      if (late === 0 && lag === 0 && now >= this.#stalledUntil) {
        deliver(event);
        return;
      }
      late++;
      backlog = backlog.then(async () => {
        if (this.clock.nowMillis() < now + lag) await this.#until(now + lag);
        await this.#awake();
        late--;
        deliver(event);
      });
    };
    try {
      await this.#outside.api.watch(from.kind, from.scope, from.version, receive, stream.signal);
    } finally {
      close();
      this.killed.removeEventListener("abort", close);
      await this.#awake();
    }
    if (broken) throw broken;
  }

  #wrapApi(api: ApiServer): ApiServer {
    const call = <T>(method: string, kind: string, name: string, args: unknown[], send: () => Promise<T>): Promise<T> =>
      this.#call({ target: "api", method, kind, name, args }, send);
    return {
      watch: (kind, scope, version, onEvent, signal) => this.#watch({ kind, scope, version }, onEvent, signal),
      serves: (kind) => call("serves", kind.kind, "", [], () => api.serves(kind)),
      get: (kind, ref) => call("get", kind.kind, ref.name, [], () => api.get(kind, ref)),
      listPage: (kind, scope, token) =>
        call("listPage", kind.kind, "", [scope], () => api.listPage(kind, scope, token)),
      create: (kind, object) =>
        call("create", kind.kind, object.metadata.name, [object], () => api.create(kind, object)),
      patch: (kind, ref, ...rest) => call("patch", kind.kind, ref.name, rest, () => api.patch(kind, ref, ...rest)),
      delete: (kind, ref, options) =>
        call("delete", kind.kind, ref.name, [options], () => api.delete(kind, ref, options)),
      evict: (pod) => call("evict", "Pod", pod.name, [pod], () => api.evict(pod)),
    };
  }

  #wrapCloud(cloud: Cloud): Cloud {
    const call = <T>(method: string, name: string, args: unknown[], send: () => Promise<T>): Promise<T> =>
      this.#call({ target: "cloud", method, kind: "", name, args }, send);
    return {
      instanceTypes: (nodeClass) => cloud.instanceTypes(nodeClass),
      resolveNodeClass: (it) => call("resolveNodeClass", it.metadata.name, [it], () => cloud.resolveNodeClass(it)),
      releaseNodeClass: (it) => call("releaseNodeClass", it.metadata.name, [it], () => cloud.releaseNodeClass(it)),
      launch: (request) => call("launch", request.claim.metadata.name, [request], () => cloud.launch(request)),
      get: (id) => call("get", id, [], () => cloud.get(id)),
      list: () => call("list", "", [], () => cloud.list()),
      terminate: (id) => call("terminate", id, [], () => cloud.terminate(id)),
      registered: (id, ...names) => call("registered", id, names, () => cloud.registered(id, ...names)),
      drift: (claim, nodeClass) => call("drift", claim.metadata.name, [], () => cloud.drift(claim, nodeClass)),
      run: async (onInterruption, signal) => {
        const work = childController(signal);
        this.killed.addEventListener("abort", () => work.abort("killed"));
        await this.#awake();
        await cloud.run(async (notice) => {
          await this.#awake();
          await onInterruption(notice);
        }, work.signal);
        await this.#awake();
      },
    };
  }
}

function failureOf({ target, method }: Call, status: number, what: string): Error {
  if (target === "cloud") return new CloudError("Transient", `injected fault: the cloud ${what} (${method})`);
  return new ApiError(status, status ? "ServiceUnavailable" : "", `injected fault: the API server ${what} (${method})`);
}
