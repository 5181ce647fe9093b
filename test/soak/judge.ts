// Watches the API server and the cloud themselves, and shares no code with the decisions that it judges.

import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { DEPLOYMENTS, NODES, PODS } from "../../src/api/core/kinds.ts";
import { conditionOf, isTrue } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { IMPOSSIBLE_APP, PROTECTED_APP } from "./scenario.ts";

const VOLUNTARY = ["Empty", "Underutilized", "Drifted", "MakeRoom"];

const poolOf = ({ metadata }) => metadata.labels?.["karpenter.sh/nodepool"];
const isDeleting = ({ metadata }) => metadata.deletionTimestamp !== undefined;
const reasonOf = (claim) => conditionOf(claim.status?.conditions, "DisruptionReason")?.reason;
const nameOf = ({ metadata }) => metadata.name;

/** The NodePool of each machine, counted once whether it shows as an instance, a NodeClaim or a Node. */
function machines(world) {
  const pools = new Map();
  const claimNames = new Map();
  for (const { providerId, claimName } of world.launched) claimNames.set(providerId, claimName);
  for (const { claimName, nodePool } of world.instances()) pools.set(claimName, nodePool);
  for (const claim of world.claims()) pools.set(nameOf(claim), poolOf(claim));
  for (const node of world.nodes()) pools.set(claimNames.get(node.spec.providerID) ?? nameOf(node), poolOf(node));
  return [...pools.values()];
}

/** Each limit, with how many machines count toward it. */
function limitsOf(world) {
  const pools = machines(world);
  const ofCluster = world.all(CLUSTER_LIMITS).map(({ spec }) => ({
    name: "the ClusterLimit",
    most: spec.maxNodes,
    kept: spec.replacementSlots,
    count: pools.length,
  }));
  const ofPools = world.all(NODE_POOLS).map(({ metadata: { name }, spec }) => ({
    name: `NodePool ${name}`,
    most: Number(spec.limits?.nodes ?? Infinity),
    kept: 0,
    count: pools.filter((pool) => pool === name).length,
  }));
  return { ofCluster, ofPools };
}

/** Checks the invariants at every change. `onCall` must hear of each call that a controller makes. */
export function startJudge(world) {
  const { store } = world.api;
  const violations = [];
  const broken = (what) => void violations.push({ atMillis: world.clock.nowMillis(), what });
  const isForeign = (name) => name?.startsWith("foreign-");

  function checkLimits() {
    const { ofCluster, ofPools } = limitsOf(world);
    for (const { name, most, count } of [...ofCluster, ...ofPools]) {
      if (count > most) broken(`${count} machines, but ${name} allows ${most}`);
    }
  }

  function checkBudget(claim) {
    const leaving = world
      .claims()
      .filter((each) => poolOf(each) === poolOf(claim) && isDeleting(each) && VOLUNTARY.includes(reasonOf(each)))
      .filter((each) => !isTrue(each.status.conditions, "InstanceTerminating") && !disturbed.has(nameOf(each)))
      .filter((each) => world.nodes().some(({ spec }) => spec.providerID === each.status.providerID));
    const allowed = Number(world.get(NODE_POOLS, poolOf(claim)).spec.disruption.budgets[0].nodes);
    if (leaving.length > allowed) broken(`${leaving.map(nameOf)} leave by choice, but the budget is ${allowed}`);
  }

  function checkTermination({ instance: { providerId } }) {
    const node = world.nodes().find(({ spec }) => spec.providerID === providerId);
    const killed = (node ? world.podsOn(nameOf(node)) : []).filter(
      (pod) => !isDeleting(pod) && pod.metadata.labels.app !== "agent" && isTrue(pod.status.conditions, "Ready"),
    );
    if (killed.length > 0) broken(`${providerId} was ended under ${killed.map(nameOf)}, with no eviction`);
  }

  /** NodeClaims that somebody else deleted, or whose Node they did. */
  const disturbed = new Set();
  const deletedByUs = new Set();
  store.listen(NODES, (after, before) => {
    if (!before) checkLimits();
    const claim = before && world.claims().find(({ status }) => status?.providerID === before.spec.providerID);
    if (claim && !isDeleting(claim) && (!after || isDeleting(after))) disturbed.add(nameOf(claim));
  });
  store.listen(NODE_CLAIMS, (after, before) => {
    if (!before) checkLimits();
    if (!after || !before || isDeleting(before) || !isDeleting(after)) return;
    if (deletedByUs.has(nameOf(after))) checkBudget(after);
    else disturbed.add(nameOf(after));
  });
  const seen = new Map();
  world.cloud.listen((record) => {
    const before = seen.get(record.id);
    seen.set(record.id, record);
    if (!before) {
      checkLimits();
      const { claimName } = record.instance;
      if (world.launched.filter((each) => each.claimName === claimName).length > 1)
        broken(`${claimName} got two instances`);
    } else if (before.endsAtMillis === undefined && record.endsAtMillis !== undefined && !record.interruption) {
      checkTermination(record);
    }
  });
  world.api.onEviction(({ metadata, spec }) => {
    if (metadata.labels.app === PROTECTED_APP) broken(`protected pod ${metadata.name} was evicted`);
    if (isForeign(spec.nodeName)) broken(`pod ${metadata.name} was evicted from ${spec.nodeName}`);
  });

  function onCall({ method, kind, name, writes }) {
    if (writes && kind === NODES.kind && isForeign(name)) broken(`${method} of Node ${name}`);
    // No scenario has a deadline, so only an eviction, which PodDisruptionBudgets can refuse, may end a pod.
    if (method === "delete" && kind === PODS.kind) broken(`pod ${name} was deleted, not evicted`);
    if (method === "delete" && kind === NODE_CLAIMS.kind) deletedByUs.add(name);
  }

  return { violations, onCall };
}

