import type { Board, LaunchBin } from "./board.ts";
import type { Demand } from "./demand.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import type { Vector } from "./vector.ts";

export const MEBIBYTE = 2 ** 20;

/** Classes that can go to the same sites and ask for the same kinds of resource. They share prices. */
export interface Segment {
  readonly sites: ReadonlySet<Site>;
  /** Dollars for a unit of each dimension. */
  prices: Vector;
}

/** A class of pods while it is packed. */
export interface Item {
  readonly demand: Demand;
  readonly segment: Segment;
  /** Its requests again, at hand and rounded down, to rule most items out of a fill at a glance. */
  readonly millicores: number;
  readonly mebibytes: number;
  /** What one of its pods is thought to cost, in dollars. */
  value: number;
  /** Above 1 where its pods ended on poor nodes in earlier tries. */
  boost: number;
  /** Higher goes into a node first. */
  rank: number;
  /** It needs about as many nodes as the plan will have, so every node should take its share. */
  urgent: boolean;
}

/** An offer at a site. */
export interface Candidate {
  readonly site: Site;
  readonly offer: Offer;
  readonly room: Vector;
  /** An empty node at the site, on which fills are tried. */
  readonly scratch: LaunchBin;
  /** Its weight, plus a toll for what it takes of scarce budgets. */
  cost: number;
  /** The value of all its room. */
  worth: number;
  /** Those of the segment to which it is worth the most. */
  prices: Vector;
  /** The share of its worth that its last fill reached. */
  yield: number;
}

/** What one round of packing buys from and for. */
export interface Market {
  readonly board: Board;
  readonly items: readonly Item[];
  /** Cheapest first. */
  readonly candidates: Candidate[];
  readonly keepsMinValues: boolean;
}
