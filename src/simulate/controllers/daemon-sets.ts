import { DAEMON_SETS, NODES, PODS } from "../../api/core/kinds.ts";
import { controllerOf } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import type { PodObject, PodSpec, Toleration } from "../../api/core/pod.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import { blockingTaint } from "../../model/taints.ts";
import { readPod } from "../../snapshot/read-pod.ts";
import type { Store } from "../api/store.ts";
import { matchesNodeAffinity } from "../scheduler/filters.ts";
import { adoptPods, podFrom } from "./owners.ts";
import type { Rounds } from "./rounds.ts";

const ADDED_TOLERATIONS: readonly Toleration[] = [
  ...["not-ready", "unreachable"].map((name) => ({ name, effect: "NoExecute" })),
  ...["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].map((name) => ({
    name,
    effect: "NoSchedule",
  })),
].map(({ name, effect }) => ({ key: `node.kubernetes.io/${name}`, operator: "Exists", effect }));

function daemonTolerations(spec: PodSpec): Toleration[] {
  return [...(spec.tolerations ?? []), ...ADDED_TOLERATIONS];
}

/** Whether a DaemonSet starts a pod on such a node. With `running`, whether it keeps one. */
export function wantsNode(set: WorkloadObject, node: NodeObject, running = false): boolean {
  const taints = (node.spec?.taints ?? []).filter(({ effect }) => !running || effect === "NoExecute");
  if (blockingTaint(daemonTolerations(set.spec.template.spec), taints)) return false;
  return matchesNodeAffinity(readPod(podFrom(set)).shape, node.metadata.name, node.metadata.labels ?? {});
}

/** Works node by node. A changed template reaches only the pods that start afterwards. */
export function controlDaemonSets(store: Store, rounds: Rounds): void {
  /** By `<owner's uid>/<node>`. */
  const daemons = new Map<string, PodObject>();
  const newSets: WorkloadObject[] = [];

  rounds.add(() => {
    for (const set of newSets.splice(0)) adoptPods(store, set);
  });
  const mark = rounds.reconciler(store, NODES, (node) => {
    for (const set of store.all(DAEMON_SETS)) {
      const pod = daemons.get(`${set.metadata.uid}/${node.metadata.name}`);
      const wanted = wantsNode(set, node, pod !== undefined);
      if (wanted && !pod) store.create(podFrom(set, {}, pinnedTo(node.metadata.name, set.spec.template.spec)));
      if (pod && !wanted) store.delete(pod);
    }
  });
  store.listen(DAEMON_SETS, (after, before) => {
    if (after && !before) newSets.push(after);
    for (const node of store.all(NODES)) mark("", node.metadata.name);
    rounds.request();
  });
  store.listen(NODES, (after, before) => {
    if (!after || (after.spec === before?.spec && after.metadata.labels === before?.metadata.labels)) return;
    mark("", after.metadata.name);
  });
  store.listen(PODS, (after, before) => {
    const pod = (after ?? before) as PodObject;
    const owner = controllerOf(pod);
    if (owner?.kind !== DAEMON_SETS.kind) return;
    const key = `${owner.uid}/${nodeNameOf(pod)}`;
    if (after) daemons.set(key, after);
    else if (daemons.delete(key)) mark("", nodeNameOf(pod) ?? "");
  });
}

/** Where a pod is bound or, for a DaemonSet's, pinned. */
export function nodeNameOf(pod: PodObject): string | undefined {
  if (pod.spec.nodeName || controllerOf(pod)?.kind !== DAEMON_SETS.kind) return pod.spec.nodeName;
  const required = pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
}

function pinnedTo(nodeName: string, spec: PodSpec): PodSpec {
  const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: [nodeName] }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { ...spec, tolerations: daemonTolerations(spec), affinity: { ...spec.affinity, nodeAffinity } };
}
