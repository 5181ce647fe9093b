// Watches the API server and the cloud themselves, and shares no code with the decisions that it judges.

import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { DEPLOYMENTS, DISRUPTION_BUDGETS, NODES, PODS, STATEFUL_SETS } from "../../src/api/core/kinds.ts";
import { conditionOf, isTrue } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { limitsOf, machinesOf, poolOf } from "./limits.ts";
import { DAEMON_APP, isForeign, PROTECTED_APP } from "./scenario.ts";

/** The oldest that a decision's facts can be when its call lands: a lagging watch, then the longest stall. */
export const NEWS_MILLIS = 4 * MINUTE;
const POD_GRACE_MILLIS = 30 * SECOND;

export const nameOf = ({ metadata }) => metadata.name;
export const isDeleting = ({ metadata }) => metadata.deletionTimestamp !== undefined;
export const reasonOf = (claim) => conditionOf(claim.status?.conditions, "DisruptionReason")?.reason;
const appOf = ({ metadata }) => metadata.labels.app;
const isServing = (pod) => !isDeleting(pod) && appOf(pod) !== DAEMON_APP && isTrue(pod.status.conditions, "Ready");
/** Scenarios give durations in minutes. */
const millisOf = (duration) => (duration?.endsWith("m") ? Number.parseInt(duration, 10) * MINUTE : Infinity);

/** Whether a deleted NodeClaim was the controller's free choice, as against a deadline's or the cloud's. */
export function isVoluntary(world, claim) {
  const { metadata, spec } = claim;
  const lifeMillis = Date.parse(metadata.deletionTimestamp) - Date.parse(metadata.creationTimestamp);
  if (reasonOf(claim) === "Expired") return lifeMillis < millisOf(spec.expireAfter);
  const isStatic = world.get(NODE_POOLS, poolOf(claim))?.spec.replicas !== undefined;
  return (isStatic ? ["Drifted"] : ["Empty", "Underutilized", "Drifted", "MakeRoom"]).includes(reasonOf(claim));
}

/** Follows a number, and gives the highest that it has been of late. */
function recentPeak({ clock }) {
  const ended = [];
  let current = 0;
  return {
    set(value) {
      if (value !== current) ended.push({ value: current, atMillis: clock.nowMillis() });
      current = value;
    },
    get() {
      const recent = ended.filter(({ atMillis }) => atMillis > clock.nowMillis() - NEWS_MILLIS);
      return Math.max(current, ...recent.map(({ value }) => value));
    },
  };
}

/** Others' nodes and a lowered limit bind from when they could be known. */
function judgeLimits(world, broken) {
  const { store } = world.api;
  const maxNodes = recentPeak(world);
  store.listen(CLUSTER_LIMITS, (after) => maxNodes.set(after?.spec.maxNodes ?? Infinity));
  const knownFrom = new Map(world.nodes().map((node) => [nameOf(node), 0]));
  store.listen(NODES, (node) => {
    if (node && isForeign(nameOf(node)) && !knownFrom.has(nameOf(node)))
      knownFrom.set(nameOf(node), world.clock.nowMillis() + NEWS_MILLIS);
  });

  function check(added, itsPool) {
    const machines = machinesOf(world).filter(({ name }) => !(knownFrom.get(name) > world.clock.nowMillis()));
    for (const { source, pool, resource, most, used } of limitsOf(world, machines)) {
      const allowed = !pool && resource === "nodes" ? maxNodes.get() : most;
      if ((!pool || pool === itsPool) && used > allowed)
        broken(`${added} makes ${used} ${resource}, but ${source} allows ${allowed}`);
    }
  }

  const instances = new Map();
  store.listen(NODE_CLAIMS, (after, before) => {
    if (before) return;
    // A random name can come again, once its first NodeClaim is gone.
    for (const [id, claimName] of instances) if (claimName === nameOf(after)) instances.set(id, undefined);
    if (!isForeign(nameOf(after))) check(`NodeClaim ${nameOf(after)}`, poolOf(after));
  });
  world.cloud.listen(({ id, instance: { claimName, nodePool } }) => {
    if (instances.has(id)) return;
    if ([...instances.values()].includes(claimName)) broken(`${claimName} got two instances`);
    instances.set(id, claimName);
    check(`the instance of ${claimName}`, nodePool);
  });
}

function judgeNodeBudgets(world, broken, { onCall, nodeWith }) {
  const sizes = new Map(world.all(NODE_POOLS).map((pool) => [nameOf(pool), recentPeak(world)]));
  /** NodeClaims that somebody else deleted, or whose Node they did. */
  const disturbed = new Set();
  const deletedByUs = new Set();
  onCall(({ method, kind, name }) => method === "delete" && kind === NODE_CLAIMS.kind && deletedByUs.add(name));

  function check(claim) {
    const leaving = world
      .claims()
      .filter((each) => poolOf(each) === poolOf(claim) && isDeleting(each) && isVoluntary(world, each))
      .filter((each) => !isTrue(each.status.conditions, "InstanceTerminating") && !disturbed.has(nameOf(each)))
      .filter((each) => nodeWith(each.status.providerID));
    const [{ nodes }] = world.get(NODE_POOLS, poolOf(claim)).spec.disruption.budgets;
    const amount = Number.parseInt(nodes, 10);
    const allowed = nodes.endsWith("%") ? Math.ceil((amount * sizes.get(poolOf(claim)).get()) / 100) : amount;
    if (leaving.length > allowed) broken(`${leaving.map(nameOf)} leave by choice, but the budget is ${allowed}`);

    const node = nodeWith(claim.status.providerID);
    const guarded = world
      .pods(PROTECTED_APP)
      .find((pod) => node && pod.spec.nodeName === nameOf(node) && !isDeleting(pod));
    const isBounded = reasonOf(claim) === "Drifted" && claim.spec.terminationGracePeriod;
    if (guarded && !isBounded && !disturbed.has(nameOf(claim)))
      broken(`${nameOf(claim)} leaves by choice under protected pod ${nameOf(guarded)}`);
  }

  world.api.store.listen(NODES, (after, before) => {
    const pool = poolOf(after ?? before);
    if (!after || !before) sizes.get(pool)?.set(world.nodes().filter((node) => poolOf(node) === pool).length);
    if (!before || (after && !isDeleting(after))) return;
    const claim = world.claims().find(({ status }) => status?.providerID === before.spec.providerID);
    if (claim && !isDeleting(claim)) disturbed.add(nameOf(claim));
  });
  world.api.store.listen(NODE_CLAIMS, (after, before) => {
    if (!after || !before || isDeleting(before) || !isDeleting(after)) return;
    if (!deletedByUs.has(nameOf(after))) disturbed.add(nameOf(after));
    else if (isVoluntary(world, after)) check(after);
  });
}

