// Nodes that have to go whatever it costs: drifted, close to expiry, or too full for a DaemonSet.
import type { Move } from "../../model/move.ts";
import type { Node } from "../../model/node.ts";
import type { Schedule } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { exceededBy } from "../limit/allowances.ts";
import { provision } from "../provision.ts";
import { gapsOn, podsBeyond } from "./appraise.ts";
import { crowdedDaemon } from "./crowded-daemons.ts";
import { drainFirstBlock } from "./drain-first.ts";
import { driftOf } from "./drift.ts";
import { expiresAtMillis, lifetimeMillis } from "./forced.ts";
import { closed } from "./fork.ts";
import { counted, type Hold, timeText } from "./hold.ts";
import { type Candidate, namesOf, nodesOf, type Pass } from "./pass.ts";
import { podBudgetHold } from "./pod-budgets.ts";
import { podsToMove } from "./pods.ts";
import { homelessHold, isHome, limitOn, OUT_OF_WORK, rehome, savingOf } from "./rehome.ts";
import { drainFirstHold, isLimit, replacementAllowances } from "./slots.ts";

/** Replacement starts this share of a node's life before its end, so that budgets can spread a fleet's over time. */
const EXPIRY_LEAD_SHARE = 0.1;
const MOST_EXPIRY_LEAD_MILLIS = 24 * 3_600_000;
const MOST_PODS_IN_A_MOVE = 1000;

interface Outdated extends Candidate {
  readonly reason: "Drifted" | "Expired";
  /** A clause about the node. */
  readonly cause: string;
  /** A DaemonSet has no room on it. */
  readonly crowded?: true;
}

/** Why a node has to be replaced. `revisitAt` is told when expiry would become the cause. */
export function outdated(
  snapshot: Snapshot,
  candidate: Candidate,
  revisitAt?: (millis: number) => void,
): Outdated | undefined {
  const { node, pool } = candidate;
  const drift = driftOf(snapshot, node);
  if (drift) return { ...candidate, reason: "Drifted", cause: `it has drifted (${drift.message})` };
  const crowded = !node.steered && crowdedDaemon(snapshot.daemonSets, node);
  if (crowded) return { ...candidate, reason: "Drifted", cause: crowded, crowded: true };
  const deadline = expiresAtMillis(pool, node);
  const start = deadline - Math.min(lifetimeMillis(pool, node) * EXPIRY_LEAD_SHARE, MOST_EXPIRY_LEAD_MILLIS);
  revisitAt?.(start);
  if (start > snapshot.nowMillis) return undefined;
  return { ...candidate, reason: "Expired", cause: `it expires at ${timeText(deadline)}` };
}

/** What provisioning would do once the node is leaving or gone. It alone knows what a static pool launches. */
function replaceStatic(pass: Pass, { node, pool }: Outdated, drainFirst: boolean): Schedule | Hold {
  const { view } = pass;
  const leaves = (other: Node): boolean => other.name === node.name || pass.isTaken(other.name);
  const nodes = view.nodes.flatMap((other): Node[] => {
    if (other.name === node.name && drainFirst) return [];
    if (leaves(other) || other.phase === "Deleting") return [{ ...other, phase: "Deleting", pods: [] }];
    return [pass.isFree(other) && !pass.doomed.has(other.name) ? other : closed(other)];
  });
  const staying = nodes.filter(
    ({ owner, phase }) => owner.kind === "NodePool" && owner.name === pool.name && phase !== "Deleting",
  );
  const nodePools = view.nodePools.flatMap((each) => {
    if (each === pool) return [{ ...pool, replicas: staying.length + 1 }];
    return each.replicas === undefined ? [each] : [];
  });
  const clusterLimits = view.clusterLimits.map((limit) => ({ ...limit, replacementSlots: 0 }));
  pass.spend(podsToMove(node).length + view.nodes.length);
  const plan = provision({ ...view, nodes, nodePools, clusterLimits, pending: podsToMove(node) });
  if (plan.launches.some(({ nodePool }) => nodePool === pool.name)) return plan;
  const limit = exceededBy(replacementAllowances(view, [node], drainFirst ? [node] : []), node);
  const problem = `NodePool/${pool.name} cannot launch its replacement`;
  return { reason: limit?.reason ?? "NoPlace", problem, fix: limit?.fix ?? pool.unusable };
}

function solve(pass: Pass, batch: readonly Outdated[], drainFirst: boolean): Schedule | Hold {
  const victims = nodesOf(batch);
  const [first] = batch;
  const plan =
    first?.pool.replicas === undefined
      ? rehome(pass, { victims, drained: drainFirst ? victims : [] })
      : replaceStatic(pass, first, drainFirst);
  if ("problem" in plan) return plan;
  const homeless = plan.unschedulable.find((each) => !limitOn(each)) ?? plan.unschedulable[0];
  return homeless ? homelessHold(homeless) : plan;
}

