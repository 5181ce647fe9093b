import { HOSTNAME_LABEL } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { HostPort, Pod, PodShape, PodTerm, Spread } from "../../model/pod.ts";
import type { Selector } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Host } from "../fit/host.ts";
import { holdsPort } from "../fit/host-ports.ts";
import { termSelects } from "../fit/pod-affinity.ts";
import { countsToward, takesPart } from "../fit/spread.ts";
import { type Census, censusOf, termKey } from "./census.ts";
import type { ApartCheck, Check, NearCheck, SpreadCheck } from "./checks.ts";
import { remember } from "./memo.ts";
import { SelectorIndex } from "./selector-index.ts";
import type { Site } from "./sites.ts";
import { cellIn, domainOf, type Tally } from "./tally.ts";

/** What a decision treats as gone already: nodes that leave, and the old places of the pods that it moves. */
export interface Absences {
  readonly nodes: ReadonlySet<string>;
  readonly pods: ReadonlySet<string>;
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
  return { topologyKey, perNode, counts, admits, cells: new Map(), closed, total: 0, attracts: false, anchors: false };
}

/** Makes the checks that a problem's pods have toward other pods. Equal rules share one check. */
export class Topology {
  readonly #snapshot: Snapshot;
  readonly #census: Census;
  readonly #absent: Absences;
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
    this.#census = censusOf(snapshot.nodes);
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
    return this.#once(`apart ${termKey(term)}`, () => {
      const tally = newTally(term.topologyKey, (pod) => termSelects(this.#snapshot, term, pod));
      this.#track(tally, term.selector, !tally.perNode);
      return { kind: "Apart", rule: "PodAntiAffinity", tally };
    });
  }

  near(terms: readonly PodTerm[]): NearCheck {
    return this.#once(`near ${terms.map(termKey).join()}`, () => {
      const counts = (pod: Pod): boolean => terms.every((term) => termSelects(this.#snapshot, term, pod));
      const tallies = terms.map((term) => newTally(term.topologyKey, counts));
      for (const tally of tallies) {
        tally.attracts = true;
        this.#track(tally, terms[0]?.selector, true);
      }
      return { kind: "Near", rule: "PodAffinity", tallies };
    });
  }

  spread({ shape, namespace }: Pod, spread: Spread): SpreadCheck {
    const { topologyKey, selector, maxSkew, minDomains } = spread;
    const scope = scopeOf(shape, spread);
    return this.#once(`spread ${JSON.stringify([namespace, selector, maxSkew, minDomains])}${scope}`, () => {
      // A pod that is being replaced is terminating, but its replacement will count.
      const counts = (pod: Pod): boolean =>
        countsToward(spread, namespace, pod) && (!pod.terminating || this.#absent.pods.has(pod.id));
      const tally = newTally(topologyKey, counts, (host) => takesPart(shape, spread, host));
      const state = { waiting: 0, looksAhead: false, floor: 0 };
      const check: SpreadCheck = { kind: "Spread", rule: "TopologySpread", tally, maxSkew, minDomains, ...state };
      if (!tally.perNode) this.#openDomains(check, scope);
      this.#track(tally, selector, !tally.perNode);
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
      if (tally.perNode) continue;
      for (const [at, pod] of repellers.pods.entries()) this.#count(tally, pod, repellers.nodes[at] as Node);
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

  #once<Kind extends Check>(key: string, make: () => Kind): Kind {
    return remember(this.#checks, key, make) as Kind;
  }

  #track(tally: Tally, selector: Selector | undefined, countsRunning: boolean): void {
    this.#bySelector.add(selector, tally);
    if (countsRunning) this.#census.forEachCandidate(selector, (pod, node) => this.#count(tally, pod, node));
  }

  #count(tally: Tally, pod: Pod, node: Node): void {
    if (!tally.counts(pod) || this.#absent.nodes.has(node.name) || this.#absent.pods.has(pod.id)) return;
    const domain = domainOf(tally, node);
    if (domain === undefined || (tally.closed && !tally.cells.has(domain))) return;
    tally.total++;
    if (!tally.perNode) cellIn(tally, domain).count++;
  }

  /** A domain that a NodePool could launch into counts as empty, or a first node would take every pod. */
  #openDomains(check: SpreadCheck, scope: string): void {
    const { tally } = check;
    const stays = (node: Node): boolean => !this.#absent.nodes.has(node.name) && domainOf(tally, node) !== undefined;
    const live = remember(this.#liveDomains, scope, () =>
      [...this.#census.domains(tally.topologyKey)].flatMap(([domain, nodes]) => (nodes.some(stays) ? [domain] : [])),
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
