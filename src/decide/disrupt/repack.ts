// Many wasteful nodes into fewer or cheaper ones, each pod moved once.
import type { Node } from "../../model/node.ts";
import { amountOf } from "../../model/resources.ts";
import type { Launch } from "../../model/schedule.ts";
import { choiceCost } from "../pack/cost.ts";
import { floorOf, gapsOn, podsBeyond } from "./appraise.ts";
import { type Candidate, nodesOf, type Pass } from "./pass.ts";
import { podsToMove, sumOf } from "./pods.ts";
import { quoteFor } from "./quote.ts";
import { costOfLaunches, costOfNodes, rehome } from "./rehome.ts";
import { judge, requiredSaving, type Saving } from "./worthwhile.ts";

/** Fewer pods pack worse. More make a move that takes long, and much to undo. */
const MOST_PODS = 1500;
/** A move may hold this many waves of nodes, and at least the number below. */
const MOST_WAVES = 10;
const FEW_NODES = 12;
/** A node within this share of a launch's cost is as good as the launch. */
const SAME_COST = 0.02;
/** What a full search over many pods can be hoped to gain, and how near the floor it is not worth making. */
const MOST_IMPROVEMENT = 0.05;
const MANY_PODS = 100;
const NEAR_FLOOR = 0.01;

export interface Repack extends Saving {
  readonly batch: readonly Candidate[];
}

/**
 * The next nodes of the queue, alternating between those heavy on CPU and those heavy on memory so that the batch
 * has the mix of the whole. A lopsided batch buys lopsided nodes, and their pods would have to move again.
 */
function nextBatch(pass: Pass, queue: readonly Candidate[]): Candidate[] {
  const total = (name: string): number => sumOf(queue, ({ node }) => amountOf(node.requested, name)) || 1;
  const [cpu, memory] = [total("cpu"), total("memory")];
  const lean = ({ node }: Candidate): number =>
    amountOf(node.requested, "cpu") / cpu - amountOf(node.requested, "memory") / memory;
  const [toCpu, toMemory] = [queue.filter((each) => lean(each) >= 0), queue.filter((each) => lean(each) < 0)];
  const wave = sumOf(new Set(queue.map(({ pool }) => pool)), (pool) => pass.budget(pool, "Underutilized").atOnce);
  const batch: Candidate[] = [];
  let [balance, pods] = [0, 0];
  while (batch.length < Math.max(FEW_NODES, MOST_WAVES * wave) && pods < MOST_PODS) {
    const next = balance > 0 ? (toMemory.shift() ?? toCpu.shift()) : (toCpu.shift() ?? toMemory.shift());
    if (!next) break;
    batch.push(next);
    balance += lean(next);
    pods += podsToMove(next.node).length;
  }
  return batch;
}

/** The nodes that a launch would merely stand in for, fullest first. */
function lookalikes(pass: Pass, batch: readonly Candidate[], launches: readonly Launch[]): Set<Node> {
  const { settings } = pass.actual;
  const fullest = nodesOf(batch).sort((a, b) => podsToMove(b).length - podsToMove(a).length);
  const spared = new Set<Node>();
  for (const launch of launches) {
    const twin = fullest.find(
      (node) =>
        !spared.has(node) &&
        costOfNodes(settings, [node]) <= choiceCost(settings, launch) * (1 + SAME_COST) &&
        Object.entries(launch.requested).every(([name, amount]) => amount <= amountOf(node.allocatable, name)),
    );
    if (twin) spared.add(twin);
  }
  return spared;
}

function solve(
  pass: Pass,
  batch: readonly Candidate[],
  isHome: (node: Node) => boolean,
): Repack | Set<string | undefined> {
  const { view, actual } = pass;
  const victims = nodesOf(batch);
  const most = costOfNodes(actual.settings, victims) - requiredSaving(pass.actual, victims);
  const beyond = podsBeyond(gapsOn(view.nodes.filter(isHome)), victims);
  const floor = beyond.length > 0 ? floorOf(view, beyond, most) : 0;
  if (beyond.length > 0 && (floor >= most || quoteFor(view, beyond) >= most)) return new Set();
  // Most tries on a settled cluster fail, and a quick plan shows that for a fraction of the work.
  const quick = rehome(pass, { victims, canReceive: isHome, effort: "Quick" });
  const cost = costOfLaunches(actual.settings, quick.launches);
  const hope = beyond.length > MANY_PODS ? MOST_IMPROVEMENT : 0;
  const improvable = cost > floor * (1 + NEAR_FLOOR) && cost * (1 - hope) < most;
  const isEnough = pass.isSketch && cost < most;
  const plan = improvable && !isEnough ? rehome(pass, { victims, canReceive: isHome }) : quick;
  const verdict = judge(actual, victims, plan);
  if ("problem" in verdict)
    return new Set(verdict.reason === "NoPlace" ? plan.unschedulable.map(({ pod }) => pod.nodeName) : []);
  return { ...verdict, batch };
}

/** Filling a node beats launching its twin, unless the twin packs so much better that it pays for the evictions. */
function spareLookalikes(pass: Pass, repack: Repack, isHome: (node: Node) => boolean): Repack {
  const spared = lookalikes(pass, repack.batch, repack.launches);
  const rest = repack.batch.filter(({ node }) => !spared.has(node));
  if (pass.isSketch || spared.size === 0 || rest.length === 0) return repack;
  const gentler = solve(pass, rest, (node) => spared.has(node) || isHome(node));
  if (gentler instanceof Set) return repack;
  const forgone = repack.savingPerHour - gentler.savingPerHour;
  return forgone < requiredSaving(pass.actual, [...spared]) / 2 ? gentler : repack;
}

/** The best move for the head of the queue, and the nodes that were tried for it. */
export function repackNext(
  pass: Pass,
  queue: readonly Candidate[],
  isHome: (node: Node) => boolean,
): { tried: readonly Candidate[]; repack?: Repack } {
  const tried = nextBatch(pass, queue);
  const rank = new Map(queue.map((each, index) => [each, index]));
  let batch = tried.toSorted((a, b) => (rank.get(a) ?? 0) - (rank.get(b) ?? 0));
  while (batch.length > 1 && pass.hasWorkLeft) {
    const outcome = solve(pass, batch, isHome);
    if (!(outcome instanceof Set)) return { tried, repack: spareLookalikes(pass, outcome, isHome) };
    const movable = batch.filter(({ node }) => !outcome.has(node.name));
    batch = movable.length < batch.length ? movable : batch.slice(0, Math.ceil(batch.length / 2));
  }
  return { tried };
}

/** A move for all of these nodes, or none. */
export function repackWhole(
  pass: Pass,
  batch: readonly Candidate[],
  isHome: (node: Node) => boolean,
): Repack | undefined {
  const outcome = solve(pass, batch, isHome);
  return outcome instanceof Set ? undefined : outcome;
}
