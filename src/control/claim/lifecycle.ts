import { NODES } from "../../api/core/kinds.ts";
import type { NodeObject } from "../../api/core/node.ts";
import { DO_NOT_DISRUPT_ANNOTATION, TERMINATION_FINALIZER } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Context } from "../context.ts";
import { isLive, isOurMachine } from "../ownership.ts";
import { isActive, isWorkload } from "../pod-state.ts";
import type { Steering } from "../steer/steering.ts";
import { watch, workQueue } from "../watch.ts";
import { addFinalizer, annotate, setConditions } from "../writes.ts";
import { abandon } from "./abandon.ts";
import { createdAtMillis, passedAtMillis, standingAt } from "./conditions.ts";
import { awaitedBy, initialize } from "./initialize.ts";
import type { PoolHealth } from "./pool-health.ts";
import { isUnregistered, register } from "./register.ts";
import { createInstanceStarter } from "./start-instance.ts";

export const REGISTRATION_TIMEOUT_MILLIS = 15 * 60_000;
export const INITIALIZATION_TIMEOUT_MILLIS = 30 * 60_000;
/** As Karpenter writes it, so that neither names an instance twice. */
const TAGGED_ANNOTATION = "karpenter.k8s.aws/tagged";
/** A launch takes EC2 a few seconds, so a burst of 500 is out in under a minute. */
const CONCURRENT_LAUNCHES = 100;

/** Takes each NodeClaim from its creation to a node that is ready, or gives it up. */
export async function runLifecycle(context: Context, health: PoolHealth, steering: Steering): Promise<void> {
  const { cluster, view } = context;
  const claims = cluster.cache(NODE_CLAIMS);
  const starter = createInstanceStarter(context, health);

  // Two queues, so that a slow cloud holds up no node that has joined.
  const launches = workQueue(context, {
    name: "launch",
    concurrency: CONCURRENT_LAUNCHES,
    backoff: { firstMillis: 1000, longestMillis: 30_000 },
    async reconcile(name: string): Promise<undefined> {
      const claim = claims.get({ name });
      if (isLive(claim) && !claim.status?.providerID) await starter.start(claim);
      starter.forget(name);
    },
  });
  const joins = workQueue(context, {
    name: "register",
    concurrency: 20,
    async reconcile(name: string): Promise<number | undefined> {
      const claim = claims.get({ name });
      if (!isLive(claim) || !claim.status?.providerID) return undefined;
      // Without the finalizer, a deletion would neither drain the node nor end its instance.
      const held = await addFinalizer(context, NODE_CLAIMS, claim, TERMINATION_FINALIZER);
      return isLive(held) ? advance(context, held, health, steering) : undefined;
    },
  });

  watch(context, NODE_CLAIMS, (after, before) => {
    if (!isLive(after)) return;
    if (after.status?.providerID) joins.add(after.metadata.name);
    else if (!before) launches.add(after.metadata.name);
  });
  watch(context, NODES, (after, before) => {
    const node = after ?? before;
    const claim = node && view.claimOf(node);
    const isSettled = claim && after && !isUnregistered(after) && passedAtMillis(claim, "Initialized") !== undefined;
    if (claim && !isSettled) joins.add(claim.metadata.name);
  });
  await Promise.all([launches.done, joins.done]);
}

/** Takes one step. Each step writes to the NodeClaim, and that brings the next. */
async function advance(
  context: Context,
  claim: NodeClaimObject,
  health: PoolHealth,
  steering: Steering,
): Promise<number | undefined> {
  const node = context.view.nodeOf(claim);
  const wasRegistered = passedAtMillis(claim, "Registered") !== undefined;
  if (!node) return wasRegistered ? confirmNodeGone(context, claim) : awaitNode(context, claim, health);
  if (node.metadata.deletionTimestamp) return undefined;
  if (!wasRegistered && !(await isOurMachine(context, node))) return awaitNode(context, claim, health);
  if (!wasRegistered || isUnregistered(node)) await register(context, claim, node, steering.taintFor(claim, node));
  else if (passedAtMillis(claim, "Initialized") === undefined) return awaitReadiness(context, claim, node, health);
  else await nameInstance(context, claim, node);
  return undefined;
}

async function awaitNode(context: Context, claim: NodeClaimObject, health: PoolHealth): Promise<number | undefined> {
  const deadline = (passedAtMillis(claim, "Launched") ?? createdAtMillis(claim)) + REGISTRATION_TIMEOUT_MILLIS;
  if (context.clock.nowMillis() < deadline) return deadline;
  const problem =
    `An instance did not join the cluster within ${REGISTRATION_TIMEOUT_MILLIS / 60_000} minutes. ` +
    `Check the role, security groups, subnets and user data of EC2NodeClass/${claim.spec.nodeClassRef.name}.`;
  health.failed(claim, problem);
  return abandon(context, claim, "RegistrationTimeout", problem);
}

async function awaitReadiness(
  context: Context,
  claim: NodeClaimObject,
  node: NodeObject,
  health: PoolHealth,
): Promise<number | undefined> {
  const wait = awaitedBy(claim, node);
  if (!wait) {
    await initialize(context, claim, node);
    health.joined(claim);
    return undefined;
  }
  const now = context.clock.nowMillis();
  const deadline = (passedAtMillis(claim, "Registered") ?? now) + INITIALIZATION_TIMEOUT_MILLIS;
  if (now < deadline || isWanted(context, claim, node)) {
    await setConditions(context, NODE_CLAIMS, claim, standingAt("Initialized", wait.reason, wait.message));
    return now < deadline ? deadline : now + INITIALIZATION_TIMEOUT_MILLIS;
  }
  const problem = `A node did not become usable within ${INITIALIZATION_TIMEOUT_MILLIS / 60_000} minutes. ${wait.message}`;
  health.failed(claim, problem);
  return abandon(context, claim, "InitializationTimeout", problem);
}

/** It runs something after all, or somebody is looking into why it does not. */
function isWanted({ view }: Context, claim: NodeClaimObject, node: NodeObject): boolean {
  return (
    [claim, node].some(({ metadata }) => metadata.annotations?.[DO_NOT_DISRUPT_ANNOTATION] === "true") ||
    [...view.store.podsOn(node.metadata.name)].some((pod) => isActive(pod) && isWorkload(pod))
  );
}

/** The Node's finalizer was taken off by force. The watch of Nodes may merely lag, so the server is asked. */
async function confirmNodeGone(context: Context, claim: NodeClaimObject): Promise<undefined> {
  const name = claim.status?.nodeName;
  const node = name ? await context.cluster.get(NODES, { name }) : undefined;
  if (node?.spec?.providerID === claim.status?.providerID) return undefined;
  return abandon(context, claim, "GarbageCollected", "Its Node is gone.");
}

async function nameInstance(context: Context, claim: NodeClaimObject, node: NodeObject): Promise<void> {
  const providerId = claim.status?.providerID;
  if (!providerId || claim.metadata.annotations?.[TAGGED_ANNOTATION] === "true") return;
  await context.cloud.registered(providerId, claim.metadata.name, node.metadata.name);
  await annotate(context, NODE_CLAIMS, claim, { [TAGGED_ANNOTATION]: "true" });
}
