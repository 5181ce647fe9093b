import type { NodeObject, Taint } from "../../api/core/node.ts";
import { STEERING_TAINT } from "../../api/names.ts";
import type { Context } from "../context.ts";
import { setTaints } from "../writes.ts";

export function steeringTaint(claimName: string): Taint {
  return { key: STEERING_TAINT, value: claimName, effect: "NoSchedule" };
}

export function isSteered(node: NodeObject | undefined): boolean {
  return node?.spec?.taints?.some(({ key }) => key === STEERING_TAINT) ?? false;
}

/** Takes the steering taint off, if it is on. */
export async function openNode(context: Context, node: NodeObject, reason: string): Promise<void> {
  if (!isSteered(node)) return;
  await setTaints(context, node, (taints) => taints.filter(({ key }) => key !== STEERING_TAINT));
  context.log.info({ node: node.metadata.name, reason }, "opened a node to all pods");
}
