import { runController } from "../../src/control/controller.ts";
import { deployment, node, nodeClaim, nodeClass, nodePool, pods, YESTERDAY } from "../support/objects.ts";
import { createWorld } from "../support/world.ts";
import { m5Platform } from "./platform.ts";

export const FINALIZER = "karpenter.sh/termination";
export const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
export const STILL = { disruption: { consolidateAfter: "Never" } };

/** A Deployment, and its pods on one node. */
export const app = (name, count, requests, nodeName) => [
  deployment(name, count, requests),
  ...pods(name, count, requests, { nodeName }),
];

/** A node that was launched yesterday, and its NodeClaim of the same name. */
export function machine(name, type, { zone, pool, labels: own, annotations, ...spec } = {}) {
  const labels = { "karpenter.k8s.aws/ec2nodeclass": "default", ...own };
  const metadata = { finalizers: [FINALIZER], creationTimestamp: YESTERDAY, annotations };
  const conditions = ["Launched", "Registered", "Initialized", "Ready"].map((type) => ({
    type,
    status: "True",
    reason: type,
    message: "",
    lastTransitionTime: YESTERDAY,
  }));
  const status = { nodeName: name, conditions };
  return [
    node(name, type, { zone, pool, labels, metadata }),
    nodeClaim(name, type, { zone, pool, labels, metadata, status, ...spec }),
  ];
}

/** A world with a node class, a NodePool and the controller running. */
export async function started(objects, { pool = {}, behaviour, seed, ...options } = {}) {
  const world = await createWorld([nodeClass(), nodePool(pool), ...objects], { behaviour, seed, platform: m5Platform });
  const tenon = world.start(runController, options);
  await world.advance(0);
  return { world, tenon };
}

export const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();
export const nodeNamed = (world, name) => world.nodes().find(({ metadata }) => metadata.name === name);
export const claimNamed = (world, name) => world.claims().find(({ metadata }) => metadata.name === name);
export const taintsOf = (node) => (node.spec.taints ?? []).map(({ key, effect }) => `${key}:${effect}`);
export const typesOf = (world) => world.instances().map(({ instanceType }) => instanceType);
export const conditionsOf = (claim) =>
  Object.fromEntries(claim.status.conditions.map(({ type, status, reason }) => [type, `${status} ${reason}`]));

export async function metric({ metrics }, name, labels = {}) {
  const { values = [] } = (await metrics.getSingleMetric(name)?.get()) ?? {};
  const matches = (each) => Object.entries(labels).every(([key, value]) => each.labels[key] === value);
  return values.filter(matches).reduce((sum, { value }) => sum + value, 0);
}
