import { type Cell, cellOf, type Seat, type Tally } from "./tally.ts";

/** The domain must hold no pod that the tally counts. */
export interface ApartCheck {
  readonly kind: "Apart";
  readonly rule: "HostPort" | "PodAntiAffinity";
  readonly tally: Tally;
}

/** The domains must each hold a pod that the tallies count. They all count the same pods. */
export interface NearCheck {
  readonly kind: "Near";
  readonly rule: "PodAffinity";
  readonly tallies: readonly Tally[];
}

export interface SpreadCheck {
  readonly kind: "Spread";
  readonly rule: "TopologySpread";
  readonly tally: Tally;
  readonly maxSkew: number;
  readonly minDomains: number;
  /** Pods under this check that have no place yet. */
  waiting: number;
  /** Whether a domain may run ahead of the others, as far as the waiting pods can still make up for it. */
  looksAhead: boolean;
  /** For a spread over nodes, what the emptiest holds: 0 while another can be launched. */
  floor: number;
}

export type Check = ApartCheck | NearCheck | SpreadCheck;

/** A check as one class of pods has it. `self`: those pods count toward it. */
export interface Constraint {
  readonly check: Check;
  readonly self: boolean;
}

const ANY_NUMBER = Number.POSITIVE_INFINITY;

export function talliesOf(check: Check): readonly Tally[] {
  return check.kind === "Near" ? check.tallies : [check.tally];
}

/** The count that a spread's skew is measured from. */
export function leastOf({ tally, minDomains, floor }: SpreadCheck): number {
  if (tally.perNode) return floor;
  if (tally.all.length < Math.max(1, minDomains)) return 0;
  let least = ANY_NUMBER;
  for (const { count } of tally.all) least = Math.min(least, count);
  return least;
}

/**
 * The most pods that a domain can take such that the rest can bring every other domain within maxSkew. Only the end
 * state matters: kube-scheduler retries a pod, and the emptiest domain can always take its next one.
 */
function roomAhead({ tally, maxSkew, waiting }: SpreadCheck, own: Cell): number {
  let level = 0;
  for (const cell of tally.all) if (cell.planned > 0) level = Math.max(level, cell.count - maxSkew);
  let spare = waiting;
  for (const cell of tally.all) if (cell !== own) spare -= Math.max(0, level - cell.count);
  for (let room = spare; ; ) {
    let [shared, sharers] = [spare, 1];
    for (const cell of tally.all) {
      const headStart = Math.max(cell.count, level) + maxSkew - own.count;
      if (cell === own || headStart >= room) continue;
      shared += headStart;
      sharers++;
    }
    const fair = Math.floor(shared / sharers);
    if (fair >= room) return Math.max(room, level - own.count);
    room = fair;
  }
}

function spreadRoom(check: SpreadCheck, self: boolean, seat: Seat): number {
  const { tally, maxSkew, minDomains } = check;
  const cell = cellOf(tally, seat);
  if (!cell) return 0;
  if (self && check.looksAhead && !tally.perNode && tally.all.length >= minDomains) return roomAhead(check, cell);
  const room = leastOf(check) + maxSkew - cell.count;
  if (self) return room;
  return room >= 0 ? ANY_NUMBER : 0;
}

function nearRoom({ tallies }: NearCheck, self: boolean, seat: Seat): number {
  const isFirst = self && tallies.every((tally) => tally.total === 0);
  for (const tally of tallies) {
    const cell = cellOf(tally, seat);
    if (!cell || (cell.count === 0 && !isFirst)) return 0;
  }
  return ANY_NUMBER;
}

function roomUnder({ check, self }: Constraint, seat: Seat): number {
  if (check.kind === "Spread") return spreadRoom(check, self, seat);
  if (check.kind === "Near") return nearRoom(check, self, seat);
  const cell = cellOf(check.tally, seat);
  if (!cell) return ANY_NUMBER;
  if (cell.count > 0) return 0;
  return self ? 1 : ANY_NUMBER;
}

/** How many more pods of a class, up to `most`, the constraints let onto a node. */
export function topologyRoom(constraints: readonly Constraint[], seat: Seat, most: number): number {
  let room = most;
  for (let index = 0; index < constraints.length && room > 0; index++) {
    room = Math.min(room, roomUnder(constraints[index] as Constraint, seat));
  }
  return Math.max(0, room);
}

/** The most pods of a class that this constraint lets onto one node, where it sets such a limit. */
export function mostPerNode({ check, self }: Constraint): number | undefined {
  if (!self || check.kind === "Near") return undefined;
  if (check.kind === "Apart") return 1;
  return check.tally.perNode ? check.maxSkew : undefined;
}
