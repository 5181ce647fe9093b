import type { Node } from "../../model/node.ts";
import { amountOf } from "../../model/resources.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Settings } from "../../model/settings.ts";

/** Dollars an hour by which a plan with one node less may be dearer. */
const FEWER_NODES_BONUS = 0.001;
const LARGE_NODE_MILLICORES = 32_000;
/** What a node above that size must save, for each doubling, to make up for the pods that fail with it. */
const LARGE_NODE_PREMIUM = 0.003;
/** Bare metal boots slowly, and accelerators are scarce. */
const SPECIAL_TYPE_PREMIUM = 0.02;

/** Dollars an hour for the instance, its disks and whatever else each node costs. */
export function choiceCost(settings: Settings, { instanceType, offering }: Choice): number {
  return offering.pricePerHour + instanceType.diskCostPerHour + settings.nodeCostPerHour;
}

/** As `choiceCost`; `undefined` where the node's price is unknown. */
export function nodeCost(settings: Settings, node: Node): number | undefined {
  if (node.pricePerHour === undefined) return undefined;
  return node.pricePerHour + node.diskCostPerHour + settings.nodeCostPerHour;
}

/** What the packer minimises: the cost, tilted to settle near ties. Always above zero. */
export function choiceWeight(settings: Settings, choice: Choice): number {
  const { capacity, special } = choice.instanceType;
  const size = Math.max(1, amountOf(capacity, "cpu") / LARGE_NODE_MILLICORES);
  const premium = LARGE_NODE_PREMIUM * Math.log2(size) + (special ? SPECIAL_TYPE_PREMIUM : 0);
  return choiceCost(settings, choice) * (1 + premium) + FEWER_NODES_BONUS * size;
}
