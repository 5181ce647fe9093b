import { conditionOf, isTrue, type StringMap } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { TERMINATION_FINALIZER } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { CloudError, type Launched, type LaunchRequest } from "../../cloud/cloud.ts";
import type { MergePatch } from "../../kube/api-server.ts";
import { formatResources } from "../../model/resources.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Context } from "../context.ts";
import { isLive } from "../ownership.ts";
import { addFinalizer, latest, setConditions, update, withConditions } from "../writes.ts";
import { abandon } from "./abandon.ts";
import { choicesFor } from "./choices.ts";
import { createdAtMillis, type Refusal, refusalOf, standingAt } from "./conditions.ts";
import type { PoolHealth } from "./pool-health.ts";

export const LAUNCH_TIMEOUT_MILLIS = 5 * 60_000;

export interface InstanceStarter {
  /** Takes a NodeClaim without a provider ID. Rejects where it should be tried again. */
  start(claim: NodeClaimObject): Promise<void>;
  forget(claimName: string): void;
}

export function createInstanceStarter(context: Context, health: PoolHealth): InstanceStarter {
  const { cluster, cloud, clock, gate, view } = context;
  const termStartMillis = clock.nowMillis();
  /** Calls that may have started an instance which no NodeClaim shows yet. Only the same call may follow one. */
  const unanswered = new Map<string, LaunchRequest>();
  const tried = new Set<string>();

  async function start(given: NodeClaimObject): Promise<void> {
    const claim = await addFinalizer(context, NODE_CLAIMS, given, TERMINATION_FINALIZER);
    if (!isLive(claim)) return;
    const refusal = refusalOf(claim);
    if (refusal) return abandon(context, claim, refusal.reason, refusal.message);
    const { name } = claim.metadata;
    // Even an old one gets one try: it may have an instance from a leader that died before it could say so.
    if (tried.has(name) && clock.nowMillis() >= createdAtMillis(claim) + LAUNCH_TIMEOUT_MILLIS) return timeOut(claim);
    tried.add(name);
    const earlier = unanswered.get(name);
    if (earlier && (await attempt(earlier)) !== "SoldOut") return;
    const className = claim.spec.nodeClassRef.name;
    const nodeClass = cluster.cache(EC2_NODE_CLASSES).get({ name: className });
    if (!nodeClass || nodeClass.metadata.deletionTimestamp || !isTrue(nodeClass.status?.conditions, "Ready")) {
      const problem = `EC2NodeClass/${className} is missing or not ready.`;
      // A person may apply a NodeClaim and its class together.
      if (nodeClass && !nodeClass.status?.conditions) throw new Error(problem);
      return giveUp(claim, "NodeClassNotReady", problem);
    }
    for (const choices of choicesFor(context, claim, nodeClass)) {
      if ((await attempt({ claim, nodeClass, choices })) !== "SoldOut") return;
    }
    const problem = "Every offering that meets its requirements is sold out, or there is none.";
    return giveUp(claim, "InsufficientCapacityError", problem);
  }

  async function attempt(request: LaunchRequest): Promise<"SoldOut" | undefined> {
    const { claim, choices } = request;
    const { name } = claim.metadata;
    const admitted = await gate.admit(claim);
    if (context.signal.aborted || !isLive(cluster.cache(NODE_CLAIMS).get({ name }))) return undefined;
    if (!admitted) return giveUp(claim, "NotAdmitted", "A limit leaves no room for its node.");
    const isRepeat = unanswered.has(name);
    let launched: Launched;
    try {
      unanswered.set(name, request);
      launched = await cloud.launch(request);
    } catch (error) {
      const kind = error instanceof CloudError ? error.kind : "Transient";
      if (error instanceof CloudError && kind === "SoldOut" && error.soldOut.length === 0) {
        // The cloud cannot account for an earlier try, so only a new NodeClaim can be launched safely.
        return giveUp(claim, "InsufficientCapacityError", error.message);
      }
      // A repeat that is turned away at the door says nothing of what the first call did.
      if (kind === "SoldOut" || (kind !== "Transient" && !isRepeat)) unanswered.delete(name);
      if (error instanceof CloudError && kind === "SoldOut") {
        view.markSoldOut(error.soldOut);
        context.log.info({ nodeClaim: name, choices: choices.length, error: error.message }, "offerings are sold out");
        return "SoldOut";
      }
      const [reason, status] = kind === "Transient" ? ["LaunchFailed", "Unknown"] : [kind, "False"];
      await noteFailure(claim, reason, messageOf(error), status);
      throw error;
    }
    view.markSoldOut(launched.soldOut);
    await recordLaunch(context, claim, launched);
    unanswered.delete(name);
    return undefined;
  }

  /** Only the first message of a kind is kept: they hold request IDs, and each write would bring the next try forward. */
  async function noteFailure(claim: NodeClaimObject, reason: string, message: string, status: string): Promise<void> {
    const current = latest(context, NODE_CLAIMS, claim);
    if (conditionOf(current.status?.conditions, "Launched")?.reason === reason) return;
    await setConditions(context, NODE_CLAIMS, current, standingAt("Launched", reason, message, status));
    context.events.record(claim, "Warning", "LaunchFailed", message);
  }

  /** `Launched=False` tells termination that no instance can exist, so that it need not wait for one to show. */
  async function giveUp(claim: NodeClaimObject, reason: Refusal, text: string): Promise<undefined> {
    const fromThisTerm = createdAtMillis(claim) >= termStartMillis - (termStartMillis % 1000);
    const nothingStarted = fromThisTerm && !unanswered.has(claim.metadata.name);
    const conditions = nothingStarted
      ? standingAt("Launched", reason, text, "False")
      : standingAt("Launched", "LaunchFailed", text);
    await setConditions(context, NODE_CLAIMS, claim, conditions);
    return abandon(context, claim, reason, text);
  }

  async function timeOut(claim: NodeClaimObject): Promise<void> {
    const last = conditionOf(claim.status?.conditions, "Launched")?.message;
    const problem = `No instance started within ${LAUNCH_TIMEOUT_MILLIS / 60_000} minutes${last ? `: ${last}` : "."}`;
    health.failed(claim, problem);
    await abandon(context, claim, "LaunchTimeout", problem);
  }

  function forget(claimName: string): void {
    unanswered.delete(claimName);
    tried.delete(claimName);
  }

  return { start, forget };
}

