import { NODES } from "../../../api/core/kinds.ts";
import { conditionOf, isTrue, timestampOf } from "../../../api/core/meta.ts";
import type { NodeObject } from "../../../api/core/node.ts";
import { DISRUPTED_TAINT } from "../../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import type { Context } from "../../context.ts";
import { type ConditionChange, setConditions, update } from "../../writes.ts";
import { INTERRUPTED } from "../remove.ts";
import { deadlineMillisOf } from "./deadline.ts";
import { type Drain, drainPass } from "./drain.ts";
import { DISRUPTED } from "./drain-order.ts";
import { attachedVolumes } from "./volumes.ts";

const EXCLUDE_FROM_BALANCERS_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";
/** The scheduler may still bind a pod for which it chose the node before it saw the taint. */
const SHORTEST_DRAIN_MILLIS = 5000;
const INSTANCE_POLL_MILLIS = 5000;
/** No watch tells that the instance of a node that is not ready has gone. */
const UNREADY_POLL_MILLIS = 60_000;

/** One machine on its way out. Either object may be missing. */
export interface Machine {
  readonly providerId: string | undefined;
  readonly claim: NodeClaimObject | undefined;
  readonly node: NodeObject | undefined;
}

/** What is remembered of a machine between passes. After a restart its steps are merely gone through again. */
export interface Progress extends Drain {
  taintedAtMillis?: number;
  terminated?: boolean;
}

/** Takes the next steps toward ending the instance. Gives the time to come back at, or `Gone`. */
export async function shutDown(context: Context, machine: Machine, progress: Progress): Promise<number | "Gone"> {
  const { cloud, clock } = context;
  const { providerId, claim, node } = machine;
  const ending = progress.terminated || isTrue(claim?.status?.conditions, "InstanceTerminating");
  if (node && !ending) {
    const ready = isTrue(node.status?.conditions, "Ready");
    const waitUntil =
      ready || (await mayRunPods(context, providerId)) ? await vacate(context, machine, node, progress) : undefined;
    if (waitUntil !== undefined)
      return ready ? waitUntil : Math.min(waitUntil, clock.nowMillis() + UNREADY_POLL_MILLIS);
  }
  if (!providerId) return "Gone";
  if (!progress.terminated) {
    await cloud.terminate(providerId);
    progress.terminated = true;
    await report(context, claim, [{ type: "InstanceTerminating", status: "True" }]);
  }
  const instance = await cloud.get(providerId);
  if (!instance) return "Gone";
  // The cloud takes a call on an instance that it cannot see yet for a call on one that is gone.
  if (instance.state !== "Terminating") await cloud.terminate(providerId);
  return clock.nowMillis() + INSTANCE_POLL_MILLIS;
}

async function mayRunPods({ cloud }: Context, providerId: string | undefined): Promise<boolean> {
  if (!providerId) return true;
  const state = (await cloud.get(providerId))?.state;
  return state === "Running" || state === "Pending";
}

/** Gives the time to come back at, or `undefined` once the node holds nothing that is worth waiting for. */
async function vacate(
  context: Context,
  { claim }: Machine,
  node: NodeObject,
  progress: Progress,
): Promise<number | undefined> {
  const { clock, events, log } = context;
  const reason = conditionOf(claim?.status?.conditions, "DisruptionReason")?.reason ?? "Deleted";
  await cordon(context, node);
  if (progress.taintedAtMillis === undefined)
    log.info({ node: node.metadata.name, nodeClaim: claim?.metadata.name, reason }, "draining a node");
  progress.taintedAtMillis ??= clock.nowMillis();
  const settledAt = progress.taintedAtMillis + SHORTEST_DRAIN_MILLIS;
  const settled = clock.nowMillis() >= settledAt;
  const deadlineMillis = deadlineMillisOf(claim);

  const unhurried = reason !== INTERRUPTED && isTrue(node.status?.conditions, "Ready");
  const { podsLeft, nextMillis } = await drainPass(context, progress, { node, deadlineMillis, reason, unhurried });
  if (podsLeft > 0 && Number.isFinite(deadlineMillis)) {
    const message = `Every pod will be deleted by ${timestampOf(deadlineMillis)}`;
    events.record(node, "Warning", "TerminationGracePeriodExpiring", message);
  }
  if (podsLeft > 0 || !settled) {
    await report(context, claim, [{ type: "Drained", status: "Unknown", reason: "Draining" }]);
    return podsLeft > 0 ? nextMillis : settledAt;
  }

  const drained = { type: "Drained", status: "True" };
  const volumes = attachedVolumes(context, node.metadata.name);
  if (volumes.length > 0 && clock.nowMillis() < deadlineMillis) {
    const message = `Waiting for volumes to detach: ${volumes.sort().join(", ")}`;
    events.record(node, "Normal", "AwaitingVolumeDetachment", message);
    const waiting = { type: "VolumesDetached", status: "Unknown", reason: "AwaitingVolumeDetachment", message };
    await report(context, claim, [drained, waiting]);
    return deadlineMillis;
  }
  const outcome =
    volumes.length > 0 ? { status: "False", reason: "TerminationGracePeriodElapsed" } : { status: "True" };
  await report(context, claim, [drained, { type: "VolumesDetached", ...outcome }]);
  return undefined;
}

async function cordon(context: Context, node: NodeObject): Promise<void> {
  await update(context, NODES, node, ({ metadata, spec }) => {
    const taints = spec?.taints ?? [];
    const tainted = taints.some(({ key, effect }) => key === DISRUPTED_TAINT && effect === DISRUPTED.effect);
    if (tainted && metadata.labels?.[EXCLUDE_FROM_BALANCERS_LABEL] !== undefined) return undefined;
    return {
      metadata: { labels: { [EXCLUDE_FROM_BALANCERS_LABEL]: "karpenter" } },
      spec: { taints: tainted ? taints : [...taints, DISRUPTED] },
    };
  });
}

async function report(context: Context, claim: NodeClaimObject | undefined, changes: ConditionChange[]): Promise<void> {
  const current = claim && context.cluster.cache(NODE_CLAIMS).get(claim.metadata);
  if (current) await setConditions(context, NODE_CLAIMS, current, changes);
}
