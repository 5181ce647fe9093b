import { conditionOf, controllerOf } from "../../api/core/meta.ts";
import type { NodeObject, Taint } from "../../api/core/node.ts";
import type { PodObject, Toleration } from "../../api/core/pod.ts";
import type { PodShape, PodTerm } from "../../model/pod.ts";
import { type Labels, selects } from "../../model/requirements.ts";
import { amountOf, type Resources, resourcesIn } from "../../model/resources.ts";
import { readPod } from "../../snapshot/read-pod.ts";

/** What scoring assumes of a pod that requests nothing, so that such pods spread too. */
const NOMINAL = { cpu: 100, memory: 200 * 2 ** 20 };

export interface PodInfo {
  readonly object: PodObject;
  readonly namespace: string;
  readonly labels: Labels;
  readonly shape: PodShape;
  readonly requests: readonly (readonly [string, number])[];
  readonly nominal: { readonly cpu: number; readonly memory: number };
  /** As written, with any that an autoscaler added. */
  readonly tolerations: readonly Toleration[];
  readonly ownerUid: string | undefined;
}

/** `earlier` is the same pod before a write that could not change its shape. */
export function podInfo(object: PodObject, earlier?: PodInfo): PodInfo {
  const [tolerations, ownerUid] = [object.spec.tolerations ?? [], controllerOf(object)?.uid];
  if (earlier && earlier.object.metadata.labels === object.metadata.labels) {
    return { ...earlier, object, tolerations, ownerUid };
  }
  const { namespace, labels, shape } = readPod(object);
  const nominal = { cpu: shape.requests.cpu ?? NOMINAL.cpu, memory: shape.requests.memory ?? NOMINAL.memory };
  return { object, namespace, labels, shape, requests: Object.entries(shape.requests), nominal, tolerations, ownerUid };
}

export class NodeInfo {
  readonly name: string;
  labels: Labels = {};
  /** With those that stand for a cordon or for not being Ready. */
  taints: readonly Taint[] = [];
  allocatable: Resources = {};
  readonly requested: Record<string, number> = { cpu: 0, memory: 0, pods: 0 };
  readonly nominal = { cpu: 0, memory: 0 };
  readonly pods = new Set<PodInfo>();
  /** Pods that are not terminating, by their controller's uid. */
  readonly replicas = new Map<string | undefined, number>();

  constructor(name: string) {
    this.name = name;
  }

  read({ metadata, spec, status }: NodeObject): this {
    const implied = [
      ...(spec?.unschedulable ? ["unschedulable"] : []),
      ...(conditionOf(status?.conditions, "Ready")?.status === "True" ? [] : ["not-ready"]),
    ].map((name) => ({ key: `node.kubernetes.io/${name}`, effect: "NoSchedule" }));
    this.labels = metadata.labels ?? {};
    this.taints = [...(spec?.taints ?? []), ...implied];
    this.allocatable = resourcesIn(status?.allocatable);
    return this;
  }

  count(pod: PodInfo, sign: 1 | -1): void {
    if (sign > 0) this.pods.add(pod);
    else this.pods.delete(pod);
    for (const [name, amount] of pod.requests) this.requested[name] = amountOf(this.requested, name) + sign * amount;
    this.nominal.cpu += sign * pod.nominal.cpu;
    this.nominal.memory += sign * pod.nominal.memory;
    if (!pod.object.metadata.deletionTimestamp) tally(this.replicas, pod.ownerUid, sign);
  }
}

/** Bound pods that look the same to every inter-pod rule. */
export interface Group {
  readonly sample: PodInfo;
  readonly terminating: boolean;
  readonly counts: Map<NodeInfo, number>;
}

export function tally<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

function hasPodTerms({ affinity, antiAffinity, preferredAffinity, preferredAntiAffinity }: PodShape): boolean {
  return affinity.length + antiAffinity.length + preferredAffinity.length + preferredAntiAffinity.length > 0;
}

/** The nodes, and the pods on them. A caller that tries out placements undoes them itself. */
export class Placements {
  readonly nodes = new Map<string, NodeInfo>();
  readonly groups = new Map<string, Group>();
  readonly groupsWithTerms = new Set<Group>();
  readonly namespaces = new Map<string, Labels>();
  readonly #labelKeys = new WeakMap<Labels, string>();

  count(pod: PodInfo, node: NodeInfo, sign: 1 | -1): void {
    node.count(pod, sign);
    const terminating = pod.object.metadata.deletionTimestamp !== undefined;
    const withTerms = hasPodTerms(pod.shape);
    const key = `${terminating} ${pod.namespace} ${this.#keyOf(pod.labels)} ${withTerms ? pod.shape.key : ""}`;
    const group = this.groups.get(key) ?? { sample: pod, terminating, counts: new Map() };
    tally(group.counts, node, sign);
    if (group.counts.size === 0) {
      this.groups.delete(key);
      this.groupsWithTerms.delete(group);
    } else {
      this.groups.set(key, group);
      if (withTerms) this.groupsWithTerms.add(group);
    }
  }

  matches(term: PodTerm, { namespace, labels }: PodInfo): boolean {
    if (!selects(term.selector, labels)) return false;
    if (term.namespaces.includes(namespace)) return true;
    return selects(term.namespaceSelector, {
      ...this.namespaces.get(namespace),
      "kubernetes.io/metadata.name": namespace,
    });
  }

  #keyOf(labels: Labels): string {
    const key = this.#labelKeys.get(labels) ?? JSON.stringify(labels);
    this.#labelKeys.set(labels, key);
    return key;
  }
}
