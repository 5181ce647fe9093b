// What pods would cost on new nodes at best. It spares the packer the questions whose answer is plainly no.
import type { NodePool } from "../../model/node-pool.ts";
import type { InstanceType, Offering } from "../../model/offering.ts";
import type { PodShape } from "../../model/pod.ts";
import { allows, labelOf, type Requirement } from "../../model/requirements.ts";
import { amountOf, type Resources, subtractResources, sumResources } from "../../model/resources.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { blockingTaint } from "../../model/taints.ts";
import { choiceCost } from "../pack/cost.ts";
import { mayCover, undominated, type Ware } from "../pack/cover.ts";

/** An instance type at its lowest price. */
interface Option {
  readonly cost: number;
  /** Less the DaemonSets that are sure to run on it. */
  readonly room: Resources;
  readonly cpu: number;
  readonly memory: number;
}

/** Dollars an hour for a millicore and for a byte, such that no option's room is worth more than it costs. */
export interface Rates {
  readonly cpu: number;
  readonly memory: number;
}

/** The corners of the set of valid rates. One of them is the best for any demand. */
function cornersOf(options: readonly Option[]): Rates[] {
  const points = options.map(({ cost, cpu, memory }) => ({ x: cpu / cost, y: memory / cost }));
  points.sort((a, b) => b.x - a.x || b.y - a.y);
  const hull: { x: number; y: number }[] = [];
  for (const point of points) {
    if (point.y <= (hull.at(-1)?.y ?? 0)) continue;
    for (let a = hull.at(-2), b = hull.at(-1); a && b; a = hull.at(-2), b = hull.at(-1)) {
      if ((b.x - a.x) * (point.y - a.y) > (b.y - a.y) * (point.x - a.x)) break;
      hull.pop();
    }
    hull.push(point);
  }
  return hull.flatMap((point, index) => {
    const next = hull[index + 1];
    const first = index === 0 ? [{ cpu: 1 / point.x, memory: 0 }] : [];
    if (!next) return [...first, { cpu: 0, memory: 1 / point.y }];
    const area = point.x * next.y - next.x * point.y;
    return [...first, { cpu: (next.y - point.y) / area, memory: (point.x - next.x) / area }];
  });
}

const worthAt = (rates: Rates, demand: Resources): number =>
  rates.cpu * amountOf(demand, "cpu") + rates.memory * amountOf(demand, "memory");

/** The new nodes that some pods could run on. */
export class Market {
  /** Whether the pods ask for a device, whose node costs what it costs however little CPU they use. */
  readonly hasDevices: boolean;
  /** Cheapest first. */
  readonly #options: readonly Option[];
  readonly #corners = new Map<number, readonly Rates[]>();
  readonly #unitCosts = new Map<string, number>();
  #wares: readonly Ware[] | undefined;

  constructor(options: readonly Option[], hasDevices: boolean) {
    this.#options = options;
    this.hasDevices = hasDevices;
  }

  /** The rates that value the demand highest, using nodes that cost at most `most`; `undefined` where there is none. */
  ratesFor(demand: Resources, most: number): Rates | undefined {
    const count = this.#options.findLastIndex(({ cost }) => cost <= most) + 1;
    const corners = this.#corners.get(count) ?? cornersOf(this.#options.slice(0, count));
    this.#corners.set(count, corners);
    let best: Rates | undefined;
    for (const rates of corners) if (!best || worthAt(rates, demand) > worthAt(best, demand)) best = rates;
    return best;
  }

