import type { Snapshot } from "../../model/snapshot.ts";

export interface BatchWindow {
  /** A batch closes when no pod has turned pending for this long... */
  readonly idleMillis: number;
  /** ...or this long after its first. */
  readonly maxMillis: number;
}

export const DEFAULT_BATCH: BatchWindow = { idleMillis: 1000, maxMillis: 10_000 };

/** A solve blocks the event loop, and with it the Lease, the probes and the watches. This many take about a second. */
export const MOST_PODS_PER_PASS = 20_000;

/** The snapshot with as many pending pods as one pass takes: those not tried yet first, then by priority. */
export function withOnePassOfPods(snapshot: Snapshot, tried: ReadonlySet<string>): Snapshot {
  if (snapshot.pending.length <= MOST_PODS_PER_PASS) return snapshot;
  const inTurn = snapshot.pending.toSorted(
    (a, b) => Number(tried.has(a.id)) - Number(tried.has(b.id)) || b.shape.priority - a.shape.priority,
  );
  const chosen = new Set(inTurn.slice(0, MOST_PODS_PER_PASS));
  return { ...snapshot, pending: snapshot.pending.filter((pod) => chosen.has(pod)) };
}

/**
 * Changes when there is a new question for provisioning, as against mere churn among running pods. With a pod that can
 * never be placed, a busy cluster would otherwise be solved again every second.
 */
export function questionOf(snapshot: Snapshot): readonly unknown[] {
  const { pending, nodePools, machinePools, clusterLimits, capacityQuotas, settings, nodes } = snapshot;
  const leaving = nodes.filter(({ phase }) => phase === "Deleting").length;
  return [pending, nodePools, machinePools, clusterLimits, capacityQuotas, settings, nodes.length, leaving];
}
