import { remember } from "../../model/memo.ts";
import type { Pod, PodShape, PodTerm, Weighted } from "../../model/pod.ts";
import { describeRequirement, type Labels } from "../../model/requirements.ts";
import { termKey } from "./census.ts";
import { type Check, type Constraint, talliesOf } from "./checks.ts";
import type { Demand, Preference } from "./demand.ts";
import { type NodeRules, nodeRulesKey } from "./node-rules.ts";
import type { Tally } from "./tally.ts";
import type { Topology } from "./topology.ts";
import { CPU, type Dimensions, MEMORY, PODS, requestVector, type Vector } from "./vector.ts";

/** A rough exchange rate, only for ordering pods by size. */
const BYTES_PER_MILLICORE = 4 * 2 ** 20;
const MILLICORES_PER_DEVICE = 4000;

/** Splits pods into lists that share a shape, a namespace, labels and the rules of their volumes. */
export function groupAlike(pods: readonly Pod[]): Pod[][] {
  const byShape = new Map<PodShape, Map<Labels, Map<string, Pod[]>>>();
  const groups: Pod[][] = [];
  for (const pod of pods) {
    const byLabels = remember(byShape, pod.shape, () => new Map());
    const byScope = remember(byLabels, pod.labels, () => new Map<string, Pod[]>());
    const group = remember(byScope, scopeOf(pod), (): Pod[] => []);
    if (group.push(pod) === 1) groups.push(group);
  }
  return groups;
}

/** Pods that move are kept apart from pending ones, since only they may use the slots kept for replacements. */
function scopeOf({ namespace, volumes, nodeName }: Pod): string {
  const scope = nodeName === undefined ? namespace : `moving/${namespace}`;
  if (volumes.length === 0) return scope;
  return scope + JSON.stringify(volumes.map(({ nodeTerms, driver }) => [nodeTerms, driver]));
}

/** A pod's own rules toward other pods, before it is known which tallies count it. */
interface Terms {
  readonly required: readonly Check[];
  readonly preferred: readonly (Preference & { readonly check?: Check })[];
  readonly holds: readonly Tally[];
}

function heaviestFirst<Term>(terms: readonly Weighted<Term>[]): Term[] {
  return terms.toSorted((a, b) => b.weight - a.weight).map(({ term }) => term);
}

function describeTerm({ selector, topologyKey }: PodTerm): string {
  return `${selector?.map(describeRequirement).join(", ") || "any pod"} over ${topologyKey}`;
}

function preferencesOf(topology: Topology, pod: Pod): Terms["preferred"] {
  const { spreads, preferredNodeTerms, preferredAntiAffinity, preferredAffinity } = pod.shape;
  return [
    ...spreads
      .filter((spread) => !spread.required)
      .map((spread) => ({ description: `spread over ${spread.topologyKey}`, check: topology.spread(pod, spread) })),
    ...heaviestFirst(preferredNodeTerms).map((nodeTerm) => {
      const rules = [...nodeTerm.labels, ...nodeTerm.names].map(describeRequirement);
      return { description: `node affinity ${rules.join(", ")}`, nodeTerm };
    }),
    ...heaviestFirst(preferredAntiAffinity).map((term) => ({
      description: `anti-affinity to ${describeTerm(term)}`,
      check: topology.apartFrom(term),
    })),
    ...heaviestFirst(preferredAffinity).map((term) => ({
      description: `affinity to ${describeTerm(term)}`,
      check: topology.near([term]),
    })),
  ];
}

function termsOf(topology: Topology, pod: Pod, respectsPreferences: boolean): Terms {
  const { hostPorts, spreads, affinity, antiAffinity, preferredAntiAffinity } = pod.shape;
  const required: Check[] = [];
  const holds = new Set<Tally>();
  for (const port of hostPorts) required.push(topology.portFree(port));
  for (const term of antiAffinity) {
    required.push(topology.apartFrom(term));
    holds.add(topology.holdersOf(term, true));
  }
  if (affinity.length > 0) required.push(topology.near(affinity));
  for (const spread of spreads) if (spread.required) required.push(topology.spread(pod, spread));
  if (!respectsPreferences) return { required, preferred: [], holds: [...holds] };
  for (const { term } of preferredAntiAffinity) holds.add(topology.holdersOf(term, false));
  return { required, preferred: preferencesOf(topology, pod), holds: [...holds] };
}

export interface ClassifyOptions {
  readonly topology: Topology;
  readonly dimensions: Dimensions;
  readonly respectsPreferences: boolean;
  /** Whether any NodePool has a `PreferNoSchedule` taint. */
  readonly softTaints: boolean;
}

