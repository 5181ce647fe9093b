import { PODS } from "../api/core/kinds.ts";
import { conditionOf, type ObjectRef } from "../api/core/meta.ts";
import type { PodObject } from "../api/core/pod.ts";
import { isSame } from "../model/equal.ts";
import { compareText } from "../model/order.ts";
import type { Pod } from "../model/pod.ts";
import { isFinished, readPod } from "./read-pod.ts";
import type { SnapshotStore, StoreOptions } from "./store.ts";
import { keyIn, problemOf, type Shelf } from "./table.ts";
import { resolveVolumes, usesVolumes } from "./volumes.ts";

export interface UnboundPod {
  readonly pod: Pod;
  /** False until the scheduler has failed on it, where the store waits for that. */
  readonly needsPlace: boolean;
  readonly nominatedNode: string | undefined;
}

const NO_PODS: readonly Pod[] = [];

/** Pods in groups, each of which is sorted again only after it changed. */
class Groups {
  readonly #groups = new Map<string, { pods: Map<string, Pod>; sorted?: readonly Pod[] }>();
  changes = 0;

  add(name: string, pod: Pod): void {
    this.changes++;
    const pods = this.#groups.get(name)?.pods ?? new Map<string, Pod>();
    this.#groups.set(name, { pods: pods.set(pod.id, pod) });
  }

  remove(name: string, id: string): void {
    this.changes++;
    const pods = this.#groups.get(name)?.pods;
    pods?.delete(id);
    if (pods?.size) this.#groups.set(name, { pods });
    else this.#groups.delete(name);
  }

  members(name: string): readonly Pod[] {
    const group = this.#groups.get(name);
    if (!group) return NO_PODS;
    group.sorted ??= [...group.pods.values()].sort((a, b) => compareText(a.id, b.id));
    return group.sorted;
  }
}

/** The cluster's pods, by node, by DaemonSet, and those without a node. */
export class PodIndex implements Shelf<PodObject> {
  readonly kind = PODS;
  readonly problems = new Map<string, string>();
  readonly #options: StoreOptions;
  readonly #storage: Pick<SnapshotStore, "get" | "objects">;
  readonly #objects = new Map<string, PodObject>();
  readonly #pods = new Map<string, Pod>();
  readonly #unbound = new Map<string, UnboundPod>();
  readonly #byNode = new Groups();
  readonly #byDaemonSet = new Groups();
  readonly #withVolumes = new Set<string>();
  #sortedUnbound: readonly UnboundPod[] | undefined;

  constructor(options: StoreOptions, storage: Pick<SnapshotStore, "get" | "objects">) {
    this.#options = options;
    this.#storage = storage;
  }

  put(object: PodObject): boolean {
    const id = keyIn(PODS, object.metadata);
    this.#objects.set(id, object);
    this.problems.delete(id);
    if (isFinished(object)) return this.#forget(id);
    try {
      return this.#index(id, object);
    } catch (error) {
      this.problems.set(id, `Pod/${id} cannot be read: ${problemOf(error)}`);
      this.#forget(id);
      return true;
    }
  }

  delete(ref: ObjectRef): boolean {
    const id = keyIn(PODS, ref);
    this.#objects.delete(id);
    this.problems.delete(id);
    return this.#forget(id);
  }

  get(ref: ObjectRef): PodObject | undefined {
    return this.#objects.get(keyIn(PODS, ref));
  }

  objects(): Iterable<PodObject> {
    return this.#objects.values();
  }

  on(nodeName: string): readonly Pod[] {
    return this.#byNode.members(nodeName);
  }

  /** Stays the same while `on` gives the same for every node. */
  get boundRevision(): number {
    return this.#byNode.changes;
  }

  ofDaemonSet(id: string): readonly Pod[] {
    return this.#byDaemonSet.members(id);
  }

  /** Workload pods only, sorted. */
  unbound(): readonly UnboundPod[] {
    this.#sortedUnbound ??= [...this.#unbound.values()].sort((a, b) => compareText(a.pod.id, b.pod.id));
    return this.#sortedUnbound;
  }

  rereadVolumes(): void {
    for (const id of [...this.#withVolumes]) {
      const object = this.#objects.get(id);
      if (object) this.put(object);
    }
  }

  #index(id: string, object: PodObject): boolean {
    const before = this.#pods.get(id);
    const hasVolumes = usesVolumes(object);
    let pod = readPod(object, this.#options.platform);
    if (hasVolumes) {
      const { volumes, obstacle } = resolveVolumes(object, this.#storage);
      pod = { ...pod, volumes, obstacle: pod.obstacle ?? obstacle };
    }
    const same = before !== undefined && isSame(before, pod);
    if (same) pod = before;
    const unbound = this.#asUnbound(pod, object);
    const was = this.#unbound.get(id);
    if (same && was?.needsPlace === unbound?.needsPlace && was?.nominatedNode === unbound?.nominatedNode) return false;

    this.#forget(id);
    this.#pods.set(id, pod);
    if (hasVolumes) this.#withVolumes.add(id);
    if (pod.nodeName) this.#byNode.add(pod.nodeName, pod);
    if (pod.role === "Daemon") this.#byDaemonSet.add(daemonSetOf(pod), pod);
    if (unbound) {
      this.#unbound.set(id, unbound);
      this.#sortedUnbound = undefined;
    }
    return true;
  }

  #asUnbound(pod: Pod, { status }: PodObject): UnboundPod | undefined {
    if (pod.nodeName || pod.terminating || pod.role !== "Workload") return undefined;
    const refused = conditionOf(status?.conditions, "PodScheduled")?.reason === "Unschedulable";
    const needsPlace = refused || this.#options.pending === "Unbound";
    return { pod, needsPlace, nominatedNode: status?.nominatedNodeName || undefined };
  }

  #forget(id: string): boolean {
    const pod = this.#pods.get(id);
    if (!pod) return false;
    this.#pods.delete(id);
    this.#withVolumes.delete(id);
    if (pod.nodeName) this.#byNode.remove(pod.nodeName, id);
    if (pod.role === "Daemon") this.#byDaemonSet.remove(daemonSetOf(pod), id);
    if (this.#unbound.delete(id)) this.#sortedUnbound = undefined;
    return true;
  }
}

function daemonSetOf(pod: Pod): string {
  return `${pod.namespace}/${pod.owner?.name}`;
}
