import { controllerOf } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { selects } from "../../model/requirements.ts";
import type { Demand } from "./demand.ts";

export const TEMPLATE_HASH_LABEL = "pod-template-hash";

function keyOf(namespace: string | undefined, kind: string, name: string): string {
  return `${namespace}/${kind}/${name}`;
}

function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** Finds the workload that selects a pod without trying every one: each is filed under a label that it needs. */
function selectorIndex(demands: readonly Demand[]): (pod: PodObject) => Demand | undefined {
  const filed = new Map<string, Demand[]>();
  for (const demand of demands) {
    if (demand.selector.length === 0) continue;
    const { namespace } = demand.workload.metadata;
    const needed = demand.selector.find(({ operator }) => operator === "In");
    for (const value of needed?.values ?? [""]) append(filed, keyOf(namespace, needed?.key ?? "", value), demand);
  }
  return ({ metadata: { namespace, labels = {} } }) => {
    for (const [key = "", value = ""] of [...Object.entries(labels), []]) {
      const demand = filed.get(keyOf(namespace, key, value))?.find(({ selector }) => selects(selector, labels));
      if (demand) return demand;
    }
    return undefined;
  };
}

/**
 * The unfinished pods of each workload that answers for its own. A Deployment answers for its ReplicaSets, and a
 * CronJob for its Jobs' pods, so that a dump with all of them asks for each pod once.
 */
export function podsByDemand(demands: readonly Demand[], pods: readonly PodObject[]): Map<Demand, PodObject[]> {
  const byKey = new Map(
    demands.map((each) => [
      keyOf(each.workload.metadata.namespace, each.workload.kind, each.workload.metadata.name),
      each,
    ]),
  );
  const parentOf = ({ workload }: Demand): Demand | undefined => {
    const owner = controllerOf(workload);
    return owner && byKey.get(keyOf(workload.metadata.namespace, owner.kind, owner.name));
  };
  const busy = new Set(demands.filter((each) => each.workload.kind === "Job" && each.wanted > 0).map(parentOf));
  const answering = demands.filter((each) => (each.workload.kind === "Job" || !parentOf(each)) && !busy.has(each));
  const owned = new Map(answering.map((demand) => [demand, [] as PodObject[]]));
  const selecting = selectorIndex(answering);

  const demandOfPod = (pod: PodObject): Demand | undefined => {
    const owner = controllerOf(pod);
    if (!owner) return selecting(pod);
    if (owner.kind === "DaemonSet" || owner.kind === "Node") return undefined;
    const { namespace } = pod.metadata;
    const direct = byKey.get(keyOf(namespace, owner.kind, owner.name));
    if (direct) return owned.has(direct) ? direct : parentOf(direct);
    // The ReplicaSet or Job is not in the input, but its name is its own owner's and a suffix.
    const parent = keyOf(namespace, owner.kind === "Job" ? "CronJob" : "Deployment", owner.name.replace(/-[^-]+$/, ""));
    return (["Job", "ReplicaSet"].includes(owner.kind) ? byKey.get(parent) : undefined) ?? selecting(pod);
  };

  for (const pod of answering.length > 0 ? pods : []) {
    if (pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed") continue;
    const demand = demandOfPod(pod);
    if (demand) owned.get(demand)?.push(pod);
  }
  return owned;
}
