import type { KubeObject } from "../../api/core/meta.ts";
import type { Kind } from "../../api/kind.ts";
import type { Scope } from "../../kube/api-server.ts";
import type { Cache, Cluster } from "../../kube/cluster.ts";
import { scopeMatcher } from "../../kube/scope.ts";
import type { MemoryApiServer } from "../memory-api-server.ts";

const SYNCED = Promise.resolve();

/** A Cluster whose caches are the store itself: no watch, no lag and no second copy. */
export function directCluster(api: MemoryApiServer): Cluster {
  const { store } = api;

  function cache<T extends KubeObject>(kind: Kind<T>, scope?: Scope): Cache<T> {
    const inScope = scope ? scopeMatcher(scope) : (): boolean => true;
    const visible = (object: T | undefined): T | undefined => (object && inScope(object) ? object : undefined);
    return {
      synced: SYNCED,
      get: (ref) => visible(store.get(kind, ref)),
      all: () => store.all(kind).filter(inScope),
      listen: (listener) =>
        store.listen(kind, (after, before) => {
          if (visible(after) || visible(before)) listener(visible(after), visible(before));
        }),
    };
  }

  return {
    cache,
    list: async (kind, scope) => [...cache(kind, scope).all()],
    serves: (kind) => api.serves(kind),
    get: (kind, ref) => api.get(kind, ref),
    create: (kind, object) => api.create(kind, object),
    patch: (kind, ref, patch, subresource) => api.patch(kind, ref, patch, subresource),
    delete: (kind, ref, options) => api.delete(kind, ref, options),
    evict: (pod) => api.evict(pod),
  };
}
