// Removals that wait for no budget and no replacement: repair, the expiry deadline and a static pool's scale-in.
import type { Move, RemovalReason } from "../../model/move.ts";
import { movePartOf } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import { podHold } from "./eligibility.ts";
import { counted, timeText } from "./hold.ts";
import type { Pass } from "./pass.ts";
import { podsToMove, restartWeightOf } from "./pods.ts";
import { nodeProtection } from "./protection.ts";
import { costOfNodes, rehome } from "./rehome.ts";
import { passedLimit, passedLimitHold } from "./slots.ts";

const MINUTE = 60_000;
/** How long each condition may be other than true. */
const TOLERATED_MILLIS: ReadonlyMap<string, number> = new Map([
  ["Ready", 30 * MINUTE],
  ["StorageReady", 30 * MINUTE],
  ["NetworkingReady", 30 * MINUTE],
  ["KernelReady", 30 * MINUTE],
  ["ContainerRuntimeReady", 30 * MINUTE],
  ["AcceleratedHardwareReady", 10 * MINUTE],
]);
/** Above this share of a pool, the cause is unlikely to be the nodes, and new ones would fare no better. */
const REPAIR_BRAKE_SHARE = 0.2;

export function lifetimeMillis(pool: NodePool, node: Node): number {
  return node.claim?.expireAfterMillis ?? pool.expireAfterMillis;
}

export function expiresAtMillis(pool: NodePool, node: Node): number {
  return node.createdAtMillis + lifetimeMillis(pool, node);
}

function force(pass: Pass, node: Node, reason: RemovalReason, message: string): void {
  const savingPerHour = costOfNodes(pass.actual.settings, [node]);
  const move: Move = {
    ...{ reason, message, order: "Forced", savingPerHour },
    ...{ victims: [node.name], laterVictims: [], launches: [], placements: [] },
  };
  pass.note(move);
}

/** The bad condition that is first due for repair. */
function illnessOf(node: Node): { text: string; dueMillis: number } | undefined {
  let worst: { text: string; dueMillis: number } | undefined;
  for (const [type, { status, sinceMillis }] of node.conditions) {
    const tolerated = TOLERATED_MILLIS.get(type);
    if (tolerated === undefined || status === "True" || (status === "Unknown" && type !== "Ready")) continue;
    const dueMillis = sinceMillis + tolerated;
    if (worst && worst.dueMillis <= dueMillis) continue;
    worst = { text: `its ${type} condition has been ${status} since ${timeText(sinceMillis)}`, dueMillis };
  }
  return worst;
}

function repair(pass: Pass, pool: NodePool, members: readonly Node[]): void {
  const { nowMillis, settings } = pass.actual;
  const registered = members.filter((node) => node.registered);
  const ill = registered.flatMap((node) => {
    const illness = illnessOf(node);
    pass.revisitAt(illness?.dueMillis);
    // Every node is unready while it starts.
    return illness && (node.phase !== "Starting" || illness.dueMillis <= nowMillis) ? [{ node, ...illness }] : [];
  });
  const most = Math.ceil(registered.length * REPAIR_BRAKE_SHARE);
  for (const { node, text, dueMillis } of ill) {
    if (node.phase === "Deleting") continue;
    if (!settings.nodeRepair) {
      if (node.phase === "Ready") continue;
      pass.keep(node, { reason: "Unhealthy", problem: "node repair is off", fix: "Delete it to replace it." }, text);
    } else if (dueMillis > nowMillis) {
      pass.keep(node, { reason: "Unhealthy", problem: `it has until ${timeText(dueMillis)} to recover` }, text);
    } else if (ill.length > most) {
      const problem = `more than ${counted(most, "node")} of NodePool/${pool.name} are unhealthy, which stops repair`;
      const fix = "Look for a common cause, or delete the node to replace it.";
      pass.keep(node, { reason: "RepairBrake", problem, fix }, text);
    } else {
      force(pass, node, "Unhealthy", `Node ${node.name} is unhealthy: ${text}.`);
    }
    pass.doomed.add(node.name);
  }
}

function expire(pass: Pass, pool: NodePool, node: Node): void {
  const deadline = expiresAtMillis(pool, node);
  pass.revisitAt(deadline);
  if (deadline > pass.actual.nowMillis) return;
  pass.doomed.add(node.name);
  const passed = passedLimit(pass.actual, node);
  // Above the cluster's limit the slot is not given back. Such a node goes once its pods fit elsewhere.
  if (passed?.reason === "ClusterLimit" && node.phase === "Ready" && podsToMove(node).length > 0) {
    const moved = pass.hasWorkLeft ? rehome(pass, { victims: [node], effort: "Quick" }) : undefined;
    if (!moved || moved.unschedulable.length > 0) {
      pass.keep(node, passedLimitHold(passed), `it expired at ${timeText(deadline)}`);
      return;
    }
    pass.accept([], [moved]);
  }
  force(pass, node, "Expired", `Node ${node.name} expired at ${timeText(deadline)}.`);
}

function scaleIn(pass: Pass, pool: NodePool, members: readonly Node[], replicas: number): void {
  const isLeaving = (node: Node): boolean =>
    node.phase === "Deleting" || pass.isTaken(node.name) || (movePartOf(node)?.role ?? "Replacement") !== "Replacement";
  const staying = members.filter((node) => !isLeaving(node));
  const rank = (node: Node): number => (node.registered ? restartWeightOf(node) : -1);
  let excess = staying.length - replicas;
  if (excess <= 0) return;
  const although = `NodePool/${pool.name} has more nodes than its ${counted(replicas, "replica")}`;
  const holds = staying.map((node) => ({ node, hold: nodeProtection(node) ?? podHold(pass.actual, node, "Empty") }));
  holds.sort((a, b) => Number(!!a.hold) - Number(!!b.hold) || rank(a.node) - rank(b.node));
  for (const { node, hold } of holds) {
    if (excess === 0) break;
    if (hold) {
      pass.keep(node, hold, although);
      continue;
    }
    force(pass, node, podsToMove(node).length === 0 ? "Empty" : "Underutilized", `${although}.`);
    excess--;
  }
}

export function forceRemovals(pass: Pass): void {
  for (const pool of pass.actual.nodePools) {
    const members = pass.actual.nodes.filter(({ owner }) => owner.kind === "NodePool" && owner.name === pool.name);
    repair(pass, pool, members);
    for (const node of members) if (node.phase !== "Deleting" && !pass.isTaken(node.name)) expire(pass, pool, node);
    if (pool.replicas !== undefined) scaleIn(pass, pool, members, pool.replicas);
  }
}
