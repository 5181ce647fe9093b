import type { Board, LaunchBin } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { cheapestPurchase } from "./choices.ts";
import { type Demand, isWaiting } from "./demand.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import type { Tally } from "./tally.ts";
import { bidsIn, type Tier } from "./tiers.ts";
import { enlarge, topUp } from "./top-up.ts";

function sharedNodeTallies(demand: Demand): Tally[] {
  return demand.constraints.flatMap(({ check }) =>
    check.kind === "Near" ? check.tallies.filter((t) => t.perNode) : [],
  );
}

/** The classes that must share a node with certain pods, and the classes of those pods. */
function companionsAmong(demands: readonly Demand[]): Demand[] {
  const tallies = new Set(demands.flatMap(sharedNodeTallies));
  if (tallies.size === 0) return [];
  return demands.filter((demand) => sharedNodeTallies(demand).length > 0 || demand.tallies.some((t) => tallies.has(t)));
}

function priceAt(board: Board, site: Site, demand: Demand, keepsMinValues: boolean): number {
  const bin = board.draft(site, site.frontier[0] as Offer, keepsMinValues);
  if (topologyRoom(demand.constraints, bin, 1) === 0) return Number.POSITIVE_INFINITY;
  board.place(bin, demand, 1);
  const purchase = cheapestPurchase(board, bin, true);
  board.place(bin, demand, -1);
  return purchase?.offer.weight ?? Number.POSITIVE_INFINITY;
}

/** A new node for one pod, where the pods that follow it can come too if there is such a site. */
function launchFor(board: Board, tiers: readonly Tier[], demand: Demand, followers: Demand[]): LaunchBin | undefined {
  for (const required of [followers, []]) {
    for (const tier of tiers) {
      const [cheapest] = [...(bidsIn(board, tier, [demand])[0]?.sites ?? [])]
        .filter((site) => required.every((follower) => board.sitesFor(follower).has(site)))
        .map((site) => ({ site, price: priceAt(board, site, demand, tier.keepsMinValues) }))
        .filter(({ price }) => Number.isFinite(price))
        .sort((a, b) => a.price - b.price);
      if (!cheapest) continue;
      const bin = board.draft(cheapest.site, cheapest.site.frontier[0] as Offer, tier.keepsMinValues);
      enlarge(board, bin, [demand], 1);
      if (bin.takes.size > 0) return bin;
    }
  }
  return undefined;
}

/**
 * Places pods with an affinity over nodes, and those that they follow. A tight packing would leave no room beside the
 * pod that is followed, so these go first, one at a time, on nodes that grow as they come.
 */
export function seatCompanions(board: Board, tiers: readonly Tier[], demands: readonly Demand[]): void {
  const companions = companionsAmong(demands).filter(isWaiting);
  const followers = companions.filter((demand) => sharedNodeTallies(demand).length > 0);
  for (const leader of companions) {
    const own = followers.filter((each) => sharedNodeTallies(each).some((tally) => leader.tallies.includes(tally)));
    if (own.length === 0) continue;
    const leadsItself = own.includes(leader);
    while (leader.left > 0 && own.some(isWaiting)) {
      const share = own.map((follower) => Math.ceil(follower.left / (leadsItself ? 1 : leader.left)));
      const bin = launchFor(board, tiers, leader, own);
      if (!bin) break;
      for (const [at, follower] of own.entries()) enlarge(board, bin, [follower], share[at]);
      topUp(board, bin, own);
    }
  }
}
