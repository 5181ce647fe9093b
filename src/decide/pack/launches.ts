import { ZONE_LABEL } from "../../model/names.ts";
import type { InstanceType } from "../../model/offering.ts";
import type { Pod } from "../../model/pod.ts";
import type { Requirement } from "../../model/requirements.ts";
import { sumResources } from "../../model/resources.ts";
import type { Choice, Launch } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Board, LaunchBin } from "./board.ts";
import { censusOf } from "./census.ts";
import { interchangeableSites, type SiteOffer, spannedRules, supportFor } from "./choices.ts";
import { choiceLabel } from "./listings.ts";
import { remember } from "./memo.ts";
import { launchLabels, type Site } from "./sites.ts";
import { fitsIn } from "./vector.ts";

/** As many as one request to the cloud takes. */
const MOST_TYPES = 60;

const namesByNodes = new WeakMap<Snapshot["nodes"], ReadonlySet<string>>();

/** The cheapest types of a site that hold a node's pods, and those named in `also`, each in all its offerings. */
function holdersAt(board: Board, bin: LaunchBin, site: Site, also: ReadonlySet<InstanceType>): SiteOffer[] {
  const found: SiteOffer[] = [];
  const types = new Set<InstanceType>();
  const takesSpecial = bin.offer.choice.instanceType.special;
  for (const offer of site.offers) {
    if (!fitsIn(bin.load, offer.room)) continue;
    const type = offer.choice.instanceType;
    if (!types.has(type) && !also.has(type)) {
      if (types.size >= MOST_TYPES || (type.special && !takesSpecial)) continue;
      if (board.ledger.shortfall(site, offer.choice, bin.charges)) continue;
      types.add(type);
    }
    found.push({ site, offer });
  }
  return found;
}

/** Every way to buy a node, the planned one first. It charges the budgets for them. */
function waysToBuy(board: Board, bin: LaunchBin): SiteOffer[] {
  const { ledger } = board;
  const support = bin.keepsMinValues ? supportFor(board, bin, bin.offer) : [];
  const needed = [bin, ...(Array.isArray(support) ? support : [])];
  const types = new Set(needed.map(({ offer }) => offer.choice.instanceType));
  const sites = interchangeableSites(board, bin);
  const holders = sites.flatMap((site) => holdersAt(board, bin, site, types));
  if (sites.length > 1) holders.sort((a, b) => a.offer.weight - b.offer.weight);

  const ways: SiteOffer[] = [{ site: bin.site, offer: bin.offer }];
  for (const way of holders) {
    const { site, offer } = way;
    const type = offer.choice.instanceType;
    if (offer === bin.offer || (types.size >= MOST_TYPES && !types.has(type))) continue;
    if (ledger.shortfall(site, offer.choice, bin.charges)) continue;
    const charges = ledger.covering(bin.charges, site, offer.choice);
    if (charges !== bin.charges) board.buy(bin, bin.offer, charges);
    types.add(type);
    ways.push(way);
  }
  return ways;
}

function loweredMinValues(site: Site, choices: readonly Choice[]): Requirement[] {
  return spannedRules(site).flatMap((rule) => {
    const values = new Set(choices.flatMap((choice) => choiceLabel(choice, rule.key) ?? []));
    return values.size < (rule.minValues ?? 0) ? [{ ...rule, minValues: Math.max(1, values.size) }] : [];
  });
}

/** Turns a board's planned nodes into launches, one after another. */
export class LaunchWriter {
  readonly #board: Board;
  readonly #numbers = new Map<string, number>();
  readonly #launchesByZone = new Map<string, number>();

  constructor(board: Board) {
    this.#board = board;
  }

  write(bin: LaunchBin, pods: readonly Pod[]): Launch {
    const ways = waysToBuy(this.#board, bin);
    const first = this.#inEmptiestZone(ways);
    const { pool, chosenLabels, daemonSets, daemons } = first.site;
    const { choice } = first.offer;
    const alternatives = ways.flatMap((way) => (way === first ? [] : way.offer.choice));
    return {
      ...choice,
      name: this.#nameIn(pool.name),
      nodePool: pool.name,
      labels: launchLabels(pool, choice, chosenLabels),
      chosenLabels,
      alternatives,
      relaxedMinValues: bin.keepsMinValues ? [] : loweredMinValues(first.site, [choice, ...alternatives]),
      pods,
      daemonSets: daemonSets.map(({ id }) => id),
      requested: sumResources([...pods, ...daemons].map((pod) => pod.shape.requests)),
    };
  }

  /** Where no rule and no price tells zones apart, one zone's failure should take as few nodes as can be. */
  #inEmptiestZone(ways: readonly SiteOffer[]): SiteOffer {
    const planned = ways[0] as SiteOffer;
    const nodesByZone = censusOf(this.#board.snapshot.nodes).domains(ZONE_LABEL);
    const zoneOf = ({ offer }: SiteOffer): string => offer.choice.offering.zone;
    const nodesIn = (zone: string): number =>
      (nodesByZone.get(zone)?.length ?? 0) + (this.#launchesByZone.get(zone) ?? 0);
    const { weight, choice } = planned.offer;
    const best = ways
      .filter(({ offer }) => offer.weight === weight && offer.choice.instanceType === choice.instanceType)
      .reduce((a, b) => (nodesIn(zoneOf(b)) < nodesIn(zoneOf(a)) ? b : a));
    this.#launchesByZone.set(zoneOf(best), (this.#launchesByZone.get(zoneOf(best)) ?? 0) + 1);
    return best;
  }

  #nameIn(pool: string): string {
    const { nodes } = this.#board.snapshot;
    const taken = remember(namesByNodes, nodes, () => new Set(nodes.flatMap((n) => [n.name, n.claim?.name ?? n.name])));
    let number = (this.#numbers.get(pool) ?? 0) + 1;
    while (taken.has(`${pool}-${number}`)) number++;
    this.#numbers.set(pool, number);
    return `${pool}-${number}`;
  }
}
