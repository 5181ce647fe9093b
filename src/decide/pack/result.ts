import type { Pod } from "../../model/pod.ts";
import type { Launch, Placement, Relaxation, Schedule, Unschedulable } from "../../model/schedule.ts";
import type { Bin } from "./board.ts";
import type { Demand } from "./demand.ts";
import { LaunchWriter } from "./launches.ts";
import { explainRefusal, mostTelling, refusalsFor } from "./refusals.ts";
import type { Problem } from "./solver.ts";
import { downsize } from "./top-up.ts";

function unschedulableOf({ board, demands }: Problem, pods: readonly Pod[]): Unschedulable[] {
  const unschedulable: Unschedulable[] = [];
  for (const pod of pods) {
    if (!pod.obstacle) continue;
    const { reason, message } = pod.obstacle;
    unschedulable.push({ pod, reason, message: `${pod.id} gets no place: ${message}`, refusals: [] });
  }
  for (const demand of demands) {
    if (demand.left === 0) continue;
    const refusals = refusalsFor(board, demand);
    const telling = mostTelling(refusals);
    for (const pod of demand.pods.slice(-demand.left)) {
      unschedulable.push({
        pod,
        reason: telling?.rule ?? "NoNodePool",
        message: explainRefusal(pod, telling),
        refusals,
      });
    }
  }
  return unschedulable.sort((a, b) => (a.pod.id < b.pod.id ? -1 : 1));
}

function relaxationsOf({ demands }: Problem): Relaxation[] {
  return demands.flatMap(({ pods, left, dropped: preferences }) => {
    if (preferences.length === 0) return [];
    const dropped = preferences.flatMap(({ description }) => description ?? []);
    return dropped.length === 0 ? [] : pods.slice(0, pods.length - left).map((pod) => ({ pod, dropped }));
  });
}

/** Reads the plan off a solved problem. `pods` are those of its request. */
export function resultOf(problem: Problem, pods: readonly Pod[]): Schedule {
  const { board } = problem;
  // With one new node, kube-scheduler has no other to put its pods on, so it needs no slack.
  for (const bin of [...board.launches]) downsize(board, bin, board.launches.size === 1);
  // Refusals come before alternatives, which take up what is left of the budgets.
  const unschedulable = unschedulableOf(problem, pods);

  const handedOut = new Map<Demand, number>();
  const podsOn = ({ takes }: Bin): Pod[] => {
    const taken: Pod[] = [];
    for (const [demand, count] of takes) {
      const from = handedOut.get(demand) ?? 0;
      handedOut.set(demand, from + count);
      for (let at = from; at < from + count; at++) taken.push(demand.pods[at] as Pod);
    }
    return taken;
  };
  const placements: Placement[] = [];
  for (const bin of board.nodeBins.values())
    for (const pod of podsOn(bin)) placements.push({ pod, node: bin.node.name });
  const writer = new LaunchWriter(board);
  const launches: Launch[] = [...board.launches].map((bin) => writer.write(bin, podsOn(bin)));
  return { launches, placements, unschedulable, relaxations: relaxationsOf(problem) };
}
