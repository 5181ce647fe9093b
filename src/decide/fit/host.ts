import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Labels } from "../../model/requirements.ts";
import type { Taint } from "../../model/taints.ts";

/** What the rules on labels and taints read of a node, whether it exists or is only planned. */
export interface Host {
  /** A planned node has no name yet. */
  readonly name?: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
}

/** The pods that hold room on a node: those bound to it and those on their way. */
export function residentsOf(node: Node): readonly Pod[] {
  return node.expectedPods.length === 0 ? node.pods : [...node.pods, ...node.expectedPods];
}

/** The residents as one pod sees them: it is never in its own way. */
export function neighboursOf(pod: Pod, node: Node): readonly Pod[] {
  return residentsOf(node).filter((other) => other.id !== pod.id);
}
