import { NODES } from "../../api/core/kinds.ts";
import { keyOf } from "../../api/core/meta.ts";
import type { NodeObject, Taint } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import { PLANNED_PODS_ANNOTATION } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { messageOf } from "../../runtime/log.ts";
import { passedAtMillis } from "../claim/conditions.ts";
import { isRegistered } from "../claim/register.ts";
import type { Context } from "../context.ts";
import { counter } from "../metrics.ts";
import { isLive } from "../ownership.ts";
import { watch, workQueue } from "../watch.ts";
import { awaitsDaemon, daemonsKeptOff, neededDaemon } from "./daemons.ts";
import { LONGEST_WAIT_MILLIS, patienceEndsMillis, roomOn } from "./patience.ts";
import { heldUntilMillis, plannedPodsOf, unplanPods } from "./planned-pods.ts";
import { createRoster, type Roster } from "./roster.ts";
import { createSuspension, type Suspension } from "./suspension.ts";
import { isSteered, openNode, steeringTaint } from "./taint.ts";
import { isLetIn, letIn } from "./tolerations.ts";

/** How long a node that is not ready may be without a DaemonSet, in case it is waiting for that one. */
export const START_UP_MILLIS = 60_000;
/** How long a DaemonSet's room is guarded, once the node's own pods are bound, from those planned elsewhere. */
const DAEMON_GUARD_MILLIS = { keptOff: 30_000, awaited: 2 * 60_000 };
const GUARD_CHECK_MILLIS = 2000;

type Fallback = "PatchRefused" | "DaemonSetNeeded" | "NodeNotReady" | "PodsNotBound";

/** Keeps each new node for the pods that were planned on it, by a taint that only they tolerate. */
export class Steering {
  readonly done: Promise<void>;
  readonly #context: Context;
  readonly #roster: Roster;
  readonly #suspension: Suspension;
  /** NodeClaims for which a patch was refused. A new leader finds that out again. */
  readonly #refused = new Set<string>();
  readonly #guardedSince = new Map<string, number>();

