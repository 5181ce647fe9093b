import { remember } from "../../model/memo.ts";
import { HOSTNAME_LABEL } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { HostPort, Pod, PodShape, PodTerm, Spread } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { type Host, residentsOf } from "../fit/host.ts";
import { holdsPort } from "../fit/host-ports.ts";
import { termSelects } from "../fit/pod-affinity.ts";
import { countsToward, takesPart } from "../fit/spread.ts";
import { type Census, censusOf, termKey } from "./census.ts";
import type { ApartCheck, Check, NearCheck, SpreadCheck } from "./checks.ts";
import { SelectorIndex } from "./selector-index.ts";
import type { Site } from "./sites.ts";
import { cellIn, domainOf, type Tally } from "./tally.ts";

/** What a decision treats as gone already: nodes that leave, and the old places of the pods that it moves. */
export interface Absences {
  readonly nodes: ReadonlySet<string>;
  /** The name of its old node, by pod. */
  readonly pods: ReadonlyMap<string, string>;
}

/** A term that pods of the plan hold against others. */
interface Aversion {
  readonly term: PodTerm;
  readonly required: boolean;
  readonly check: ApartCheck;
}

function newTally(topologyKey: string, counts: Tally["counts"], admits?: (host: Host) => boolean): Tally {
  const perNode = topologyKey === HOSTNAME_LABEL;
  const closed = admits !== undefined;
  return {
    topologyKey,
    perNode,
    counts,
    admits,
    cells: new Map(),
    all: [],
    lastSeat: undefined,
    lastCell: null,
    closed,
    total: 0,
    attracts: false,
    anchors: false,
  };
}

/** A node, and those of its pods that no longer count. */
type Leaver = readonly [Node, readonly Pod[]];

function goneFrom(census: Census, absent: Absences): Leaver[] {
  return [...new Set([...absent.nodes, ...absent.pods.values()])].flatMap((name): Leaver[] => {
    const node = census.node(name);
    if (!node) return [];
    return [[node, residentsOf(node).filter((pod) => absent.nodes.has(name) || absent.pods.has(pod.id))]];
  });
}

function countRunning(tally: Tally, pods: readonly Pod[]): number {
  let count = 0;
  for (const pod of pods) if (tally.counts(pod) && !(tally.closed && pod.terminating)) count++;
  return count;
}

function anyOf(nodes: Iterable<Node>, test: (node: Node) => boolean): boolean {
  for (const node of nodes) if (test(node)) return true;
  return false;
}

/** Makes the checks that a problem's pods have toward other pods. Equal rules share one check. */
export class Topology {
  readonly #snapshot: Snapshot;
  readonly #census: Census;
  readonly #absent: Absences;
  readonly #gone: readonly Leaver[];
  readonly #sites: readonly Site[];
  readonly #checks = new Map<string, Check>();
  readonly #bySelector = new SelectorIndex<Tally>();
  readonly #portTallies: Tally[] = [];
  readonly #aversions = new SelectorIndex<Aversion>();
  readonly #liveDomains = new Map<string, string[]>();
  /** For each spread, its domains that have no node before this plan. */
  readonly vacantDomains = new Map<SpreadCheck, string[]>();

  constructor(snapshot: Snapshot, absent: Absences, sites: readonly Site[]) {
    this.#snapshot = snapshot;
    this.#census = censusOf(snapshot);
    this.#gone = goneFrom(this.#census, absent);
    this.#absent = absent;
    this.#sites = sites;
  }

