import { describe, expect, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { millisOf } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { CloudError } from "../../src/cloud/cloud.ts";
import { runController } from "../../src/control/controller.ts";
import {
  apart,
  CAPACITY,
  clusterLimit,
  deployment,
  node,
  nodeClaim,
  nodeClass,
  podBudget,
  requirement,
  TYPE,
} from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";
import {
  allRunning,
  condition,
  expectOneInstancePerNode,
  labelsOf,
  messagesOf,
  recorder,
  started,
  steadyPool,
} from "./support.ts";

const POOL = "karpenter.sh/nodepool";
const web = deployment("web", 1, "1");
const launchesIn = (calls) => calls.filter(({ method }) => method === "launch");

function bareClaim(name, requirements, group = "karpenter.k8s.aws") {
  const spec = { nodeClassRef: { group, kind: "EC2NodeClass", name: "default" }, requirements };
  return { apiVersion: "karpenter.sh/v1", kind: "NodeClaim", metadata: { name }, spec };
}

async function forceDelete(world, kind, { metadata }) {
  await Promise.all([
    world.api.delete(kind, metadata),
    world.api.patch(kind, metadata, { metadata: { finalizers: null } }),
  ]);
}

describe("a launch", () => {
  test("takes an alternative when the planned type is sold out", async () => {
    const pool = steadyPool({ types: ["m5.large", "m5a.large", "m5.xlarge"] });
    const { world } = await started([pool, web], { behaviour: { soldOut: [{ instanceType: "m5a.large" }] } });
    await world.until(allRunning(world), 5 * SECOND);
    expect(labelsOf(world.nodes())).toEqual(["m5.large"]);
  });

  test("takes on-demand when spot is sold out", async () => {
    const pool = steadyPool({ capacityTypes: ["spot", "on-demand"] });
    const { world } = await started([pool, web], { behaviour: { soldOut: [{ capacityType: "spot" }] } });
    await world.until(allRunning(world), 15 * SECOND);
    expect(labelsOf(world.nodes(), CAPACITY)).toEqual(["on-demand"]);
  });

  test("moves to another pool when the preferred one is sold out, and back once it is not", async () => {
    const pools = [steadyPool({ name: "first", weight: 9, types: ["c5.large"] }), steadyPool({ name: "second" })];
    const behaviour = { soldOut: [{ instanceType: "c5.large" }] };
    const { world } = await started([...pools, deployment("web", 1, "1", apart("web"))], { behaviour });
    await world.until(allRunning(world), 15 * SECOND);
    expect(world.events("InsufficientCapacityError")).not.toEqual([]);
    world.cloud.configure({ soldOut: [] });
    await world.advance(4 * MINUTE);
    await world.scale("web", 2);
    await world.until(allRunning(world));
    expect(labelsOf(world.claims(), POOL)).toEqual(["first", "second"]);
  });

  test("is tried every few minutes while everything is sold out", async () => {
    const { calls, faults } = recorder();
    const { world } = await started([web], { behaviour: { soldOut: [{}] }, faults });
    await world.advance(HOUR);
    expect(launchesIn(calls).length).toBeLessThan(100);
    world.cloud.configure({ soldOut: [] });
    await world.until(allRunning(world), 4 * MINUTE);
  });

  test("repeats the very same call after a transient error", async () => {
    const { calls, faults } = recorder(({ method }) =>
      method === "launch" && launchesIn(calls).length <= 3 ? "LostReply" : undefined,
    );
    const { world } = await started([web], { faults });
    await world.until(allRunning(world), MINUTE);
    expect(launchesIn(calls)).toHaveLength(4);
    expect(new Set(launchesIn(calls).map(({ args }) => args[0])).size).toBe(1);
    expect(world.launched).toHaveLength(1);
  });

  test("that is not authorized says so on the NodeClaim, and its pool is passed over", async () => {
    const denied = new CloudError("Unauthorized", "not allowed to pass the role");
    const inject = ({ method, name }) => (method === "launch" && name.startsWith("first") ? denied : undefined);
    const pools = [steadyPool({ name: "first", weight: 9 }), steadyPool({ name: "second" })];
    const { world } = await started([...pools, web], { faults: { inject } });
    await world.advance(30 * SECOND);
    expect(condition(world.claims()[0], "Launched")).toMatchObject({ status: "False", message: denied.message });
    await world.until(allRunning(world), 6 * MINUTE);
    expect(labelsOf(world.nodes(), POOL)).toEqual(["second"]);
  });

  test("serves a person's NodeClaim with the cheapest type that it allows", async () => {
    const asked = [
      requirement(TYPE, "In", "m5.2xlarge", "m5.xlarge"),
      requirement(CAPACITY, "In", "on-demand"),
      requirement("team", "In", "ml"),
    ];
    const { world } = await started([bareClaim("mine", asked)]);
    await world.until(() => condition(world.claims()[0], "Ready")?.status === "True", MINUTE);
    expect(world.nodes()[0].metadata.labels).toMatchObject({ [TYPE]: "m5.xlarge", team: "ml" });
  });

  test("of a person's NodeClaim does not pass the limit", async () => {
    const { world } = await started([clusterLimit(1), node("theirs", "m5.large", { pool: null })]);
    await world.apply(bareClaim("mine", [requirement(TYPE, "In", "m5.large")]));
    await world.advance(5 * MINUTE);
    expect([world.claims(), world.launched]).toEqual([[], []]);
  });

  test("leaves the NodeClaims of another provider alone", async () => {
    const { world } = await started([bareClaim("theirs", [], "karpenter.azure.com")]);
    const before = world.claims();
    await world.advance(HOUR);
    expect([world.claims(), world.launched]).toEqual([before, []]);
  });
});

describe("a new node", () => {
  const startupTaints = [{ key: "cni", effect: "NoSchedule" }];

  test("is ready only once its start-up taints are gone, and no second one is bought meanwhile", async () => {
    const pool = steadyPool({ template: { startupTaints } });
    const { world } = await started([pool, web], { behaviour: { startupTaintMillis: 12 * MINUTE } });
    await world.advance(11 * MINUTE);
    expect(condition(world.claims()[0], "Initialized").reason).toBe("StartupTaintsExist");
    await world.until(allRunning(world), 2 * MINUTE);
    await world.advance(SECOND);
    expect(world.nodes()).toMatchObject([
      {
        metadata: {
          labels: { "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true" },
          finalizers: ["karpenter.sh/termination"],
          ownerReferences: [{ kind: "NodeClaim" }],
        },
      },
    ]);
  });

  test("that never becomes usable is replaced", async () => {
    const pool = steadyPool({ template: { startupTaints } });
    const { world } = await started([pool, web], { behaviour: { startupTaintMillis: 100 * HOUR } });
    await world.until(() => world.events("InitializationTimeout").length > 0, 31 * MINUTE);
    await world.until(() => world.launched.length === 2, 5 * MINUTE);
  });

  test("that never becomes usable stays while it is marked do-not-disrupt", async () => {
    const pool = steadyPool({ template: { startupTaints } });
    const { world } = await started([pool, web], { behaviour: { startupTaintMillis: 100 * HOUR } });
    await world.advance(MINUTE);
    const annotations = { "karpenter.sh/do-not-disrupt": "true" };
    await world.api.patch(NODES, world.nodes()[0].metadata, { metadata: { annotations } });
    await world.advance(HOUR);
    expect([world.launched.length, world.nodes().length]).toEqual([1, 1]);
  });

  test("does not get its start-up taints back after a crash halfway through registration", async () => {
    const inject = ({ kind, args }) => (kind === "NodeClaim" && args[0]?.status?.nodeName ? "CrashBefore" : undefined);
    const { world, tenon } = await started([steadyPool({ template: { startupTaints } }), web], { faults: { inject } });
    await world.advance(MINUTE);
    expect(condition(world.claims()[0], "Registered").status).toBe("Unknown");
    tenon.setFaults();
    tenon.restart();
    await world.until(() => condition(world.claims()[0], "Ready").status === "True", 500);
  });

  test("that never joins is ended, and its pod goes to another pool", async () => {
    const pools = [steadyPool({ name: "first", weight: 9 }), steadyPool({ name: "second" })];
    const { world } = await started([...pools, web], { behaviour: { neverJoins: (it) => it.nodePool === "first" } });
    await world.until(allRunning(world), 16 * MINUTE);
    await world.advance(MINUTE);
    expect(labelsOf(world.claims(), POOL)).toEqual(["second"]);
    expectOneInstancePerNode(world);
  });

  test("of a pool whose nodes never join is tried ever less often, until the pool is edited", async () => {
    const { world } = await started([web], { behaviour: { neverJoins: () => true } });
    await world.advance(6 * HOUR);
    expect(world.launched.length).toBeLessThan(13);
    expect(condition(world.get(NODE_POOLS, "default"), "NodeRegistrationHealthy").status).toBe("False");
    expect(messagesOf(world, "FailedScheduling")).toContainEqual(expect.stringContaining("did not join"));
    await world.until(() => world.claims().length > 0, HOUR);
    await world.until(() => world.claims().length === 0);
    world.cloud.configure({ neverJoins: () => false });
    await world.apply(steadyPool({ labels: { mended: "yes" } }));
    await world.until(allRunning(world), 10 * SECOND);
    await world.advance(5 * SECOND);
    expect(condition(world.get(NODE_POOLS, "default"), "NodeRegistrationHealthy").status).toBe("True");
  });

  test("that is smaller than predicted is not bought again for the same pod, even after a restart", async () => {
    const tight = deployment("db", 1, { cpu: "1", memory: "6800Mi" }, apart("db"));
    const { world, tenon } = await started([tight], { behaviour: { allocatableShare: 0.9 } });
    await world.until(allRunning(world), 15 * SECOND);
    tenon.restart();
    await world.scale("db", 2);
    await world.until(allRunning(world));
    expect(world.launched.map(({ instanceType }) => instanceType)).toEqual(["m5.large", "m5.xlarge", "m5.xlarge"]);
  });

  test("gets its finalizer back if somebody strips it", async () => {
    const { world } = await started([web]);
    await world.advance(MINUTE);
    await world.api.patch(NODE_CLAIMS, world.claims()[0].metadata, { metadata: { finalizers: null } });
    await world.advance(SECOND);
    expect(world.claims()[0].metadata.finalizers).toEqual(["karpenter.sh/termination"]);
  });

  test("records when a pod last came or went", async () => {
    const { world } = await started([deployment("web", 2, "500m")]);
    await world.advance(10 * MINUTE);
    await world.scale("web", 1);
    await world.advance(3 * SECOND);
    await world.api.delete(PODS, world.ready()[0].metadata);
    const lastEvent = world.clock.nowMillis();
    await world.advance(MINUTE);
    expect(millisOf(world.claims()[0].status.lastPodEventTime)).toBe(lastEvent);
  });

  test("is relabelled when its reservation ends", async () => {
    const labels = { [CAPACITY]: "reserved", "karpenter.k8s.aws/capacity-reservation-id": "cr-1" };
    const world = await createWorld([nodeClass(), steadyPool({ capacityTypes: null })]);
    await world.apply(node("a", "m5.large", { labels }), nodeClaim("a", "m5.large", { labels }));
    const list = async () => world.instances().map((each) => ({ ...each, capacityType: "on-demand" }));
    world.start((given) => runController({ ...given, cloud: { ...given.cloud, list } }));
    await world.advance(3 * MINUTE);
    for (const { metadata } of [world.nodes()[0], world.claims()[0]]) {
      expect(Object.entries(metadata.labels).filter(([key]) => key in labels)).toEqual([[CAPACITY, "on-demand"]]);
    }
  });
});

describe("garbage collection", () => {
  async function running(extra = [], options = {}) {
    const both = await started([web, ...extra], options);
    await both.world.advance(5 * MINUTE);
    return both;
  }

  test("replaces a node whose instance vanished", async () => {
    const { world } = await running();
    await world.cloud.terminate(world.instances()[0].providerId);
    await world.advance(10 * MINUTE);
    expect([world.launched.length, world.ready().length]).toEqual([2, 1]);
    expectOneInstancePerNode(world);
  });

  test("gives up a NodeClaim whose instance vanished before it joined", async () => {
    const { world } = await started([web], { behaviour: { bootMillis: 10 * MINUTE } });
    await world.until(() => world.launched.length === 1);
    await world.cloud.terminate(world.launched[0].providerId);
    await world.until(() => world.launched.length === 2, 3 * MINUTE);
  });

  test("ends the instance of a NodeClaim that was removed by force before it joined", async () => {
    const { world } = await running([], { behaviour: { neverJoins: () => true } });
    const [{ providerId }] = world.instances();
    await forceDelete(world, NODE_CLAIMS, world.claims()[0]);
    await world.until(() => world.instances().every((each) => each.providerId !== providerId), 3 * MINUTE);
  });

  test("drains a node that lost its NodeClaim, and so keeps to its pods' budget", async () => {
    const { world } = await running([podBudget("web", { maxUnavailable: 0 })]);
    const [{ providerId }] = world.instances();
    await world.api.patch(NODES, world.nodes()[0].metadata, { metadata: { ownerReferences: null } });
    await forceDelete(world, NODE_CLAIMS, world.claims()[0]);
    await world.advance(20 * MINUTE);
    expect(world.instances().map((each) => each.providerId)).toContain(providerId);
    await world.apply(podBudget("web", { maxUnavailable: 1 }));
    await world.advance(10 * MINUTE);
    expect(world.instances().map((each) => each.providerId)).not.toContain(providerId);
    expectOneInstancePerNode(world);
  });

  test("ends the instance of a Node that was removed by force", async () => {
    const { world } = await running();
    await forceDelete(world, NODES, world.nodes()[0]);
    await world.advance(10 * MINUTE);
    expect(world.ready()).toHaveLength(1);
    expectOneInstancePerNode(world);
  });

  test("spares an instance whose provider ID is not stored yet", async () => {
    const inject = ({ method }) => (method === "launch" ? "LostReply" : undefined);
    const { world, tenon } = await started([web], { faults: { inject } });
    await world.advance(4.2 * MINUTE);
    tenon.setFaults();
    await world.until(allRunning(world), MINUTE);
    expect(world.launched).toHaveLength(1);
  });

  test.each([
    ["empty", async () => []],
    ["failed", () => Promise.reject(new CloudError("Transient", "throttled"))],
  ])("deletes nothing on an %s listing", async (_, list) => {
    const world = await createWorld([nodeClass(), steadyPool(), web], { behaviour: { bootMillis: 10 * MINUTE } });
    world.start((given) => runController({ ...given, cloud: { ...given.cloud, list } }));
    await world.advance(HOUR);
    expect([world.launched.length, world.ready().length]).toEqual([1, 1]);
  });
});