/** Only an eviction, which a PodDisruptionBudget can refuse, may end a pod before its node's deadline. */
function judgePods(world, broken, { onCall, nodeWith, writtenOff }) {
  const deadlines = new Map();
  world.api.store.listen(NODE_CLAIMS, (claim) => {
    if (!claim || !isDeleting(claim)) return;
    const deletedAt = Date.parse(claim.metadata.deletionTimestamp);
    deadlines.set(claim.status?.providerID, deletedAt + millisOf(claim.spec.terminationGracePeriod));
  });
  const isPastSaving = (providerId) =>
    writtenOff.has(providerId) || world.clock.nowMillis() >= deadlines.get(providerId) - POD_GRACE_MILLIS;

  /** A budget's status cannot show at once the pods that were deleted off a lost node, here or in a real cluster. */
  let lost = { atMillis: 0, apps: [] };
  const justLost = () => (lost.atMillis === world.clock.nowMillis() ? lost.apps : []);

  function checkBudget(pod) {
    const app = appOf(pod);
    const budget = world.get(DISRUPTION_BUDGETS, app);
    if (!budget || !isServing(pod)) return;
    const { replicas } = (world.get(DEPLOYMENTS, app) ?? world.get(STATEFUL_SETS, app)).spec;
    const [left, least] = [world.ready(app).length - 1, replicas - budget.spec.maxUnavailable];
    if (left + justLost().filter((each) => each === app).length < least)
      broken(`ending ${nameOf(pod)} leaves ${left} pods, but its PodDisruptionBudget wants ${least}`);
  }

  function checkEmpty(node, how) {
    const killed = node && !isPastSaving(node.spec.providerID) ? world.podsOn(nameOf(node)).filter(isServing) : [];
    if (killed.length > 0) broken(`${nameOf(node)} was ${how} under ${killed.map(nameOf)}, with no eviction`);
  }

  world.api.onEviction((pod) => {
    if (appOf(pod) === PROTECTED_APP) broken(`protected pod ${nameOf(pod)} was evicted`);
    checkBudget(pod);
  });
  onCall(({ method, kind, name, args }) => {
    if (kind === PODS.kind && method === "delete") {
      const pod = world.get(PODS, name);
      const node = pod?.metadata.uid === args[0]?.uid || !args[0] ? world.get(NODES, pod?.spec.nodeName) : undefined;
      if (!node) return;
      if (isPastSaving(node.spec.providerID)) {
        if (isServing(pod)) lost = { atMillis: world.clock.nowMillis(), apps: [...justLost(), appOf(pod)] };
        return;
      }
      broken(`pod ${name} was deleted, not evicted`);
      checkBudget(pod);
    }
    // Kubernetes deletes the pods of a Node that is gone.
    const node = kind === NODES.kind ? world.get(NODES, name) : undefined;
    if (!node || !world.instances().some(({ providerId }) => providerId === node.spec.providerID)) return;
    const lastsBy = method === "patch" && isDeleting(node) ? args[0].metadata?.finalizers : undefined;
    if (lastsBy?.length === 0 || (method === "delete" && !node.metadata.finalizers?.length))
      checkEmpty(node, "deleted");
  });
  const ending = new Set();
  world.cloud.listen(({ id, endsAtMillis, instance }) => {
    if (endsAtMillis === undefined || ending.has(id)) return;
    ending.add(id);
    checkEmpty(nodeWith(instance.providerId), "ended");
  });
}

function judgeForeignNodes(world, broken, { onCall }) {
  world.api.onEviction(({ metadata, spec }) => {
    if (isForeign(spec.nodeName)) broken(`pod ${metadata.name} was evicted from ${spec.nodeName}`);
  });
  onCall(({ method, kind, name, writes }) => {
    if (writes && kind !== "Event" && name.includes("foreign-")) broken(`${method} of ${kind || "instance"} ${name}`);
  });
}

/**
 * Checks the invariants at every change. `onCall` must hear of each call that a controller makes, and `writeOff` of each
 * instance that has failed, since its pods are past protecting.
 */
export function startJudge(world) {
  const violations = [];
  const broken = (what) => void violations.push({ atMillis: world.clock.nowMillis(), what });
  const listeners = [];
  const shared = {
    writtenOff: new Set(),
    onCall: (listener) => listeners.push(listener),
    nodeWith: (providerId) => world.nodes().find(({ spec }) => spec.providerID === providerId),
  };
  for (const judge of [judgeLimits, judgeNodeBudgets, judgePods, judgeForeignNodes]) judge(world, broken, shared);
  return {
    violations,
    writeOff: (providerId) => void shared.writtenOff.add(providerId),
    onCall(call) {
      for (const listener of listeners) listener(call);
    },
  };
}
