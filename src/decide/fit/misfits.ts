import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { attachLimitMisfit } from "./attach-limits.ts";
import { awaitedDaemons } from "./daemons.ts";
import { neighboursOf } from "./host.ts";
import { hostPortMisfit } from "./host-ports.ts";
import type { Misfit } from "./misfit.ts";
import { nodeAffinityMisfit } from "./node-affinity.ts";
import { platformMisfit } from "./platform.ts";
import { podAffinityRule } from "./pod-affinity.ts";
import { podAntiAffinityRules } from "./pod-anti-affinity.ts";
import { resourceMisfits } from "./resources.ts";
import { spreadRule } from "./spread.ts";
import { taintMisfit } from "./taints.ts";
import { volumeTopologyMisfit } from "./volume-topology.ts";

/** As `misfitsOn`, for one pod against many nodes: the cluster's pods are read once. */
export function misfitsOf(snapshot: Snapshot, pod: Pod, { spreads = true } = {}): (node: Node) => Misfit[] {
  const topologyRules = [
    ...(spreads ? [spreadRule(snapshot.nodes, pod)] : []),
    podAffinityRule(snapshot, pod),
    ...podAntiAffinityRules(snapshot, pod),
  ];
  return (node) => {
    const neighbours = [...neighboursOf(pod, node), ...awaitedDaemons(snapshot.daemonSets, node)];
    const misfits: (Misfit | undefined)[] = [
      pod.obstacle && { rule: "Obstacle", obstacle: pod.obstacle },
      taintMisfit(pod.shape, node),
      nodeAffinityMisfit(pod.shape, node),
      node.owner.kind === "NodePool" ? platformMisfit(pod.shape, node) : undefined,
      hostPortMisfit(pod, neighbours),
      ...resourceMisfits(pod, node.allocatable, neighbours),
      volumeTopologyMisfit(pod, node),
      attachLimitMisfit(pod, node.attachLimits, neighbours),
      ...topologyRules.map((rule) => rule(node)),
    ];
    return misfits.filter((misfit) => misfit !== undefined);
  };
}

/** Every rule that keeps a pod off a node of the snapshot, as kube-scheduler would judge it now. */
export function misfitsOn(snapshot: Snapshot, pod: Pod, node: Node): Misfit[] {
  return misfitsOf(snapshot, pod)(node);
}
