// What must hold once the faults have stopped and the cluster is still.

import { DEPLOYMENTS, STATEFUL_SETS } from "../../src/api/core/kinds.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { TYPE, ZONE } from "../support/objects.ts";
import { isDeleting, isVoluntary, nameOf, reasonOf } from "./judge.ts";
import { isFull, limitsOf, poolOf } from "./limits.ts";
import { DAEMON_APP, IMPOSSIBLE_APP, isForeign } from "./scenario.ts";

const isOurs = (object) => !isForeign(nameOf(object));

function waitingPods(world) {
  const ready = new Set(world.ready());
  // Nobody may make room for a DaemonSet on a foreign node.
  const canRun = ({ metadata, spec }) =>
    metadata.labels.app !== IMPOSSIBLE_APP && !JSON.stringify(spec.affinity ?? {}).includes("foreign-");
  return world.pods().filter((pod) => !ready.has(pod) && canRun(pod));
}

function staticPoolsAmiss(world) {
  const sizeOf = (pool) => world.nodes().filter((node) => poolOf(node) === nameOf(pool)).length;
  const all = world.all(NODE_POOLS).filter(({ spec }) => spec.replicas !== undefined);
  return all.filter((pool) => sizeOf(pool) !== pool.spec.replicas);
}

/** The type of the node that a DaemonSet's pod waits for. To make room there takes its replacement and one node more. */
function crowdedTypeFor(world, { metadata, spec }) {
  if (metadata.labels.app !== DAEMON_APP) return undefined;
  return world.nodes().find((node) => JSON.stringify(spec.affinity).includes(nameOf(node)))?.metadata.labels[TYPE];
}

/** Whether something waits for a node, and limits leave no room for one. */
export function isHeldByLimits(world) {
  const growing = world.all(NODE_POOLS).filter((pool) => nameOf(pool).startsWith("pool-"));
  return (
    waitingPods(world).some((pod) => isFull(world, growing.map(nameOf), crowdedTypeFor(world, pod))) ||
    staticPoolsAmiss(world).some((pool) => isFull(world, [nameOf(pool)]))
  );
}

/** What is amiss in a cluster that has gone still. */
export function leftovers(world) {
  const [claims, nodes] = [world.claims().filter(isOurs), world.nodes().filter(isOurs)];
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
      .filter(({ metadata }) => metadata.annotations?.["tenon.sh/move"]?.includes('"role"'))
      .map((claim) => `${nameOf(claim)} is still in a move`),
    ...staticPoolsAmiss(world).map((pool) => `NodePool ${nameOf(pool)} does not have its ${pool.spec.replicas} nodes`),
    ...waitingPods(world).map((pod) => `pod ${nameOf(pod)} does not run`),
  ];
}

/** A drain that was chosen freely, with nothing changing under it, must not get stuck, even at a limit. */
export function stuckMoves(world, sinceMillis) {
  return world
    .claims()
    .filter((claim) => Date.parse(claim.metadata.deletionTimestamp) > sinceMillis && isVoluntary(world, claim))
    .map((claim) => `${nameOf(claim)} is stuck in a drain for ${reasonOf(claim)}`);
}

/** The cluster as it is now, for whoever reads a replay. */
export function describeCluster(world) {
  const podText = ({ metadata, spec }) => `${metadata.name}(${spec.containers[0].resources.requests.cpu})`;
  const nodeText = ({ metadata: { name, labels }, spec }) => {
    const facts = [labels[TYPE], labels[ZONE], ...(spec.taints ?? []).map(({ key }) => key)];
    return `Node ${[name, ...facts].join(" ")}: ${world.podsOn(name).map(podText).join(" ")}`;
  };
  const ruleText = ({ metadata, spec }) => `${metadata.name} ${Object.keys(spec.template.spec).slice(1).join(" ")}`;
  const limitText = ({ source, resource, most, kept, used }) =>
    `${source}: ${used} of ${most} ${resource}, ${kept} kept`;
  return [
    ...world.nodes().map(nodeText),
    `Pending: ${world.pending().map(podText).join(" ")}`,
    `Rules: ${[...world.all(DEPLOYMENTS), ...world.all(STATEFUL_SETS)].map(ruleText).join("; ")}`,
    `Limits: ${limitsOf(world).map(limitText).join("; ")}`,
  ];
}
