import type { ClusterLimit } from "../../model/limit.ts";
import type { Node } from "../../model/node.ts";

/** The machines that count toward a ClusterLimit. Each is in exactly one group. */
export interface Census {
  readonly managed: number;
  readonly foreign: number;
  readonly starting: number;
  readonly leaving: number;
}

export function censusOf(nodes: readonly Node[]): Census {
  const census = { managed: 0, foreign: 0, starting: 0, leaving: 0 };
  for (const node of nodes) census[groupOf(node)]++;
  return census;
}

function groupOf({ phase, owner }: Node): keyof Census {
  if (phase === "Deleting") return "leaving";
  if (phase === "Starting") return "starting";
  return owner.kind === "NodePool" ? "managed" : "foreign";
}

/** The lowest `maxNodes`; of equals, the one that leaves the fewest slots for growth. */
export function strictestLimit(limits: readonly ClusterLimit[]): ClusterLimit | undefined {
  const forGrowth = ({ maxNodes, replacementSlots }: ClusterLimit): number => maxNodes - replacementSlots;
  return limits.toSorted((a, b) => a.maxNodes - b.maxNodes || forGrowth(a) - forGrowth(b))[0];
}
