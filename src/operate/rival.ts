import { LEASES } from "../api/core/kinds.ts";
import { keyOf, millisOf } from "../api/core/meta.ts";
import type { LeaseObject } from "../api/core/misc.ts";
import type { Cluster } from "../kube/cluster.ts";
import type { Clock } from "../runtime/clock.ts";

/** Another process that would fight this one over the same nodes. */
export interface Rival {
  /** Resolves once `objection` can be believed. */
  readonly synced: Promise<void>;
  /** Why this process must not act now, if the rival is active. Cheap: it is asked before each write. */
  objection(): string | undefined;
}

export const TENON_LEASE = "tenon-leader-election";

const CLOCK_SKEW_MILLIS = 60_000;

export function karpenterLease(cluster: Cluster, clock: Clock, name: string): Rival {
  // Outlasts the gap between one pod's giving up the Lease and the next one's taking it.
  return leaseHolder(cluster, clock, { holder: "Karpenter", name, handoverMillis: 30_000 });
}

export function tenonLease(cluster: Cluster, clock: Clock, namespace?: string): Rival {
  return leaseHolder(cluster, clock, { holder: "Tenon", name: TENON_LEASE, namespace, handoverMillis: 5_000 });
}

/** Active until every Lease of that name, in any namespace unless one is given, has lain still for a while. */
function leaseHolder(
  cluster: Cluster,
  clock: Clock,
  {
    holder,
    name,
    namespace,
    handoverMillis,
  }: { holder: string; name: string; namespace?: string; handoverMillis: number },
): Rival {
  const cache = cluster.cache(LEASES, { namespace, fieldSelector: `metadata.name=${name}` });
  const activeUntil = new Map<string, number>();

  cache.listen((after, before) => {
    if (!after) return;
    const { holderIdentity, leaseDurationSeconds = 15 } = after.spec ?? {};
    const quietMillis = Math.max(handoverMillis, holderIdentity ? 2000 * leaseDurationSeconds : 0);
    const nowMillis = clock.nowMillis();
    // A change is timed by our own clock. Only at first sight do we have to go by the holder's.
    const alive = before ? changed(before, after) : isRecent(after, nowMillis - quietMillis - CLOCK_SKEW_MILLIS);
    if (alive) activeUntil.set(keyOf(after.metadata), nowMillis + quietMillis);
  });

  function objection(): string | undefined {
    const [lease] = [...activeUntil].find(([, untilMillis]) => clock.nowMillis() < untilMillis) ?? [];
    return lease && `${holder} holds the Lease ${lease}, or did moments ago; scale its Deployment to 0`;
  }
  return { synced: cache.synced, objection };
}

function changed(before: LeaseObject, after: LeaseObject): boolean {
  return before.spec?.renewTime !== after.spec?.renewTime || before.spec?.holderIdentity !== after.spec?.holderIdentity;
}

function isRecent({ spec }: LeaseObject, sinceMillis: number): boolean {
  const renewedMillis = millisOf(spec?.renewTime);
  return renewedMillis === undefined ? Boolean(spec?.holderIdentity) : renewedMillis > sinceMillis;
}
