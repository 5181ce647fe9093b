import { remember } from "../../model/memo.ts";
import type { InstanceType } from "../../model/offering.ts";
import type { Pod } from "../../model/pod.ts";
import { amountOf, subtractResources, sumResources } from "../../model/resources.ts";
import type { Listing } from "./listings.ts";
import { type Dimensions, fitsIn, roomVector, type Vector } from "./vector.ts";

/** A listing that is on sale, with what it leaves for pods once its DaemonSets run. */
export interface Offer extends Listing {
  readonly room: Vector;
}

export interface Shelf {
  /** Lightest first. */
  readonly offers: readonly Offer[];
  /** The same, by type, in the order of each type's lightest. */
  readonly byType: ReadonlyMap<InstanceType, readonly Offer[]>;
  /** Those that no lighter offer beats in every respect. The packer looks at these alone. */
  readonly frontier: readonly Offer[];
}

/** `limited` names the resources of which less capacity is better, because a limit counts them. */
export function shelfOf(
  listings: readonly Listing[],
  daemons: readonly Pod[],
  dimensions: Dimensions,
  limited: readonly string[],
): Shelf {
  const overhead = sumResources(daemons.map((pod) => pod.shape.requests));
  const rooms = new Map<InstanceType, Vector | null>();
  const roomOf = ({ allocatable, attachLimits }: InstanceType): Vector | null => {
    const free = subtractResources(allocatable, overhead);
    // A DaemonSet that asks for a device the type lacks stays pending, and the node is of use all the same.
    const holdsDaemons = ["cpu", "memory", "pods"].every((name) => amountOf(free, name) >= 0);
    return holdsDaemons ? roomVector(dimensions, free, attachLimits, daemons) : null;
  };

  const offers: Offer[] = [];
  const byType = new Map<InstanceType, Offer[]>();
  const frontier: Offer[] = [];
  const merits: Vector[] = [];
  for (const { choice, weight } of listings) {
    if (!choice.offering.available) continue;
    const type = choice.instanceType;
    const room = remember(rooms, type, () => roomOf(type));
    if (!room) continue;
    const offer = { choice, weight, room };
    offers.push(offer);
    if (remember(byType, type, () => []).push(offer) > 1) continue;
    const merit =
      limited.length === 0 ? room : Float64Array.of(...room, ...limited.map((name) => -amountOf(type.capacity, name)));
    if (merits.findLastIndex((lighter) => fitsIn(merit, lighter)) >= 0) continue;
    merits.push(merit);
    frontier.push(offer);
  }
  return { offers, byType, frontier };
}
