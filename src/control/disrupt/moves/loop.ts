import { decideDisruption } from "../../../decide/decide.ts";
import { allowancesOf } from "../../../decide/limit/allowances.ts";
import type { Disruption, Kept } from "../../../model/move.ts";
import { type MoveRecord, movesUnderWay } from "../../../model/move-record.ts";
import type { Snapshot } from "../../../model/snapshot.ts";
import { messageOf } from "../../../runtime/log.ts";
import type { Context } from "../../context.ts";
import { timeDecision } from "../../metrics.ts";
import { withOnePassOfPods } from "../../provision/batch.ts";
import { workQueue } from "../../watch.ts";
import { advance, isDue, type Mover } from "./advance.ts";
import { Fence } from "./fence.ts";
import { Patience } from "./patience.ts";
import { keptReporter } from "./report.ts";
import { Restarts } from "./restarts.ts";
import { startMove } from "./start.ts";
import { syncTaints } from "./taints.ts";

/** The pause after a decision: at least so long, and so many times as long as the decision took. */
const PAUSE = { millis: 10_000, factor: 20 };
/** While a move is under way and more work waits for it. */
const SHORT_PAUSE = { millis: 2000, factor: 4 };
/** Changes come in bursts, and one pass serves them all. Between moves, it also lets the provisioner go first. */
const GATHER_MILLIS = { moving: 250, still: 2000 };
const RETRY_MILLIS = 5000;
const NEVER = Number.POSITIVE_INFINITY;
const NONE: ReadonlySet<string> = new Set();

/**
 * Decides which nodes should leave and sees each move through. One pass runs at a time and reads its own writes, so
 * moves that run side by side cannot spend a budget twice.
 */
export function moveLoop(context: Context): Promise<void> {
  const { view, clock, log, signal } = context;
  const mover: Mover = { context, patience: new Patience(), fence: new Fence(context), readySince: new Map() };
  const restarts = new Restarts(context);
  const reportKept = keptReporter(context);
  let changed = true;
  let moving = false;
  let leaving = NONE;
  let idle = NONE;
  let last = { endedAtMillis: -NEVER, tookMillis: 0, revisitAtMillis: NEVER, proposedMoves: false, leftWork: false };

  function decideAtMillis(): number {
    const { millis, factor } = moving && last.leftWork ? SHORT_PAUSE : PAUSE;
    const restedAt = last.endedAtMillis + Math.max(millis, factor * last.tookMillis);
    const revisitAt = Math.max(last.revisitAtMillis, last.endedAtMillis + Math.max(1000, last.tookMillis));
    // A decision that is due soon anyway serves the change too.
    return changed && restedAt + millis / 2 < revisitAt ? restedAt : revisitAt;
  }

  /** One failure stops nothing else. Gives the time by which to look again. */
  async function attempt(what: string, step: () => Promise<number>): Promise<number> {
    try {
      return signal.aborted ? NEVER : await step();
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, `could not ${what}; will try again`);
      return clock.nowMillis() + RETRY_MILLIS;
    }
  }

  async function decide(): Promise<number> {
    const snapshot = view.snapshot();
    changed = false;
    // Set first, so that a decision that throws is paced like any other.
    last = { ...last, endedAtMillis: snapshot.nowMillis, revisitAtMillis: snapshot.nowMillis + 60_000 };
    const failed = mover.patience.held(snapshot.nowMillis);
    const options = {
      held: new Map([...withoutClaims(snapshot), ...failed.nodes]),
      sketch: !mover.patience.mayConfirm(snapshot.nowMillis),
      resting: restarts.resting(snapshot.nowMillis),
    };
    // The decision solves for pending pods first, and a flood of them must not starve the Lease.
    const bounded = withOnePassOfPods(snapshot, NONE);
    const decision = timeDecision(context, "disruption", () => decideDisruption(bounded, options));
    const endedAtMillis = clock.nowMillis();
    mover.patience.notice(decision, endedAtMillis);
    reportKept(snapshot.nodes, decision.kept);
    leaving = new Set(decision.leaving);
    idle = new Set(decision.idle);

    let revisitAtMillis = Math.min(decision.revisitAtMillis, failed.untilMillis);
    for (const move of decision.moves) {
      const startAt = mover.patience.startAtMillis(move);
      const start = async (): Promise<number> => {
        if (await startMove(context, snapshot.nodes, move)) return NEVER;
        mover.patience.failed(move.victims, "Its replacements could not be created.", clock.nowMillis());
        return clock.nowMillis();
      };
      revisitAtMillis = Math.min(
        revisitAtMillis,
        startAt > snapshot.nowMillis ? startAt : await attempt("start a move", start),
      );
    }
    const tookMillis = endedAtMillis - snapshot.nowMillis;
    const proposedMoves = decision.moves.length > 0;
    last = { endedAtMillis, tookMillis, revisitAtMillis, proposedMoves, leftWork: leavesWork(snapshot, decision) };
    return NEVER;
  }

  async function taint(snapshot: Snapshot, records: readonly MoveRecord[]): Promise<number> {
    const { fence } = mover;
    const evicting = records.filter(({ places }) => places.length > 0);
    fence.watch(new Set(evicting.flatMap(({ victims }) => victims.map(({ name }) => name))));
    if (evicting.some(isDue)) fence.raise();
    const fenced = moving && clock.nowMillis() < fence.upUntilMillis;
    const gates = fenced ? fence.gates(snapshot) : { names: NONE, untilMillis: NEVER };
    await syncTaints(context, snapshot.nodes, { leaving: moving ? leaving : NONE, idle, fenced, gates: gates.names });
    return fenced ? Math.min(fence.upUntilMillis, gates.untilMillis) : NEVER;
  }

  async function pass(): Promise<number | undefined> {
    const decided = clock.nowMillis() >= decideAtMillis();
    if (decided) await attempt("decide on disruption", decide);
    const snapshot = view.snapshot();
    const records = movesUnderWay(snapshot.nodes);
    // Between two moves, only a decision can tell whether another follows.
    moving =
      records.some(({ deadlineMillis }) => deadlineMillis > snapshot.nowMillis) ||
      (moving && (!decided || last.proposedMoves));
    for (const id of mover.readySince.keys()) if (!records.some((each) => each.id === id)) mover.readySince.delete(id);

    let next = await attempt("taint a node", () => taint(snapshot, records));
    for (const record of records) next = Math.min(next, await attempt("advance a move", () => advance(mover, record)));
    return Math.min(next, decideAtMillis());
  }

  const queue = workQueue(context, { name: "moves", reconcile: pass });
  view.onChange(() => {
    changed = true;
    const now = clock.nowMillis();
    queue.addAt("", moving ? now + GATHER_MILLIS.moving : Math.max(decideAtMillis(), now + GATHER_MILLIS.still));
  });
  queue.add("");
  return queue.done;
}

/** Whether more could start as soon as a move frees a budget or a slot. */
function leavesWork(snapshot: Snapshot, { leaving, kept }: Disruption): boolean {
  if (snapshot.pending.length > 0 && allowancesOf(snapshot).length > 0) return true;
  const wanted = new Set(leaving);
  return kept.some(({ node, reason }) => reason === "Budget" || (reason !== "NoSaving" && wanted.has(node)));
}

/** Without a NodeClaim there is nowhere to record a move. */
function withoutClaims({ nodes }: Snapshot): [string, Kept][] {
  return nodes
    .filter(({ owner, claim, registered }) => owner.kind === "NodePool" && registered && !claim)
    .map(({ name }) => [name, { node: name, reason: "NoNodeClaim", message: `Node ${name} has no NodeClaim.` }]);
}
