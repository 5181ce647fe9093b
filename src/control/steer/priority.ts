import { NODES, PODS } from "../../api/core/kinds.ts";
import { refOf } from "../../api/core/meta.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import { misfitsOf } from "../../decide/fit/misfits.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Context } from "../context.ts";
import { isUnschedulable } from "../pod-state.ts";
import { watch, workQueue } from "../watch.ts";
import { plannedPodsOf, planPods } from "./planned-pods.ts";
import { isSteered } from "./taint.ts";

/** Long enough that a burst is looked at only a few times a second. */
const GATHER_MILLIS = 200;
/** The rest get nodes of their own, as usual. */
const MOST_PODS_AT_ONCE = 200;

interface Closed {
  readonly claimName: string;
  /** The highest among the pods that it is kept for. */
  readonly priority: number;
  /** With only the pods that were let in ahead as expected. */
  node: Node;
}

/** Steering must not turn priority upside down: a pending pod that outranks a ready node's planned pods goes first. */
export function runPriorityAdmission(context: Context): Promise<void> {
  const { clock, log, view } = context;
  const steeredNodes = new Set<string>();
  const queue = workQueue(context, {
    name: "priority-admission",
    async reconcile(): Promise<undefined> {
      const snapshot = view.snapshot();
      for (const { claimName, node } of admit(snapshot, closedNodes(context, snapshot))) {
        const pods = node.expectedPods.map(({ id }) => id);
        await planPods(context, claimName, pods);
        log.info({ node: node.name, pods, reason: "HigherPriority" }, "let pods in ahead of the planned ones");
      }
    },
  });
  watch(context, NODES, (after, before) => {
    if (after && isSteered(after)) steeredNodes.add(after.metadata.name);
    else if (before) steeredNodes.delete(before.metadata.name);
  });
  watch(context, PODS, (after, before) => {
    const isNew = isUnschedulable(after) && !isUnschedulable(before);
    if (isNew && steeredNodes.size > 0) queue.addAt("all", clock.nowMillis() + GATHER_MILLIS);
  });
  return queue.done;
}

function closedNodes({ cluster }: Context, { nodes }: Snapshot): Closed[] {
  return nodes.flatMap((node) => {
    if (!node.steered || node.phase !== "Ready" || !node.claim) return [];
    // A replacement's planned pods still run on the nodes that it replaces.
    const planned = plannedPodsOf(cluster.cache(NODE_CLAIMS).get(node.claim))
      .flatMap((id) => cluster.cache(PODS).get(refOf(id)) ?? [])
      .filter(({ spec }) => spec.nodeName !== node.name);
    if (planned.length === 0) return [];
    const priority = Math.max(...planned.map(({ spec }) => spec.priority ?? 0));
    return [{ claimName: node.claim.name, priority, node: { ...node, expectedPods: [] } }];
  });
}

function admit(snapshot: Snapshot, closed: readonly Closed[]): Closed[] {
  const lowest = Math.min(...closed.map(({ priority }) => priority));
  const byPriority = (a: Pod, b: Pod): number => b.shape.priority - a.shape.priority;
  const urgent = snapshot.pending.filter(({ shape }) => shape.priority > lowest).sort(byPriority);
  for (const pod of urgent.slice(0, MOST_PODS_AT_ONCE)) {
    const misfits = misfitsOf(snapshot, pod);
    const place = closed.find(({ priority, node }) => priority < pod.shape.priority && misfits(node).length === 0);
    if (place) place.node = { ...place.node, expectedPods: [...place.node.expectedPods, pod] };
  }
  return closed.filter(({ node }) => node.expectedPods.length > 0);
}
