import { NAMESPACES, NODES, PODS, VOLUME_CLAIMS } from "../../api/core/kinds.ts";
import { type Condition, conditionOf } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { extend } from "../../model/extend.ts";
import type { Random } from "../../runtime/random.ts";
import { isFinished } from "../../snapshot/read-pod.ts";
import type { Store } from "../api/store.ts";
import { nodeNameOf } from "../controllers/daemon-sets.ts";
import type { Rounds } from "../controllers/rounds.ts";
import { type Filter, fitsNode, topologyFilters } from "./filters.ts";
import { bestNode } from "./scores.ts";
import { NodeInfo, Placements, type PodInfo, podInfo } from "./state.ts";
import { provisionVolumes, volumeFilters } from "./volumes.ts";

const DEFAULT_SCHEDULER = "default-scheduler";

/** Why a pod that found no node may find one now. */
type Wait = "ForANode" | "ForAnyChange";

/** Binds pods as kube-scheduler's default profile would, without preemption. It knows nothing of any autoscaler. */
export class Scheduler {
  readonly placements = new Placements();
  readonly #store: Store;
  readonly #rounds: Rounds;
  readonly #random: Random;
  /** By uid, oldest first. */
  readonly #unbound = new Map<string | undefined, PodInfo>();
  readonly #bound = new Map<string | undefined, PodInfo>();
  readonly #waiting = new Map<string | undefined, Wait>();
  /** Nodes that pods name but that are not there. */
  readonly #absent = new Map<string, NodeInfo>();
  #roomier = new Set<NodeInfo>();
  #changed = false;

  constructor(store: Store, rounds: Rounds, random: Random) {
    this.#store = store;
    this.#rounds = rounds;
    this.#random = random;
    rounds.add(() => this.#pass());
    store.listen(NODES, (after, before) => this.#onNode(after, before));
    store.listen(PODS, (after, before) => this.#onPod(after, before));
    store.listen(VOLUME_CLAIMS, () => this.#wake());
    store.listen(
      NAMESPACES,
      (after) => after && this.placements.namespaces.set(after.metadata.name, after.metadata.labels ?? {}),
    );
  }

  /** The pods that were tried and found no node. */
  unschedulable(): PodInfo[] {
    return [...this.#waiting.keys()].flatMap((uid) => this.#unbound.get(uid) ?? []);
  }

  /** Every rule, for the placements as they are now. */
  filterFor(pod: PodInfo): Filter {
    const filters = this.#distantFilters(pod);
    return (node) => fitsNode(pod, node) && filters.every((holds) => holds(node));
  }

  #distantFilters(pod: PodInfo): Filter[] {
    return [...topologyFilters(pod, this.placements), ...volumeFilters(this.#store, pod.object)];
  }

  #wake(roomier?: NodeInfo): void {
    if (this.#unbound.size === 0) return;
    if (roomier) this.#roomier.add(roomier);
    this.#changed = true;
    this.#rounds.request();
  }

  #node(name: string): NodeInfo {
    const known = this.placements.nodes.get(name) ?? this.#absent.get(name);
    if (known) return known;
    const node = new NodeInfo(name);
    this.#absent.set(name, node);
    return node;
  }

  #onNode(after: NodeObject | undefined, before: NodeObject | undefined): void {
    const node = this.#node(((after ?? before) as NodeObject).metadata.name);
    if (after) {
      this.#absent.delete(node.name);
      this.placements.nodes.set(node.name, node.read(after));
    } else {
      this.placements.nodes.delete(node.name);
      if (node.pods.size > 0) this.#absent.set(node.name, node);
    }
    this.#wake(node);
  }

  #onPod(after: PodObject | undefined, before: PodObject | undefined): void {
    const { uid } = ((after ?? before) as PodObject).metadata;
    const earlier = this.#bound.get(uid) ?? this.#unbound.get(uid);
    const pod = after && !isFinished(after) ? podInfo(after, earlier) : undefined;
    if (earlier?.object.spec.nodeName) {
      const node = this.#node(earlier.object.spec.nodeName);
      this.placements.count(earlier, node, -1);
      this.#bound.delete(uid);
      if (node.pods.size === 0 && !pod) this.#absent.delete(node.name);
      if (!pod || pod.object.metadata.deletionTimestamp) this.#wake(node);
    }
    if (pod && !pod.object.spec.nodeName) {
      this.#unbound.set(uid, pod);
      if (pod.object.spec === earlier?.object.spec) return;
      this.#waiting.delete(uid);
      this.#wake();
      return;
    }
    this.#unbound.delete(uid);
    this.#waiting.delete(uid);
    if (!pod?.object.spec.nodeName) return;
    this.#bound.set(uid, pod);
    this.placements.count(pod, this.#node(pod.object.spec.nodeName), 1);
    if (!earlier?.object.spec.nodeName) this.#wake();
  }

  #pass(): void {
    if (!this.#changed) return;
    const roomier = [...this.#roomier].filter((node) => this.placements.nodes.get(node.name) === node);
    this.#changed = false;
    this.#roomier = new Set();
    const all = [...this.placements.nodes.values()];
    for (const pod of [...this.#unbound.values()].sort((a, b) => b.shape.priority - a.shape.priority)) {
      const { metadata, spec } = pod.object;
      if (spec.schedulingGates?.length || spec.resourceClaims?.length || metadata.deletionTimestamp) continue;
      if ((spec.schedulerName ?? DEFAULT_SCHEDULER) !== DEFAULT_SCHEDULER) continue;
      const pinned = nodeNameOf(pod.object);
      if (pinned)
        this.#try(
          pod,
          all.filter(({ name }) => name === pinned),
        );
      else this.#try(pod, this.#waiting.get(metadata.uid) === "ForANode" ? roomier : all);
    }
  }

  #try(pod: PodInfo, candidates: readonly NodeInfo[]): void {
    const roomy = candidates.filter((node) => fitsNode(pod, node));
    const filters = roomy.length > 0 ? this.#distantFilters(pod) : [];
    const feasible = filters.length > 0 ? roomy.filter((node) => filters.every((holds) => holds(node))) : roomy;
    const node = bestNode(pod, feasible, this.placements, this.#random);
    const { object } = pod;
    if (node) {
      provisionVolumes(this.#store, object, node);
      this.#report({ ...object, spec: extend(object.spec, { nodeName: node.name }) }, { status: "True" });
      return;
    }
    this.#waiting.set(object.metadata.uid, roomy.length > 0 ? "ForAnyChange" : "ForANode");
    if (conditionOf(object.status?.conditions, "PodScheduled")?.reason === "Unschedulable") return;
    this.#report(object, { status: "False", reason: "Unschedulable", message: "no node is available" });
  }

  #report(pod: PodObject, outcome: Omit<Condition, "type">): void {
    const conditions = [{ type: "PodScheduled", ...outcome, lastTransitionTime: this.#store.timestamp() }];
    this.#store.update({ ...pod, status: { phase: "Pending", conditions } });
  }
}
