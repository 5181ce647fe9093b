import type { Node } from "../../model/node.ts";
import { gapsOn, podsBeyond, sharesOfFloor } from "./appraise.ts";
import { arrivalHold, consolidatableAtMillis, poolOf } from "./eligibility.ts";
import { counted, type Hold, perMonth } from "./hold.ts";
import { withPartners } from "./partners.ts";
import { type Candidate, namesOf, nodesOf, type Pass } from "./pass.ts";
import { podsToMove, restartWeightOf, sumOf } from "./pods.ts";
import { prospectOf } from "./prospect.ts";
import { costOfNodes, isHome, OUT_OF_WORK, rehome } from "./rehome.ts";
import { type Repack, repackNext, repackWhole } from "./repack.ts";
import { judge, requiredSaving, YOUTH_MILLIS } from "./worthwhile.ts";

/** Real packing ends about this far above the floor. */
const PACKING_LOSS = 0.03;
const MOST_FAILED_BATCHES = 3;

/** Like the pods that came lately, a node inside its `consolidateAfter` is left to settle. */
function isSettledHome(pass: Pass, node: Node): boolean {
  if (!isHome(pass, node)) return false;
  const pool = poolOf(pass.view, node);
  const settlesAtMillis = pool ? consolidatableAtMillis(pool, node) : 0;
  return settlesAtMillis <= pass.actual.nowMillis || settlesAtMillis === Infinity;
}

function accept(pass: Pass, { batch, launches, placements, savingPerHour }: Repack): void {
  const [now, later] = pass.withinBudgets(batch, "Underutilized");
  const pods = counted(
    sumOf(batch, ({ node }) => podsToMove(node).length),
    "pod",
  );
  const targets = [placements.length > 0 && "spare room", launches.length > 0 && counted(launches.length, "new node")];
  const from = batch.length === 1 ? `node ${batch[0]?.node.name}` : counted(batch.length, "node");
  pass.accept([
    {
      ...{ reason: "Underutilized", order: "LaunchFirst", victims: namesOf(now), laterVictims: namesOf(later) },
      ...{ launches, placements, savingPerHour },
      message: `Moving ${pods} from ${from} to ${targets.filter(Boolean).join(" and ")} saves ${perMonth(savingPerHour)}.`,
    },
  ]);
}

/** Those that cost well above what their pods are worth, the most waste for each restart first. */
function wasteful(pass: Pass, candidates: readonly Candidate[]): Candidate[] {
  const { settings } = pass.actual;
  const nodes = nodesOf(candidates);
  const worths = sharesOfFloor(pass.view, nodes, costOfNodes(settings, nodes));
  const scored = candidates.flatMap((candidate, index) => {
    const { node } = candidate;
    const waste = costOfNodes(settings, [node]) - (worths[index] ?? 0) * (1 + PACKING_LOSS);
    return waste > requiredSaving(pass.actual, [node])
      ? [{ candidate, score: waste / (1 + restartWeightOf(node)) }]
      : [];
  });
  return scored.sort((a, b) => b.score - a.score).map(({ candidate }) => candidate);
}

function repackAll(pass: Pass, all: readonly Candidate[], shunned: ReadonlySet<string>): void {
  const isHome = (node: Node): boolean => !shunned.has(node.name) && isSettledHome(pass, node);
  let queue = all;
  for (let failures = 0; failures < MOST_FAILED_BATCHES && pass.hasWorkLeft; ) {
    const current = new Set(pass.view.nodes);
    queue = queue.filter(({ node, pool }) => current.has(node) && pass.budget(pool, "Underutilized").nodes > 0);
    if (queue.length < 2) return;
    const { tried, repack } = repackNext(pass, queue, isHome);
    if (repack) accept(pass, repack);
    else failures++;
    const done = new Set(repack?.batch ?? tried);
    queue = queue.filter((each) => !done.has(each));
  }
}

