import { remember } from "../../model/memo.ts";
import { ZONE_LABEL } from "../../model/names.ts";
import type { Pod } from "../../model/pod.ts";
import type { Labels, Requirement } from "../../model/requirements.ts";
import { sumResources } from "../../model/resources.ts";
import type { Choice, Launch } from "../../model/schedule.ts";
import { waysToBuy } from "./alternatives.ts";
import type { Board, LaunchBin } from "./board.ts";
import { censusOf } from "./census.ts";
import { type SiteOffer, spannedRules } from "./choices.ts";
import { choiceLabel } from "./listings.ts";
import { launchLabels, type Site } from "./sites.ts";

/** The ways to buy a node. Nodes with the same pods share one. */
interface Menu {
  readonly bin: LaunchBin;
  readonly ways: readonly SiteOffer[];
  /** The planned type wherever it costs the same. */
  readonly equals: readonly SiteOffer[];
  readonly alternatives: Map<SiteOffer, readonly Choice[]>;
}

const labelsBySite = new WeakMap<Site, Map<Choice, Labels>>();

function loweredMinValues(site: Site, choices: readonly Choice[]): Requirement[] {
  return spannedRules(site).flatMap((rule) => {
    const values = new Set(choices.flatMap((choice) => choiceLabel(choice, rule.key) ?? []));
    return values.size < (rule.minValues ?? 0) ? [{ ...rule, minValues: Math.max(1, values.size) }] : [];
  });
}

function areAlike(a: LaunchBin, b: LaunchBin): boolean {
  const sameBuy = a.site === b.site && a.offer === b.offer && a.keepsMinValues === b.keepsMinValues;
  return sameBuy && a.takes.size === b.takes.size && [...a.takes].every(([demand, n]) => b.takes.get(demand) === n);
}

/** Turns a board's planned nodes into launches, one after another. */
export class LaunchWriter {
  readonly #board: Board;
  readonly #numbers = new Map<string, number>();
  readonly #launchesByZone = new Map<string, number>();
  #last: Menu | undefined;

  constructor(board: Board) {
    this.#board = board;
  }

  write(bin: LaunchBin, pods: readonly Pod[]): Launch {
    const menu = this.#menuOf(bin);
    const first = this.#inEmptiestZone(menu.equals);
    const { site } = first;
    const { choice } = first.offer;
    const alternatives = remember(menu.alternatives, first, () =>
      menu.ways.filter((way) => way !== first).map(({ offer }) => offer.choice),
    );
    const labels = remember(labelsBySite, site, () => new Map<Choice, Labels>());
    return {
      instanceType: choice.instanceType,
      offering: choice.offering,
      name: this.#nameIn(site.pool.name),
      nodePool: site.pool.name,
      labels: remember(labels, choice, () => launchLabels(site.pool, choice, site.chosenLabels)),
      chosenLabels: site.chosenLabels,
      alternatives,
      relaxedMinValues: bin.keepsMinValues ? [] : loweredMinValues(site, [choice, ...alternatives]),
      pods,
      daemonSets: site.daemonSets.map(({ id }) => id),
      requested: sumResources([...pods, ...site.daemons].map((pod) => pod.shape.requests)),
    };
  }

  #menuOf(bin: LaunchBin): Menu {
    const last = this.#last;
    if (last && areAlike(last.bin, bin) && this.#board.ledger.affords(last.bin.charges, bin.charges)) {
      this.#board.buy(bin, bin.offer, last.bin.charges);
      return last;
    }
    const ways = waysToBuy(this.#board, bin);
    const { weight, choice } = bin.offer;
    const equals = ways.filter(
      ({ offer }) => offer.weight === weight && offer.choice.instanceType === choice.instanceType,
    );
    this.#last = { bin, ways, equals, alternatives: new Map() };
    return this.#last;
  }

  /** Where no rule and no price tells zones apart, one zone's failure should take as few nodes as can be. */
  #inEmptiestZone(ways: readonly SiteOffer[]): SiteOffer {
    const nodesByZone = censusOf(this.#board.snapshot).domains(ZONE_LABEL);
    const zoneOf = ({ offer }: SiteOffer): string => offer.choice.offering.zone;
    const nodesIn = (zone: string): number =>
      (nodesByZone.get(zone)?.size ?? 0) + (this.#launchesByZone.get(zone) ?? 0);
    const best = ways.reduce((a, b) => (nodesIn(zoneOf(b)) < nodesIn(zoneOf(a)) ? b : a));
    this.#launchesByZone.set(zoneOf(best), (this.#launchesByZone.get(zoneOf(best)) ?? 0) + 1);
    return best;
  }

  #nameIn(pool: string): string {
    const census = censusOf(this.#board.snapshot);
    let number = (this.#numbers.get(pool) ?? 0) + 1;
    while (census.node(`${pool}-${number}`)) number++;
    this.#numbers.set(pool, number);
    return `${pool}-${number}`;
  }
}
