// Estimates, made without the packer, of what moving a node's pods could save.

import { remember } from "../../model/memo.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { amountOf, type Resources, subtractResources, sumResources } from "../../model/resources.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { nodeAffinityMisfit } from "../fit/node-affinity.ts";
import { taintMisfit } from "../fit/taints.ts";
import { type Market, type Markets, marketsOf } from "./floor-price.ts";
import { requestsOf } from "./fork.ts";
import { grouped, podsToMove } from "./pods.ts";

type Demand = ReadonlyMap<Market, Resources>;

function demandOf(markets: Markets, pods: readonly Pod[]): Demand {
  return new Map([...grouped(pods, ({ shape }) => markets(shape))].map(([market, some]) => [market, requestsOf(some)]));
}

const demands = new WeakMap<Node, { markets: Markets; demand: Demand }>();

function demandOn(markets: Markets, node: Node): Demand {
  const known = demands.get(node);
  if (known?.markets === markets) return known.demand;
  const demand = demandOf(markets, podsToMove(node));
  demands.set(node, { markets, demand });
  return demand;
}

function totalDemand(markets: Markets, nodes: readonly Node[]): Demand {
  const all = new Map<Market, Resources[]>();
  for (const node of nodes) {
    for (const [market, each] of demandOn(markets, node)) remember(all, market, () => []).push(each);
  }
  return new Map([...all].map(([market, some]) => [market, sumResources(some)]));
}

/** Pods without devices can ride along on the nodes that are bought for devices. */
function worthOf(demand: Demand, floorIn: (market: Market, demand: Resources) => number): number {
  let plain = 0;
  let devices = 0;
  for (const [market, each] of demand) {
    if (market.hasDevices) devices += floorIn(market, each);
    else plain += floorIn(market, each);
  }
  return Math.max(plain, devices);
}

/** Each node's share of the least that new nodes for all their pods could cost, none dearer than `most`. */
export function sharesOfFloor(snapshot: Snapshot, nodes: readonly Node[], most: number): number[] {
  const markets = marketsOf(snapshot);
  const rates = new Map([...totalDemand(markets, nodes)].map(([market, all]) => [market, market.ratesFor(all, most)]));
  return nodes.map((node) => worthOf(demandOn(markets, node), (market, each) => market.floor(each, rates.get(market))));
}

/** The least that new nodes for all the pods of these nodes could cost, none dearer than `most`. */
export function jointFloorOf(snapshot: Snapshot, nodes: readonly Node[], most: number): number {
  const demand = totalDemand(marketsOf(snapshot), nodes);
  return worthOf(demand, (market, each) => market.floor(each, market.ratesFor(each, most)));
}

/** The least that new nodes for the pods could cost, or else `most` where they cannot cost less. */
export function floorOf(snapshot: Snapshot, pods: readonly Pod[], most: number): number {
  const markets = marketsOf(snapshot);
  const demand = demandOf(markets, pods);
  for (const [market, each] of demand) if (!market.mayHold(each, most)) return most;
  let floor = worthOf(demand, (market, each) => market.floor(each, market.ratesFor(each, most)));
  for (const shape of new Set(pods.map((pod) => pod.shape))) {
    floor = Math.max(floor, markets(shape).cheapestFor(shape.requests));
  }
  return floor;
}

/** The spare room on a node. */
interface Gap {
  readonly node: Node;
  readonly cpu: number;
  readonly memory: number;
  readonly free: Resources;
}

/** Of each kind: by CPU and by memory. */
const MOST_GAPS = 100;

const gapsByNode = new WeakMap<Node, Gap>();

function gapOf(node: Node, free: Resources): Gap {
  return { node, cpu: amountOf(free, "cpu"), memory: amountOf(free, "memory"), free };
}

/** The largest spare room on the nodes. */
export function gapsOn(nodes: readonly Node[]): readonly Gap[] {
  const gaps = nodes
    .map((node) => remember(gapsByNode, node, () => gapOf(node, subtractResources(node.allocatable, node.requested))))
    .filter(({ free }) => amountOf(free, "pods") > 0);
  if (gaps.length <= 2 * MOST_GAPS) return gaps;
  const largest = (name: "cpu" | "memory"): Gap[] => gaps.toSorted((a, b) => b[name] - a[name]).slice(0, MOST_GAPS);
  return [...new Set([...largest("cpu"), ...largest("memory")])];
}

/** The pods to move, the most CPU first, and the least that any of them needs. */
interface Load {
  readonly pods: readonly Pod[];
  readonly cpu: number;
  readonly memory: number;
}

const loads = new WeakMap<Node, Load>();
const byCpu = (a: Pod, b: Pod): number => amountOf(b.shape.requests, "cpu") - amountOf(a.shape.requests, "cpu");

function loadOf(pods: readonly Pod[]): Load {
  const least = (name: string): number =>
    pods.reduce((amount, { shape }) => Math.min(amount, amountOf(shape.requests, name)), Infinity);
  return { pods: pods.toSorted(byCpu), cpu: least("cpu"), memory: least("memory") };
}

function holds({ free }: Gap, requests: Resources): boolean {
  for (const name in requests) if (amountOf(requests, name) > amountOf(free, name)) return false;
  return true;
}

/** The pods of `leaving` that the gaps cannot take, by size, labels and taints alone. */
export function podsBeyond(gaps: readonly Gap[], leaving: readonly Node[]): readonly Pod[] {
  const only = leaving.length === 1 ? leaving[0] : undefined;
  const least = only ? remember(loads, only, () => loadOf(podsToMove(only))) : loadOf(leaving.flatMap(podsToMove));
  const left: Gap[] = [];
  for (const gap of gaps) {
    if (gap.cpu >= least.cpu && gap.memory >= least.memory && !leaving.includes(gap.node)) left.push(gap);
  }
  if (left.length === 0) return least.pods;
  return least.pods.filter(({ shape }) => {
    const { requests } = shape;
    const [cpu, memory] = [amountOf(requests, "cpu"), amountOf(requests, "memory")];
    for (let at = 0; at < left.length; at++) {
      const gap = left[at] as Gap;
      if (gap.cpu < cpu || gap.memory < memory || !holds(gap, requests)) continue;
      if (taintMisfit(shape, gap.node) || nodeAffinityMisfit(shape, gap.node)) continue;
      left[at] = gapOf(gap.node, subtractResources(gap.free, requests));
      return false;
    }
    return true;
  });
}
