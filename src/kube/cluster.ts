import type { KubeObject, ObjectRef } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import type { ApiServer, Scope } from "./api-server.ts";

/** `after` is `undefined` for an object that went, `before` for one that came. */
export type Listener<T> = (after: T | undefined, before: T | undefined) => void;

/**
 * The objects of one kind, kept current. They are shared, so never change one, and trimmed to the fields that
 * `api/` declares, so write patches and never whole objects.
 */
export interface Cache<T extends KubeObject> {
  /** Resolves once the first list is in. A kind that is not served counts as empty, and is looked for again. */
  readonly synced: Promise<void>;
  get(ref: ObjectRef): T | undefined;
  all(): Iterable<T>;
  /** Hears of every object that is there now, then of each change. Gives a function that ends it. */
  listen(listener: Listener<T>): () => void;
}

/**
 * An API server with caches. The reply to a write or a `get` goes into the caches at once, and an older event never
 * overwrites it, so a loop reads its own writes even while a watch lags.
 */
export interface Cluster extends Omit<ApiServer, "watch" | "listPage"> {
  /** Starts the cache on first use. The same kind and scope give the same cache. */
  cache<T extends KubeObject>(kind: Kind<T>, scope?: Scope): Cache<T>;
  /** Asks the server, not a cache. */
  list<T extends KubeObject>(kind: Kind<T>, scope?: Scope): Promise<T[]>;
}
