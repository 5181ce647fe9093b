import { PODS } from "../../../api/core/kinds.ts";
import { NODE_CLAIMS } from "../../../api/node-claim.ts";
import { recheckMove } from "../../../decide/disrupt/recheck.ts";
import { formatMovePart, type MoveRecord, movePartOf } from "../../../model/move-record.ts";
import type { Node } from "../../../model/node.ts";
import { concurrently } from "../../concurrently.ts";
import type { Context } from "../../context.ts";
import { isLive } from "../../ownership.ts";
import { isActive } from "../../pod-state.ts";
import { setConditions } from "../../writes.ts";
import { removeClaim } from "../remove.ts";
import type { Fence } from "./fence.ts";
import { announce, CONCURRENT_WRITES, claimOf, isStaying, WAVE_MILLIS, writeParts } from "./members.ts";
import type { Patience } from "./patience.ts";
import { countFailure, countSaving, describeRemoval, metricName } from "./report.ts";
import { isCordoned } from "./taints.ts";

/** The time that the scheduler gets to see the taints, and the watch to show what it bound before that. */
const SETTLE_MILLIS = 1000;
/** Replacements are paid for, so a budget that is short for a moment is waited for rather than have them wasted. */
const PASSING_BLOCK_MILLIS = 2 * 60_000;
const PASSING_BLOCKS: ReadonlySet<string> = new Set(["PodDisruptionBudget", "Budget"]);

export interface Mover {
  readonly context: Context;
  readonly patience: Patience;
  readonly fence: Fence;
  /** Since when all has been set for a wave's drain, by the move's ID. */
  readonly readySince: Map<string, number>;
}

/** Whether its next step is to drain a wave. */
export function isDue(record: MoveRecord): boolean {
  if (!record.victims.some(isStaying)) return false;
  if (record.order === "DrainFirst") return true;
  return !lostReplacement(record) && record.launched.every(({ phase }) => phase === "Ready");
}

function lostReplacement({ order, replacements, launched }: MoveRecord): string | undefined {
  if (order === "DrainFirst") return undefined;
  return replacements.find((name) => !launched.some((node) => node.claim?.name === name && isStaying(node)));
}

/** Takes a move one step further, or back. Gives the time by which to look again, should nothing change. */
export async function advance(mover: Mover, record: MoveRecord): Promise<number> {
  const { context, readySince } = mover;
  const now = context.clock.nowMillis();
  const remaining = [...record.victims, ...record.laterVictims].filter(isStaying);
  if (!isDue(record)) readySince.delete(record.id);
  if (remaining.length === 0) return finish(mover, record);

  const lost = lostReplacement(record);
  if (lost) return undo(mover, record, `Its replacement ${lost} did not start, or is gone.`, remaining);
  if (now >= record.deadlineMillis) {
    const late = record.launched.find(({ phase }) => phase !== "Ready");
    const problem = late ? `Its replacement ${late.name} was not ready in time.` : "Its turn did not come in time.";
    return undo(mover, record, problem, late ? remaining : []);
  }
  if (isDue(record)) return drainWave(mover, record);
  for (const node of record.launched.filter(({ phase }) => phase === "Starting")) {
    const claim = claimOf(context, node);
    const message = "The nodes that it replaces are drained once it is ready";
    if (claim) context.events.record(claim, "Normal", "DisruptionWaitingReadiness", message);
  }
  return record.deadlineMillis;
}

async function drainWave(mover: Mover, record: MoveRecord): Promise<number> {
  const { context, readySince } = mover;
  const { clock, view } = context;
  const victims = record.victims.filter(isStaying);
  if (!victims.every((node) => isCordoned(context, node))) {
    readySince.delete(record.id);
    return record.deadlineMillis;
  }
  const since = readySince.get(record.id) ?? clock.nowMillis();
  readySince.set(record.id, since);
  if (clock.nowMillis() < since + SETTLE_MILLIS) return since + SETTLE_MILLIS;

  let blocks = recheckMove(view.snapshot(), record.id);
  if (blocks.length === 0) {
    if (await hidesPods(context, victims)) return clock.nowMillis() + SETTLE_MILLIS;
    blocks = recheckMove(view.snapshot(), record.id);
  }
  const [block] = blocks;
  if (block) {
    const mayPass = record.launched.length > 0 && blocks.every(({ reason }) => PASSING_BLOCKS.has(reason));
    if (mayPass && clock.nowMillis() < since + PASSING_BLOCK_MILLIS) return since + PASSING_BLOCK_MILLIS;
    const blocked = victims.filter(({ name }) => blocks.some(({ node }) => node === name));
    return undo(mover, record, block.message, blocked);
  }

  await extendDeadlines(context, record);
  const { reason } = record;
  const message = describeRemoval(record);
  await concurrently(victims, CONCURRENT_WRITES, async (node) => {
    const claim = claimOf(context, node);
    const why = { reason, metric: metricName(reason), event: "DisruptionTerminating", message };
    if (isLive(claim)) await removeClaim(context, claim, why);
  });
  if (!record.laterVictims.some(isStaying)) countSaving(context, record);
  readySince.delete(record.id);
  return record.deadlineMillis;
}

