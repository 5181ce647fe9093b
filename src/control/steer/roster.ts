import { PODS } from "../../api/core/kinds.ts";
import { keyOf } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Context } from "../context.ts";
import { isLive } from "../ownership.ts";
import { isUnbound } from "../pod-state.ts";
import { watch } from "../watch.ts";
import { plannedPodsOf } from "./planned-pods.ts";

/** Which pods are planned on which NodeClaim, and how the scheduler is getting on with them. */
export interface Roster {
  /** The planned pods that are still unbound. */
  waitingFor(claim: NodeClaimObject): PodObject[];
  /** The NodeClaims that have planned pods. */
  claims(): NodeClaimObject[];
  podCount(): number;
  /** When the NodeClaim was last given a pod, in this term. */
  extendedAtMillis(claimName: string): number;
  /** When any planned pod was last bound or let in, or else the start of the term. */
  progressMillis(): number;
  noteProgress(): void;
}

/** `onChange` hears of each NodeClaim one of whose planned pods has come, gone or been bound. */
export function createRoster(context: Context, onChange: (claimName: string) => void): Roster {
  const { cluster, clock } = context;
  const claimsByPod = new Map<string, string[]>();
  const unbound = new Map<string, PodObject>();
  const extendedAt = new Map<string, number>();
  let progressMillis = clock.nowMillis();
  let caughtUp = false;

  watch(context, NODE_CLAIMS, (after, before) => {
    const name = (after ?? before)?.metadata.name ?? "";
    const [old, current] = [before, after].map((claim) => new Set(isLive(claim) ? plannedPodsOf(claim) : []));
    if (!old || !current) return;
    for (const id of old) {
      if (current.has(id)) continue;
      const others = claimsByPod.get(id)?.filter((other) => other !== name) ?? [];
      if (others.length > 0) claimsByPod.set(id, others);
      else claimsByPod.delete(id);
    }
    for (const id of current) {
      if (old.has(id)) continue;
      claimsByPod.set(id, [...(claimsByPod.get(id) ?? []), name]);
      extendedAt.set(name, caughtUp ? clock.nowMillis() : 0);
    }
    if (current.size === 0) extendedAt.delete(name);
  });
  caughtUp = true;

  watch(context, PODS, (after, before) => {
    const pod = after ?? before;
    if (!pod) return;
    if (isUnbound(after)) unbound.set(keyOf(pod.metadata), pod);
    else if (isUnbound(before)) unbound.delete(keyOf(pod.metadata));
    if (isUnbound(after) === isUnbound(before)) return;
    const names = claimsByPod.get(keyOf(pod.metadata)) ?? [];
    if (names.length > 0 && after?.spec.nodeName) progressMillis = clock.nowMillis();
    for (const name of names) onChange(name);
  });

  return {
    waitingFor: (claim) => plannedPodsOf(claim).flatMap((id) => unbound.get(id) ?? []),
    claims: () => [...extendedAt.keys()].flatMap((name) => cluster.cache(NODE_CLAIMS).get({ name }) ?? []),
    podCount: () => claimsByPod.size,
    extendedAtMillis: (claimName) => extendedAt.get(claimName) ?? 0,
    progressMillis: () => progressMillis,
    noteProgress(): void {
      progressMillis = clock.nowMillis();
    },
  };
}
