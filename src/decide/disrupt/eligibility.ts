import type { RemovalReason } from "../../model/move.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { type Hold, timeText } from "./hold.ts";
import { type Drain, podBudgetHold } from "./pod-budgets.ts";
import { nodeProtection, podProtection } from "./protection.ts";

export function poolOf({ nodePools }: Snapshot, { owner }: Node): NodePool | undefined {
  return owner.kind === "NodePool" ? nodePools.find(({ name }) => name === owner.name) : undefined;
}

/** Infinite where the pool never consolidates. */
export function consolidatableAtMillis(pool: NodePool, node: Node): number {
  if (pool.replicas !== undefined) return Infinity;
  // A pod event may be stamped by a clock that is ahead of ours, which must not turn `0s` into a wait.
  return pool.consolidateAfterMillis === 0 ? 0 : node.lastPodEventMillis + pool.consolidateAfterMillis;
}

export function pauseHold({ settings, nowMillis }: Snapshot): Hold | undefined {
  const untilMillis = settings.pausedUntilMillis;
  if (nowMillis >= untilMillis) return undefined;
  const problem = `voluntary disruption is paused until ${timeText(untilMillis)}`;
  return { reason: "Paused", problem, fix: "Clear the pause to go on sooner.", untilMillis };
}

/** What the NodePool's settings say against removing a node to save money or a slot. */
export function policyHold(pool: NodePool, node: Node, reason: RemovalReason, nowMillis: number): Hold | undefined {
  const name = `NodePool/${pool.name}`;
  if (pool.replicas !== undefined) {
    return { reason: "StaticPool", problem: `${name} is static`, fix: "Lower its spec.replicas to remove nodes." };
  }
  if (pool.consolidateAfterMillis === Infinity) {
    const fix = "Set it to a duration to let idle nodes go.";
    return { reason: "ConsolidateAfter", problem: `${name} has consolidateAfter: Never`, fix };
  }
  if (reason !== "Empty" && pool.consolidationPolicy === "WhenEmpty") {
    const problem = `it runs pods, and ${name} has consolidationPolicy: WhenEmpty`;
    return { reason: "ConsolidationPolicy", problem, fix: "Set WhenEmptyOrUnderutilized to let its pods be moved." };
  }
  const untilMillis = consolidatableAtMillis(pool, node);
  if (nowMillis >= untilMillis) return undefined;
  const problem = `its pods changed lately, and the consolidateAfter of ${name} runs until ${timeText(untilMillis)}`;
  return { reason: "ConsolidateAfter", problem, fix: "Shorten it to act sooner.", untilMillis, passing: true };
}

/** What keeps a node from being drained for any voluntary reason, node budgets aside. */
export function drainHold(snapshot: Snapshot, node: Node, reason: RemovalReason, drain?: Drain): Hold | undefined {
  return pauseHold(snapshot) ?? nodeProtection(node) ?? podHold(snapshot, node, reason, drain);
}

export function podHold(snapshot: Snapshot, node: Node, reason: RemovalReason, drain?: Drain): Hold | undefined {
  // The grace period bounds the drain, so that no pod can keep a node on an old image for ever.
  const grace = node.claim ? node.claim.terminationGraceMillis : poolOf(snapshot, node)?.terminationGraceMillis;
  if (reason === "Drifted" && grace !== undefined) return undefined;
  return podProtection(node, snapshot.nowMillis) ?? podBudgetHold(snapshot, node.pods, drain);
}

export function arrivalHold(node: Node): Hold | undefined {
  const [pod] = node.expectedPods;
  if (!pod && !node.steered) return undefined;
  const problem = pod ? `pod ${pod.id} is on its way to it` : "it is kept for the pods that it was launched for";
  return { reason: "ExpectedPods", problem, passing: true };
}