  constructor(context: Context) {
    this.#context = context;
    const queue = workQueue(context, { name: "steering", concurrency: 16, reconcile: (name) => this.#reconcile(name) });
    this.#roster = createRoster(context, queue.add);
    this.#suspension = createSuspension(context);
    this.done = queue.done;
    watch(context, NODE_CLAIMS, (after, before) => {
      const name = (after ?? before)?.metadata.name ?? "";
      if (hasPlan(after) || hasPlan(before) || (after && isSteered(context.view.nodeOf(after)))) queue.add(name);
    });
    watch(context, NODES, (node) => {
      const claim = node && context.view.claimOf(node);
      if (claim && (hasPlan(claim) || isSteered(node))) queue.add(claim.metadata.name);
    });
  }

  /** The taint that a Node is to get as it is registered, if any. */
  taintFor(claim: NodeClaimObject, node: NodeObject): Taint | undefined {
    if (!this.#maySteer(claim)) return undefined;
    const waiting = this.#roster.waitingFor(claim);
    if (waiting.length === 0 && heldUntilMillis(claim) <= this.#context.clock.nowMillis()) return undefined;
    const needed = neededDaemon(this.#context, claim, node, waiting);
    if (!needed) return steeringTaint(claim.metadata.name);
    const fix = `Let it tolerate ${steeringTaint("").key} to get tighter packing.`;
    this.#fallBack(claim, "DaemonSetNeeded", `the node needs DaemonSet ${needed.id}. ${fix}`);
    return undefined;
  }

  #maySteer({ metadata }: NodeClaimObject): boolean {
    return this.#suspension.isSteering() && !this.#refused.has(metadata.name);
  }

  async #reconcile(name: string): Promise<number | undefined> {
    const { cluster, view } = this.#context;
    const claims = cluster.cache(NODE_CLAIMS);
    const first = claims.get({ name });
    if (isLive(first)) await this.#letPodsIn(first);
    // Patching takes a while.
    const claim = claims.get({ name });
    if (!isLive(claim)) {
      this.#refused.delete(name);
      this.#guardedSince.delete(name);
      return undefined;
    }
    const node = view.nodeOf(claim);
    if (!node || !(isRegistered(node) || isSteered(node))) return undefined;
    if (this.#refused.has(name)) await openNode(this.#context, node, "PatchRefused");
    if (!this.#context.settings.steering) await openNode(this.#context, node, "SteeringOff");
    const isReady = passedAtMillis(claim, "Initialized") !== undefined;
    return isReady ? this.#settle(claim, node) : this.#watchStartUp(claim, node);
  }

  /** Done while the node boots, so that it costs no time. */
  async #letPodsIn(claim: NodeClaimObject): Promise<void> {
    const { name } = claim.metadata;
    const node = this.#context.view.nodeOf(claim);
    const isWanted = isRegistered(node) ? isSteered(node) && !this.#refused.has(name) : this.#maySteer(claim);
    const pods = isWanted ? this.#roster.waitingFor(claim).filter((pod) => !isLetIn(pod, name)) : [];
    if (pods.length === 0) return;
    let refusal: string | undefined;
    try {
      refusal = await letIn(this.#context, name, pods);
    } catch (error) {
      // Failures that never pass must not keep a node closed.
      const openAtMillis = (passedAtMillis(claim, "Initialized") ?? Number.POSITIVE_INFINITY) + START_UP_MILLIS;
      if (this.#context.clock.nowMillis() < openAtMillis) throw error;
      refusal = `tolerations could not be added: ${messageOf(error)}`;
    }
    this.#roster.noteProgress();
    if (refusal === undefined) return this.#suspension.accepted();
    this.#refused.add(name);
    this.#suspension.refused(refusal);
    this.#fallBack(claim, "PatchRefused", refusal);
  }

  /** Catches the DaemonSet that a node needs for a reason that nothing shows. */
  async #watchStartUp(claim: NodeClaimObject, node: NodeObject): Promise<number | undefined> {
    const since = passedAtMillis(claim, "Registered");
    if (!isSteered(node) || since === undefined) return undefined;
    const waited = this.#context.clock.nowMillis() - since;
    if (waited < START_UP_MILLIS) return since + START_UP_MILLIS;
    const keptOff = daemonsKeptOff(this.#context, claim, node).map(({ id }) => id);
    if (keptOff.length === 0 && waited < LONGEST_WAIT_MILLIS) return since + LONGEST_WAIT_MILLIS;
    await openNode(this.#context, node, "NodeNotReady");
    const suspects = keptOff.length > 0 ? `, and may be waiting for DaemonSet ${keptOff.join(", ")}` : "";
    this.#fallBack(claim, "NodeNotReady", `the node is still not ready${suspects}.`);
    return undefined;
  }

  /** Waits for the planned pods of a ready node, gives up on those that will not come, and then opens it. */
  async #settle(claim: NodeClaimObject, node: NodeObject): Promise<number | undefined> {
    const context = this.#context;
    const now = context.clock.nowMillis();
    const waiting = this.#roster.waitingFor(claim);
    if (waiting.length > 0) {
      const deadline = patienceEndsMillis(this.#roster, claim, waiting, now);
      const fits = roomOn(context, node);
      const stragglers = now < deadline ? waiting.filter((pod) => !fits(pod)) : waiting;
      if (stragglers.length === 0) return deadline;
      await unplanPods(context, claim, stragglers.map(idOf));
      const which = `${stragglers.length} of its planned pods, such as ${stragglers.map(idOf)[0]},`;
      this.#fallBack(claim, "PodsNotBound", `${which} were not bound to it, and are planned again.`);
      return undefined;
    }
    const keepUntil = isSteered(node) ? Math.max(heldUntilMillis(claim), this.#guardUntil(claim, node)) : 0;
    if (now < keepUntil) return keepUntil;
    this.#guardedSince.delete(claim.metadata.name);
    await openNode(context, node, "PodsBound");
    await unplanPods(context, claim, plannedPodsOf(claim));
    return undefined;
  }

  /** A DaemonSet's pod may come late, or only once the taint is off. By then a pod that is pending would have its room. */
  #guardUntil(claim: NodeClaimObject, node: NodeObject): number {
    const now = this.#context.clock.nowMillis();
    const since = this.#guardedSince.get(claim.metadata.name) ?? now;
    const isGuarded =
      (now < since + DAEMON_GUARD_MILLIS.keptOff && daemonsKeptOff(this.#context, claim, node).length > 0) ||
      (now < since + DAEMON_GUARD_MILLIS.awaited && awaitsDaemon(this.#context, claim, node));
    if (!isGuarded) return 0;
    const fits = roomOn(this.#context, node);
    if (!this.#roster.claims().some((other) => this.#roster.waitingFor(other).some(fits))) return 0;
    this.#guardedSince.set(claim.metadata.name, since);
    return now + GUARD_CHECK_MILLIS;
  }

  #fallBack(claim: NodeClaimObject, reason: Fallback, detail: string): void {
    const { events, log, metrics } = this.#context;
    log.info({ nodeClaim: claim.metadata.name, reason, detail }, "a node does not follow the plan");
    events.record(claim, "Normal", "PlanNotFollowed", `Left to the scheduler: ${detail}`);
    const help = "Times that a new node was not kept for its planned pods, by reason.";
    counter(metrics, "tenon_steering_fallbacks_total", help, ["reason"]).inc({ reason });
  }
}

function hasPlan(claim: NodeClaimObject | undefined): boolean {
  return claim?.metadata.annotations?.[PLANNED_PODS_ANNOTATION] !== undefined;
}

function idOf({ metadata }: PodObject): string {
  return keyOf(metadata);
}
