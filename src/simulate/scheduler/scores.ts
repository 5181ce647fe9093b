import { HOSTNAME_LABEL, ZONE_LABEL } from "../../api/names.ts";
import type { PodTerm } from "../../model/pod.ts";
import { tolerates } from "../../model/taints.ts";
import { pick, type Random } from "../../runtime/random.ts";
import { countByDomain, domainOf, groupsInSpread, groupsMatching, matchesTerm } from "./filters.ts";
import { type Group, type NodeInfo, type Placements, type PodInfo, tally } from "./state.ts";

/** From 0 to 100 for each node, or nothing where all would score the same. */
type Score = (pod: PodInfo, nodes: readonly NodeInfo[], placements: Placements) => number[] | undefined;

/** kube-scheduler's default profile, but for image locality. */
const WEIGHTED_SCORES: readonly (readonly [number, Score])[] = [
  [3, preferredTaints],
  [2, preferredNodes],
  [2, spreading],
  [2, preferredPods],
  [1, leastAllocated],
  [1, balanced],
];

export function bestNode(
  pod: PodInfo,
  nodes: readonly NodeInfo[],
  placements: Placements,
  random: Random,
): NodeInfo | undefined {
  if (nodes.length < 2) return nodes[0];
  const totals = new Int32Array(nodes.length);
  for (const [weight, score] of WEIGHTED_SCORES) {
    score(pod, nodes, placements)?.forEach((value, at) => {
      totals[at] = (totals[at] ?? 0) + weight * Math.floor(value);
    });
  }
  const best = Math.max(...totals);
  return pick(
    random,
    nodes.filter((_, at) => totals[at] === best),
  );
}

function leastAllocated(pod: PodInfo, nodes: readonly NodeInfo[]): number[] {
  return nodes.map(({ nominal, allocatable }) => {
    const cpu = Math.min((nominal.cpu + pod.nominal.cpu) / (allocatable.cpu || 1), 1);
    const memory = Math.min((nominal.memory + pod.nominal.memory) / (allocatable.memory || 1), 1);
    return 100 - 50 * (cpu + memory);
  });
}

function balanced(pod: PodInfo, nodes: readonly NodeInfo[]): number[] | undefined {
  const { cpu = 0, memory = 0 } = pod.shape.requests;
  if (cpu + memory === 0) return undefined;
  return nodes.map(({ requested, allocatable }) => {
    const cpuShare = ((requested.cpu ?? 0) + cpu) / (allocatable.cpu || 1);
    const memoryShare = ((requested.memory ?? 0) + memory) / (allocatable.memory || 1);
    return 100 - 50 * Math.abs(cpuShare - memoryShare);
  });
}

function preferredTaints({ tolerations }: PodInfo, nodes: readonly NodeInfo[]): number[] | undefined {
  if (nodes.every(({ taints }) => taints.length === 0)) return undefined;
  const untolerated = nodes.map(({ taints }) => taints.filter((taint) => !tolerates(tolerations, taint)).length);
  return shareOfMost(untolerated)?.map((share) => 100 - share);
}

function preferredNodes(
  { shape: { preferredNodeTerms: terms } }: PodInfo,
  nodes: readonly NodeInfo[],
): number[] | undefined {
  if (terms.length === 0) return undefined;
  const weightOf = ({ name, labels }: NodeInfo): number =>
    terms.reduce((sum, { weight, term }) => sum + (matchesTerm(term, name, labels) ? weight : 0), 0);
  return shareOfMost(nodes.map(weightOf));
}

function shareOfMost(values: readonly number[]): number[] | undefined {
  const most = Math.max(...values);
  return most > 0 ? values.map((value) => (100 * value) / most) : undefined;
}

interface SoftSpread {
  readonly topologyKey: string;
  readonly maxSkew: number;
  countAt(node: NodeInfo): number;
}

function spreading(pod: PodInfo, nodes: readonly NodeInfo[], placements: Placements): number[] | undefined {
  const spreads = pod.shape.spreads.length > 0 ? ownSpreads(pod, placements) : defaultSpreads(pod, placements);
  if (spreads.length === 0) return undefined;
  const weights = spreads.map(({ topologyKey: key }) => {
    const domains = key === HOSTNAME_LABEL ? nodes.length : new Set(nodes.map((node) => domainOf(node, key))).size;
    return Math.log(domains + 2);
  });
  const crowding = nodes.map((node) =>
    Math.round(spreads.reduce((sum, each, at) => sum + each.countAt(node) * (weights[at] ?? 0) + each.maxSkew - 1, 0)),
  );
  const [least, most] = [Math.min(...crowding), Math.max(...crowding)];
  return most > 0 ? crowding.map((value) => (100 * (most + least - value)) / most) : undefined;
}

function ownSpreads(pod: PodInfo, placements: Placements): SoftSpread[] {
  return pod.shape.spreads
    .filter(({ required }) => !required)
    .map((spread) => {
      const { topologyKey, maxSkew } = spread;
      const counts = countByDomain(topologyKey, groupsInSpread(pod, spread, placements));
      return { topologyKey, maxSkew, countAt: (node) => counts.get(domainOf(node, topologyKey)) ?? 0 };
    });
}

/** The replicas of a workload spread over hosts and zones unless they say otherwise. */
function defaultSpreads({ object, ownerUid }: PodInfo, placements: Placements): SoftSpread[] {
  if (!object.metadata.ownerReferences?.some(({ kind }) => kind === "ReplicaSet" || kind === "StatefulSet")) return [];
  const byZone = new Map<string | undefined, number>();
  for (const { replicas, labels } of placements.nodes.values()) {
    const count = replicas.get(ownerUid);
    if (count) tally(byZone, labels[ZONE_LABEL], count);
  }
  return [
    { topologyKey: HOSTNAME_LABEL, maxSkew: 3, countAt: (node) => node.replicas.get(ownerUid) ?? 0 },
    { topologyKey: ZONE_LABEL, maxSkew: 5, countAt: (node) => byZone.get(node.labels[ZONE_LABEL]) ?? 0 },
  ];
}

function preferredPods(pod: PodInfo, nodes: readonly NodeInfo[], placements: Placements): number[] | undefined {
  const pulls: { key: string; weight: number; counts: Map<string | undefined, number> }[] = [];
  const add = ({ topologyKey: key }: PodTerm, weight: number, groups: readonly Group[]): void => {
    pulls.push({ key, weight, counts: countByDomain(key, groups) });
  };
  for (const [term, weight] of signedTerms(pod)) add(term, weight, groupsMatching([term], placements));
  for (const group of placements.groupsWithTerms) {
    for (const [term, weight] of signedTerms(group.sample))
      if (placements.matches(term, pod)) add(term, weight, [group]);
  }
  if (pulls.length === 0) return undefined;
  const sums = nodes.map((node) =>
    pulls.reduce((sum, { key, weight, counts }) => sum + weight * (counts.get(domainOf(node, key)) ?? 0), 0),
  );
  const least = Math.min(...sums);
  return shareOfMost(sums.map((sum) => sum - least));
}

function signedTerms({ shape }: PodInfo): [PodTerm, number][] {
  return [
    ...shape.preferredAffinity.map(({ term, weight }): [PodTerm, number] => [term, weight]),
    ...shape.preferredAntiAffinity.map(({ term, weight }): [PodTerm, number] => [term, -weight]),
  ];
}
