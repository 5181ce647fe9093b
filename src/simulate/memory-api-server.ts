import { NODES, PODS } from "../api/core/kinds.ts";
import type { KubeObject, ObjectRef } from "../api/core/meta.ts";
import type { PodObject } from "../api/core/pod.ts";
import { isKind, type Kind, kindId } from "../api/kind.ts";
import {
  ApiError,
  type ApiServer,
  type DeleteOptions,
  type MergePatch,
  type Page,
  type Scope,
  type Subresource,
  type WatchEvent,
} from "../kube/api-server.ts";
import { scopeMatcher } from "../kube/scope.ts";
import { extend } from "../model/extend.ts";
import type { Clock } from "../runtime/clock.ts";
import { chargeBudget } from "./api/eviction.ts";
import { Journal } from "./api/journal.ts";
import { copyOf, mergePatch } from "./api/json.ts";
import { indexPodsByNode } from "./api/pods-by-node.ts";
import { Store } from "./api/store.ts";
import { validate } from "./api/validation.ts";

export interface MemoryApiOptions {
  readonly pageSize?: number;
  /** The changes per kind that a watch can at least go back over. */
  readonly historyLength?: number;
  /** Freezes stored objects, which are shared with every reader. */
  readonly freeze?: boolean;
}

type OpenList<T> = Page<T> & { readonly items: readonly T[] };

const SERVER_FIELDS = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
] as const;
const NO_SERVER_FIELDS = Object.fromEntries(SERVER_FIELDS.map((field) => [field, undefined]));
const MOST_OPEN_LISTS = 256;

/** An API server in memory. It serves any kind, and `status` is a subresource of each. */
export class MemoryApiServer implements ApiServer {
  /** Synchronous and unchecked: for seeding, inspecting and the cluster's own controllers. */
  readonly store: Store;
  readonly #options: MemoryApiOptions;
  readonly #journals = new Map<string, Journal>();
  readonly #unserved = new Set<string>();
  readonly #openLists = new Map<string, OpenList<KubeObject>>();
  readonly #evictionListeners: ((pod: PodObject) => void)[] = [];
  #listsOpened = 0;
  #podsOn: ((nodeName: string) => PodObject[]) | undefined;

  constructor(clock: Clock, options: MemoryApiOptions = {}) {
    this.store = new Store(clock, options);
    this.#options = options;
  }

  /** Creates or replaces an object as given, with its status. Where it has none, the stored status stays. */
  apply<T extends KubeObject>(given: T): T {
    const object = copyOf(given);
    const before = object.metadata.name ? this.store.current(object) : undefined;
    if (!before) return this.store.create(object);
    const { status } = before as { status?: unknown };
    const metadata = { ...before.metadata, ...object.metadata };
    return this.store.update({ ...(status !== undefined && { status }), ...object, metadata });
  }

  /** Installs or removes a kind's CRD. */
  setServed(kind: Kind, served: boolean): void {
    if (served) this.#unserved.delete(kindId(kind));
    else this.#unserved.add(kindId(kind));
  }