/** Whether the server knows of pods on these nodes that the watch has yet to show. One of them may be protected. */
async function hidesPods({ cluster }: Context, nodes: readonly Node[]): Promise<boolean> {
  let hidden = false;
  await concurrently(nodes, CONCURRENT_WRITES, async ({ name }) => {
    for (const pod of await cluster.list(PODS, { fieldSelector: `spec.nodeName=${name}` })) {
      if (isActive(pod) && cluster.cache(PODS).get(pod.metadata)?.spec.nodeName !== name) hidden = true;
    }
  });
  return hidden;
}

/** Replacements that were slow to boot must not leave the drain without time. */
function extendDeadlines(context: Context, { victims, launched }: MoveRecord): Promise<void> {
  const now = context.clock.nowMillis();
  const isShort = (node: Node): boolean => (movePartOf(node)?.deadlineMillis ?? now) < now + WAVE_MILLIS / 2;
  return writeParts(context, [...victims.filter(isStaying), ...launched].filter(isShort), (node) => {
    const part = movePartOf(node);
    return part ? formatMovePart({ ...part, deadlineMillis: now + WAVE_MILLIS }) : null;
  });
}

/** Hands the replacements over to the scheduler, once the pods that they were kept for have come. */
async function finish({ context, fence }: Mover, record: MoveRecord): Promise<number> {
  const now = context.clock.nowMillis();
  if (now < record.deadlineMillis) {
    const draining = record.victims.some(({ pods }) => pods.some(({ role }) => role === "Workload"));
    if (draining || record.launched.some(({ phase }) => phase === "Starting")) return record.deadlineMillis;
    if (fence.awaitsSuccessors && record.launched.length > 0) return fence.upUntilMillis;
  }
  // A drain that is stuck gives up its places, but not the slot that its replacement is waiting for.
  const stuck = now >= record.deadlineMillis && record.order !== "DrainFirst" ? record.victims : [];
  await writeParts(context, [...record.launched, ...record.laterVictims, ...stuck], () => null);
  return now < record.deadlineMillis ? record.deadlineMillis : Number.POSITIVE_INFINITY;
}

/** Takes the nodes that are not being drained yet out of the move. Their taints follow. */
async function undo(mover: Mover, record: MoveRecord, problem: string, culprits: readonly Node[]): Promise<number> {
  const { context, patience, readySince } = mover;
  const { cluster, clock, log } = context;
  const spared = [...record.victims, ...record.laterVictims].filter(isStaying);
  // One that is ready may be of use, and if it stays empty, consolidation removes it within the budgets.
  const isUnwanted = (node: Node): boolean =>
    node.phase === "Starting" && node.expectedPods.length === 0 && !node.pods.some(({ role }) => role === "Workload");
  for (const node of record.victims.every(isStaying) ? record.launched.filter(isUnwanted) : []) {
    const claim = claimOf(context, node);
    if (isLive(claim)) await cluster.delete(NODE_CLAIMS, claim.metadata, { uid: claim.metadata.uid });
  }
  for (const claim of spared.map((node) => claimOf(context, node)).filter(isLive)) {
    await setConditions(context, NODE_CLAIMS, claim, [], ["DisruptionReason"]);
  }
  await writeParts(context, spared, () => null);

  readySince.delete(record.id);
  patience.failed(
    culprits.map(({ name }) => name),
    problem,
    clock.nowMillis(),
  );
  countFailure(context, record);
  log.warn({ move: record.id, nodes: spared.map(({ name }) => name), why: problem }, "undid a move");
  for (const node of spared) announce(context, node, "DisruptionCancelled", `The move was undone. ${problem}`, true);
  // Not at once: a lagging watch may go on showing the move on a NodeClaim that is gone.
  return clock.nowMillis() + SETTLE_MILLIS;
}
