import { PODS } from "../../../api/core/kinds.ts";
import { keyOf, millisOf, timestampOf } from "../../../api/core/meta.ts";
import type { NodeObject } from "../../../api/core/node.ts";
import type { PodObject } from "../../../api/core/pod.ts";
import type { PodDisruptionBudgetObject } from "../../../api/core/workload.ts";
import { hasStatus } from "../../../kube/api-server.ts";
import { selectorOf, selects } from "../../../model/requirements.ts";
import { type Backoff, backoffMillis } from "../../../runtime/backoff.ts";
import { messageOf } from "../../../runtime/log.ts";
import type { Context } from "../../context.ts";
import {
  forcedAtMillis,
  holdsUpDrain,
  largestFirst,
  nextToLeave,
  protectedUntilMillis,
  stuckAtMillis,
} from "./drain-order.ts";
import { restartInsteadOfEvicting } from "./no-downtime.ts";

/** A budget that frees wakes the drain at once, so this only has to catch what no watch shows. */
const RETRY: Backoff = { firstMillis: 1000, longestMillis: 60_000 };
/** The time that the watch gets to show a call's effect, before the call is repeated. */
const ECHO_MILLIS = 5000;
/** How long past the deadline a pod that cannot be deleted keeps its node. */
const OVERTIME_MILLIS = 60_000;

interface Attempt {
  readonly pod: PodObject;
  readonly refusals: number;
  readonly notBeforeMillis: number;
}

/** What one node's drain remembers between passes. Losing it costs a few repeated calls. */
export interface Drain {
  /** By pod UID. */
  readonly attempts: Map<string, Attempt>;
}

export interface DrainRequest {
  readonly node: NodeObject;
  /** Infinite without a `terminationGracePeriod`. */
  readonly deadlineMillis: number;
  readonly reason: string;
  /** Whether the node can be counted on to outlast a rollout. */
  readonly unhurried: boolean;
}

export interface DrainProgress {
  readonly podsLeft: number;
  readonly nextMillis: number;
}

/** Lets the refused evictions under a budget be tried at once. False where there are none. */
export function retryRefused({ attempts }: Drain, budget: PodDisruptionBudgetObject): boolean {
  const covers = ({ metadata }: PodObject): boolean =>
    metadata.namespace === budget.metadata.namespace &&
    selects(selectorOf(budget.spec?.selector), metadata.labels ?? {});
  const refused = [...attempts].filter(([, { refusals, pod }]) => refusals > 0 && covers(pod));
  for (const [uid, attempt] of refused) attempts.set(uid, { ...attempt, notBeforeMillis: 0 });
  return refused.length > 0;
}

/** Evicts what may be evicted now, and deletes what the deadline leaves no time for. */
export async function drainPass(context: Context, drain: Drain, request: DrainRequest): Promise<DrainProgress> {
  const pods = await podsToDrain(context, request.node.metadata.name);
  const inTurn = new Set(nextToLeave(pods));
  const { clock, events, signal } = context;
  const { node, deadlineMillis } = request;

  async function see(pod: PodObject): Promise<number> {
    const forcedAt = forcedAtMillis(pod, deadlineMillis);
    if (clock.nowMillis() >= forcedAt) return force(context, pod, request);
    if (pod.metadata.deletionTimestamp) return Math.min(forcedAt, stuckAtMillis(pod));
    return inTurn.has(pod) ? Math.min(forcedAt, await evict(context, drain, pod, request)) : forcedAt;
  }

  let [podsLeft, nextMillis] = [pods.length, Number.POSITIVE_INFINITY];
  for (const pod of largestFirst(pods)) {
    if (signal.aborted) break;
    try {
      nextMillis = Math.min(nextMillis, await see(pod));
    } catch (error) {
      // A webhook may refuse for good. That must hold up neither the other pods nor the deadline.
      events.record(
        node,
        "Warning",
        "FailedDraining",
        `Pod ${keyOf(pod.metadata)} cannot be moved: ${messageOf(error)}`,
      );
      if (clock.nowMillis() >= deadlineMillis + OVERTIME_MILLIS) podsLeft--;
      nextMillis = Math.min(nextMillis, clock.nowMillis() + ECHO_MILLIS);
    }
  }
  return { podsLeft, nextMillis };
}

