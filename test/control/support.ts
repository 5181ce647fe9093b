import { expect } from "vitest";
import { conditionOf } from "../../src/api/core/meta.ts";
import { STEERING_TAINT } from "../../src/api/names.ts";
import { runController } from "../../src/control/controller.ts";
import { nodeClass, nodePool, TYPE } from "../support/objects.ts";
import { createWorld } from "../support/world.ts";

/** Consolidation is off, so that a test sees what provisioning alone does. */
export const steadyPool = (options = {}) => nodePool({ disruption: { consolidateAfter: "Never" }, ...options });

/** A running controller, with the default class, and the default pool unless the objects hold one. */
export async function started(objects, { behaviour, seed, ...options } = {}) {
  const pool = objects.some(({ kind }) => kind === "NodePool") ? [] : [steadyPool()];
  const world = await createWorld([nodeClass(), ...pool, ...objects], { behaviour, seed });
  return { world, tenon: world.start(runController, options) };
}

export const allRunning = (world) => () => world.pods().length > 0 && world.ready().length === world.pods().length;
export const condition = (object, type) => conditionOf(object?.status?.conditions, type);
export const isSteered = (node) => node.spec.taints?.some(({ key }) => key === STEERING_TAINT) ?? false;
export const labelsOf = (objects, key = TYPE) => objects.map(({ metadata }) => metadata.labels[key]).sort();
export const messagesOf = (world, reason) => world.events(reason).map(({ message }) => message);

/** Faults that inject nothing, and the calls that they saw. */
export function recorder(inject = () => undefined) {
  const calls = [];
  const faults = {
    inject(call) {
      calls.push(call);
      return inject(call);
    },
  };
  return { calls, faults };
}

export function expectOneInstancePerNode(world) {
  const instances = world.instances().map(({ providerId }) => providerId);
  const nodes = world.nodes().map(({ spec }) => spec.providerID);
  const claims = world.claims().map(({ status }) => status?.providerID);
  expect(nodes.sort()).toEqual(instances.sort());
  expect(claims.sort()).toEqual(instances);
}

export async function metric(tenon, name, labels = {}) {
  const { values = [] } = (await tenon.metrics.getSingleMetric(name)?.get()) ?? {};
  const matching = values.filter((each) => Object.entries(labels).every(([key, value]) => each.labels[key] === value));
  return matching.reduce((sum, { value }) => sum + value, 0);
}
