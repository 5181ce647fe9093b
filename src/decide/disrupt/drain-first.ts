import type { Node } from "../../model/node.ts";
import type { Launch } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Hold } from "./hold.ts";
import { podBudgetHold } from "./pod-budgets.ts";
import { movesWithoutDowntime } from "./protection.ts";

/** Why the pods that wait for `launches` may not all be down together. */
export function drainFirstBlock(snapshot: Snapshot, node: Node, launches: readonly Launch[]): Hold | undefined {
  const homeless = launches.flatMap(({ pods }) => pods).filter(({ nodeName }) => nodeName === node.name);
  const unbroken = homeless.find((pod) => movesWithoutDowntime(snapshot, pod));
  if (unbroken) {
    const problem = `no slot is free for its replacement, and pod ${unbroken.id} asks to be moved without downtime`;
    return { reason: "NoDowntime", problem, fix: "Free a slot for a replacement, as with replacementSlots." };
  }
  return podBudgetHold(snapshot, node.pods, { homeless: new Set(homeless.map(({ id }) => id)) });
}
