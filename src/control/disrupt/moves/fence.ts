import { PODS } from "../../../api/core/kinds.ts";
import { controllerOf } from "../../../api/core/meta.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import { LEAVING_TAINT } from "../../../api/names.ts";
import { unfenced } from "../../../decide/disrupt/fork.ts";
import { misfitsOf } from "../../../decide/fit/misfits.ts";
import { placeKey } from "../../../model/move-record.ts";
import type { Node } from "../../../model/node.ts";
import type { Snapshot } from "../../../model/snapshot.ts";
import type { Context } from "../../context.ts";
import { watch } from "../../watch.ts";

/** How long after the last eviction its successors are waited for. */
const SUCCESSORS_MILLIS = 30_000;
/** How long a pod may be pending before the fence opens for it, and how often that is looked for. */
const LONGEST_WAIT_MILLIS = 10_000;
const MOST_KINDS_CHECKED = 50;

/**
 * Follows evictions and the pods that take their place. While successors are to come, nodes that will leave later are
 * fenced off: the scheduler would bind each to the emptiest node, and it would be evicted again.
 */
export class Fence {
  readonly #context: Context;
  #victims: ReadonlySet<string> = new Set();
  /** Successors that are not bound yet, by their controller's UID. */
  readonly #owed = new Map<string, number>();
  #lastEvictionMillis: number;
  #gates: { names: ReadonlySet<string>; untilMillis: number } = { names: new Set(), untilMillis: 0 };

  constructor(context: Context) {
    this.#context = context;
    // Nothing tells what a former leader evicted in its last moments.
    this.#lastEvictionMillis = context.clock.nowMillis();
    watch(context, PODS, (after, before) => this.#observe(after, before));
  }

  /** Names the nodes whose pods are evicted by moves. */
  watch(victims: ReadonlySet<string>): void {
    this.#victims = victims;
    if (this.#context.clock.nowMillis() >= this.upUntilMillis) this.#owed.clear();
  }

  /** Says that evictions are about to start. */
  raise(): void {
    this.#lastEvictionMillis = this.#context.clock.nowMillis();
  }

  /** It outlasts the successors, so that waves that follow each other closely do not rewrite every node's taints. */
  get upUntilMillis(): number {
    return this.#lastEvictionMillis + SUCCESSORS_MILLIS;
  }

  get awaitsSuccessors(): boolean {
    return this.#owed.size > 0 && this.#context.clock.nowMillis() < this.upUntilMillis;
  }

  /** Nodes to leave open, since a pod that has no other place must not wait for the sake of a saving. */
  gates(snapshot: Snapshot): { names: ReadonlySet<string>; untilMillis: number } {
    if (snapshot.nowMillis >= this.#gates.untilMillis) {
      this.#gates = { names: wantedNodes(snapshot), untilMillis: snapshot.nowMillis + LONGEST_WAIT_MILLIS / 2 };
    }
    return this.#gates;
  }

  #observe(after: PodObject | undefined, before: PodObject | undefined): void {
    const pod = after ?? before;
    const owner = pod && controllerOf(pod);
    if (!pod?.spec.nodeName || !owner || owner.kind === "DaemonSet") return;
    const owed = this.#owed.get(owner.uid) ?? 0;
    if (after && !before?.spec.nodeName) {
      if (owed > 1) this.#owed.set(owner.uid, owed - 1);
      else this.#owed.delete(owner.uid);
    } else if (before && this.#victims.has(pod.spec.nodeName) && (!after || after.metadata.deletionTimestamp)) {
      if (!before.metadata.deletionTimestamp) this.#owed.set(owner.uid, owed + 1);
      // Also when the pod is gone at last: a StatefulSet waits for that.
      this.raise();
    }
  }
}

/** For each pod that has waited too long, a node that only the fence keeps it from. */
function wantedNodes(snapshot: Snapshot): Set<string> {
  const waiting = snapshot.pending.filter((pod) => pod.createdAtMillis + LONGEST_WAIT_MILLIS <= snapshot.nowMillis);
  const wanted = new Set<string>();
  if (waiting.length === 0) return wanted;
  const isFenced = (node: Node): boolean => node.taints.some(({ key }) => key === LEAVING_TAINT);
  const fenced = snapshot.nodes.filter((node) => node.phase === "Ready" && isFenced(node)).map(unfenced);
  // The newest first: a backlog that fits nowhere must not use up the checks.
  const kinds = new Map(
    waiting.toSorted((a, b) => b.createdAtMillis - a.createdAtMillis).map((pod) => [placeKey(pod), pod]),
  );
  for (const pod of fenced.length > 0 ? [...kinds.values()].slice(0, MOST_KINDS_CHECKED) : []) {
    const misfits = misfitsOf(snapshot, pod);
    const node = fenced.find((each) => misfits(each).length === 0);
    if (node) wanted.add(node.name);
  }
  return wanted;
}
