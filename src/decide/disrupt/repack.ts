// Many wasteful nodes into fewer or cheaper ones, each pod moved once.
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { amountOf } from "../../model/resources.ts";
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
/** A quick plan ends about this far above the floor. */
const QUICK_LOSS = 0.05;
/** How many parts of a batch are tried as gentler moves. */
const MOST_PARTS = 3;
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

type IsHome = (node: Node) => boolean;

/** What can be told of a batch without the packer. */
interface Estimate {
  readonly batch: readonly Candidate[];
  readonly isHome: IsHome;
  /** What its launches must cost less than. */
  readonly most: number;
  /** The pods that need new nodes, and the least that those could cost. */
  readonly beyond: readonly Pod[];
  readonly floor: number;
}

function estimate({ view, actual }: Pass, batch: readonly Candidate[], isHome: IsHome): Estimate {
  const victims = nodesOf(batch);
  const most = costOfNodes(actual.settings, victims) - requiredSaving(actual, victims);
  const beyond = podsBeyond(gapsOn(view.nodes.filter(isHome)), victims);
  return { batch, isHome, most, beyond, floor: beyond.length > 0 ? floorOf(view, beyond, most) : 0 };
}

/** A move that pays, and what it was planned from. */
interface Draft extends Repack {
  readonly isHome: IsHome;
  /** Whether a full search could make it cheaper. */
  readonly improvable: boolean;
}

/** Gives the nodes whose pods have no place, where that is why there is no move. */
function draft(pass: Pass, { batch, isHome, most, beyond, floor }: Estimate): Draft | Set<string | undefined> {
  const { view, actual } = pass;
  const victims = nodesOf(batch);
  if (beyond.length > 0 && (floor >= most || quoteFor(view, beyond) >= most)) return new Set();
  // Most tries on a settled cluster fail, and a quick plan shows that for a fraction of the work.
  const quick = rehome(pass, { victims, canReceive: isHome, effort: "Quick" });
  const cost = costOfLaunches(actual.settings, quick.launches);
  const hope = beyond.length > MANY_PODS ? MOST_IMPROVEMENT : 0;
  const improvable = cost > floor * (1 + NEAR_FLOOR) && cost * (1 - hope) < most;
  const needsSearch = improvable && (cost >= most || quick.unschedulable.length > 0);
  const plan = needsSearch ? rehome(pass, { victims, canReceive: isHome }) : quick;
  const verdict = judge(actual, victims, plan);
  if ("problem" in verdict)
    return new Set(verdict.reason === "NoPlace" ? plan.unschedulable.map(({ pod }) => pod.nodeName) : []);
  return { ...verdict, batch, isHome, improvable: improvable && !needsSearch };
}

function polish(pass: Pass, rough: Draft): Repack {
  if (pass.isSketch || !rough.improvable) return rough;
  const victims = nodesOf(rough.batch);
  const verdict = judge(pass.actual, victims, rehome(pass, { victims, canReceive: rough.isHome }));
  return "problem" in verdict ? rough : { ...verdict, batch: rough.batch };
}

/**
 * Draining the most wasteful nodes into the gaps of the others often saves nearly as much as repacking all, with a
 * fraction of the evictions. So the others move too only if that adds the saving that any move of theirs would need.
 */
function gentlest(pass: Pass, whole: Draft): Draft {
  if (pass.isSketch) return whole;
  const net = ({ savingPerHour, batch }: Repack): number => savingPerHour - requiredSaving(pass.actual, nodesOf(batch));
  const promise = ({ most, floor }: Estimate): number => most - floor * (1 + QUICK_LOSS);
  const parts: Estimate[] = [];
  for (let count = 1; count < whole.batch.length; count += Math.ceil(count / 4)) {
    const spared = new Set(nodesOf(whole.batch.slice(count)));
    parts.push(estimate(pass, whole.batch.slice(0, count), (node) => spared.has(node) || whole.isHome(node)));
  }
  let best = whole;
  for (const each of parts.sort((a, b) => promise(b) - promise(a)).slice(0, MOST_PARTS)) {
    if (promise(each) <= net(best)) break;
    const part = draft(pass, each);
    if (!(part instanceof Set) && net(part) > net(best)) best = part;
  }
  return best;
}

/** The best move for the head of the queue, and the nodes that were tried for it. */
export function repackNext(
  pass: Pass,
  queue: readonly Candidate[],
  isHome: IsHome,
): { tried: readonly Candidate[]; repack?: Repack } {
  const tried = nextBatch(pass, queue);
  const rank = new Map(queue.map((each, index) => [each, index]));
  let batch = tried.toSorted((a, b) => (rank.get(a) ?? 0) - (rank.get(b) ?? 0));
  while (batch.length > 1 && pass.hasWorkLeft) {
    const outcome = draft(pass, estimate(pass, batch, isHome));
    if (!(outcome instanceof Set)) return { tried, repack: polish(pass, gentlest(pass, outcome)) };
    const movable = batch.filter(({ node }) => !outcome.has(node.name));
    batch = movable.length < batch.length ? movable : batch.slice(0, Math.ceil(batch.length / 2));
  }
  return { tried };
}

/** A move for all of these nodes, or none. */
export function repackWhole(pass: Pass, batch: readonly Candidate[], isHome: IsHome): Repack | undefined {
  const outcome = draft(pass, estimate(pass, batch, isHome));
  return outcome instanceof Set ? undefined : polish(pass, outcome);
}