function accept(pass: Pass, batch: readonly Outdated[], plan: Schedule, order: Move["order"]): void {
  const [first] = batch;
  if (!first) return;
  const { launches, placements } = plan;
  const others = batch.length > 1 ? `, with ${counted(batch.length - 1, "other node")}` : "";
  const how = order === "DrainFirst" ? " No slot is free, so it is drained before its replacement starts." : "";
  pass.accept([
    {
      ...{ reason: first.reason, order, victims: namesOf(batch), laterVictims: [], launches, placements },
      message: `Node ${first.node.name} is replaced because ${first.cause}${others}.${how}`,
      savingPerHour: savingOf(pass.actual.settings, nodesOf(batch), launches),
    },
  ]);
}

function replaceOne(pass: Pass, each: Outdated): Hold | undefined {
  const plan = solve(pass, [each], false);
  if (!("problem" in plan)) {
    accept(pass, [each], plan, "LaunchFirst");
    return undefined;
  }
  if (plan.reason === "NoPlace") return plan;
  const waits = drainFirstHold(pass, each.node, plan.reason);
  if (waits) return waits;
  const drained = solve(pass, [each], true);
  if ("problem" in drained) return drained;
  // The pods that wait for the later node would take the DaemonSet's room on the first, and it would all begin again.
  if (each.crowded && drained.launches.length > 1) {
    const problem = `it takes ${drained.launches.length} nodes to replace it, and a ${plan.reason} lets only some start now`;
    return { reason: plan.reason, problem, fix: "Raise the limit, or give the DaemonSet a priority class." };
  }
  const block = drainFirstBlock(pass.actual, each.node, drained.launches);
  if (!block) accept(pass, [each], drained, "DrainFirst");
  return block;
}

/** One node's wait for a slot is that of all the others whose pods plainly need a new node. */
function keepInLine(pass: Pass, waiting: readonly Outdated[], hold: Hold): void {
  const gaps = gapsOn(pass.view.nodes.filter((node) => isHome(pass, node)));
  for (const { node, cause } of waiting) if (podsBeyond(gaps, [node]).length > 0) pass.keep(node, hold, cause);
}

/** Nodes that are replaced together are packed together, which costs less than one for one. */
function replaceAll(pass: Pass, queue: readonly Outdated[], reason: Outdated["reason"]): void {
  let waiting = queue;
  let most = Infinity;
  while (pass.hasWorkLeft) {
    const [allowed] = pass.withinBudgets(waiting, reason);
    const [first] = allowed;
    if (!first) break;
    let pods = 0;
    const batch = allowed
      .filter(({ pool }) => pool.replicas === undefined && first.pool.replicas === undefined)
      .filter(({ node }, index) => {
        pods += podsToMove(node).length;
        return index < most && pods <= MOST_PODS_IN_A_MOVE;
      });
    if (batch.length > 1) {
      const blocked = podBudgetHold(pass.actual, nodesOf(batch).flatMap(podsToMove));
      const plan = blocked ?? solve(pass, batch, false);
      if ("problem" in plan) most = Math.floor(batch.length / 2);
      else accept(pass, batch, plan, "LaunchFirst");
    } else {
      const hold = replaceOne(pass, first);
      if (hold) pass.keep(first.node, hold, first.cause);
      if (hold && isLimit(hold.reason) && drainFirstHold(pass, first.node, hold.reason)) {
        keepInLine(
          pass,
          waiting.filter(({ pool }) => pool === first.pool),
          hold,
        );
      }
    }
    waiting = waiting.filter(({ node }) => !pass.isTaken(node.name) && !pass.kept.has(node.name));
  }
  for (const { node, pool, cause } of waiting) {
    const budget = pass.budget(pool, reason);
    pass.keep(node, budget.nodes === 0 ? budget.hold : OUT_OF_WORK, cause);
  }
}

/** Marks them, so that no step of the pass moves a pod onto one. */
export function doomOutdated(pass: Pass): void {
  for (const candidate of pass.candidates()) {
    if (outdated(pass.actual, candidate, (millis) => pass.revisitAt(millis))) pass.doomed.add(candidate.node.name);
  }
}

export function replaceOutdated(pass: Pass): void {
  const all = pass.candidates().flatMap((candidate) => outdated(pass.actual, candidate) ?? []);
  const free = all.filter((each) => {
    const hold = pass.holdOn(each, each.reason);
    if (hold) pass.keep(each.node, hold, each.cause);
    return !hold;
  });
  const busy = ({ node }: Outdated): number => Number(podsToMove(node).length > 0);
  free.sort((a, b) => busy(a) - busy(b) || a.node.createdAtMillis - b.node.createdAtMillis);
  // Expiry has a deadline, so it has the first call on the budgets.
  for (const reason of ["Expired", "Drifted"] as const) {
    replaceAll(
      pass,
      free.filter((each) => each.reason === reason),
      reason,
    );
  }
}