/** The provider ID comes last, so a NodeClaim that has one has all its labels. It is stored on a deleted one too. */
async function recordLaunch(context: Context, claim: NodeClaimObject, launched: Launched): Promise<void> {
  const { instance, annotations } = launched;
  const labels = { ...labelsFromRequirements(claim), ...claim.metadata.labels, ...launched.labels };
  const start = latest(context, NODE_CLAIMS, claim);
  const labelled = await update(context, NODE_CLAIMS, start, () => ({ metadata: { labels, annotations } }));
  if (!labelled) return;
  const awaitingNode = standingAt("Registered", "NodeNotFound", "Its Node has not joined the cluster yet.");
  const status = (object: NodeClaimObject): MergePatch => ({
    status: {
      providerID: instance.providerId,
      imageID: instance.imageId,
      capacity: formatResources(launched.capacity),
      allocatable: formatResources(launched.allocatable),
      conditions: withConditions(object, awaitingNode, context.clock.nowMillis()),
    },
  });
  await update(
    context,
    NODE_CLAIMS,
    labelled,
    (object) => (object.status?.providerID ? undefined : status(object)),
    "status",
  );
  const { providerId, instanceType, zone, capacityType } = instance;
  context.log.info(
    { nodeClaim: claim.metadata.name, providerId, instanceType, zone, capacityType },
    "launched an instance",
  );
}

/** A person's NodeClaim may ask for a label of their own in its requirements alone. */
function labelsFromRequirements({ spec }: NodeClaimObject): StringMap {
  const fixed = spec.requirements.filter(({ operator, values }) => operator === "In" && values?.length === 1);
  return Object.fromEntries(fixed.map(({ key, values }) => [key, values?.[0] ?? ""]));
}
