import type { InstanceType } from "../../model/offering.ts";
import type { Board, LaunchBin } from "./board.ts";
import { interchangeableSites, type SiteOffer, supportFor } from "./choices.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import { fitsIn } from "./vector.ts";

/** As many as one request to the cloud takes. */
const MOST_TYPES = 60;

const typeOf = ({ offer }: Pick<SiteOffer, "offer">): InstanceType => offer.choice.instanceType;

/** The lightest offer of each of a site's cheapest types that hold a node's pods. */
function holdersAt(board: Board, bin: LaunchBin, site: Site): Offer[] {
  const found: Offer[] = [];
  const takesSpecial = typeOf(bin).special;
  for (const offers of site.byType.values()) {
    const offer = offers[0] as Offer;
    if (!fitsIn(bin.load, offer.room) || (offer.choice.instanceType.special && !takesSpecial)) continue;
    if (!board.ledger.shortfall(site, offer.choice, bin.charges) && found.push(offer) === MOST_TYPES) break;
  }
  return found;
}

/**
 * A NodeClaim lists types, zones and capacity types, and the cloud may combine them freely. This drops ways until every
 * offer in that product is one of them. The first way stays.
 */
function closedUnderProduct(board: Board, ways: readonly SiteOffer[]): readonly SiteOffer[] {
  const planned = ways[0] as SiteOffer;
  const siblings = board.sites.filter(({ pool }) => pool === planned.site.pool);
  if (siblings.length === 1) return ways;
  const allowed = new Set(ways.map(({ offer }) => offer.choice.offering));
  const typesWithStrays = (kept: readonly SiteOffer[]): Set<InstanceType> => {
    const zones = new Set(kept.map(({ offer }) => offer.choice.offering.zone));
    const capacityTypes = new Set(kept.map(({ offer }) => offer.choice.offering.capacityType));
    const hasStray = ({ offerings }: InstanceType): boolean =>
      offerings.some(
        (each) => zones.has(each.zone) && capacityTypes.has(each.capacityType) && each.available && !allowed.has(each),
      );
    return new Set([...new Set(kept.map(typeOf))].filter(hasStray));
  };
  let kept = ways;
  let strays = typesWithStrays(kept);
  if (strays.has(typeOf(planned))) {
    kept = ways.filter(({ site }) => site === planned.site);
    strays = typesWithStrays(kept);
  }
  return strays.size === 0 ? kept : kept.filter((way) => typeOf(way) === typeOf(planned) || !strays.has(typeOf(way)));
}

/** Every way to buy a node, the planned one first and then the cheapest. It charges the budgets for them. */
export function waysToBuy(board: Board, bin: LaunchBin): readonly SiteOffer[] {
  const { ledger } = board;
  const support = bin.keepsMinValues ? supportFor(board, bin, bin.offer) : [];
  const types = new Set([bin, ...(Array.isArray(support) ? support : [])].map(typeOf));
  const sites = interchangeableSites(board, bin);
  const holders = sites.flatMap((site) => holdersAt(board, bin, site)).sort((a, b) => a.weight - b.weight);
  for (const { choice } of holders) if (types.size < MOST_TYPES) types.add(choice.instanceType);

  const others: SiteOffer[] = [];
  for (const type of types) {
    for (const site of sites) {
      for (const offer of site.byType.get(type) ?? []) {
        if (offer === bin.offer || !fitsIn(bin.load, offer.room)) continue;
        if (ledger.shortfall(site, offer.choice, bin.charges)) continue;
        const charges = ledger.covering(bin.charges, site, offer.choice);
        if (charges !== bin.charges) board.buy(bin, bin.offer, charges);
        others.push({ site, offer });
      }
    }
  }
  const ways = [{ site: bin.site, offer: bin.offer }, ...others.sort((a, b) => a.offer.weight - b.offer.weight)];
  return closedUnderProduct(board, ways);
}