async function podsToDrain({ view, cluster, clock }: Context, nodeName: string): Promise<PodObject[]> {
  const counts = (pod: PodObject): boolean => holdsUpDrain(pod, clock.nowMillis());
  const known = [...view.store.podsOn(nodeName)].filter(counts);
  if (known.length > 0) return known;
  // A pod that a lagging watch hides would die with the instance, whatever its budget says.
  return (await cluster.list(PODS, { fieldSelector: `spec.nodeName=${nodeName}` })).filter(counts);
}

/** Gives the time at which to look at the pod again. */
async function evict(context: Context, drain: Drain, pod: PodObject, request: DrainRequest): Promise<number> {
  const { cluster, clock, events, log } = context;
  const { name, namespace, uid = keyOf(pod.metadata) } = pod.metadata;
  const attempt = drain.attempts.get(uid) ?? { pod, refusals: 0, notBeforeMillis: 0 };
  const blocked = (why: string): void =>
    events.record(request.node, "Warning", "FailedDraining", `Pod ${keyOf(pod.metadata)} cannot be evicted: ${why}`);

  const protectedUntil = protectedUntilMillis(pod);
  if (clock.nowMillis() < protectedUntil) {
    blocked("it has the annotation karpenter.sh/do-not-disrupt");
    return protectedUntil;
  }
  if (clock.nowMillis() < attempt.notBeforeMillis) return attempt.notBeforeMillis;
  const sparedUntil = request.unhurried ? await restartInsteadOfEvicting(context, pod) : 0;
  if (clock.nowMillis() < sparedUntil) return sparedUntil;

  let refusals = 0;
  try {
    await cluster.evict({ name, namespace, uid: pod.metadata.uid });
    events.record(pod, "Normal", "Evicted", `Evicted from node ${request.node.metadata.name}: ${request.reason}`);
    log.debug({ pod: keyOf(pod.metadata), node: pod.spec.nodeName, reason: request.reason }, "evicted a pod");
  } catch (error) {
    // 404 and 409: it is gone, or another pod has its name.
    if (!hasStatus(error, 404, 409)) refusals = attempt.refusals + 1;
    // A budget that lets pods go one by one refuses all the time, and that is no news.
    if (refusals > 0 && (!hasStatus(error, 429) || backoffMillis(RETRY, refusals) >= RETRY.longestMillis)) {
      blocked(messageOf(error));
    }
  }
  const notBeforeMillis = clock.nowMillis() + (refusals > 0 ? backoffMillis(RETRY, refusals) : ECHO_MILLIS);
  drain.attempts.set(uid, { pod, refusals, notBeforeMillis });
  return notBeforeMillis;
}

/** Deletes the pod, past any budget or annotation, with the time that is left as its grace period. */
async function force(context: Context, pod: PodObject, { deadlineMillis, reason }: DrainRequest): Promise<number> {
  const { cluster, clock, events, log } = context;
  const { name, namespace, uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
  const gracePeriodSeconds = Math.max(1, Math.floor((deadlineMillis - clock.nowMillis()) / 1000));
  const endsInTime = (millisOf(deletionTimestamp) ?? Number.POSITIVE_INFINITY) <= deadlineMillis;
  if (endsInTime || (deletionGracePeriodSeconds ?? Number.POSITIVE_INFINITY) <= gracePeriodSeconds) {
    return stuckAtMillis(pod);
  }
  try {
    await cluster.delete(PODS, { name, namespace }, { uid, gracePeriodSeconds });
    const message = `Deleted with ${gracePeriodSeconds}s of grace: its node ends at ${timestampOf(deadlineMillis)}`;
    events.record(pod, "Normal", "Disrupted", message);
    log.info({ pod: keyOf(pod.metadata), node: pod.spec.nodeName, reason, why: message }, "deleted a pod");
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
  return clock.nowMillis() + ECHO_MILLIS;
}
