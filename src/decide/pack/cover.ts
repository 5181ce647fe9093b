import { addTo, fitsIn, type Vector } from "./vector.ts";

/** A kind of node, of which any number can be bought. */
export interface Ware {
  readonly cost: number;
  readonly room: Vector;
}

/** Enough for a handful of nodes. Beyond that, whole nodes cost hardly more than fractions of them. */
const MOST_STEPS = 2000;

/** Leaves out each ware for which another, no dearer, has as much room. The dearest comes first. */
export function undominated(wares: readonly Ware[]): Ware[] {
  const kept: Ware[] = [];
  for (const ware of wares.toSorted((a, b) => a.cost - b.cost)) {
    if (!kept.findLast(({ room }) => fitsIn(ware.room, room))) kept.push(ware);
  }
  return kept.reverse();
}

/**
 * False where no whole nodes that cost less than `below` have room for the load, even if they pooled it. No packing can
 * then cost less. True also where the search gives up.
 */
export function mayCover(wares: readonly Ware[], load: Vector, below: number): boolean {
  const lacking = load.slice();
  const mostPerDollar = load.map((_, at) =>
    wares.reduce((most, { cost, room }) => Math.max(most, (room[at] as number) / cost || 0), 0),
  );
  let steps = 0;
  const search = (from: number, budget: number): boolean => {
    let covered = true;
    for (let at = 0; at < lacking.length; at++) {
      if ((lacking[at] as number) > budget * (mostPerDollar[at] as number)) return false;
      covered &&= (lacking[at] as number) <= 0;
    }
    if (covered) return true;
    for (let next = from; next < wares.length; next++) {
      const { cost, room } = wares[next] as Ware;
      if (cost >= budget) continue;
      if (++steps > MOST_STEPS) return true;
      addTo(lacking, room, -1);
      if (search(next, budget - cost)) return true;
      addTo(lacking, room, 1);
    }
    return false;
  };
  return below > 0 && search(0, below);
}
