import { remember } from "../../model/memo.ts";
import type { Node } from "../../model/node.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { type Charges, type Ledger, NO_CHARGES } from "./budget.ts";
import { type Demand, seatPods } from "./demand.ts";
import { admitsLaunch, type NodeRules } from "./node-rules.ts";
import type { Offer } from "./shelf.ts";
import type { Site } from "./sites.ts";
import type { Seat, Tally } from "./tally.ts";
import type { Absences } from "./topology.ts";
import { addTo, CPU, type Dimensions, MEMORY, type Vector, zeros } from "./vector.ts";

/** A node with the pods that the plan puts on it. */
export interface Bin extends Seat {
  readonly takes: Map<Demand, number>;
  readonly load: Vector;
}

export interface NodeBin extends Bin {
  readonly node: Node;
  readonly room: Vector;
}

export interface LaunchBin extends Bin {
  readonly site: Site;
  offer: Offer;
  charges: Charges;
  /** Whether its choices have to span the NodePool's `minValues`. */
  keepsMinValues: boolean;
}

/** The share of CPU and memory that an unsteered plan leaves free, since kube-scheduler will not pack as tightly. */
const UNSTEERED_SLACK = 0.05;

/** A plan in the making. */
export class Board {
  readonly snapshot: Snapshot;
  readonly absent: Absences;
  readonly dimensions: Dimensions;
  readonly sites: readonly Site[];
  readonly ledger: Ledger;
  readonly nodeBins = new Map<Node, NodeBin>();
  readonly launches = new Set<LaunchBin>();
  /** Spreads that hold only while no node starts in a domain that they lack. */
  readonly narrowedSpreads = new Set<Tally>();
  /** Steps taken so far. Searches are bounded by this and not by time, so that a plan never depends on the machine. */
  work = 0;
  readonly #sitesByRules = new Map<NodeRules, ReadonlySet<Site>>();

  constructor(snapshot: Snapshot, absent: Absences, dimensions: Dimensions, sites: readonly Site[], ledger: Ledger) {
    this.snapshot = snapshot;
    this.absent = absent;
    this.dimensions = dimensions;
    this.sites = sites;
    this.ledger = ledger;
  }

  /** The sites whose labels and taints suit a class. */
  sitesFor({ rules }: Demand): ReadonlySet<Site> {
    return remember(this.#sitesByRules, rules, () => new Set(this.sites.filter((site) => admitsLaunch(rules, site))));
  }

  /** The room that several pods may share. A pod alone may always take all of `offer.room`. */
  usableRoom({ room }: Offer): Vector {
    if (this.snapshot.settings.steering) return room;
    return room.map((amount, at) =>
      at === CPU || at === MEMORY ? Math.floor(amount * (1 - UNSTEERED_SLACK)) : amount,
    );
  }

  /** An empty node that is not yet part of the plan. */
  draft(site: Site, offer: Offer, keepsMinValues: boolean): LaunchBin {
    const load = zeros(this.dimensions);
    const [cells, takes, residents, charges] = [new Map(), new Map(), site.daemons, NO_CHARGES];
    return { host: site, residents, cells, takes, load, site, offer, charges, keepsMinValues };
  }

  /** Adds pods to a node or, with a negative count, takes them off. It checks nothing. */
  place(bin: Bin, demand: Demand, count: number): void {
    const total = (bin.takes.get(demand) ?? 0) + count;
    if (total === 0) bin.takes.delete(demand);
    else bin.takes.set(demand, total);
    addTo(bin.load, demand.requests, count);
    seatPods(demand, bin, count);
  }

  /** Makes a node part of the plan, or changes what it is bought as. */
  buy(bin: LaunchBin, offer: Offer, charges: Charges): void {
    this.ledger.exchange(bin.charges, charges);
    bin.offer = offer;
    bin.charges = charges;
    this.launches.add(bin);
  }

  /** Takes nodes out of the plan. They keep their lists of pods, so that `restore` can put them back. */
  withdraw(bins: readonly LaunchBin[]): void {
    for (const bin of bins) {
      for (const [demand, count] of bin.takes) seatPods(demand, bin, -count);
      this.ledger.exchange(bin.charges, NO_CHARGES);
      this.launches.delete(bin);
    }
  }

  restore(bins: readonly LaunchBin[]): void {
    for (const bin of bins) {
      for (const [demand, count] of bin.takes) seatPods(demand, bin, count);
      this.ledger.exchange(NO_CHARGES, bin.charges);
      this.launches.add(bin);
    }
  }
}

export function weightOf(bins: readonly LaunchBin[]): number {
  return bins.reduce((sum, bin) => sum + bin.offer.weight, 0);
}
