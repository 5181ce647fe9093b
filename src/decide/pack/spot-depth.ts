import { remember } from "../../model/memo.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import { fitsIn, type Vector } from "./vector.ts";

/** What a spot launch should be able to choose from, for the cloud to find a pool that is seldom interrupted. */
const TYPES = 10;
const FAMILIES = 4;
/** A NodePool that allows fewer than this many times those numbers has made its own choice. */
const PLENTY = 3;

const typesByShelf = new WeakMap<readonly Offer[], readonly Offer[]>();

/** One offer for each ordinary type, dearest first; none where the site is too narrow to ask for depth. */
function distinctTypes({ byType }: Site): readonly Offer[] {
  const ordinary = [...byType].flatMap(([type, offers]) => (type.special ? [] : offers.slice(0, 1)));
  const families = new Set(ordinary.map(({ choice }) => choice.instanceType.family));
  return ordinary.length >= PLENTY * TYPES && families.size >= PLENTY * FAMILIES ? ordinary.reverse() : [];
}

/** Whether a spot node with this load would have too few types to fall back on. */
export function lacksDepth(site: Site, load: Vector): boolean {
  if (site.sample.offering.capacityType !== "spot") return false;
  const types = remember(typesByShelf, site.offers, () => distinctTypes(site));
  if (types.length === 0) return false;
  const families = new Set<string>();
  let count = 0;
  for (const { room, choice } of types) {
    if (!fitsIn(load, room)) continue;
    families.add(choice.instanceType.family);
    if (++count >= TYPES && families.size >= FAMILIES) return false;
  }
  return true;
}