  /** From now on a watch or a paged list that resumes from before a change gets `410 Gone`. */
  compact(): void {
    for (const journal of this.#journals.values()) journal.compact();
    this.#openLists.clear();
  }

  /** Hears of each pod that an eviction starts to end. */
  onEviction(listener: (pod: PodObject) => void): void {
    this.#evictionListeners.push(listener);
  }

  async serves(kind: Kind): Promise<boolean> {
    return !this.#unserved.has(kindId(kind));
  }

  async get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined> {
    return this.store.get(kind, ref);
  }

  async listPage<T extends KubeObject>(kind: Kind<T>, scope: Scope, continueToken?: string): Promise<Page<T>> {
    this.#journal(kind);
    const rest = continueToken
      ? (this.#openLists.get(continueToken) as OpenList<T> | undefined)
      : {
          items: this.#candidates(kind, scope).filter(scopeMatcher(scope)),
          resourceVersion: String(this.store.version),
        };
    if (!rest) throw new ApiError(410, "Expired", "the continue token is too old");
    const { pageSize = 500 } = this.#options;
    if (rest.items.length <= pageSize) return rest;
    this.#openLists.delete(String(this.#listsOpened - MOST_OPEN_LISTS));
    const next = String(++this.#listsOpened);
    this.#openLists.set(next, { ...rest, items: rest.items.slice(pageSize) });
    return { ...rest, items: rest.items.slice(0, pageSize), continueToken: next };
  }

  async watch<T extends KubeObject>(
    kind: Kind<T>,
    scope: Scope,
    resourceVersion: string,
    onEvent: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const deliver = onEvent as (event: WatchEvent<KubeObject>) => void;
    return this.#journal(kind).watch(Number(resourceVersion), scopeMatcher(scope), deliver, signal);
  }

  async create<T extends KubeObject>(kind: Kind<T>, given: T): Promise<T> {
    this.#requireServed(kind);
    const object: T & { status?: unknown } = copyOf(given);
    const { metadata } = object;
    if (metadata.resourceVersion) throw new ApiError(400, "BadRequest", "resourceVersion may not be set on creation");
    if (kind.namespaced && !metadata.namespace) throw new ApiError(400, "BadRequest", "a namespace is required");
    if (!kind.namespaced) delete metadata.namespace;
    for (const field of SERVER_FIELDS) delete metadata[field];
    if (kind.kind === PODS.kind) object.status = { phase: "Pending" };
    else if (!isKind(NODES, given)) delete object.status;
    const name = metadata.name || (metadata.generateName ? `${metadata.generateName}x` : "");
    validate({ ...object, metadata: { ...metadata, name } }, undefined);
    return this.store.create(object);
  }

  async patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    patch: MergePatch,
    subresource?: Subresource,
  ): Promise<T> {
    const before = this.#require(kind, ref);
    const { status, metadata, ...rest } = patch as { status?: unknown; metadata?: Record<string, unknown> };
    checkPreconditions(before, { resourceVersion: metadata?.resourceVersion as string | undefined });
    if (metadata?.uid && metadata.uid !== before.metadata.uid) {
      throw new ApiError(422, "Invalid", `${kind.kind} "${ref.name}" is invalid: metadata.uid: field is immutable`);
    }
    const writable = extend(metadata ?? {}, NO_SERVER_FIELDS);
    const after = mergePatch(before, subresource ? { status } : { metadata: writable, ...rest }) as T;
    if (after === before) return before;
    if (!subresource) validate(after, before);
    return this.store.update(after);
  }

  async delete<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    options: DeleteOptions = {},
  ): Promise<T | undefined> {
    const object = this.store.get(kind, ref);
    if (!object) return undefined;
    checkPreconditions(object, options);
    return this.store.delete(object, options);
  }

  async evict(ref: ObjectRef & { uid?: string }): Promise<void> {
    const pod = this.#require(PODS, ref);
    checkPreconditions(pod, { uid: ref.uid });
    chargeBudget(this.store, pod);
    if (!pod.metadata.deletionTimestamp) for (const listener of this.#evictionListeners) listener(pod);
    this.store.delete(pod);
  }

  /** As the real server, it has an index for the pods of one node: every drain asks for those. */
  #candidates<T extends KubeObject>(kind: Kind<T>, { fieldSelector = "" }: Scope): T[] {
    const [, nodeName] = (kind.kind === PODS.kind && /^spec\.nodeName=([^,=]+)$/.exec(fieldSelector)) || [];
    if (!nodeName) return this.store.all(kind);
    this.#podsOn ??= indexPodsByNode(this.store);
    return this.#podsOn(nodeName) as KubeObject[] as T[];
  }

  #require<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T {
    const object = this.store.get(kind, ref);
    if (!object) throw new ApiError(404, "NotFound", `${kind.plural} "${ref.name}" not found`);
    return object;
  }

  #requireServed(kind: Kind): void {
    if (this.#unserved.has(kindId(kind)))
      throw new ApiError(404, "NotFound", `the server does not serve ${kind.plural}`);
  }

  #journal(kind: Kind): Journal {
    this.#requireServed(kind);
    const journal =
      this.#journals.get(kindId(kind)) ?? new Journal(this.store, kind, this.#options.historyLength ?? 1000);
    this.#journals.set(kindId(kind), journal);
    return journal;
  }
}

function checkPreconditions({ kind, metadata }: KubeObject, { uid, resourceVersion }: DeleteOptions): void {
  if ((uid && uid !== metadata.uid) || (resourceVersion && resourceVersion !== metadata.resourceVersion)) {
    throw new ApiError(409, "Conflict", `${kind} "${metadata.name}" has been modified`);
  }
}
