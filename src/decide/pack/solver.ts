import type { Node } from "../../model/node.ts";
import { lookingAhead } from "./audit.ts";
import type { Board } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import type { Classifier } from "./classify.ts";
import { seatCompanions } from "./companions.ts";
import { type Demand, followsOthers, isWaiting, type Preference } from "./demand.ts";
import { ExistingNodes } from "./existing.ts";
import { type Effort, pack } from "./pack.ts";
import { bidsIn, canLaunchFor, type Tier, tiersOf } from "./tiers.ts";
import { enlarge, topUp } from "./top-up.ts";
import type { Topology } from "./topology.ts";
import { fitsIn, minus } from "./vector.ts";

export interface Problem {
  readonly board: Board;
  readonly topology: Topology;
  readonly classifier: Classifier;
  /** Grows as classes give up preferences. */
  readonly demands: Demand[];
  readonly canReceive: (node: Node) => boolean;
  readonly effort: Effort;
}

/** Bounds the passes over chains of pods that each wait for the one before. */
const MOST_PASSES = 16;

function podsLeft(demands: readonly Demand[]): number {
  return demands.reduce((sum, { left }) => sum + left, 0);
}

function mostUrgentFirst(a: Demand, b: Demand): number {
  return b.sample.shape.priority - a.sample.shape.priority || b.size - a.size;
}

/** Finds places for classes of pods: on existing nodes, then on planned ones, then on new ones. */
export class Solver {
  readonly #problem: Problem;
  readonly #board: Board;
  readonly #existing: ExistingNodes;
  readonly #tiers: readonly Tier[];

  constructor(problem: Problem) {
    this.#problem = problem;
    this.#board = problem.board;
    this.#existing = new ExistingNodes(problem.board, problem.canReceive);
    this.#tiers = tiersOf(problem.board, problem.demands);
  }

  /** Places the classes with all their preferences, then what is left of them with fewer and fewer. */
  serve(demands: readonly Demand[]): void {
    let waiting = this.#round(demands);
    for (;;) {
      const yielding = waiting.filter(({ preferences }) => preferences.length > 0);
      if (yielding.length === 0) return;
      // The pods that another would like to be near may yet get a place by giving up preferences of their own.
      const leaders = yielding.filter((demand) => !followsOthers(demand));
      const relaxed = (leaders.length > 0 ? leaders : yielding).map((demand) => this.#relax(demand));
      waiting = this.#round([...relaxed, ...waiting]);
    }
  }

  /** Uses only the nodes that exist or are planned. Tells whether it placed any pod. */
  squeezeIn(demands: readonly Demand[]): boolean {
    const before = podsLeft(demands);
    for (const demand of demands) this.#existing.fill(demand);
    this.#enlargeFor(demands);
    return podsLeft(demands) < before;
  }

  /** Gives the classes that still wait. */
  #round(given: readonly Demand[]): Demand[] {
    const demands = given.filter(isWaiting).sort(mostUrgentFirst);
    const trimmed = lookingAhead(this.#board, demands, () => this.#placeAll(demands));
    const all = trimmed.size === 0 ? demands : [...new Set([...demands, ...trimmed])].sort(mostUrgentFirst);
    if (trimmed.size > 0) this.#placeAll(all);
    return all.filter(isWaiting);
  }

  #placeAll(demands: readonly Demand[]): void {
    let waiting = demands.filter(isWaiting);
    for (let pass = 0; pass < MOST_PASSES && waiting.length > 0; pass++) {
      const before = podsLeft(waiting);
      this.#placeOnce(waiting);
      waiting = waiting.filter(isWaiting);
      if (podsLeft(waiting) === before || waiting.every(({ constraints }) => constraints.length === 0)) return;
    }
  }

  #placeOnce(demands: readonly Demand[]): void {
    const board = this.#board;
    const { effort } = this.#problem;
    for (const demand of demands) this.#existing.fill(demand);
    // The pods that these follow may have come after them.
    for (const demand of demands) if (followsOthers(demand)) this.#existing.fill(demand);
    const waiting = demands.filter(isWaiting);
    if (waiting.length === 0) return;
    seatCompanions(board, this.#tiers, waiting);
    for (const bin of board.launches) topUp(board, bin, waiting);
    for (const tier of this.#tiers) {
      const bids = bidsIn(board, tier, waiting);
      if (bids.length > 0) pack(board, bids, { keepsMinValues: tier.keepsMinValues, effort });
    }
    this.#enlargeFor(waiting);
  }

  #enlargeFor(demands: readonly Demand[]): void {
    const waiting = demands.filter(isWaiting);
    if (waiting.length === 0) return;
    for (const bin of [...this.#board.launches]) {
      if (bin.site.pool.replicas === undefined) enlarge(this.#board, bin, waiting);
      else topUp(this.#board, bin, waiting);
    }
  }

  #hasPlaceFor(demand: Demand): boolean {
    const board = this.#board;
    if (canLaunchFor(board, this.#tiers, demand) || this.#existing.hasRoomFor(demand)) return true;
    return [...board.launches].some(
      (bin) =>
        board.sitesFor(demand).has(bin.site) &&
        topologyRoom(demand.constraints, bin, 1) > 0 &&
        bin.site.frontier.some(
          ({ room, choice }) =>
            fitsIn(demand.requests, minus(room, bin.load)) && !board.ledger.shortfall(bin.site, choice, bin.charges),
        ),
    );
  }

  /** Moves a class's waiting pods to one that keeps, most important first, the preferences that can be met together. */
  #relax(demand: Demand): Demand {
    const { classifier, demands } = this.#problem;
    const kept: Preference[] = [];
    for (const preference of demand.preferences) {
      if (this.#hasPlaceFor(classifier.keeping(demand, [...kept, preference]))) kept.push(preference);
    }
    if (kept.length === demand.preferences.length) kept.pop();
    const relaxed = classifier.keeping(demand, kept);
    for (const pod of demand.pods.splice(-demand.left)) relaxed.left = relaxed.pods.push(pod);
    demand.left = 0;
    demands.push(relaxed);
    return relaxed;
  }
}
