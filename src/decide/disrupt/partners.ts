// Nodes that are out of memory with half their CPU idle gain nothing by being repacked among themselves, and nor do
// the nodes whose pods could use that CPU. Only one of the two kinds looks wasteful, but both have to move.
import type { Node } from "../../model/node.ts";
import { amountOf } from "../../model/resources.ts";
import { jointFloorOf } from "./appraise.ts";
import { type Candidate, nodesOf, type Pass } from "./pass.ts";
import { podsToMove } from "./pods.ts";
import { costOfNodes } from "./rehome.ts";
import { requiredSaving } from "./worthwhile.ts";

/** A node is lopsided where its CPU and its memory differ by this much in how full they are. */
const LOPSIDED = 0.25;
/** Of each of the two kinds. */
const MOST_PODS = 750;
/** Moving pods that are well placed must promise this multiple of the saving that any move needs. */
const PROMISE = 1.5;

const fullness = (node: Node, name: string): number =>
  amountOf(node.requested, name) / amountOf(node.allocatable, name);
const isLopsided = ({ node }: Candidate): boolean =>
  Math.abs(fullness(node, "cpu") - fullness(node, "memory")) >= LOPSIDED;
const memoryPerCpu = ({ node }: Candidate): number =>
  amountOf(node.requested, "memory") / (amountOf(node.requested, "cpu") || 1);

/** What repacking could save at best, beyond what it must. */
function promiseOf({ view, actual }: Pass, batch: readonly Candidate[]): number {
  const nodes = nodesOf(batch);
  const cost = costOfNodes(actual.settings, nodes);
  return cost - jointFloorOf(view, nodes, cost) - PROMISE * requiredSaving(actual, nodes);
}

function headOf(candidates: readonly Candidate[]): Candidate[] {
  let pods = 0;
  return candidates.filter(({ node }) => {
    pods += podsToMove(node).length;
    return pods <= MOST_PODS;
  });
}

/** The first of the wasteful nodes, and those of the others with which they promise most. None where no mix pays. */
export function withPartners(pass: Pass, wasteful: readonly Candidate[], others: readonly Candidate[]): Candidate[] {
  const batch = headOf(wasteful);
  if (batch.length === 0 || !(batch.some(isLopsided) || others.some(isLopsided))) return [];
  const byMemory = others.toSorted((a, b) => memoryPerCpu(b) - memoryPerCpu(a));
  let best: Candidate[] = [];
  let most = Math.max(0, promiseOf(pass, batch));
  for (const partners of [headOf(byMemory), headOf(byMemory.toReversed())]) {
    for (let count = 1; count <= partners.length; count += Math.ceil(count / 4)) {
      const mix = [...batch, ...partners.slice(0, count)];
      const promise = promiseOf(pass, mix);
      if (promise > most) [best, most] = [mix, promise];
    }
  }
  return best;
}
