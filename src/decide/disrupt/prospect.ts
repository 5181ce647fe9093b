// Whether one node is worth the packer's time. Every pass asks that of every node, and few of them have changed.

import { Derived } from "../../model/memo.ts";
import type { Kept } from "../../model/move.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { floorOf } from "./appraise.ts";
import { keptBy } from "./hold.ts";
import { quoteFor } from "./quote.ts";
import { costOfNodes } from "./rehome.ts";
import { isYoung, noSavingHold, requiredSaving } from "./worthwhile.ts";

const prospects = new Derived<number | Kept>();

/** The most that removing the node could save in an hour, or why it stays. `beyond` are its pods that need new nodes. */
export function prospectOf(snapshot: Snapshot, node: Node, beyond: readonly Pod[]): number | Kept {
  const { nodePools, daemonSets, settings } = snapshot;
  return prospects.of(node, [nodePools, daemonSets, settings, isYoung(snapshot, node), ...beyond], () => {
    const cost = costOfNodes(settings, [node]);
    if (beyond.length === 0) return cost;
    const most = cost - requiredSaving(snapshot, [node]);
    const floor = floorOf(snapshot, beyond, most);
    const mayPay = floor < most && quoteFor(snapshot, beyond) < most;
    return mayPay ? cost - floor : keptBy(node, noSavingHold(snapshot, [node]));
  });
}
