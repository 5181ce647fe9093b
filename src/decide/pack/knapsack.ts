import { cheapestCover } from "./simplex.ts";
import { addTo, dot, timesIn, type Vector } from "./vector.ts";

export interface Piece {
  readonly row: number;
  readonly requests: Vector;
  readonly most: number;
  readonly value: number;
}

export type Packing = [row: number, count: number][];

/** The steps for each choice of a first piece. Without it, the search would only ever vary the last few. */
const STEPS_PER_START = 120;

/** Prices at which no piece is worth more than its requests, and the room as little as can be: the relaxation's duals. */
function shadowPrices(pieces: readonly Piece[], room: Vector): Vector {
  const width = pieces.length + 1;
  const columns = new Float64Array((room.length + 1) * width);
  for (let at = 0; at < room.length; at++) {
    const amount = room[at] as number;
    for (let row = 0; row < pieces.length && amount > 0; row++) {
      const { requests, value } = pieces[row] as Piece;
      columns[at * width + row] = (requests[at] as number) / amount / value;
    }
    columns[at * width + pieces.length] = 1;
  }
  const { amounts } = cheapestCover(columns, pieces.length);
  return room.map((amount, at) => (amount > 0 ? (amounts[at] as number) / amount : 0));
}

/**
 * Looks for choices of pieces that fit a room and are worth more than `above`, by branch and bound. Each piece must
 * fit alone. Gives ever better ones, and the steps that it took.
 */
export function betterPackings(
  given: readonly Piece[],
  room: Vector,
  above: number,
  mostSteps: number,
): { packings: Packing[]; steps: number } {
  const packings: Packing[] = [];
  const prices = given.length > 0 ? shadowPrices(given, room) : room.map(() => 0);
  if (dot(room, prices) <= above) return { packings, steps: given.length };
  const pieces = given
    .map(({ row, requests, most, value }) => ({ row, requests, most, value, bulk: dot(requests, prices) }))
    .sort((a, b) => b.value * a.bulk - a.value * b.bulk);
  const free = room.slice();
  const chosen: Packing = [];
  let [best, steps, until] = [above, given.length * 2, 0];
  const search = (from: number, value: number, bulkLeft: number): void => {
    if (value > best) {
      best = value;
      packings.push(chosen.slice());
    }
    for (let at = from; at < pieces.length; at++) {
      const piece = pieces[at] as (typeof pieces)[number];
      if (from === 0) until = Math.min(mostSteps, steps + STEPS_PER_START + pieces.length);
      if (steps++ >= until || value + (bulkLeft * piece.value) / piece.bulk <= best) return;
      for (let count = timesIn(piece.requests, free, piece.most); count > 0 && steps < until; count--) {
        chosen.push([piece.row, count]);
        addTo(free, piece.requests, -count);
        search(at + 1, value + count * piece.value, bulkLeft - count * piece.bulk);
        addTo(free, piece.requests, count);
        chosen.pop();
      }
    }
  };
  search(0, 0, dot(room, prices));
  return { packings, steps };
}
