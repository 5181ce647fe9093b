// Counts machines from the API server and the cloud themselves, and shares no code with the gate.

import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { TYPE } from "../support/objects.ts";

const CPUS = { "m5.large": 2, "m5.xlarge": 4, "m5.2xlarge": 8, "m5.4xlarge": 16 };
/** What the smallest machine takes. A NodeClaim without an instance is counted as that. */
const LEAST = { nodes: 1, cpu: 2 };

export const poolOf = ({ metadata }) => metadata.labels?.["karpenter.sh/nodepool"];

/** Each machine once, whether it shows as an instance, a NodeClaim or a Node. */
export function machinesOf(world) {
  const machines = new Map();
  const note = (name, pool, type) => machines.set(name, { name, pool, nodes: 1, cpu: CPUS[type] ?? LEAST.cpu });
  const claimNames = new Map(world.launched.map(({ providerId, claimName }) => [providerId, claimName]));
  for (const claim of world.claims()) note(claim.metadata.name, poolOf(claim), claim.metadata.labels[TYPE]);
  for (const node of world.nodes()) {
    note(claimNames.get(node.spec.providerID) ?? node.metadata.name, poolOf(node), node.metadata.labels[TYPE]);
  }
  for (const { claimName, nodePool, instanceType } of world.instances()) note(claimName, nodePool, instanceType);
  return [...machines.values()];
}

/** One entry for each resource of each limit, with how much of it the machines use. */
export function limitsOf(world, machines = machinesOf(world)) {
  const entries = (source, pool, amounts, keptNodes = 0) =>
    Object.entries(amounts).map(([resource, most]) => ({
      source,
      pool,
      resource,
      most: Number(most),
      kept: resource === "nodes" ? keptNodes : 0,
      used: machines.filter((each) => !pool || each.pool === pool).reduce((sum, each) => sum + each[resource], 0),
    }));
  return [
    ...world
      .all(CLUSTER_LIMITS)
      .flatMap(({ spec }) =>
        entries("the ClusterLimit", undefined, { nodes: spec.maxNodes, ...spec.resources }, spec.replacementSlots),
      ),
    ...world
      .all(NODE_POOLS)
      .flatMap(({ metadata: { name }, spec }) => entries(`NodePool ${name}`, name, spec.limits ?? {})),
  ];
}

/** Whether limits leave no room for even the smallest machine of any of these pools, after one of type `beside`. */
export function isFull(world, poolNames, beside) {
  const taken = beside ? { nodes: 1, cpu: CPUS[beside] } : { nodes: 0, cpu: 0 };
  const spent = limitsOf(world).filter(
    ({ resource, most, kept, used }) => used + taken[resource] + LEAST[resource] > most - kept,
  );
  return poolNames.every((name) => spent.some(({ pool }) => !pool || pool === name));
}
