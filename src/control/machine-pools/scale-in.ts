import { NODES } from "../../api/core/kinds.ts";
import { millisOf, timestampOf } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import { SCALING_IN_ANNOTATION } from "../../api/machine-pools.ts";
import { DISRUPTED_TAINT } from "../../api/names.ts";
import { pauseHold } from "../../decide/disrupt/eligibility.ts";
import { podsToMove } from "../../decide/disrupt/pods.ts";
import { nodeProtection, podProtection } from "../../decide/disrupt/protection.ts";
import { refusalToScale } from "../../decide/pools/provision.ts";
import {
  idleNodes,
  isScalingIn,
  machineOf,
  placesElsewhere,
  poolOfNode,
  ripeAtMillis,
  scaleIn,
} from "../../decide/pools/scale-in.ts";
import { scalesPools } from "../../decide/pools/scale-up.ts";
import type { Node } from "../../model/node.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import type { Context } from "../context.ts";
import { type Drain, drainPass } from "../disrupt/terminate/drain.ts";
import { workQueue } from "../watch.ts";
import { update } from "../writes.ts";
import { keepMachine, removeMachine } from "./remove-machine.ts";

const PASS_MILLIS = 10_000;
/** For a pod that the scheduler was binding as the taint went on. */
const SETTLE_MILLIS = 5000;
const GIVE_UP_MILLIS = 20 * 60_000;

/** Takes failed and idle machines out of their pools. It also undoes what it began, once it may not scale any more. */
export function runScaleIn(context: Context): Promise<void> {
  const { clock, view, log } = context;
  const idleSince = new Map<string, number>();
  const drains = new Map<string, Drain>();
  let lastRefusal: string | undefined;

  async function pass(): Promise<number | undefined> {
    const leaving = view.snapshot().nodes.filter(isScalingIn);
    for (const name of drains.keys()) if (!leaving.some((node) => node.name === name)) drains.delete(name);
    for (const { name } of leaving) {
      const drain = drains.get(name) ?? { attempts: new Map() };
      drains.set(name, drain);
      await carryOn(context, name, drain);
    }
    const snapshot = view.snapshot();
    const refusal = refusalToScale(snapshot);
    if (refusal && refusal !== lastRefusal) log.error({}, refusal);
    lastRefusal = refusal;
    const idle = idleNodes(snapshot);
    const since = idle.map(idleKey).map((key) => [key, idleSince.get(key) ?? snapshot.nowMillis] as const);
    idleSince.clear();
    for (const [name, millis] of since) idleSince.set(name, millis);
    const sinceOf = (node: Node): number => idleSince.get(idleKey(node)) ?? snapshot.nowMillis;
    const begun = await begin(context, snapshot, sinceOf);
    if (begun || leaving.length > 0) return clock.nowMillis() + SETTLE_MILLIS;
    return nextLook(
      snapshot,
      idle.map((node) => ripeAtMillis(snapshot, node, sinceOf(node))),
    );
  }

  const queue = workQueue(context, { name: "machine-pools", reconcile: pass });
  view.onChange(() => {
    if (context.settings.machinePools === "scale") queue.addAt("pass", clock.nowMillis() + PASS_MILLIS);
  });
  queue.add("pass");
  return queue.done;
}

/** The wait starts again when the last pod leaves: until then, the node may have been needed for all its spare room. */
function idleKey(node: Node): string {
  return `${node.name} ${podsToMove(node).length > 0}`;
}

/** A machine that is starting can turn overdue, and a pause can end, with no object changing. */
function nextLook(snapshot: Snapshot, ripeTimes: readonly number[]): number | undefined {
  if (!scalesPools(snapshot)) return undefined;
  const { nowMillis, nodes, settings } = snapshot;
  const starting = nodes.some(({ owner, phase }) => owner.kind === "MachinePool" && phase === "Starting");
  const times = [...ripeTimes, settings.pausedUntilMillis, starting ? nowMillis + 6 * PASS_MILLIS : 0];
  return Math.min(...times.filter((millis) => millis > nowMillis));
}

async function begin(context: Context, snapshot: Snapshot, idleSince: (node: Node) => number): Promise<boolean> {
  const scalings = scaleIn(snapshot, idleSince);
  for (const { pool: name, removes, message } of scalings) {
    for (const { machine, node, failed } of removes) {
      const pool = context.view.snapshot().machinePools.find((each) => each.name === name);
      const object = context.cluster.cache(NODES).get({ name: node });
      if (pool && failed) await removeMachine(context, pool, machine, true);
      if (failed || !object) continue;
      await setLeaving(context, object, timestampOf(snapshot.nowMillis));
      context.log.info({ node, pool: name, reason: message }, "began to drain a machine pool's node");
      context.events.record(object, "Normal", "ScalingIn", message);
    }
  }
  return scalings.length > 0;
}

/** The taint and the record of why it is there come and go in one write. */
function setLeaving(context: Context, node: NodeObject, since: string | null): Promise<unknown> {
  return update(context, NODES, node, ({ spec }) => {
    const others = (spec?.taints ?? []).filter(({ key }) => key !== DISRUPTED_TAINT);
    const taints = since ? [...others, { key: DISRUPTED_TAINT, effect: "NoSchedule" }] : others;
    return { metadata: { annotations: { [SCALING_IN_ANNOTATION]: since } }, spec: { taints } };
  });
}

async function carryOn(context: Context, name: string, drain: Drain): Promise<void> {
  const snapshot = context.view.snapshot();
  const node = snapshot.nodes.find((each) => each.name === name);
  const object = context.cluster.cache(NODES).get({ name });
  if (!node || !object || node.phase === "Deleting" || node.owner.kind === "NodePool") return;
  const pool = poolOfNode(snapshot, node);
  const machine = machineOf(node);
  const age = snapshot.nowMillis - (millisOf(node.annotations[SCALING_IN_ANNOTATION]) ?? 0);
  const lowered = machine !== undefined && pool?.removedMachines.includes(machine);
  const why = age > GIVE_UP_MILLIS ? "it took too long" : lowered ? undefined : whyItStays(snapshot, node);
  if (why || !pool || !machine) {
    if (pool && machine) await keepMachine(context, pool, machine);
    await setLeaving(context, object, null);
    context.log.info({ node: name, reason: why }, "gave up removing a machine pool's node");
    context.events.record(object, "Normal", "ScalingInCancelled", `The node stays: ${why}.`);
    return;
  }
  if (lowered || age < SETTLE_MILLIS) return;
  const request = {
    node: object,
    deadlineMillis: Number.POSITIVE_INFINITY,
    reason: "its machine pool scales in",
    unhurried: true,
  };
  const { podsLeft } = await drainPass(context, drain, request);
  if (podsLeft === 0) await removeMachine(context, pool, machine, false);
}

function whyItStays(snapshot: Snapshot, node: Node): string | undefined {
  const pool = poolOfNode(snapshot, node);
  if (!scalesPools(snapshot) || !pool?.bounds || !machineOf(node)) return "Tenon does not scale its pool any more";
  if (pool.replicas <= pool.bounds.min) return "its pool is at its minimum";
  if (pool.failedMachines.length > 0) return "a machine of its pool has failed";
  const hold = pauseHold(snapshot) ?? nodeProtection(node) ?? podProtection(node, snapshot.nowMillis);
  return hold?.problem ?? (placesElsewhere(snapshot, node) ? undefined : "its pods no longer fit elsewhere");
}