/** Makes a problem's classes of pods, and their variants with fewer preferences. */
export class Classifier {
  readonly #options: ClassifyOptions;
  readonly #rules = new Map<string, NodeRules>();
  readonly #ids = new Map<object, number>();

  constructor(options: ClassifyOptions) {
    this.#options = options;
  }

  /** Merges the groups that differ only in labels that no rule reads, such as a StatefulSet's ordinals. */
  classify(groups: readonly Pod[][]): Demand[] {
    const { topology, respectsPreferences } = this.#options;
    const samples = groups.map((pods) => pods[0] as Pod);
    const terms = samples.map((pod) => termsOf(topology, pod, respectsPreferences));
    topology.addRepellers(samples);
    const byShape = new Map<PodShape, Map<string, Demand>>();
    const demands: Demand[] = [];
    for (const [index, sample] of samples.entries()) {
      const fresh = this.#demandOf(sample, terms[index] as Terms);
      const parts = [...fresh.tallies, ...fresh.constraints.map(({ check }) => check)];
      const key = `${scopeOf(sample)} ${parts.map((part) => remember(this.#ids, part, () => this.#ids.size))}`;
      const alike = remember(byShape, sample.shape, () => new Map<string, Demand>());
      const demand = remember(alike, key, () => fresh);
      if (demand === fresh) demands.push(demand);
      for (const pod of groups[index] as Pod[]) demand.left = demand.pods.push(pod);
    }
    return demands;
  }

  /** The same class with only some of its preferences, and no pods yet. */
  keeping(demand: Omit<Demand, "rules" | "constraints">, kept: readonly Preference[]): Demand {
    const { sample, requests, size, tallies, required } = demand;
    const preferredTerms = kept.flatMap(({ nodeTerm }) => nodeTerm ?? []);
    const shunsSoftTaints = kept.some(({ softTaints }) => softTaints);
    const key = `${shunsSoftTaints} ${nodeRulesKey(sample)}${preferredTerms.length ? JSON.stringify(preferredTerms) : ""}`;
    const rules = remember(this.#rules, key, () => ({ sample, preferredTerms, shunsSoftTaints }));
    const all = [...required, ...kept.flatMap(({ constraint }) => constraint ?? [])];
    const constraints = all.filter(({ check }, at) => all.findIndex((other) => other.check === check) === at);
    const dropped = [...demand.dropped, ...demand.preferences.filter((each) => !kept.includes(each))];
    const preferences = kept;
    markAnchors(tallies, constraints);
    return { pods: [], sample, left: 0, requests, size, rules, tallies, required, preferences, dropped, constraints };
  }

  #demandOf(sample: Pod, terms: Terms): Demand {
    const { topology, dimensions, softTaints } = this.#options;
    const tallies = [...topology.talliesCounting(sample), ...terms.holds];
    const bind = (check: Check): Constraint => ({ check, self: tallies.includes(talliesOf(check)[0] as Tally) });
    const required = terms.required.map(bind);
    const preferences: Preference[] = terms.preferred.map(({ check, ...rest }) =>
      check ? { ...rest, constraint: bind(check) } : rest,
    );
    if (softTaints) preferences.unshift({ description: "avoiding PreferNoSchedule taints", softTaints });
    for (const { term, check, required: isRequired } of topology.aversionsTo(sample)) {
      if (isRequired) required.push(bind(check));
      // Where it has the same preference itself, its own check covers the other direction, and both go together.
      else if (!sample.shape.preferredAntiAffinity.some((own) => termKey(own.term) === termKey(term))) {
        preferences.push({ constraint: bind(check) });
      }
    }
    const requests = requestVector(dimensions, sample);
    const size = sizeOf(requests, dimensions);
    const base = { pods: [], sample, left: 0, requests, size, tallies, required, preferences, dropped: [] };
    return this.keeping(base, preferences);
  }
}

/** Only a group whose pods all follow one another, over something wider than a node, can be repacked piecemeal. */
function markAnchors(tallies: readonly Tally[], constraints: readonly Constraint[]): void {
  const followed = constraints.flatMap(({ check }) => (check.kind === "Near" ? check.tallies : []));
  for (const tally of followed) tally.anchors ||= tally.perNode || !tallies.includes(tally);
  for (const tally of tallies) tally.anchors ||= tally.attracts && !followed.includes(tally);
}

function sizeOf(requests: Vector, { resources }: Dimensions): number {
  const devices = resources.reduce((sum, name, at) => sum + (name.includes("/") ? (requests[at] as number) : 0), 0);
  const memory = (requests[MEMORY] as number) / BYTES_PER_MILLICORE;
  return (requests[CPU] as number) + memory + (requests[PODS] as number) + devices * MILLICORES_PER_DEVICE;
}
