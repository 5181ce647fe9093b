import { NODES, PODS } from "../../../api/core/kinds.ts";
import { controllerOf, keyOf, refOf } from "../../../api/core/meta.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import { type Hold, timeText } from "../../../decide/disrupt/hold.ts";
import { MOVE_ANNOTATION } from "../../../model/move-record.ts";
import type { Context } from "../../context.ts";
import { watch } from "../../watch.ts";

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

  /** The nodes whose pods no saving is worth restarting yet, by name. */
  resting(nowMillis: number): Map<string, Hold> {
    this.#forget(nowMillis);
    const pods = this.#context.cluster.cache(PODS);
    const holds = new Map<string, Hold>();
    for (const [id, history] of this.#byPod) {
      const untilMillis = (history.at(-MOST_RESTARTS) ?? Number.NEGATIVE_INFINITY) + WINDOW_MILLIS;
      const node = untilMillis > nowMillis ? pods.get(refOf(id))?.spec.nodeName : undefined;
      if (!node || untilMillis <= (holds.get(node)?.untilMillis ?? 0)) continue;
      const problem = `pod ${id} was moved twice within an hour, and rests until ${timeText(untilMillis)}`;
      holds.set(node, { reason: "RecentlyMoved", problem, untilMillis });
    }
    return holds;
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
