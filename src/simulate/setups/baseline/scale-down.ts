import { DAEMON_SETS, DISRUPTION_BUDGETS } from "../../../api/core/kinds.ts";
import { controllerOf, millisOf } from "../../../api/core/meta.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import { amountOf } from "../../../model/resources.ts";
import { covers } from "../../api/eviction.ts";
import type { NodeInfo, PodInfo } from "../../scheduler/state.ts";
import type { SimulatedCluster } from "../../simulated-cluster.ts";
import type { Member } from "./machine-pools.ts";
import { Trial } from "./trial.ts";

const UTILISATION_THRESHOLD = 0.5;
const SYSTEM_POD_PROTECTION_MILLIS = 3_600_000;
const PREFIX = "cluster-autoscaler.kubernetes.io";
const GPU = "nvidia.com/gpu";

export interface Unneeded {
  readonly member: Member;
  readonly utilisation: number;
  readonly isEmpty: boolean;
}

/** The nodes below the threshold whose pods may be evicted and would all fit elsewhere, taken together. */
export function findUnneeded(cluster: SimulatedCluster, members: readonly Member[]): Unneeded[] {
  const { nodes } = cluster.scheduler.placements;
  const candidates = members.flatMap((member) => {
    const node = nodes.get(member.name);
    const utilisation = node ? utilisationOf(node) : 1;
    return node && utilisation < UTILISATION_THRESHOLD
      ? [{ member, node, utilisation, isEmpty: movable(node).length === 0 }]
      : [];
  });
  candidates.sort((a, b) => Number(b.isEmpty) - Number(a.isEmpty));
  const trial = new Trial(cluster);
  let staying = [...nodes.values()];
  const unneeded = candidates.filter(({ node }) => {
    const pods = movable(node);
    if (pods.some(({ object }) => blocksRemoval(cluster, object))) return false;
    const others = staying.filter((other) => other !== node);
    const before = trial.mark;
    for (const pod of pods) trial.lift(pod, node);
    const fits = pods.every((pod) => trial.place(pod, others));
    if (fits) staying = others;
    else trial.undo(before);
    return fits;
  });
  trial.undo();
  return unneeded;
}

/** DaemonSet pods count. On a node with GPUs, nothing else does. */
function utilisationOf({ requested, allocatable }: NodeInfo): number {
  const share = (name: string): number => amountOf(requested, name) / amountOf(allocatable, name);
  return allocatable[GPU] ? share(GPU) : Math.max(share("cpu"), share("memory"));
}

function movable({ pods }: NodeInfo): PodInfo[] {
  return [...pods].filter(
    ({ object }) => controllerOf(object)?.kind !== DAEMON_SETS.kind && !object.metadata.deletionTimestamp,
  );
}

function blocksRemoval({ api, clock }: SimulatedCluster, pod: PodObject): boolean {
  const { annotations = {}, namespace, creationTimestamp } = pod.metadata;
  const budgets = api.store.all(DISRUPTION_BUDGETS).filter((budget) => covers(budget, pod));
  if (budgets.some(({ status }) => !status?.disruptionsAllowed)) return true;
  const safe = annotations[`${PREFIX}/safe-to-evict`];
  if (safe) return safe !== "true";
  const expendable = annotations[`${PREFIX}/safe-to-evict-local-volumes`]?.split(",") ?? [];
  const isLocal = pod.spec.volumes?.some(
    ({ name, hostPath, emptyDir }) =>
      (hostPath || (emptyDir && emptyDir.medium !== "Memory")) && !expendable.includes(name),
  );
  const isYoung = clock.nowMillis() - (millisOf(creationTimestamp) ?? 0) < SYSTEM_POD_PROTECTION_MILLIS;
  return isLocal || !controllerOf(pod) || (namespace === "kube-system" && budgets.length === 0 && isYoung);
}