/** Whether limits leave some pod no node to be launched for it. */
export function isAtLimit(world) {
  const { ofCluster, ofPools } = limitsOf(world);
  const isFull = ({ most, kept, count }) => count >= most - kept;
  return ofCluster.some(isFull) || ofPools.every(isFull);
}

export function waitingPods(world) {
  const ready = new Set(world.ready());
  // Nobody may make room for a DaemonSet on a foreign node.
  const canRun = ({ metadata, spec }) =>
    metadata.labels.app !== IMPOSSIBLE_APP && !JSON.stringify(spec.affinity ?? {}).includes("foreign-");
  return world.pods().filter((pod) => !ready.has(pod) && canRun(pod));
}

/** What is amiss in a cluster that has gone still. */
export function leftovers(world) {
  const claims = world.claims();
  const nodes = world.nodes().filter(poolOf);
  const ids = {
    instance: world.instances().map(({ providerId }) => providerId),
    NodeClaim: claims.map(({ metadata, status }) => status?.providerID ?? metadata.name),
    Node: nodes.map(({ spec }) => spec.providerID),
  };
  const unmatched = Object.entries(ids).flatMap(([kind, own]) =>
    Object.entries(ids).flatMap(([other, theirs]) =>
      own.filter((id) => !theirs.includes(id)).map((id) => `${kind} ${id} has no ${other}`),
    ),
  );
  return [
    ...unmatched,
    ...[...claims, ...nodes].filter(isDeleting).map((each) => `${each.kind} ${nameOf(each)} is still being deleted`),
    ...nodes.flatMap((node) => (node.spec.taints ?? []).map(({ key }) => `Node ${nameOf(node)} keeps taint ${key}`)),
    ...claims
      .filter(({ metadata }) => metadata.annotations?.["tenon.sh/move"])
      .map((claim) => `${nameOf(claim)} is still in a move`),
    ...waitingPods(world).map((pod) => `pod ${nameOf(pod)} does not run`),
  ];
}

/** A drain that was chosen freely, with nothing changing under it, must not get stuck, even at a limit. */
export function stuckMoves(world, sinceMillis) {
  const stuck = world
    .claims()
    .filter(
      (claim) => Date.parse(claim.metadata.deletionTimestamp) > sinceMillis && VOLUNTARY.includes(reasonOf(claim)),
    );
  return stuck.map((claim) => `${nameOf(claim)} is stuck in a drain for ${reasonOf(claim)}`);
}

/** The cluster as it is now, for whoever reads a replay. */
export function describeCluster(world) {
  const podText = ({ metadata, spec }) => `${metadata.name}(${spec.containers[0].resources.requests.cpu})`;
  const nodeText = ({ metadata: { name, labels }, spec }) => {
    const facts = [labels["node.kubernetes.io/instance-type"], labels["topology.kubernetes.io/zone"]];
    const taints = (spec.taints ?? []).map(({ key }) => key);
    return `Node ${[name, ...facts, ...taints].join(" ")}: ${world.podsOn(name).map(podText).join(" ")}`;
  };
  const ruleText = ({ metadata, spec }) => `${metadata.name} ${Object.keys(spec.template.spec).slice(1).join(" ")}`;
  return [
    ...world.nodes().map(nodeText),
    `Pending: ${world.pending().map(podText).join(" ")}`,
    `Rules: ${world.all(DEPLOYMENTS).map(ruleText).join("; ")}`,
    `Limits: ${JSON.stringify(Object.values(limitsOf(world)).flat())}`,
  ];
}
