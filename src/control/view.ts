import { CSI_NODES, NODES, PODS } from "../api/core/kinds.ts";
import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { NODE_CLAIMS } from "../api/node-claim.ts";
import type { Cache } from "../kube/cluster.ts";
import type { SoldOut } from "../model/offering.ts";
import type { SnapshotStore } from "../snapshot/store.ts";
import type { Context, Setup, View } from "./context.ts";
import { follow } from "./follow.ts";

export const SOLD_OUT_MILLIS = 3 * 60_000;

/** Prices change without notice, and a DaemonSet's shape is read from its pods. */
const SETUP_LASTS_MILLIS = 1000;
const NOT_IN_SETUP: readonly Kind[] = [PODS, NODES, NODE_CLAIMS, CSI_NODES];

type Dependencies = Pick<Context, "cluster" | "clock" | "log" | "signal">;

/** Feeds the store from the caches of these kinds until the abort. Its listeners hear of a change before any loop's. */
export async function createView(
  dependencies: Dependencies,
  store: SnapshotStore,
  kinds: readonly Kind[],
): Promise<View> {
  const { cluster, clock, signal } = dependencies;
  const listeners: (() => void)[] = [];
  const changed = (): void => {
    for (const listener of listeners) listener();
  };
  let recent: { setup: Setup; untilMillis: number } | undefined;
  const setup = (): Setup => {
    if (!recent || recent.untilMillis <= clock.nowMillis()) {
      const { nodePools, daemonSets, clusterLimits, capacityQuotas } = store.setup(clock.nowMillis());
      recent = {
        setup: { nodePools, daemonSets, clusterLimits, capacityQuotas },
        untilMillis: clock.nowMillis() + SETUP_LASTS_MILLIS,
      };
    }
    return recent.setup;
  };
  const nodes = indexBy(cluster.cache(NODES), (node) => node.spec?.providerID, signal);
  const claims = indexBy(cluster.cache(NODE_CLAIMS), (claim) => claim.status?.providerID, signal);
  await follow(dependencies, kinds, (kind, after, before) => {
    if (!(after ? store.put(after) : before && store.delete(before))) return;
    if (!NOT_IN_SETUP.includes(kind)) recent = undefined;
    changed();
  });
  const announcing: SnapshotStore = {
    put: (object) => store.put(object),
    delete: (object) => store.delete(object),
    get: (kind, ref) => store.get(kind, ref),
    objects: (kind) => store.objects(kind),
    podsOn: (nodeName) => store.podsOn(nodeName),
    snapshot: (nowMillis) => store.snapshot(nowMillis),
    setup: (nowMillis) => store.setup(nowMillis),
    observe: (observations) => {
      store.observe(observations);
      if (Object.keys(observations).some((part) => part !== "heldSlots")) recent = undefined;
      changed();
    },
  };
  return {
    store: announcing,
    snapshot: () => store.snapshot(clock.nowMillis()),
    setup,
    onChange: (listener) => void listeners.push(listener),
    markSoldOut: soldOutMarker(dependencies, announcing),
    nodeOf: (claim) => nodes(claim.status?.providerID),
    claimOf: (node) => claims(node.spec?.providerID),
  };
}

/** Where two objects share a key, as when a kubelet registers again under another name, the newer one wins. */
function indexBy<T extends KubeObject>(
  cache: Cache<T>,
  keyOf: (object: T) => string | undefined,
  signal: AbortSignal,
): (key: string | undefined) => T | undefined {
  const index = new Map<string, T[]>();
  const createdAt = (object: T): string => object.metadata.creationTimestamp ?? "";
  const stop = cache.listen((after, before) => {
    const oldKey = before && keyOf(before);
    if (oldKey) {
      const others = index.get(oldKey)?.filter(({ metadata }) => metadata.name !== before.metadata.name) ?? [];
      if (others.length > 0) index.set(oldKey, others);
      else index.delete(oldKey);
    }
    const key = after && keyOf(after);
    if (!key) return;
    const all = [...(index.get(key) ?? []), after];
    index.set(
      key,
      all.sort((a, b) => createdAt(b).localeCompare(createdAt(a))),
    );
  });
  signal.addEventListener("abort", stop, { once: true });
  return (key) => (key ? index.get(key)?.[0] : undefined);
}

function soldOutMarker({ clock, signal }: Dependencies, store: SnapshotStore): View["markSoldOut"] {
  /** Soonest to expire first. */
  const marks = new Map<string, { offering: SoldOut; untilMillis: number }>();
  const publish = (): void => store.observe({ soldOut: [...marks.values()].map(({ offering }) => offering) });

  async function expire(): Promise<void> {
    for (let [first] = marks.values(); first && !signal.aborted; [first] = marks.values()) {
      await clock.sleepUntil(first.untilMillis, signal);
      const expired = [...marks].filter(([, { untilMillis }]) => untilMillis <= clock.nowMillis());
      for (const [key] of expired) marks.delete(key);
      if (expired.length > 0) publish();
    }
  }

  return (offerings): void => {
    const known = marks.size;
    for (const offering of offerings) {
      const key = [offering.instanceType, offering.zone, offering.capacityType, offering.reservationId].join("/");
      marks.delete(key);
      marks.set(key, { offering, untilMillis: clock.nowMillis() + SOLD_OUT_MILLIS });
    }
    if (marks.size === known) return;
    publish();
    if (known === 0) void expire();
  };
}
