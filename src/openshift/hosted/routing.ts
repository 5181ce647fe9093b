import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import type { KubeObject } from "../../api/core/meta.ts";
import { isKind, type Kind, kindId } from "../../api/kind.ts";
import { HOSTED_NODE_POOLS, MANAGEMENT_POOL_KINDS } from "../../api/machine-pools.ts";
import type { Scope } from "../../kube/api-server.ts";
import type { Cache, Cluster } from "../../kube/cluster.ts";
import type { Hosting } from "./hosting.ts";

/** Every ConfigMap that Tenon uses holds a limit or a record of machines, which the guest must not be able to change. */
const IN_MANAGEMENT = new Set([...MANAGEMENT_POOL_KINDS, CONFIG_MAPS].map(kindId));

/** The guest cluster, together with the machine pools and ConfigMaps that the management cluster holds for it. */
export function hostedView(guest: Cluster, { management, ref, namespace }: Hosting): Cluster {
  const isManaged = (kind: Kind): boolean => IN_MANAGEMENT.has(kindId(kind));
  const homeOf = (kind: Kind): Cluster => (isManaged(kind) ? management : guest);
  const isPools = (kind: Kind): boolean => kindId(kind) === kindId(HOSTED_NODE_POOLS);
  const isOurs = (object: KubeObject): boolean =>
    !isKind(HOSTED_NODE_POOLS, object) || object.spec?.clusterName === ref.name;
  const narrowed = (kind: Kind, scope?: Scope): Scope | undefined =>
    isManaged(kind) ? { namespace: isPools(kind) ? ref.namespace : namespace, ...scope } : scope;

  return {
    cache<T extends KubeObject>(kind: Kind<T>, scope?: Scope): Cache<T> {
      const cache = homeOf(kind).cache(kind, narrowed(kind, scope));
      return isPools(kind) ? filtered(cache, isOurs) : cache;
    },
    list: async (kind, scope) => (await homeOf(kind).list(kind, narrowed(kind, scope))).filter(isOurs),
    serves: (kind) => homeOf(kind).serves(kind),
    get: (kind, target) => homeOf(kind).get(kind, target),
    create: (kind, object) => homeOf(kind).create(kind, object),
    patch: (kind, target, patch, subresource) => homeOf(kind).patch(kind, target, patch, subresource),
    delete: (kind, target, options) => homeOf(kind).delete(kind, target, options),
    evict: (pod) => guest.evict(pod),
  };
}

function filtered<T extends KubeObject>(cache: Cache<T>, keeps: (object: T) => boolean): Cache<T> {
  const kept = (object: T | undefined): T | undefined => (object && keeps(object) ? object : undefined);
  return {
    synced: cache.synced,
    get: (ref) => kept(cache.get(ref)),
    all: () => [...cache.all()].filter(keeps),
    listen: (listener) =>
      cache.listen((after, before) => {
        if (kept(after) ?? kept(before)) listener(kept(after), kept(before));
      }),
  };
}
