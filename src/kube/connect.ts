import { setMaxListeners } from "node:events";
import { type KubeObject, keyOf, type ObjectRef } from "../api/core/meta.ts";
import { type Kind, kindId } from "../api/kind.ts";
import { messageOf } from "../runtime/log.ts";
import type { ApiServer, DeleteOptions, Scope } from "./api-server.ts";
import type { Cache, Cluster, Listener } from "./cluster.ts";
import { lingers } from "./deletion.ts";
import { listAll } from "./list.ts";
import { ObjectStore } from "./object-store.ts";
import { type ConnectOptions, reflect } from "./reflect.ts";
import { scopeMatcher } from "./scope.ts";
import { trim } from "./trim.ts";

interface Mirror<T extends KubeObject> {
  readonly cache: Cache<T>;
  readonly store: ObjectStore<T>;
  inScope(object: T): boolean;
}

/** Puts caches in front of an API server. After the abort, a cache that has not synced never will. */
export function connectCluster(api: ApiServer, options: ConnectOptions): Cluster {
  setMaxListeners(0, options.signal);
  const mirrorsByName = new Map<string, Map<string, unknown>>();
  const mirrorsByKind = new WeakMap<Kind, Map<string, unknown>>();

  /** By scope. */
  function mirrorsOf<T extends KubeObject>(kind: Kind<T>): Map<string, Mirror<T>> {
    let mirrors = mirrorsByKind.get(kind);
    if (!mirrors) {
      const name = `${kind.apiVersion}/${kind.plural}`;
      mirrors = mirrorsByName.get(name) ?? new Map();
      mirrorsByName.set(name, mirrors);
      mirrorsByKind.set(kind, mirrors);
    }
    return mirrors as Map<string, Mirror<T>>;
  }

  function cache<T extends KubeObject>(kind: Kind<T>, scope?: Scope): Cache<T> {
    const mirrors = mirrorsOf(kind);
    const id = scope ? [scope.namespace, scope.labelSelector, scope.fieldSelector].join("\n").trimEnd() : "";
    let mirror = mirrors.get(id);
    if (!mirror) {
      mirror = startMirror(api, kind, scope ?? {}, options);
      mirrors.set(id, mirror);
    }
    return mirror.cache;
  }

  function writeThrough<T extends KubeObject>(kind: Kind<T>, reply: T): T {
    const { metadata } = reply;
    // The patch that takes the last finalizer off is answered with the object, though it is gone.
    const gone = metadata.deletionTimestamp !== undefined && !lingers(reply);
    for (const { store, inScope } of mirrorsOf(kind).values()) {
      if (gone) store.deleted(metadata, metadata.uid);
      else if (inScope(reply)) store.written(options.whole ? reply : trim(reply));
      else store.leftScope(reply);
    }
    return reply;
  }

  async function get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined> {
    const object = await api.get(kind, ref);
    return object && writeThrough(kind, object);
  }

  async function remove<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    deleteOptions?: DeleteOptions,
  ): Promise<T | undefined> {
    // Read before the call: by the time of the reply, the name may belong to a new object.
    const doomed = [...mirrorsOf(kind).values()].map(({ store }) => ({ store, uid: store.get(ref)?.metadata.uid }));
    const lingering = await api.delete(kind, ref, deleteOptions);
    if (lingering) return writeThrough(kind, lingering);
    for (const { store, uid } of doomed) store.deleted(ref, deleteOptions?.uid ?? uid);
    return undefined;
  }

  return {
    cache,
    serves: (kind) => api.serves(kind),
    get,
    list: async (kind, scope) => (await listAll(api, kind, scope)).items,
    create: async (kind, object) => writeThrough(kind, await api.create(kind, object)),
    patch: async (kind, ref, patch, subresource) => writeThrough(kind, await api.patch(kind, ref, patch, subresource)),
    delete: remove,
    evict: (pod) => api.evict(pod),
  };
}

function startMirror<T extends KubeObject>(
  api: ApiServer,
  kind: Kind<T>,
  scope: Scope,
  options: ConnectOptions,
): Mirror<T> {
  const inScope = scopeMatcher(scope);
  // Replaced, never changed, so that a listener may add or end one while it is being called.
  let listeners: readonly { readonly listener: Listener<T> }[] = [];

  function tell(listener: Listener<T>, after: T | undefined, before: T | undefined): void {
    try {
      listener(after, before);
    } catch (error) {
      const object = keyOf(((after ?? before) as T).metadata);
      options.log.error({ kind: kindId(kind), object, error: messageOf(error) }, "could not handle a change");
    }
  }

  function listen(listener: Listener<T>): () => void {
    const entry = { listener };
    listeners = [...listeners, entry];
    for (const object of store.all()) tell(listener, object, undefined);
    return (): void => {
      listeners = listeners.filter((other) => other !== entry);
    };
  }

  const store = new ObjectStore<T>((after, before) => {
    for (const { listener } of listeners) tell(listener, after, before);
  });
  const synced = new Promise<void>((resolve) => void reflect({ api, kind, scope }, store, resolve, options));
  const get = (ref: ObjectRef): T | undefined => store.get(kind.namespaced ? ref : { name: ref.name });
  return { store, inScope, cache: { synced, listen, get, all: () => store.all() } };
}
