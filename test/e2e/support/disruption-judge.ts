import { setTimeout } from "node:timers/promises";
import { PODS } from "../../../src/api/core/kinds.ts";
import { conditionOf, isTrue, type KubeObject } from "../../../src/api/core/meta.ts";
import type { PodObject } from "../../../src/api/core/pod.ts";
import type { Kind } from "../../../src/api/kind.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../src/api/node-claim.ts";
import type { ApiServer } from "../../../src/kube/api-server.ts";
import { listAll } from "../../../src/kube/list.ts";

export interface Budgets {
  /** The fewest ready pods that an eviction may leave of the pods with this `app` label. */
  fewestReady(app: string): number;
  /** How many of so many nodes may be leaving at once. */
  mostLeaving(nodes: number): number;
}

/** Judges from watches of its own, which see every version of every object, and shares no code with the decisions. */
export class DisruptionJudge {
  readonly violations: string[] = [];
  readonly pods = new Map<string, PodObject>();
  readonly claims = new Map<string, NodeClaimObject>();
  evictions = 0;
  /** The most times that one pod was evicted, counting the pods that replaced it as the same. */
  mostEvictions = 0;
  /** When a NodeClaim last came, went or was part of a move, or a pod was evicted. */
  lastActivityMillis = Date.now();
  /** Called for every version of every pod. */
  onPodChange = (): void => undefined;
  readonly #budgets: Budgets;
  readonly #timesEvicted = new Map<string, number>();
  /** The counts of evicted pods that have no successor yet, by app and oldest first. */
  readonly #inheritances = new Map<string, number[]>();

  constructor(budgets: Budgets) {
    this.#budgets = budgets;
  }

  async start(api: ApiServer, signal: AbortSignal): Promise<void> {
    await this.#follow(api, PODS, this.pods, (after, before) => this.#seePod(after, before), signal);
    await this.#follow(api, NODE_CLAIMS, this.claims, (after, before) => this.#seeClaim(after, before), signal);
  }

  readyPods(app?: string): PodObject[] {
    return [...this.pods.values()].filter(
      ({ metadata, status }) =>
        (!app || metadata.labels?.app === app) && !metadata.deletionTimestamp && isTrue(status?.conditions, "Ready"),
    );
  }

  /** Whether every pod runs, no node is on its way in or out, and that has been so for a while. */
  isStillFor(millis: number): boolean {
    const isSettled = ({ metadata, status }: NodeClaimObject): boolean =>
      !metadata.deletionTimestamp && !metadata.annotations?.["tenon.sh/move"] && isTrue(status?.conditions, "Ready");
    const quiet = Date.now() >= this.lastActivityMillis + millis;
    return quiet && [...this.claims.values()].every(isSettled) && this.readyPods().length === this.pods.size;
  }

  async #follow<T extends KubeObject>(
    api: ApiServer,
    kind: Kind<T>,
    objects: Map<string, T>,
    see: (after: T | undefined, before: T | undefined) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const list = async (): Promise<string> => {
      const { items, resourceVersion } = await listAll(api, kind, {});
      for (const object of items) objects.set(object.metadata.name, object);
      return resourceVersion;
    };
    let resourceVersion = await list();
    const onEvent = ({ type, object }: { type: string; object: T }): void => {
      resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
      if (type === "BOOKMARK") return;
      const before = objects.get(object.metadata.name);
      if (type === "DELETED") objects.delete(object.metadata.name);
      else objects.set(object.metadata.name, object);
      see(objects.get(object.metadata.name), before);
    };
    const keepWatching = async (): Promise<void> => {
      for (let refusals = 0; !signal.aborted; ) {
        try {
          await api.watch(kind, {}, resourceVersion, onEvent, signal);
        } catch (error) {
          // The watch on a CRD that was just installed may be refused. With no object seen yet, nothing is lost.
          if (objects.size > 0 || ++refusals > 20) throw error;
          await setTimeout(250);
          resourceVersion = await list();
        }
      }
    };
    keepWatching().catch((error) => signal.aborted || this.violations.push(`the judge lost its watch: ${error}`));
  }

  #seePod(after: PodObject | undefined, before: PodObject | undefined): void {
    this.onPodChange();
    const pod = after ?? before;
    if (!pod || pod.metadata.ownerReferences?.[0]?.kind === "DaemonSet") return;
    const { name, labels: { app = "" } = {} } = pod.metadata;
    const inheritances = this.#inheritances.get(app) ?? [];
    this.#inheritances.set(app, inheritances);
    if (!before) this.#timesEvicted.set(name, inheritances.shift() ?? 0);
    const ends = before && !before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp);
    if (!ends || conditionOf(pod.status?.conditions, "DisruptionTarget")?.status !== "True") return;

    const times = (this.#timesEvicted.get(name) ?? 0) + 1;
    inheritances.push(times);
    this.evictions++;
    this.mostEvictions = Math.max(this.mostEvictions, times);
    this.lastActivityMillis = Date.now();
    const [ready, fewest] = [this.readyPods(app).length, this.#budgets.fewestReady(app)];
    if (isTrue(before.status?.conditions, "Ready") && ready < fewest) {
      this.violations.push(`evicting ${name} left ${ready} ready pods, and its budget asks for ${fewest}`);
    }
  }

  #seeClaim(after: NodeClaimObject | undefined, before: NodeClaimObject | undefined): void {
    if (!after || !before || before.metadata.annotations?.["tenon.sh/move"]) this.lastActivityMillis = Date.now();
    if (!after?.metadata.deletionTimestamp || before?.metadata.deletionTimestamp) return;
    const counted = [...this.claims.values()].filter(
      ({ status }) => isTrue(status?.conditions, "Initialized") && !isTrue(status?.conditions, "InstanceTerminating"),
    );
    const leaving = counted.filter(({ metadata }) => metadata.deletionTimestamp).length;
    const most = this.#budgets.mostLeaving(counted.length);
    if (leaving > most) this.violations.push(`${leaving} of ${counted.length} nodes leave, and the budget is ${most}`);
  }
}
