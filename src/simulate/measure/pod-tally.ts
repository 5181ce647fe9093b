import { REPLICA_SETS } from "../../api/core/kinds.ts";
import { controllerOf } from "../../api/core/meta.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { Store } from "../api/store.ts";
import { JOBS } from "../controllers/jobs.ts";
import type { SimulationSummary, WorkloadOutcome } from "../result.ts";
import { rounded } from "./gauges.ts";

/** A pod that is steered to a waiting node takes a moment too. */
const NOTICEABLE_WAIT_SECONDS = 5;

type Outcome = { -readonly [Field in keyof WorkloadOutcome]: WorkloadOutcome[Field] };
type PodSummary = Pick<
  SimulationSummary,
  "podsCreated" | "podsDelayed" | "podsNeverPlaced" | "pendingSeconds" | "evictions"
>;

/** `namespace/name` of what a person would call the pod's workload: the Deployment, not its ReplicaSet. */
export function workloadOf(store: Store, pod: PodObject): string {
  const { namespace } = pod.metadata;
  const owner = controllerOf(pod);
  const kind = [REPLICA_SETS, JOBS].find((each) => each.kind === owner?.kind);
  const between = kind && owner && store.get(kind, { namespace, name: owner.name });
  return `${namespace}/${((between && controllerOf(between)) ?? owner ?? pod.metadata).name}`;
}

/** Waits and evictions, by workload. Times are from the start, and what ends before it is left out. */
export class PodTally {
  readonly #outcomes = new Map<string, Outcome>();
  readonly #waiting = new Map<string | undefined, { workload: string; sinceMillis: number }>();
  readonly #waitsSeconds: number[] = [];
  #neverPlaced = 0;

  created(pod: PodObject, workload: string, atMillis: number): void {
    this.#waiting.set(pod.metadata.uid, { workload, sinceMillis: Math.max(atMillis, 0) });
  }

  waitEnded(uid: string | undefined, atMillis: number, placed: boolean): void {
    const wait = this.#waiting.get(uid);
    this.#waiting.delete(uid);
    if (!wait || atMillis < 0) return;
    const seconds = (atMillis - wait.sinceMillis) / 1000;
    const outcome = this.#outcomeOf(wait.workload);
    outcome.podsCreated++;
    outcome.pendingSeconds = rounded(outcome.pendingSeconds + seconds);
    outcome.longestPendingSeconds = Math.max(outcome.longestPendingSeconds, seconds);
    this.#waitsSeconds.push(seconds);
    if (!placed) this.#neverPlaced++;
  }

  evicted(workload: string, atMillis: number): void {
    if (atMillis >= 0) this.#outcomeOf(workload).evictions++;
  }

  /** Ends the waits that still go on. The most disturbed workloads come first. */
  finish(atMillis: number): { summary: PodSummary; workloads: WorkloadOutcome[] } {
    for (const uid of this.#waiting.keys()) this.waitEnded(uid, atMillis, false);
    const waits = Float64Array.from(this.#waitsSeconds).sort();
    const percentile = (share: number): number => waits[Math.ceil(share * waits.length) - 1] ?? 0;
    const mean = rounded(waits.reduce((sum, wait) => sum + wait, 0) / (waits.length || 1));
    const workloads = [...this.#outcomes.values()];
    workloads.sort((a, b) => b.evictions - a.evictions || b.pendingSeconds - a.pendingSeconds);
    const summary = {
      podsCreated: waits.length,
      podsDelayed: waits.filter((wait) => wait > NOTICEABLE_WAIT_SECONDS).length,
      podsNeverPlaced: this.#neverPlaced,
      pendingSeconds: { mean, p50: percentile(0.5), p95: percentile(0.95), max: percentile(1) },
      evictions: workloads.reduce((sum, { evictions }) => sum + evictions, 0),
    };
    return { summary, workloads };
  }

  #outcomeOf(workload: string): Outcome {
    const fresh = { workload, podsCreated: 0, evictions: 0, pendingSeconds: 0, longestPendingSeconds: 0 };
    const outcome = this.#outcomes.get(workload) ?? fresh;
    this.#outcomes.set(workload, outcome);
    return outcome;
  }
}
