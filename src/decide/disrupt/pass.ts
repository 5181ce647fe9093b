import type { Kept, Move, RemovalReason } from "../../model/move.ts";
import { type MoveRecord, movePartOf } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { arrivalHold, drainHold, policyHold, poolOf } from "./eligibility.ts";
import { closed, withArrivals, withNodes } from "./fork.ts";
import { type Hold, keptBy } from "./hold.ts";
import { type BudgetRoom, budgetRoom } from "./node-budgets.ts";
import { rolloutHold } from "./protection.ts";

/** A ready node of a NodePool. */
export interface Candidate {
  readonly node: Node;
  readonly pool: NodePool;
}

/** What only a running controller knows. The maps are by node name. */
export interface DisruptionOptions {
  /** Nodes that are no candidates for voluntary moves, each with its reason. */
  readonly held?: ReadonlyMap<string, Kept>;
  /** Nodes whose pods are not moved merely to save money. */
  readonly resting?: ReadonlyMap<string, Hold>;
  /** Savings will be decided again before any starts, so it is enough to know which nodes could go. */
  readonly sketch?: boolean;
}

export const nodesOf = (candidates: readonly Candidate[]): Node[] => candidates.map(({ node }) => node);
export const namesOf = (candidates: readonly Candidate[]): string[] => candidates.map(({ node }) => node.name);

/** Pods that one pass may hand to the packer, over all its tries. */
const WORK_PER_PASS = 6000;

/** One run over the cluster. Each move that it accepts changes the view from which the next is planned. */
export class Pass {
  /** The cluster as it is. */
  readonly actual: Snapshot;
  readonly records: readonly MoveRecord[];
  readonly moves: Move[] = [];
  readonly kept = new Map<string, Kept>();
  /** Nodes that are to be replaced, now or soon, and so take no moved pod. */
  readonly doomed = new Set<string>();
  /** The cluster once provisioning and every move so far are done, but with the victims still counted. */
  view: Snapshot;
  #workLeft = WORK_PER_PASS;
  #revisitAtMillis = Infinity;
  readonly #options: DisruptionOptions;
  readonly #taken = new Set<string>();
  readonly #started = new Map<string, number>();
  readonly #rooms = new Map<string, BudgetRoom>();
  readonly #actualNodes: ReadonlyMap<string, Node>;

  constructor(actual: Snapshot, records: readonly MoveRecord[], options: DisruptionOptions) {
    this.actual = actual;
    this.records = records;
    this.view = actual;
    this.#options = options;
    this.#actualNodes = new Map(actual.nodes.map((node) => [node.name, node]));
  }

  get revisitAtMillis(): number {
    return this.#revisitAtMillis;
  }

  get isSketch(): boolean {
    return this.#options.sketch ?? false;
  }

  get hasWorkLeft(): boolean {
    return this.#workLeft > 0;
  }

  spend(work: number): void {
    this.#workLeft -= work;
  }

  revisitAt(millis: number | undefined): void {
    if (millis !== undefined && millis > this.actual.nowMillis) {
      this.#revisitAtMillis = Math.min(this.#revisitAtMillis, millis);
    }
  }

  /** Whether the node exists, is ready and has no part in any move. */
  isFree(node: Node): boolean {
    return node.phase === "Ready" && !this.#taken.has(node.name) && !movePartOf(node);
  }

  isTaken(name: string): boolean {
    return this.#taken.has(name);
  }

  heldBy(name: string): Kept | undefined {
    return this.#options.held?.get(name);
  }

  restHold({ name }: Node, reason: RemovalReason): Hold | undefined {
    return reason === "Underutilized" ? this.#options.resting?.get(name) : undefined;
  }

  /** Those that no earlier step has moved or given a reason to stay. */
  candidates(): Candidate[] {
    const candidates: Candidate[] = [];
    for (const node of this.view.nodes) {
      if (this.kept.has(node.name) || this.heldBy(node.name) || !this.isFree(node)) continue;
      const pool = poolOf(this.view, node);
      if (pool) candidates.push({ node, pool });
    }
    return candidates;
  }

  /** Why a candidate may not leave for that reason, node budgets aside. */
  holdOn({ node, pool }: Candidate, reason: RemovalReason): Hold | undefined {
    const optional = reason === "Empty" || reason === "Underutilized" || reason === "MakeRoom";
    const policy = optional ? policyHold(pool, node, reason, this.actual.nowMillis) : undefined;
    if (policy && !policy.passing) return policy;
    const drain = drainHold(this.actual, node, reason);
    if (drain && !drain.passing) return drain;
    const rest = this.restHold(node, reason);
    if (rest) return rest;
    const rollout = reason === "Underutilized" ? rolloutHold(this.actual, node) : undefined;
    return policy ?? drain ?? rollout ?? arrivalHold(node);
  }

  keep(node: Node, hold: Hold, although?: string): void {
    this.revisitAt(hold.untilMillis);
    this.kept.set(node.name, keptBy(node, hold, although));
  }

  budget(pool: NodePool, reason: RemovalReason): BudgetRoom {
    const key = `${reason} ${pool.name}`;
    const room = this.#rooms.get(key) ?? budgetRoom(this.actual, pool, reason);
    this.#rooms.set(key, room);
    this.revisitAt(room.changesAtMillis);
    return { ...room, nodes: Math.max(0, room.nodes - (this.#started.get(pool.name) ?? 0)) };
  }

  /** Splits candidates, in order, into those that the budgets let start now and the rest. */
  withinBudgets<T extends Candidate>(candidates: readonly T[], reason: RemovalReason): [now: T[], later: T[]] {
    const left = new Map<NodePool, number>();
    const split: [T[], T[]] = [[], []];
    for (const candidate of candidates) {
      const room = left.get(candidate.pool) ?? this.budget(candidate.pool, reason).nodes;
      left.set(candidate.pool, room - 1);
      split[room > 0 ? 0 : 1].push(candidate);
    }
    return split;
  }

  /** Notes a move whose effects the view already has. */
  note(move: Move): void {
    this.moves.push(move);
    for (const name of [...move.victims, ...move.laterVictims]) this.#taken.add(name);
    for (const name of move.victims) {
      this.kept.delete(name);
      const node = this.#actualNodes.get(name);
      // An unready node counts against the budgets already.
      if (node?.owner.kind !== "NodePool" || node.phase !== "Ready" || movePartOf(node)?.role === "Victim") continue;
      this.#started.set(node.owner.name, (this.#started.get(node.owner.name) ?? 0) + 1);
    }
  }

  /** `arrivals` is given where the view has some of the moves' placements already. */
  accept(moves: readonly Move[], arrivals: readonly Pick<Move, "launches" | "placements">[] = moves): void {
    for (const move of moves) this.note(move);
    const launches = arrivals.flatMap((each) => each.launches);
    const placements = arrivals.flatMap((each) => each.placements);
    const leaving = new Set(moves.flatMap((move) => [...move.victims, ...move.laterVictims]));
    this.view = withNodes(withArrivals(this.view, { launches, placements }), leaving, closed);
  }
}
