import type { Node } from "../../model/node.ts";
import type { Pod, PodShape, Spread } from "../../model/pod.ts";
import { labelOf, selects } from "../../model/requirements.ts";
import { type Host, residentsOf } from "./host.ts";
import type { Misfit } from "./misfit.ts";
import { nodeAffinityMisfit } from "./node-affinity.ts";
import { taintMisfit } from "./taints.ts";

/** Whether a node and its pods count toward a spread. It must have the keys of all the pod's required spreads. */
export function takesPart(shape: PodShape, spread: Spread, host: Host): boolean {
  const hasKey = ({ topologyKey }: Spread): boolean => labelOf(host.labels, topologyKey) !== undefined;
  if (!hasKey(spread) || !shape.spreads.every((each) => !each.required || hasKey(each))) return false;
  if (spread.honorsNodeAffinity && nodeAffinityMisfit(shape, host)) return false;
  return !(spread.honorsTaints && taintMisfit(shape, host));
}

/** As in kube-scheduler, an empty selector counts no pod, though elsewhere it selects all. */
export function countsToward(spread: Spread, namespace: string, pod: Pod): boolean {
  return pod.namespace === namespace && spread.selector?.length !== 0 && selects(spread.selector, pod.labels);
}

function countByDomain(nodes: readonly Node[], pod: Pod, spread: Spread): Map<string, number> {
  const counts = new Map<string, number>();
  for (const node of nodes) {
    if (!takesPart(pod.shape, spread, node)) continue;
    const domain = labelOf(node.labels, spread.topologyKey) ?? "";
    let count = counts.get(domain) ?? 0;
    for (const other of residentsOf(node)) {
      if (!other.terminating && countsToward(spread, pod.namespace, other) && other.id !== pod.id) count++;
    }
    counts.set(domain, count);
  }
  return counts;
}

/** Gives the check of one pod against any of `nodes`. */
export function spreadRule(nodes: readonly Node[], pod: Pod): (host: Host) => Misfit | undefined {
  const spreads = pod.shape.spreads
    .filter((spread) => spread.required)
    .map((spread) => {
      const counts = countByDomain(nodes, pod, spread);
      const least = [...counts.values()].reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
      return { ...spread, counts, least: counts.size < Math.max(1, spread.minDomains) ? 0 : least };
    });
  return (host) => {
    for (const { topologyKey, maxSkew, selector, counts, least } of spreads) {
      const domain = labelOf(host.labels, topologyKey);
      if (domain === undefined) return { rule: "TopologySpread", topologyKey, maxSkew };
      const skew = (counts.get(domain) ?? 0) + (selects(selector, pod.labels) ? 1 : 0) - least;
      if (skew > maxSkew) return { rule: "TopologySpread", topologyKey, maxSkew, skew };
    }
    return undefined;
  };
}
