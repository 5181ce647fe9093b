import { PODS } from "../../api/core/kinds.ts";
import { decideProvisioning } from "../../decide/decide.ts";
import type { Provisioning } from "../../model/decision.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { backoffMillis } from "../../runtime/backoff.ts";
import type { Context } from "../context.ts";
import { EVENT_REPEAT_MILLIS } from "../events.ts";
import { gauge, timeDecision } from "../metrics.ts";
import { isUnschedulable } from "../pod-state.ts";
import { watch, workQueue } from "../watch.ts";
import { type BatchWindow, questionOf, withOnePassOfPods } from "./batch.ts";

/** Carries out a decision. After a rejection it is made again, with back-off. */
export type Act = (snapshot: Snapshot, decision: Provisioning) => Promise<void>;

/** How long other changes than a new question wait for a pass. */
const CHURN_MILLIS = 10_000;
/** Short, since one pool whose NodeClaims are refused holds up the pods of all others by this much. */
const BACKOFF = { firstMillis: 1000, longestMillis: 10_000 };
const PASS = "pass";

/** Gathers pending pods into batches, and decides on each. Passes never overlap, so each sees what the last one made. */
export function runProvisioning(context: Context, window: BatchWindow, act: Act): Promise<void> {
  const { clock, view } = context;
  let batch: { firstMillis: number; lastMillis: number } | undefined;
  let last: { millis: number; question: readonly unknown[] } | undefined;
  let failed = { times: 0, retryAtMillis: 0 };
  let lastFailures = "";
  /** Pods that found no place, while more are pending than one pass takes. */
  const tried = new Set<string>();

  async function reconcile(): Promise<number | undefined> {
    const now = clock.nowMillis();
    // A failed pass itself changes the view, by taking and returning slots, so the queue's back-off is not enough.
    if (now < failed.retryAtMillis) return failed.retryAtMillis;
    const closesAt = batch && Math.min(batch.lastMillis + window.idleMillis, batch.firstMillis + window.maxMillis);
    if (closesAt !== undefined && now < closesAt) return closesAt;
    batch = undefined;
    const whole = view.snapshot();
    const question = questionOf(whole);
    if (last && now < last.millis + CHURN_MILLIS && last.question.every((part, index) => part === question[index])) {
      return last.millis + CHURN_MILLIS;
    }
    last = undefined;
    const snapshot = withOnePassOfPods(whole, tried);
    const decision = timeDecision(context, "provisioner", () => decideProvisioning(snapshot));
    report(decision);
    await carryOut(snapshot, decision);
    if (snapshot !== whole) {
      for (const { id } of snapshot.pending) tried.add(id);
      if (whole.pending.some(({ id }) => !tried.has(id))) return clock.nowMillis() + window.idleMillis;
    }
    tried.clear();
    last = { millis: clock.nowMillis(), question };
    return revisitAtMillis(whole, clock.nowMillis());
  }

  async function carryOut(snapshot: Snapshot, decision: Provisioning): Promise<void> {
    try {
      await act(snapshot, decision);
      failed = { times: 0, retryAtMillis: 0 };
    } catch (error) {
      const times = failed.times + 1;
      failed = { times, retryAtMillis: clock.nowMillis() + backoffMillis(BACKOFF, times) };
      throw error;
    }
  }

  function report({ unschedulable }: Provisioning): void {
    const help = "Pods for which the last decision found no place.";
    gauge(context.metrics, "karpenter_scheduler_unschedulable_pods_count", help).set(unschedulable.length);
    const byReason: Record<string, number> = {};
    for (const { reason } of unschedulable) byReason[reason] = (byReason[reason] ?? 0) + 1;
    const [example] = unschedulable;
    const failures = JSON.stringify([byReason, example?.pod.id]);
    if (example && failures !== lastFailures) {
      context.log.warn({ byReason, pod: example.pod.id, detail: example.message }, "some pods have no place");
    }
    lastFailures = failures;
  }

  const queue = workQueue(context, {
    name: "provisioning",
    backoff: BACKOFF,
    reconcile,
  });
  const wake = (): void => queue.addAt(PASS, clock.nowMillis() + window.idleMillis);
  watch(context, PODS, (after, before) => {
    if (!isUnschedulable(after) || isUnschedulable(before)) return;
    batch = { firstMillis: batch?.firstMillis ?? clock.nowMillis(), lastMillis: clock.nowMillis() };
    queue.addAt(PASS, Math.min(batch.lastMillis + window.idleMillis, batch.firstMillis + window.maxMillis));
  });
  view.onChange(wake);
  wake();
  return queue.done;
}

/** With pods pending, time alone can matter: an event runs out, or the wait for Cluster Autoscaler ends. */
function revisitAtMillis({ pending, machinePools }: Snapshot, nowMillis: number): number | undefined {
  if (pending.length === 0) return undefined;
  return nowMillis + (machinePools.length > 0 ? CHURN_MILLIS : EVENT_REPEAT_MILLIS);
}
