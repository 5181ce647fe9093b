import { amountOf, type Resources } from "../../model/resources.ts";
import type { DrawnNode, DrawnPod, NodeMap } from "./page.ts";

export interface MappedPod extends Omit<DrawnPod, "requests" | "daemon"> {
  readonly requests: Resources;
  readonly daemon: boolean;
}

export interface MappedNode extends Omit<DrawnNode, "allocatable" | "pods"> {
  readonly allocatable: Resources;
  readonly pods: readonly MappedPod[];
}

export const NODE_MAP_INTRO =
  "A bar is a node's room, filled by its pods' requests. Waste is its price times the share that its fullest resource leaves free.";

export const NO_POOL = "In no pool";

/** CPU and memory, the devices that some pod asks for, then the count of pods, which can also fill a node. */
function resourcesOf(nodes: readonly MappedNode[]): string[] {
  const asked = new Set(nodes.flatMap(({ pods }) => pods.flatMap(({ requests }) => Object.keys(requests))));
  return ["cpu", "memory", ...[...asked].filter((name) => name.includes("/")).sort(), "pods"];
}

/** Views without a node are left out. */
export function nodeMap(views: readonly { title: string; nodes: readonly MappedNode[] }[]): NodeMap | undefined {
  const filled = views.filter(({ nodes }) => nodes.length > 0);
  if (filled.length === 0) return undefined;
  const resources = resourcesOf(filled.flatMap(({ nodes }) => nodes));
  const amounts = (given: Resources): number[] => resources.map((name) => amountOf(given, name));
  const drawn = (node: MappedNode): DrawnNode => ({
    ...node,
    allocatable: amounts(node.allocatable),
    pods: node.pods.map((pod) => ({ ...pod, requests: amounts(pod.requests), daemon: pod.daemon || undefined })),
  });
  return { kind: "nodes", resources, views: filled.map(({ title, nodes }) => ({ title, nodes: nodes.map(drawn) })) };
}
