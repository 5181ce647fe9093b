// Estimates, made without the packer, of what moving a node's pods could save.
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { amountOf, type Resources, sumResources } from "../../model/resources.ts";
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
  const all = grouped(
    nodes.flatMap((node) => [...demandOn(markets, node)]),
    ([market]) => market,
  );
  return new Map([...all].map(([market, some]) => [market, sumResources(some.map(([, each]) => each))]));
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

/** The least that new nodes for the pods could cost, none dearer than `most`. */
export function floorOf(snapshot: Snapshot, pods: readonly Pod[], most: number): number {
  const markets = marketsOf(snapshot);
  let floor = worthOf(demandOf(markets, pods), (market, each) => market.floor(each, market.ratesFor(each, most)));
  for (const { shape } of pods) floor = Math.max(floor, markets(shape).cheapestFor(shape.requests));
  return floor;
}

interface Gap {
  readonly node: Node;
  readonly cpu: number;
  readonly memory: number;
  readonly pods: number;
}

/** Of each kind: by CPU and by memory. */
const MOST_GAPS = 100;

/** The largest spare room on the nodes. */
export function gapsOn(nodes: readonly Node[]): readonly Gap[] {
  const gaps = nodes.flatMap((node) => {
    const free = (name: string): number => amountOf(node.allocatable, name) - amountOf(node.requested, name);
    return free("pods") > 0 ? [{ node, cpu: free("cpu"), memory: free("memory"), pods: free("pods") }] : [];
  });
  if (gaps.length <= 2 * MOST_GAPS) return gaps;
  const largest = (name: "cpu" | "memory"): Gap[] => gaps.toSorted((a, b) => b[name] - a[name]).slice(0, MOST_GAPS);
  return [...new Set([...largest("cpu"), ...largest("memory")])];
}

/** The pods of `leaving` that the gaps cannot take, by size, labels and taints alone. */
export function podsBeyond(gaps: readonly Gap[], leaving: readonly Node[]): Pod[] {
  const left = new Map<Gap, Gap>();
  const cpuOf = ({ shape }: Pod): number => amountOf(shape.requests, "cpu");
  const pods = leaving.flatMap(podsToMove).sort((a, b) => cpuOf(b) - cpuOf(a));
  return pods.filter(({ shape }) => {
    const [cpu, memory] = [amountOf(shape.requests, "cpu"), amountOf(shape.requests, "memory")];
    for (const gap of gaps) {
      if (gap.cpu < cpu || gap.memory < memory) continue;
      const room = left.get(gap) ?? gap;
      if (room.cpu < cpu || room.memory < memory || room.pods < 1 || leaving.includes(gap.node)) continue;
      if (taintMisfit(shape, gap.node) || nodeAffinityMisfit(shape, gap.node)) continue;
      left.set(gap, { ...room, cpu: room.cpu - cpu, memory: room.memory - memory, pods: room.pods - 1 });
      return false;
    }
    return true;
  });
}
