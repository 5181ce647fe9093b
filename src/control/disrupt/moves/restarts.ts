import { NODES, PODS } from "../../../api/core/kinds.ts";
import { controllerOf, keyOf, refOf, timestampOf } from "../../../api/core/meta.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import { poolOf } from "../../../decide/disrupt/eligibility.ts";
import { outdated } from "../../../decide/disrupt/replace.ts";
import type { Kept } from "../../../model/move.ts";
import { MOVE_ANNOTATION } from "../../../model/move-record.ts";
import type { Snapshot } from "../../../model/snapshot.ts";
import type { Context } from "../../context.ts";
import { watch } from "../../watch.ts";
import type { Held } from "./patience.ts";

const MOST_RESTARTS = 2;
const WINDOW_MILLIS = 60 * 60_000;

/** When a pod and the pods before it were last evicted by moves, oldest first. */
type History = readonly number[];

/**
 * Follows each evicted pod to its successor. Every decision sees a fresh pod and a saving, so without this a run of
 * small savings could restart the same pods again and again. A new leader starts with no history.
 */
export class Restarts {
  readonly #context: Context;
  readonly #byPod = new Map<string, History>();
  /** The histories of evicted pods that have no successor yet, by their controller's UID. */
  readonly #unclaimed = new Map<string, History[]>();

  constructor(context: Context) {
    this.#context = context;
    watch(context, PODS, (after, before) => this.#observe(after, before));
  }

  /** The nodes that are not worth another restart of their pods. Only savings wait for that. */
  held(snapshot: Snapshot): Held {
    const { nodes, pending, clusterLimits, nowMillis } = snapshot;
    this.#forget(nowMillis);
    const isFull = clusterLimits.some(({ maxNodes, replacementSlots }) => nodes.length >= maxNodes - replacementSlots);
    const needsRoom = isFull && pending.length > 0;
    const held = new Map<string, Kept>();
    let first = Number.POSITIVE_INFINITY;
    const revisitAt = (millis: number): void => {
      if (millis > nowMillis) first = Math.min(first, millis);
    };
    const wornOn = needsRoom ? new Set() : this.#nodesWithWornPods();
    for (const node of nodes.filter(({ name }) => wornOn.has(name))) {
      const { name, pods } = node;
      const ends = pods.map(
        ({ id }) => (this.#byPod.get(id)?.at(-MOST_RESTARTS) ?? Number.NEGATIVE_INFINITY) + WINDOW_MILLIS,
      );
      const untilMillis = Math.max(...ends);
      const pool = untilMillis > nowMillis ? poolOf(snapshot, node) : undefined;
      if (!pool || outdated(snapshot, { node, pool }, revisitAt)) continue;
      const pod = pods[ends.indexOf(untilMillis)]?.id;
      const message = `Node ${name} stays until ${timestampOf(untilMillis)}: pod ${pod} was moved twice within an hour.`;
      held.set(name, { node: name, reason: "RecentlyMoved", message });
      revisitAt(untilMillis);
    }
    return { nodes: held, untilMillis: first };
  }

  #nodesWithWornPods(): Set<string | undefined> {
    const pods = this.#context.cluster.cache(PODS);
    const names = new Set<string | undefined>();
    for (const [id, history] of this.#byPod) {
      if (history.length < MOST_RESTARTS) continue;
      names.add(pods.get(refOf(id))?.spec.nodeName);
    }
    return names;
  }

  #forget(nowMillis: number): void {
    const isRecent = (history: History): boolean => (history.at(-1) ?? 0) + WINDOW_MILLIS > nowMillis;
    for (const [id, history] of this.#byPod) if (!isRecent(history)) this.#byPod.delete(id);
    for (const [uid, histories] of this.#unclaimed) if (!histories.some(isRecent)) this.#unclaimed.delete(uid);
  }

  #observe(after: PodObject | undefined, before: PodObject | undefined): void {
    const pod = after ?? before;
    const owner = pod && controllerOf(pod);
    if (!pod || !owner || owner.kind === "DaemonSet") return;
    const id = keyOf(pod.metadata);
    if (!before) {
      const history = this.#unclaimed.get(owner.uid)?.shift();
      if (history) this.#byPod.set(id, history);
    } else if (!before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp)) {
      const history = [...(this.#byPod.get(id) ?? []), this.#context.clock.nowMillis()].slice(-MOST_RESTARTS);
      this.#byPod.delete(id);
      if (this.#isOnVictim(pod)) this.#unclaimed.set(owner.uid, [...(this.#unclaimed.get(owner.uid) ?? []), history]);
    }
  }

  #isOnVictim({ spec: { nodeName = "" } }: PodObject): boolean {
    const node = this.#context.cluster.cache(NODES).get({ name: nodeName });
    const { deletionTimestamp, annotations } = (node && this.#context.view.claimOf(node))?.metadata ?? {};
    return deletionTimestamp !== undefined && annotations?.[MOVE_ANNOTATION] !== undefined;
  }
}
