import type { Board, LaunchBin } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { cheapestPurchase, type Purchase, purchaseAs } from "./choices.ts";
import type { Demand } from "./demand.ts";
import { lacksDepth } from "./spot-depth.ts";
import { fitsIn, minus, timesIn, type Vector } from "./vector.ts";

/** Adds as many of `most` pods as some purchase allows. */
function addPods(board: Board, bin: LaunchBin, demand: Demand, most: number, find: () => Purchase | undefined): number {
  for (let count = topologyRoom(demand.constraints, bin, most); count > 0; count >>= 1) {
    board.place(bin, demand, count);
    const purchase = find();
    if (purchase) {
      board.buy(bin, purchase.offer, purchase.charges);
      return count;
    }
    board.place(bin, demand, -count);
  }
  return 0;
}

/** Puts waiting pods into the spare room of a planned node. */
export function topUp(board: Board, bin: LaunchBin, demands: readonly Demand[]): void {
  const room = board.usableRoom(bin.offer);
  let free = minus(room, bin.load);
  for (const demand of demands) {
    const most = timesIn(demand.requests, free, demand.left);
    if (most === 0 || !board.sitesFor(demand).has(bin.site)) continue;
    const wasNarrow = lacksDepth(bin.site, bin.load);
    const asItIs = (): Purchase | undefined =>
      !wasNarrow && lacksDepth(bin.site, bin.load) ? undefined : purchaseAs(board, bin, bin.offer);
    if (addPods(board, bin, demand, most, asItIs) > 0) free = minus(room, bin.load);
  }
}

/** What would be free on each type that a planned node could become. */
function headrooms(board: Board, { site, load, charges }: LaunchBin): Vector[] {
  return site.frontier
    .filter(({ room, choice }) => fitsIn(load, room) && !board.ledger.shortfall(site, choice, charges))
    .map(({ room }) => minus(room, load));
}

/** Puts waiting pods onto a planned node, up to `most` of each class, and makes it a larger type where it has to. */
export function enlarge(
  board: Board,
  bin: LaunchBin,
  demands: readonly Demand[],
  most = Number.POSITIVE_INFINITY,
): void {
  let rooms = headrooms(board, bin);
  for (const demand of demands) {
    if (demand.left === 0 || !board.sitesFor(demand).has(bin.site)) continue;
    const wanted = Math.min(most, demand.left);
    let fitting = 0;
    for (const room of rooms) fitting = Math.max(fitting, timesIn(demand.requests, room, wanted));
    if (fitting === 0) continue;
    if (addPods(board, bin, demand, fitting, () => cheapestPurchase(board, bin, true)) > 0)
      rooms = headrooms(board, bin);
  }
}

/** Makes a planned node the cheapest type that holds its pods. `tight` leaves no slack. */
export function downsize(board: Board, bin: LaunchBin, tight: boolean): void {
  const purchase = cheapestPurchase(board, bin, tight);
  if (purchase && purchase.offer.weight < bin.offer.weight) board.buy(bin, purchase.offer, purchase.charges);
}