  portFree(port: HostPort): ApartCheck {
    return this.#once(`port ${port.ip} ${port.port} ${port.protocol}`, () => {
      const tally = newTally(HOSTNAME_LABEL, (pod) => holdsPort(pod, port));
      this.#portTallies.push(tally);
      return { kind: "Apart", rule: "HostPort", tally };
    });
  }

  apartFrom(term: PodTerm): ApartCheck {
    return this.#once(`apart ${termKey(term)}`, (key) => {
      const tally = newTally(term.topologyKey, (pod) => termSelects(this.#snapshot, term, pod));
      this.#bySelector.add(term.selector, tally);
      if (!tally.perNode) this.#addRunning(key, tally, () => this.#census.nodesWith(term.selector));
      return { kind: "Apart", rule: "PodAntiAffinity", tally };
    });
  }

  near(terms: readonly PodTerm[]): NearCheck {
    return this.#once(`near ${terms.map(termKey).join()}`, (key) => {
      const counts = (pod: Pod): boolean => terms.every((term) => termSelects(this.#snapshot, term, pod));
      const tallies = terms.map((term) => newTally(term.topologyKey, counts));
      const selector = terms[0]?.selector;
      for (const tally of tallies) {
        tally.attracts = true;
        this.#bySelector.add(selector, tally);
        this.#addRunning(`${key} ${tally.topologyKey}`, tally, () => this.#census.nodesWith(selector));
      }
      return { kind: "Near", rule: "PodAffinity", tallies };
    });
  }

  spread({ shape, namespace }: Pod, spread: Spread): SpreadCheck {
    const { topologyKey, selector, maxSkew, minDomains } = spread;
    const scope = scopeOf(shape, spread);
    return this.#once(`spread ${JSON.stringify([namespace, selector, maxSkew, minDomains])}${scope}`, (key) => {
      // A pod that is being replaced is terminating, but its replacement will count.
      const counts = (pod: Pod): boolean =>
        countsToward(spread, namespace, pod) && (!pod.terminating || this.#absent.pods.has(pod.id));
      const tally = newTally(topologyKey, counts, (host) => takesPart(shape, spread, host));
      const state = { waiting: 0, looksAhead: false, floor: 0 };
      const check: SpreadCheck = { kind: "Spread", rule: "TopologySpread", tally, maxSkew, minDomains, ...state };
      this.#bySelector.add(selector, tally);
      if (tally.perNode) return check;
      this.#openDomains(check, scope);
      this.#addRunning(key, tally, () => this.#census.nodesWith(selector));
      return check;
    });
  }

  /** The tally of the pods that hold an anti-affinity term, which the pods that it selects must keep away from. */
  holdersOf(term: PodTerm, required: boolean): Tally {
    const key = termKey(term);
    return this.#once<ApartCheck>(`holders ${required} ${key}`, () => {
      const holds = (pod: Pod): boolean => required && pod.shape.antiAffinity.some((own) => termKey(own) === key);
      const check: ApartCheck = { kind: "Apart", rule: "PodAntiAffinity", tally: newTally(term.topologyKey, holds) };
      this.#aversions.add(term.selector, { term, required, check });
      return check;
    }).tally;
  }

  /** Takes in the anti-affinity of running pods and of DaemonSets, so far as it bears on these pods. */
  addRepellers(pods: readonly Pod[]): void {
    for (const { pod } of this.#snapshot.daemonSets)
      for (const term of pod.shape.antiAffinity) this.holdersOf(term, true);
    const index = this.#census.repellers();
    for (const repellers of new Set(pods.flatMap((pod) => index.candidates(pod.labels)))) {
      const tally = this.holdersOf(repellers.term, true);
      if (!tally.perNode) this.#addRunning(`holders ${termKey(repellers.term)}`, tally, () => repellers.nodes);
    }
  }

  /** Call these two once every check has been made. */
  talliesCounting(pod: Pod): Tally[] {
    const ports = pod.shape.hostPorts.length > 0 ? this.#portTallies : [];
    return [...this.#bySelector.candidates(pod.labels), ...ports].filter((tally) => tally.counts(pod));
  }

  aversionsTo(pod: Pod): Aversion[] {
    return this.#aversions.candidates(pod.labels).filter(({ term }) => termSelects(this.#snapshot, term, pod));
  }

  #once<Kind extends Check>(key: string, make: (key: string) => Kind): Kind {
    return remember(this.#checks, key, () => make(key)) as Kind;
  }

  /** Counts the cluster's own pods. The census keeps the counts, so that many small solves count them once. */
  #addRunning(key: string, tally: Tally, nodes: () => Iterable<Node>): void {
    const addOn = (counts: Map<string, number>, node: Node, count: number): void => {
      const domain = count === 0 ? undefined : domainOf(tally, node);
      if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + count);
    };
    const running = this.#census.counted(key, () => {
      const counts = new Map<string, number>();
      for (const node of nodes()) addOn(counts, node, countRunning(tally, residentsOf(node)));
      return counts;
    });
    const staying = new Map(running);
    for (const [node, pods] of this.#gone) addOn(staying, node, -countRunning(tally, pods));
    for (const [domain, count] of staying) {
      if (tally.closed && !tally.cells.has(domain)) continue;
      tally.total += count;
      if (!tally.perNode) cellIn(tally, domain).count += count;
    }
  }

  /** A domain that a NodePool could launch into counts as empty, or a first node would take every pod. */
  #openDomains(check: SpreadCheck, scope: string): void {
    const { tally } = check;
    const stays = (node: Node): boolean => !this.#absent.nodes.has(node.name) && domainOf(tally, node) !== undefined;
    const live = remember(this.#liveDomains, scope, () =>
      [...this.#census.domains(tally.topologyKey)].flatMap(([domain, nodes]) => (anyOf(nodes, stays) ? [domain] : [])),
    );
    for (const domain of live) cellIn(tally, domain);
    const vacant: string[] = [];
    for (const site of this.#sites) {
      const domain = site.offers.length > 0 ? domainOf(tally, site) : undefined;
      if (domain === undefined || tally.cells.has(domain)) continue;
      cellIn(tally, domain);
      vacant.push(domain);
    }
    this.vacantDomains.set(check, vacant);
  }
}

/** Equal for spreads in which the same nodes take part. */
function scopeOf(shape: PodShape, spread: Spread): string {
  return JSON.stringify([
    spread.topologyKey,
    shape.spreads.flatMap((each) => (each.required ? [each.topologyKey] : [])),
    spread.honorsNodeAffinity && [shape.nodeSelector, shape.nodeTerms],
    spread.honorsTaints && shape.tolerations,
  ]);
}
