import type { KubeObject } from "../api/core/meta.ts";
import { type Kind, kindId } from "../api/kind.ts";
import { type Backoff, backoffMillis } from "../runtime/backoff.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { type Log, messageOf } from "../runtime/log.ts";
import { type ApiServer, hasStatus, type Scope, type WatchEvent } from "./api-server.ts";
import { listAll } from "./list.ts";
import type { ObjectStore } from "./object-store.ts";
import { trim } from "./trim.ts";

export interface ConnectOptions {
  readonly clock: Clock;
  readonly log: Log;
  /** Ends every watch. */
  readonly signal: AbortSignal;
  /** For a server in this process: its objects are shared with the caches, where trimming would only add copies. */
  readonly whole?: boolean;
}

interface Source<T extends KubeObject> {
  readonly api: ApiServer;
  readonly kind: Kind<T>;
  readonly scope: Scope;
}

const RETRY: Backoff = { firstMillis: 200, longestMillis: 15_000 };
const LOOK_FOR_KIND: Backoff = { firstMillis: 2_000, longestMillis: 120_000 };
/** A watch that ends sooner, with nothing said, is not opened again at once. */
const SHORTEST_HEALTHY_WATCH_MILLIS = 1_000;

/** Keeps the store current until the abort, whatever fails. */
export async function reflect<T extends KubeObject>(
  { api, kind, scope }: Source<T>,
  store: ObjectStore<T>,
  onListed: () => void,
  { clock, log, signal, whole }: ConnectOptions,
): Promise<void> {
  /** Where the next watch starts. Without one, a list comes first. */
  let version: string | undefined;
  let failures = 0;
  let absences = 0;

  async function list(): Promise<void> {
    if (await api.serves(kind)) {
      const { items, resourceVersion } = await listAll(api, kind, scope);
      if (signal.aborted) return;
      store.listed(items, resourceVersion);
      version = resourceVersion;
      absences = 0;
      onListed();
    } else {
      store.cleared();
      onListed();
      await sleep(clock, backoffMillis(LOOK_FOR_KIND, ++absences), signal);
    }
  }

  function onEvent({ type, object }: WatchEvent<T>): void {
    if (signal.aborted) return;
    version = object.metadata.resourceVersion;
    failures = 0;
    store.watched({ type, object: !whole && (type === "ADDED" || type === "MODIFIED") ? trim(object) : object });
  }

  async function watch(from: string): Promise<void> {
    const startMillis = clock.nowMillis();
    await api.watch(kind, scope, from, onEvent, signal);
    if (clock.nowMillis() - startMillis >= SHORTEST_HEALTHY_WATCH_MILLIS) failures = 0;
    else if (version === from) await sleep(clock, backoffMillis(RETRY, ++failures), signal);
  }

  while (!signal.aborted) {
    try {
      await (version === undefined ? list() : watch(version));
    } catch (error) {
      if (signal.aborted) return;
      // 404: the CRD went. 410: our version is too old. 504: it is ahead of the server's.
      if (hasStatus(error, 404, 410, 504)) version = undefined;
      const retryInMillis = backoffMillis(RETRY, ++failures);
      const fields = { kind: kindId(kind), error: messageOf(error), retryInMillis };
      log[hasStatus(error, 410) ? "debug" : "warn"](fields, "cannot follow the API server; will try again");
      await sleep(clock, retryInMillis, signal);
    }
  }
}
