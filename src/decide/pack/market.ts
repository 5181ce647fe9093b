import type { Board, LaunchBin } from "./board.ts";
import type { Demand } from "./demand.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import type { Vector } from "./vector.ts";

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
  /** What one of its pods is thought to cost, in dollars. */
  value: number;
  /** Above 1 where its pods ended on poor nodes in earlier tries. */
  boost: number;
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
  /** The dimensions that make up a fair part of that worth, and should run out together. */
  dear: number[];
  /** The share of its worth that its last fill reached. */
  yield: number;
}

/** What one round of packing buys from and for. */
export interface Market {
  readonly board: Board;
  readonly items: readonly Item[];
  readonly candidates: readonly Candidate[];
  readonly keepsMinValues: boolean;
}
