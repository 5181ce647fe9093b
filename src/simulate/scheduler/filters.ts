import { HOSTNAME_LABEL } from "../../api/names.ts";
import type { HostPort, NodeTerm, PodShape, PodTerm, Spread } from "../../model/pod.ts";
import { allows, type Labels, labelOf, selects } from "../../model/requirements.ts";
import { blockingTaint } from "../../model/taints.ts";
import { type Group, type NodeInfo, type Placements, type PodInfo, tally } from "./state.ts";

// kube-scheduler's filters. They share no code with `decide/fit`, so a mistake there shows as a pending pod here.

export type Filter = (node: NodeInfo) => boolean;

export function matchesTerm({ labels: wanted, names }: NodeTerm, name: string, labels: Labels): boolean {
  return wanted.length + names.length > 0 && selects(wanted, labels) && names.every((rule) => allows(rule, name));
}

export function matchesNodeAffinity({ nodeSelector, nodeTerms }: PodShape, name: string, labels: Labels): boolean {
  return selects(nodeSelector, labels) && (nodeTerms?.some((term) => matchesTerm(term, name, labels)) ?? true);
}

/** The rules that look at one node alone. */
export function fitsNode(pod: PodInfo, node: NodeInfo): boolean {
  for (const [name, amount] of pod.requests) {
    if (amount + (node.requested[name] ?? 0) > (node.allocatable[name] ?? 0)) return false;
  }
  return admits(node, pod) && pod.shape.hostPorts.every((port) => isFree(port, node));
}

/** The rules that no change to the node's pods could satisfy. */
export function admits(node: NodeInfo, pod: PodInfo): boolean {
  if (node.taints.length > 0 && blockingTaint(pod.tolerations, node.taints)) return false;
  return matchesNodeAffinity(pod.shape, node.name, node.labels);
}

function isFree({ ip, port, protocol }: HostPort, node: NodeInfo): boolean {
  const clashes = (other: HostPort): boolean =>
    other.port === port && other.protocol === protocol && (other.ip === ip || [ip, other.ip].includes("0.0.0.0"));
  return ![...node.pods].some(({ shape }) => shape.hostPorts.some(clashes));
}

/** The rules that look at the pods of other nodes too. They hold until a pod is placed or removed. */
export function topologyFilters(pod: PodInfo, placements: Placements): Filter[] {
  const { spreads, antiAffinity, affinity } = pod.shape;
  const required = spreads.filter((spread) => spread.required);
  const filters = required.map((spread) => spreadFilter(pod, spread, required, placements));
  for (const term of antiAffinity) filters.push(keepOut(term.topologyKey, groupsMatching([term], placements)));
  for (const group of placements.groupsWithTerms) {
    for (const term of group.sample.shape.antiAffinity) {
      if (placements.matches(term, pod)) filters.push(keepOut(term.topologyKey, [group]));
    }
  }
  if (affinity.length > 0) filters.push(...affinityFilters(pod, placements));
  return filters;
}

export function groupsMatching(terms: readonly PodTerm[], placements: Placements): Group[] {
  return [...placements.groups.values()].filter(({ sample }) =>
    terms.every((term) => placements.matches(term, sample)),
  );
}

export function countByDomain(
  key: string,
  groups: readonly Group[],
  counted?: Filter,
): Map<string | undefined, number> {
  const counts = new Map<string | undefined, number>();
  for (const group of groups) {
    for (const [node, count] of group.counts) if (!counted || counted(node)) tally(counts, domainOf(node, key), count);
  }
  counts.delete(undefined);
  return counts;
}

export function domainOf(node: NodeInfo, key: string): string | undefined {
  return labelOf(node.labels, key) ?? (key === HOSTNAME_LABEL ? node.name : undefined);
}

export function groupsInSpread(pod: PodInfo, { selector }: Spread, placements: Placements): Group[] {
  if (!selector?.length) return [];
  return [...placements.groups.values()].filter(
    ({ sample, terminating }) => !terminating && sample.namespace === pod.namespace && selects(selector, sample.labels),
  );
}

function keepOut(key: string, groups: readonly Group[]): Filter {
  const taken = countByDomain(key, groups);
  return (node) => !taken.has(domainOf(node, key));
}

function affinityFilters(pod: PodInfo, placements: Placements): Filter[] {
  const { affinity } = pod.shape;
  const groups = groupsMatching(affinity, placements);
  const terms = affinity.map(({ topologyKey }) => ({ topologyKey, counts: countByDomain(topologyKey, groups) }));
  const isFirst =
    terms.every(({ counts }) => counts.size === 0) && affinity.every((term) => placements.matches(term, pod));
  return terms.map(({ topologyKey, counts }) => (node) => {
    const domain = domainOf(node, topologyKey);
    return domain !== undefined && (isFirst || counts.has(domain));
  });
}

function spreadFilter(pod: PodInfo, spread: Spread, all: readonly Spread[], placements: Placements): Filter {
  const { topologyKey, honorsNodeAffinity, honorsTaints } = spread;
  const counted: Filter = (node) =>
    all.every((each) => domainOf(node, each.topologyKey) !== undefined) &&
    (!honorsNodeAffinity || matchesNodeAffinity(pod.shape, node.name, node.labels)) &&
    (!honorsTaints || !blockingTaint(pod.tolerations, node.taints));
  const counts = countByDomain(topologyKey, groupsInSpread(pod, spread, placements), counted);
  const domains = new Set([...placements.nodes.values()].filter(counted).map((node) => domainOf(node, topologyKey)));
  const least = domains.size < spread.minDomains || counts.size < domains.size ? 0 : Math.min(...counts.values());
  const self = Number(selects(spread.selector, pod.labels));
  return (node) => {
    const domain = domainOf(node, topologyKey);
    return domain !== undefined && (counts.get(domain) ?? 0) + self - least <= spread.maxSkew;
  };
}
