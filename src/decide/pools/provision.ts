import type { Provisioning } from "../../model/decision.ts";
import type { Pod } from "../../model/pod.ts";
import type { Unschedulable } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { withArrivals } from "../disrupt/fork.ts";
import { timeText } from "../disrupt/hold.ts";
import type { Effort } from "../pack/pack.ts";
import { provision } from "../provision.ts";
import { withScalings } from "./apply.ts";
import { withPoolRefusals } from "./refusals.ts";
import { growablePools, scalesPools, scalingsFor, scheduleOnPools } from "./scale-up.ts";

/** A pod that a machine pool can grow for goes there, whoever does the scaling. NodePools serve the rest. */
export function provisionWithPools(snapshot: Snapshot, effort?: Effort): Provisioning {
  if (!snapshot.machinePools.some(({ bounds }) => bounds)) return { ...provision(snapshot, effort), scalings: [] };
  return scalesPools(snapshot) ? asTheirAutoscaler(snapshot, effort) : besideClusterAutoscaler(snapshot, effort);
}

/** For `plan` and the log, where Tenon was asked to scale pools and will not. */
export function refusalToScale({ settings, machinePools }: Snapshot): string | undefined {
  const rival = machinePools[0]?.policy.rival;
  if (settings.machinePools !== "scale" || !rival) return undefined;
  return `Tenon scales no machine pool while a Cluster Autoscaler is running: ${rival}. Stop that one first.`;
}

function growsPools({ machinePools }: Snapshot, pod: Pod): boolean {
  return pod.shape.priority >= (machinePools[0]?.policy.lowestPriority ?? 0);
}

function asTheirAutoscaler(snapshot: Snapshot, effort?: Effort): Provisioning {
  const pools = growablePools(snapshot);
  const pods = pools.length === 0 ? [] : snapshot.pending.filter((pod) => growsPools(snapshot, pod));
  const first = scheduleOnPools(snapshot, pools, pods);
  const scalings = scalingsFor(snapshot, pools, first);
  const after = withScalings(withArrivals(snapshot, { launches: [], placements: first.placements }), scalings);
  const rest = provision(after, effort);
  return {
    launches: rest.launches,
    placements: [...first.placements, ...rest.placements],
    unschedulable: rest.unschedulable.map((each) => withPoolRefusals(after, each)),
    relaxations: [...first.relaxations, ...rest.relaxations],
    scalings,
  };
}

/** Cluster Autoscaler cannot see NodeClaims, so a pod that both served would get two nodes. */
function besideClusterAutoscaler(snapshot: Snapshot, effort?: Effort): Provisioning {
  const { nowMillis, settings } = snapshot;
  const pools = growablePools(snapshot).filter(({ bounds }) => bounds.forClusterAutoscaler);
  // A pod from a manifest has no age: it is as new as can be.
  const untilMillis = (pod: Pod): number => (pod.createdAtMillis || nowMillis) + settings.clusterAutoscalerWaitMillis;
  const young = snapshot.pending.filter((pod) => nowMillis < untilMillis(pod) && growsPools(snapshot, pod));
  if (pools.length === 0 || young.length === 0) return { ...provision(snapshot, effort), scalings: [] };
  const left = scheduleOnPools(snapshot, pools, young).launches.flatMap(({ nodePool, pods }) =>
    pods.map((pod): Unschedulable => {
      const message =
        `Pod ${pod.id} is left to Cluster Autoscaler, as it fits the autoscaled machine pool ${nodePool}. ` +
        `If it is still pending at ${timeText(untilMillis(pod))}, Tenon steps in. Select a NodePool to skip the wait.`;
      return { pod, reason: "ClusterAutoscaler", message, refusals: [] };
    }),
  );
  const theirs = new Set(left.map(({ pod }) => pod));
  const rest = provision({ ...snapshot, pending: snapshot.pending.filter((pod) => !theirs.has(pod)) }, effort);
  return { ...rest, unschedulable: [...rest.unschedulable, ...left], scalings: [] };
}
