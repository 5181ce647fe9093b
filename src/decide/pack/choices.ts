import { remember } from "../../model/memo.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { Labels, Requirement } from "../../model/requirements.ts";
import type { Board, LaunchBin } from "./board.ts";
import { type Charges, NO_CHARGES } from "./budget.ts";
import { talliesOf } from "./checks.ts";
import { choiceLabel } from "./listings.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import { domainOf, type Tally } from "./tally.ts";
import { fitsIn, PODS } from "./vector.ts";

export interface SiteOffer {
  readonly site: Site;
  readonly offer: Offer;
}

/** A way to buy a node, and what it takes from the budgets. */
export interface Purchase {
  readonly offer: Offer;
  readonly charges: Charges;
}

const minValuesByPool = new WeakMap<NodePool, readonly Requirement[]>();

function minValuesOf(pool: NodePool): readonly Requirement[] {
  return remember(minValuesByPool, pool, () => pool.requirements.filter(({ minValues }) => (minValues ?? 0) > 1));
}

/** A label that the launch picks has one value whatever the types, so `minValues` does not bear on it. */
export function spannedRules({ pool, chosenLabels }: Site): Requirement[] {
  return minValuesOf(pool).filter(({ key }) => !Object.hasOwn(chosenLabels, key));
}

function sameLabels(a: Labels, b: Labels): boolean {
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => a[key] === b[key]);
}

function looksAlike(tally: Tally, a: Site, b: Site): boolean {
  if (domainOf(tally, a) !== domainOf(tally, b)) return false;
  return !tally.perNode || a.daemons.filter(tally.counts).length === b.daemons.filter(tally.counts).length;
}

function opensDomain(tally: Tally, site: Site): boolean {
  const domain = domainOf(tally, site);
  return domain !== undefined && !tally.cells.has(domain);
}

/** The sites, its own first, at which a node could be bought without any rule of the plan telling the difference. */
export function interchangeableSites(board: Board, { site: own, takes }: LaunchBin): Site[] {
  const demands = [...takes.keys()];
  const siblings = board.sites.filter(
    (site) =>
      site !== own &&
      site.pool === own.pool &&
      [...board.narrowedSpreads].every((tally) => !opensDomain(tally, site)) &&
      sameLabels(site.chosenLabels, own.chosenLabels) &&
      demands.every((demand) => board.sitesFor(demand).has(site)),
  );
  if (siblings.length === 0) return [own];
  const tallies = demands.flatMap((demand) => [
    ...demand.tallies,
    ...demand.constraints.flatMap(({ check }) => talliesOf(check)),
  ]);
  return [own, ...siblings.filter((site) => tallies.every((tally) => looksAlike(tally, own, site)))];
}

/**
 * The other offers, as few and as cheap as is easy to find, with which `offer` spans the NodePool's `minValues`.
 * Where none do, gives the requirement that fails.
 */
export function supportFor(board: Board, bin: LaunchBin, offer: Offer): SiteOffer[] | Requirement {
  const support: SiteOffer[] = [];
  const rules = spannedRules(bin.site);
  const sites = rules.length > 0 ? interchangeableSites(board, bin) : [];
  for (const rule of rules) {
    const { key, minValues = 1 } = rule;
    const seen = new Set([offer, ...support.map((each) => each.offer)].map(({ choice }) => choiceLabel(choice, key)));
    seen.delete(undefined);
    for (const site of sites) {
      for (const other of site.offers) {
        if (seen.size >= minValues) break;
        board.work++;
        if (!fitsIn(bin.load, other.room)) continue;
        const value = choiceLabel(other.choice, key);
        if (value === undefined || seen.has(value) || board.ledger.shortfall(site, other.choice, bin.charges)) continue;
        seen.add(value);
        support.push({ site, offer: other });
      }
    }
    if (seen.size < minValues) return rule;
  }
  return support;
}

/** Buying a node as one offer of its site, if the budgets and `minValues` allow that for its pods. */
export function purchaseAs(board: Board, bin: LaunchBin, offer: Offer): Purchase | undefined {
  const { ledger } = board;
  if (ledger.shortfall(bin.site, offer.choice, bin.charges)) return undefined;
  let charges = ledger.covering(NO_CHARGES, bin.site, offer.choice);
  if (!bin.keepsMinValues) return { offer, charges };
  const support = supportFor(board, bin, offer);
  if (!Array.isArray(support)) return undefined;
  for (const each of support) charges = ledger.covering(charges, each.site, each.offer.choice);
  return { offer, charges };
}

/** The lightest way to buy a node that holds its pods. `tight` leaves no slack. */
export function cheapestPurchase(board: Board, bin: LaunchBin, tight: boolean): Purchase | undefined {
  const mayFill = tight || (bin.load[PODS] as number) <= 1;
  const offer = bin.site.frontier.find(
    (each) =>
      fitsIn(bin.load, each.room) &&
      (mayFill || fitsIn(bin.load, board.usableRoom(each))) &&
      !board.ledger.shortfall(bin.site, each.choice, bin.charges),
  );
  return offer && purchaseAs(board, bin, offer);
}
