import { NODES } from "../../../api/core/kinds.ts";
import type { Taint } from "../../../api/core/node.ts";
import { DISRUPTED_TAINT, LEAVING_TAINT } from "../../../api/names.ts";
import { movePartOf } from "../../../model/move-record.ts";
import type { Node } from "../../../model/node.ts";
import { concurrently } from "../../concurrently.ts";
import type { Context } from "../../context.ts";
import { isLive } from "../../ownership.ts";
import { setTaints } from "../../writes.ts";
import { DISRUPTED } from "../terminate/drain-order.ts";
import { CONCURRENT_WRITES, claimOf, isStaying } from "./members.ts";

const SHUNNED: Taint = { key: LEAVING_TAINT, effect: "PreferNoSchedule" };
const FENCED: Taint = { key: LEAVING_TAINT, effect: "NoSchedule" };

export interface TaintPlan {
  /** Nodes that later moves are expected to remove. */
  readonly leaving: ReadonlySet<string>;
  /** Empty nodes that are soon to go. The scheduler prefers the emptiest node, and would fill them first. */
  readonly idle: ReadonlySet<string>;
  readonly fenced: boolean;
  /** Nodes that are left out of the fence. */
  readonly gates: ReadonlySet<string>;
}

function isMoveTaint({ key }: Taint): boolean {
  return key === DISRUPTED_TAINT || key === LEAVING_TAINT;
}

function taintFor(node: Node, { leaving, idle, fenced, gates }: TaintPlan): Taint | undefined {
  const role = movePartOf(node)?.role;
  if (role === "Victim") return DISRUPTED;
  if (role === "Replacement") return undefined;
  if (role === undefined && !leaving.has(node.name)) return idle.has(node.name) ? SHUNNED : undefined;
  return fenced && node.expectedPods.length === 0 && !gates.has(node.name) ? FENCED : SHUNNED;
}

function isRight(taints: readonly Taint[], wanted: Taint | undefined): boolean {
  if (taints.length === 0) return wanted === undefined;
  const [first, ...more] = taints.filter(isMoveTaint);
  return more.length === 0 && first?.key === wanted?.key && first?.effect === wanted?.effect;
}

/**
 * Gives each node the taint that the records call for, and no other. Nothing else remembers a taint, so one that a
 * crash or another autoscaler left behind goes too.
 */
export function syncTaints(context: Context, nodes: readonly Node[], plan: TaintPlan): Promise<void> {
  const objects = context.cluster.cache(NODES);
  const wrong = nodes.filter((node) => {
    if (node.owner.kind !== "NodePool" || !node.registered || !isStaying(node)) return false;
    // A snapshot shows a starting node with the taints that it will keep.
    const taints = node.phase === "Starting" ? (objects.get(node)?.spec?.taints ?? []) : node.taints;
    return !isRight(taints, taintFor(node, plan));
  });
  return concurrently(wrong, CONCURRENT_WRITES, async (node) => {
    const object = objects.get(node);
    const wanted = taintFor(node, plan);
    if (!object) return;
    await setTaints(context, object, (taints) =>
      isLive(claimOf(context, node))
        ? [...taints.filter((each) => !isMoveTaint(each)), ...(wanted ? [wanted] : [])]
        : taints,
    );
  });
}

export function isCordoned({ cluster }: Context, node: Node): boolean {
  return !node.registered || isRight(cluster.cache(NODES).get(node)?.spec?.taints ?? [], DISRUPTED);
}
