import type { Disruption, Kept, Move } from "../../../model/move.ts";
import { type Backoff, backoffMillis } from "../../../runtime/backoff.ts";

/** A saving has to last this long before it is acted on: a node that is empty between two jobs is no waste. */
const CONFIRM_MILLIS = 15_000;
/** In a cluster that never stops changing, a move's nodes may never be the same twice. */
const LONGEST_CONFIRM_MILLIS = 60_000;
const AFTER_FAILURE: Backoff = { firstMillis: 60_000, longestMillis: 60 * 60_000 };

/** Nodes that are left alone for now, and when the first of them is free again. */
interface Held {
  readonly nodes: ReadonlyMap<string, Kept>;
  readonly untilMillis: number;
}

interface Setback {
  readonly failures: number;
  readonly untilMillis: number;
  readonly problem: string;
}

/** Knows which moves are too new to trust and which nodes failed to move lately. A restart only forgives them. */
export class Patience {
  #proposedSince = new Map<string, number>();
  readonly #setbacks = new Map<string, Setback>();

  notice({ moves, leaving }: Disruption, nowMillis: number): void {
    const proposed = [...moves.flatMap((move) => [...move.victims, ...move.laterVictims]), ...leaving];
    this.#proposedSince = new Map(proposed.map((name) => [name, this.#proposedSince.get(name) ?? nowMillis]));
  }

  /** False where no saving could start now, whichever nodes a decision proposed. */
  mayConfirm(nowMillis: number): boolean {
    return [...this.#proposedSince.values()].some((since) => since + CONFIRM_MILLIS <= nowMillis);
  }

  /** When a move of the decision last noticed may start, if it is still proposed then. */
  startAtMillis({ reason, continues, victims }: Move): number {
    if (continues || (reason !== "Empty" && reason !== "Underutilized")) return 0;
    const since = victims.map((name) => this.#proposedSince.get(name) ?? 0);
    return Math.min(Math.max(...since) + CONFIRM_MILLIS, Math.min(...since) + LONGEST_CONFIRM_MILLIS);
  }

  failed(nodeNames: readonly string[], problem: string, nowMillis: number): void {
    for (const name of nodeNames) {
      const failures = (this.#setbacks.get(name)?.failures ?? 0) + 1;
      this.#setbacks.set(name, { failures, problem, untilMillis: nowMillis + backoffMillis(AFTER_FAILURE, failures) });
    }
  }

  held(nowMillis: number): Held {
    const nodes = new Map<string, Kept>();
    let first = Number.POSITIVE_INFINITY;
    for (const [node, { untilMillis, problem }] of this.#setbacks) {
      if (nowMillis > untilMillis + AFTER_FAILURE.longestMillis) this.#setbacks.delete(node);
      if (nowMillis >= untilMillis) continue;
      const message = `The last move of node ${node} was undone, and will be tried again later. ${problem}`;
      nodes.set(node, { node, reason: "MoveFailed", message });
      first = Math.min(first, untilMillis);
    }
    return { nodes, untilMillis: first };
  }
}
