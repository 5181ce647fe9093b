import { remember } from "../../model/memo.ts";
import type { Pod } from "../../model/pod.ts";
import { labelOf } from "../../model/requirements.ts";
import type { Host } from "../fit/host.ts";

/** One domain of a tally. */
export interface Cell {
  count: number;
  /** How many of them this plan put here under the tally's spread. */
  planned: number;
}

/** Counts some pods, running and planned, in each domain of one topology key. */
export interface Tally {
  readonly topologyKey: string;
  /** Each node is a domain. Its cell is then kept by the node's seat, and filled only if the node is looked at. */
  readonly perNode: boolean;
  readonly counts: (pod: Pod) => boolean;
  /** Where left out, every node that has the key takes part. */
  readonly admits?: (host: Host) => boolean;
  readonly cells: Map<string, Cell>;
  /** The values of `cells`. A search walks them millions of times, and a list is far quicker to walk. */
  all: Cell[];
  /** A fill asks about one seat many times in a row. */
  lastSeat: Seat | undefined;
  lastCell: Cell | null;
  /** Set for a spread, whose domains are all known at the start. */
  readonly closed: boolean;
  /** Over all domains. The running pods are in it only where an affinity reads it. */
  total: number;
  /** Whether an affinity reads it. */
  attracts: boolean;
  /** Whether moving a pod that it counts could strand pods that follow that one. */
  anchors: boolean;
}

/** A node, existing or planned, as tallies see it. */
export interface Seat {
  readonly host: Host;
  /** The pods that are on it whatever the plan. */
  readonly residents: readonly Pod[];
  /** `null` where it is in no domain of the tally. */
  readonly cells: Map<Tally, Cell | null>;
}

export function domainOf(tally: Tally, host: Host): string | undefined {
  const domain = labelOf(host.labels, tally.topologyKey);
  return domain !== undefined && (tally.admits?.(host) ?? true) ? domain : undefined;
}

export function cellIn(tally: Tally, domain: string): Cell {
  return remember(tally.cells, domain, () => {
    const cell = { count: 0, planned: 0 };
    tally.all.push(cell);
    return cell;
  });
}

export function dropDomain(tally: Tally, domain: string): void {
  tally.cells.delete(domain);
  tally.all = [...tally.cells.values()];
}

function findCell(tally: Tally, { host, residents }: Seat): Cell | null {
  const domain = domainOf(tally, host);
  if (domain === undefined) return null;
  if (!tally.perNode) return tally.closed ? (tally.cells.get(domain) ?? null) : cellIn(tally, domain);
  let count = 0;
  for (const pod of residents) if (tally.counts(pod)) count++;
  return { count, planned: 0 };
}

export function cellOf(tally: Tally, seat: Seat): Cell | null {
  if (tally.lastSeat === seat) return tally.lastCell;
  let cell = seat.cells.get(tally);
  if (cell === undefined) {
    cell = findCell(tally, seat);
    seat.cells.set(tally, cell);
  }
  tally.lastSeat = seat;
  tally.lastCell = cell;
  return cell;
}