  /** No nodes hold the demand for less. Infinite without rates. */
  floor(demand: Resources, rates: Rates | undefined): number {
    let floor = rates ? worthAt(rates, demand) : Infinity;
    for (const name in demand) floor = Math.max(floor, amountOf(demand, name) * this.#unitCost(name) || 0);
    return floor;
  }

  /** The cheapest single node that holds the demand. */
  cheapestFor(demand: Resources): number {
    const [cpu, memory] = [amountOf(demand, "cpu"), amountOf(demand, "memory")];
    return this.#options.find((option) => option.cpu >= cpu && option.memory >= memory)?.cost ?? Infinity;
  }

  /** False where no whole nodes have the CPU and memory for less than `most`. */
  mayHold(demand: Resources, most: number): boolean {
    this.#wares ??= undominated(
      this.#options.map(({ cost, cpu, memory }) => ({ cost, room: Float64Array.of(cpu, memory) })),
    );
    return mayCover(this.#wares, Float64Array.of(amountOf(demand, "cpu"), amountOf(demand, "memory")), most);
  }

  #unitCost(name: string): number {
    const known = this.#unitCosts.get(name);
    if (known !== undefined) return known;
    let least = Infinity;
    for (const { cost, room } of this.#options) least = Math.min(least, cost / Math.max(0, amountOf(room, name)));
    this.#unitCosts.set(name, least);
    return least;
  }
}

interface Listing extends Option {
  readonly pool: NodePool;
  readonly type: InstanceType;
  readonly offering: Offering;
}

/** A label that the launch may choose is taken to come out right. */
function mayMeet(
  { pool, type, offering }: Pick<Listing, "pool" | "type" | "offering">,
  requirement: Requirement,
): boolean {
  const { key } = requirement;
  if (type.labelChoices && Object.hasOwn(type.labelChoices, key)) return true;
  const value = labelOf(offering.labels, key) ?? labelOf(type.labels, key) ?? labelOf(pool.labels, key);
  const chosen =
    value === undefined && !pool.providerKeys.has(key) && pool.requirements.some((each) => each.key === key);
  return chosen || allows(requirement, value);
}

function listingsOf({ daemonSets, settings }: Snapshot, pool: NodePool): Listing[] {
  if (pool.unusable !== undefined || pool.replicas !== undefined) return [];
  const everywhere = daemonSets
    .map(({ pod }) => pod.shape)
    .filter((shape) => !shape.nodeTerms && !blockingTaint(shape.tolerations, pool.taints));
  return pool.instanceTypes.flatMap((type) =>
    type.offerings.flatMap((offering) => {
      const meets = (requirement: Requirement): boolean => mayMeet({ pool, type, offering }, requirement);
      if (!offering.available || offering.reservation?.available === 0 || !pool.requirements.every(meets)) return [];
      const daemons = everywhere.filter((shape) => shape.nodeSelector.every(meets));
      const room = subtractResources(type.allocatable, sumResources(daemons.map((shape) => shape.requests)));
      const [cpu, memory] = [amountOf(room, "cpu"), amountOf(room, "memory")];
      const cost = Math.max(1e-9, choiceCost(settings, { instanceType: type, offering }));
      return cpu > 0 && memory > 0 ? [{ pool, type, offering, cost, room, cpu, memory }] : [];
    }),
  );
}

const devicesOf = ({ requests }: PodShape): string[] => Object.keys(requests).filter((name) => name.includes("/"));

function optionsFor(listings: readonly Listing[], shape: PodShape): Listing[] {
  const devices = devicesOf(shape);
  const seen = new Set<InstanceType>();
  return listings.filter((listing) => {
    if (seen.has(listing.type) || blockingTaint(shape.tolerations, listing.pool.taints)) return false;
    const meets = (requirement: Requirement): boolean => mayMeet(listing, requirement);
    const fits =
      devices.every((name) => amountOf(listing.room, name) > 0) &&
      shape.nodeSelector.every(meets) &&
      shape.platformRequirements.every(meets) &&
      (shape.nodeTerms?.some(({ labels }) => labels.every(meets)) ?? true);
    if (fits) seen.add(listing.type);
    return fits;
  });
}

export type Markets = (shape: PodShape) => Market;

function openMarkets(snapshot: Snapshot): Markets {
  const listings = snapshot.nodePools.flatMap((pool) => listingsOf(snapshot, pool)).sort((a, b) => a.cost - b.cost);
  const byShape = new WeakMap<PodShape, Market>();
  const byRules = new Map<string, Market>();
  // Pods that differ only in their zone, say, are valued together, since each fills what the other leaves.
  const byPrices = new Map<string, Market>();
  const open = (shape: PodShape): Market => {
    const options = optionsFor(listings, shape);
    const hasDevices = devicesOf(shape).length > 0;
    const prices = `${hasDevices} ${options.map(({ type, cost }) => `${type.name} ${cost}`)}`;
    const market = byPrices.get(prices) ?? new Market(options, hasDevices);
    byPrices.set(prices, market);
    return market;
  };
  return (shape) => {
    const known = byShape.get(shape);
    if (known) return known;
    const { nodeSelector, nodeTerms, tolerations, platformRequirements } = shape;
    const rules = JSON.stringify([nodeSelector, nodeTerms, tolerations, platformRequirements, devicesOf(shape)]);
    const market = byRules.get(rules) ?? open(shape);
    byRules.set(rules, market);
    byShape.set(shape, market);
    return market;
  };
}

const opened = new WeakMap<
  readonly NodePool[],
  { snapshot: Pick<Snapshot, "daemonSets" | "settings">; markets: Markets }
>();

export function marketsOf(snapshot: Snapshot): Markets {
  const { nodePools, daemonSets, settings } = snapshot;
  const known = opened.get(nodePools);
  const same = known?.snapshot.daemonSets === daemonSets;
  if (known && same && known.snapshot.settings.nodeCostPerHour === settings.nodeCostPerHour) return known.markets;
  const markets = openMarkets({ ...snapshot, nodes: [], pending: [] });
  opened.set(nodePools, { snapshot: { daemonSets, settings }, markets });
  return markets;
}