/** The last resort, on a cluster that is otherwise still. */
function repackWithPartners(pass: Pass, queue: readonly Candidate[], free: ReadonlySet<Candidate>): void {
  if (queue.length === 0 || !pass.hasWorkLeft) return;
  const mayGo = (each: Candidate): boolean => free.has(each) && pass.budget(each.pool, "Underutilized").nodes > 0;
  const shunned = new Set(namesOf(queue));
  const others = [...free].filter((each) => !shunned.has(each.node.name) && mayGo(each));
  const batch = withPartners(pass, queue.filter(mayGo), others);
  const isHome = (node: Node): boolean => !shunned.has(node.name) && isSettledHome(pass, node);
  const repack = batch.length > 0 && repackWhole(pass, batch, isHome);
  if (repack) accept(pass, repack);
}

function examine(pass: Pass, candidate: Candidate, isHome: (node: Node) => boolean): Hold | undefined {
  const budget = pass.budget(candidate.pool, "Underutilized");
  if (budget.nodes === 0) return budget.hold;
  if (!pass.hasWorkLeft) return OUT_OF_WORK;
  const victims = [candidate.node];
  const verdict = judge(pass.actual, victims, rehome(pass, { victims, canReceive: isHome, effort: "Quick" }));
  if ("problem" in verdict) return verdict;
  accept(pass, { ...verdict, batch: [candidate] });
  return undefined;
}

/** One node at a time: its pods into spare room, or onto cheaper nodes. Gives every other node its reason. */
function consolidateSingly(pass: Pass, shunned: ReadonlySet<string>): void {
  const isHome = (node: Node): boolean => !shunned.has(node.name) && isSettledHome(pass, node);
  const candidates = pass.candidates();
  const gaps = candidates.length > 0 ? gapsOn(pass.view.nodes.filter(isHome)) : [];
  const hopeful = candidates.flatMap((candidate) => {
    const { node } = candidate;
    // A repack of this pass may be filling it.
    const filling = arrivalHold(node);
    if (filling) {
      pass.keep(node, filling);
      return [];
    }
    const prospect = prospectOf(pass.view, node, podsBeyond(gaps, [node]));
    if (typeof prospect === "number") return [{ candidate, score: prospect / (1 + restartWeightOf(node)) }];
    pass.kept.set(node.name, prospect);
    return [];
  });
  hopeful.sort((a, b) => b.score - a.score);
  const received = new Set<string>();
  for (const { candidate } of hopeful) {
    if (received.has(candidate.node.name)) continue;
    const hold = examine(pass, candidate, isHome);
    if (hold) pass.keep(candidate.node, hold);
    else for (const { node } of pass.moves.at(-1)?.placements ?? []) received.add(node);
  }
}

/** Gives the wasteful nodes that are left for later moves. */
export function consolidate(pass: Pass): readonly string[] {
  const free = new Set<Candidate>();
  const soon = pass.candidates().filter((candidate) => {
    const { node, pool } = candidate;
    const empty = podsToMove(node).length === 0;
    if (!empty && consolidatableAtMillis(pool, node) < Infinity) pass.revisitAt(node.createdAtMillis + YOUTH_MILLIS);
    // Once it has settled, it can take the pods of others.
    pass.revisitAt(consolidatableAtMillis(pool, node));
    const hold = pass.holdOn(candidate, empty ? "Empty" : "Underutilized");
    const budget = empty && !hold ? pass.budget(pool, "Empty").hold : undefined;
    const reason = hold ?? budget;
    if (reason) pass.keep(node, reason, empty && hold?.reason !== "ExpectedPods" ? "it is empty" : undefined);
    else free.add(candidate);
    // A node that is held only for the moment will be wanted soon, so it takes no pods meanwhile.
    return !empty && (!hold || (hold.passing && hold.reason !== "ExpectedPods"));
  });
  const queue = soon.length > 0 ? wasteful(pass, soon) : [];
  const shunned = new Set(namesOf(queue));
  const before = pass.moves.length;
  repackAll(
    pass,
    queue.filter((candidate) => free.has(candidate)),
    shunned,
  );
  if (pass.moves.length === before && pass.records.length === 0) repackWithPartners(pass, queue, free);
  // While wasteful nodes are being repacked, pods that were moved onto one would move twice.
  const repacking =
    pass.moves.length > before ||
    pass.records.some(({ reason, replacements }) => reason === "Underutilized" && replacements.length > 0);
  consolidateSingly(pass, repacking ? shunned : new Set());
  return repacking ? [...shunned] : [];
}
