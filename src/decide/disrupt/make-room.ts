// At a limit, pending pods get room by a node's growing or by two nodes' merging.
import type { Move } from "../../model/move.ts";
import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { amountOf } from "../../model/resources.ts";
import type { Launch, Schedule, Unschedulable } from "../../model/schedule.ts";
import { allowancesOf } from "../limit/allowances.ts";
import { schedule } from "../schedule.ts";
import { drainFirstBlock } from "./drain-first.ts";
import { withArrivals } from "./fork.ts";
import { counted } from "./hold.ts";
import { type Candidate, namesOf, nodesOf, type Pass } from "./pass.ts";
import { podsToMove, restartWeightOf } from "./pods.ts";
import { limitOn, rehome, savingOf } from "./rehome.ts";
import { drainFirstHold, isLimit, passedLimit } from "./slots.ts";

const MOST_PENDING_PODS = 200;
const MOST_TRIES = 8;

/** The packer serves higher priority first, and a running pod must never lose its place to a pending one. */
function rehomeWith(
  pass: Pass,
  victims: readonly Node[],
  drained: readonly Node[],
  pending: readonly Pod[],
): Schedule | undefined {
  const running = new Map(victims.flatMap(podsToMove).map((pod) => [pod.id, pod]));
  const priority = Math.max(0, ...pending.map(({ shape }) => shape.priority)) + 1;
  const shapes = new Map<Pod["shape"], Pod["shape"]>();
  const promoted = [...running.values()].map((pod) => {
    const shape = shapes.get(pod.shape) ?? { ...pod.shape, priority, key: `${pod.shape.key} first` };
    shapes.set(pod.shape, shape);
    return { ...pod, shape };
  });
  const plan = rehome(pass, { victims, drained, pods: [...promoted, ...pending], effort: "Quick" });
  if (plan.unschedulable.some(({ pod }) => running.has(pod.id))) return undefined;
  const original = (pod: Pod): Pod => running.get(pod.id) ?? pod;
  return {
    ...plan,
    launches: plan.launches.map((launch) => ({ ...launch, pods: launch.pods.map(original) })),
    placements: plan.placements.map(({ pod, node }) => ({ pod: original(pod), node })),
  };
}

const isPending = (pod: Pod): boolean => pod.nodeName === undefined;
const pendingIn = (launches: readonly Launch[]): number =>
  launches.flatMap(({ pods }) => pods.filter(isPending)).length;

/** How many of the pending pods provisioning could serve once the move is done. */
function servedAfter(pass: Pass, victims: readonly Node[], plan: Schedule, pending: readonly Pod[]): number {
  const gone = new Set(victims.map(({ name }) => name));
  const moved = withArrivals(pass.view, plan);
  const after = { ...moved, nodes: moved.nodes.filter(({ name }) => !gone.has(name)) };
  pass.spend(pending.length);
  return pendingIn(schedule(after, { pods: pending, allowances: allowancesOf(after), effort: "Quick" }).launches);
}

interface Attempt {
  readonly plan: Schedule;
  readonly served: number;
}

/** One node gives way to one that also holds pending pods. Several give way to fewer, which frees a slot. */
function attempt(
  pass: Pass,
  victims: readonly Node[],
  drained: readonly Node[],
  pending: readonly Pod[],
): Attempt | undefined {
  const plan = rehomeWith(pass, victims, drained, victims.length === 1 ? pending : []);
  if (!plan) return undefined;
  const served = pendingIn(plan.launches);
  if (served > 0) return { plan, served };
  if (plan.launches.length >= victims.length) return undefined;
  const freed = servedAfter(pass, victims, plan, pending);
  return freed > 0 ? { plan, served: freed } : undefined;
}

function moveFor(pass: Pass, group: readonly Candidate[], pending: readonly Pod[]): Move | undefined {
  const victims = nodesOf(group);
  const [first] = victims;
  if (!first) return undefined;
  let order: Move["order"] = "LaunchFirst";
  let found = attempt(pass, victims, [], pending);
  if (!found && !drainFirstHold(pass, first, "ClusterLimit")) {
    order = "DrainFirst";
    found = attempt(pass, victims, [first], pending);
    if (found && drainFirstBlock(pass.actual, first, found.plan.launches)) return undefined;
  }
  if (!found) return undefined;
  const { launches, placements } = found.plan;
  const [now, later] =
    order === "DrainFirst" ? [group.slice(0, 1), group.slice(1)] : pass.withinBudgets(group, "MakeRoom");
  const names = namesOf(group).join(" and ");
  return {
    ...{ reason: "MakeRoom", order, victims: namesOf(now), laterVictims: namesOf(later), launches, placements },
    message: `A limit is reached, and moving the pods of ${names} makes room for ${counted(found.served, "pending pod")}.`,
    savingPerHour: savingOf(pass.actual.settings, victims, launches),
  };
}

/** One move at a time: the next is planned for the pods that are still pending after it. */
export function makeRoom(pass: Pass, unschedulable: readonly Unschedulable[]): void {
  const held = unschedulable.filter(limitOn);
  const busy = [...pass.records, ...pass.moves].some(({ reason }) => reason === "MakeRoom" || reason === "Empty");
  if (held.length === 0 || busy) return;
  const refusals = held.flatMap((each) => each.refusals.filter(({ rule }) => isLimit(rule)));
  const fullPools = new Set(refusals.map(({ nodePool }) => nodePool));
  const anyPoolHelps = refusals.some(({ rule }) => rule !== "NodePoolLimit");
  const pending = held.map(({ pod }) => pod).sort((a, b) => b.shape.priority - a.shape.priority);
  pending.length = Math.min(pending.length, MOST_PENDING_PODS);
  const cpu = ({ node }: Candidate): number => amountOf(node.capacity, "cpu");
  const smallest = pass
    .candidates()
    .filter(({ pool }) => (anyPoolHelps || fullPools.has(pool.name)) && pass.budget(pool, "MakeRoom").nodes > 0)
    .filter((each) => !pass.holdOn(each, "MakeRoom") && !passedLimit(pass.actual, each.node))
    .sort((a, b) => cpu(a) - cpu(b) || restartWeightOf(a.node) - restartWeightOf(b.node))
    .slice(0, MOST_TRIES);
  const pairs = smallest.flatMap((first, index) => smallest.slice(index + 1).map((second) => [first, second]));
  for (const group of [...smallest.map((each) => [each]), ...pairs.slice(0, MOST_TRIES)]) {
    const move = pass.hasWorkLeft ? moveFor(pass, group, pending) : undefined;
    if (!move) continue;
    pass.accept([move]);
    return;
  }
}
