import { describe, expect, test } from "vitest";
import { NODES } from "../../src/api/core/kinds.ts";
import { nodeClaimSchema } from "../../src/api/node-claim.ts";
import { runController } from "../../src/control/controller.ts";
import { MOST_PODS_PER_PASS, withOnePassOfPods } from "../../src/control/provision/batch.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import {
  apart,
  clusterLimit,
  daemonSet,
  deployment,
  node,
  nodeClaim,
  nodeClass,
  nodePool,
  pod,
  requirement,
  TYPE,
  times,
} from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";
import {
  allRunning,
  condition,
  expectOneInstancePerNode,
  labelsOf,
  messagesOf,
  metric,
  recorder,
  started,
  steadyPool,
} from "./support.ts";

test("a pending pod gets a node within the batch window and the boot time", async () => {
  const { world, tenon } = await started([deployment("web", 1, "1")]);
  expect(await world.until(allRunning(world))).toBeLessThanOrEqual(4 * SECOND);
  await world.advance(MINUTE);
  const [claim] = world.claims();
  expect(labelsOf(world.nodes())).toEqual(["m5.large"]);
  expect(condition(claim, "Ready").status).toBe("True");
  expect(messagesOf(world, "Nominated")).toEqual([expect.stringContaining(claim.metadata.name)]);
  expect(await metric(tenon, "karpenter_nodeclaims_created_total", { reason: "provisioned" })).toBe(1);
  expect(await tenon.metrics.metrics()).toMatch(/scheduling_duration_seconds_count{controller="provisioner"} [1-9]/);
  expect(world.problems()).toEqual([]);
});

test("a NodeClaim carries its pool's template, owner and hashes, and lists the planned type first", async () => {
  const pool = steadyPool({
    labels: { team: "shop" },
    requirements: [requirement("tier", "In", "gold", "silver")],
    template: { expireAfter: "48h", startupTaints: [{ key: "cni", effect: "NoSchedule" }] },
  });
  const { calls, faults } = recorder();
  const { world } = await started([pool, deployment("web", 1, "3", { nodeSelector: { tier: "silver" } })], { faults });
  await world.until(allRunning(world));
  const [claim] = calls.find(({ method, kind }) => method === "create" && kind === "NodeClaim").args;
  expect(nodeClaimSchema.safeParse(claim).error).toBeUndefined();
  expect(claim.metadata).toMatchObject({
    name: expect.stringMatching(/^default-[a-z0-9]{5}$/),
    labels: { team: "shop", tier: "silver", "karpenter.sh/nodepool": "default" },
    annotations: {
      "karpenter.sh/nodepool-hash-version": "tenon-v1",
      "tenon.sh/planned-pods": expect.stringMatching(/^default\/web-/),
    },
    ownerReferences: [{ kind: "NodePool", name: "default" }],
    finalizers: ["karpenter.sh/termination"],
  });
  expect(claim.metadata.labels[TYPE]).toBeUndefined();
  expect(claim.spec).toMatchObject({ expireAfter: "48h", resources: { requests: { cpu: "3", pods: "1" } } });
  expect(claim.spec.requirements.find(({ key }) => key === TYPE).values[0]).toBe("m5.xlarge");
  expect(world.nodes()[0].metadata.labels).toMatchObject({ team: "shop", tier: "silver" });
});

test("pods that arrive close together share one node", async () => {
  const { world } = await started([]);
  for (const index of [0, 1, 2, 3, 4, 5]) {
    await world.apply(pod(`web-${index}`, "600m", { metadata: { ownerReferences: [] } }));
    await world.advance(700);
  }
  await world.until(allRunning(world));
  expect(world.launched.map(({ instanceType }) => instanceType)).toEqual(["m5.xlarge"]);
});

test("an endless stream of pods does not keep the batch open", async () => {
  const { world } = await started([deployment("web", 0, "100m")]);
  for (let replicas = 1; replicas <= 22; replicas++) {
    await world.scale("web", replicas);
    await world.advance(500);
  }
  expect(world.claims()).toHaveLength(1);
});

test("a later pod takes spare room on a node that is still starting", async () => {
  const { world } = await started([deployment("web", 1, "500m")], { behaviour: { bootMillis: MINUTE } });
  await world.advance(20 * SECOND);
  await world.scale("web", 3);
  await world.advance(5 * SECOND);
  expect(world.claims()[0].metadata.annotations["tenon.sh/planned-pods"].split(",")).toHaveLength(3);
  await world.until(allRunning(world));
  expect(world.launched).toHaveLength(1);
});

test("the pods of a deleted node get one replacement, however slow the launch", async () => {
  const budget = { annotations: { "karpenter.sh/do-not-disrupt": "false", "simulated.tenon.sh/stops-in": "30s" } };
  const { world, tenon } = await started([deployment("web", 3, "1", budget)]);
  await world.until(allRunning(world));
  tenon.setFaults({ latencyMillis: 1500 });
  const [{ metadata }] = world.nodes();
  await world.api.delete(NODES, metadata);
  await world.advance(10 * MINUTE);
  expect(world.ready()).toHaveLength(3);
  expect(world.launched).toHaveLength(2);
});

test("a pod that no pool can hold is told why, once, and holds up no other", async () => {
  const { world, tenon } = await started([deployment("huge", 1, "100"), deployment("web", 2, "1")]);
  await world.advance(20 * MINUTE);
  expect(world.ready("web")).toHaveLength(2);
  expect(messagesOf(world, "FailedScheduling")).toEqual([expect.stringMatching(/cpu/i)]);
  expect(await metric(tenon, "karpenter_scheduler_unschedulable_pods_count")).toBe(1);
});

test("a pod held back by the limit is told so, and runs once the limit is raised", async () => {
  const { world } = await started([clusterLimit(2), deployment("web", 3, "1", apart("web"))]);
  await world.advance(5 * MINUTE);
  expect(world.peakInstances).toBe(2);
  expect(messagesOf(world, "FailedScheduling")).toContainEqual(expect.stringContaining("ClusterLimit/default"));
  await world.apply(clusterLimit(3));
  expect(await world.until(allRunning(world))).toBeLessThan(10 * SECOND);
});

test("a refused NodeClaim gives its slot back, shows on the pool, and is tried again", async () => {
  const denied = new ApiError(403, "Forbidden", "denied by policy");
  const inject = ({ method, kind }) => (method === "create" && kind === "NodeClaim" ? denied : undefined);
  const { world, tenon } = await started([clusterLimit(1), deployment("web", 1, "1")], { faults: { inject } });
  await world.advance(5 * MINUTE);
  expect(messagesOf(world, "FailedCreate")).toEqual([expect.stringContaining("denied by policy")]);
  tenon.setFaults();
  await world.until(allRunning(world), 2 * MINUTE);
});

test("a static pool gets its nodes without any pod", async () => {
  const { world } = await started([steadyPool({ replicas: 2 })]);
  await world.advance(5 * MINUTE);
  expect(world.claims().map((claim) => condition(claim, "Ready").status)).toEqual(["True", "True"]);
  expect(world.launched).toHaveLength(2);
});

test("the nodes of a burst start side by side", async () => {
  const workload = [steadyPool({ types: ["m5.large"] }), deployment("web", 100, "1500m")];
  const { world } = await started(workload, { faults: { latencyMillis: 500 } });
  await world.advance(MINUTE);
  expect([world.ready().length, world.launched.length]).toEqual([100, 100]);
});

test("a settled cluster sees no write for hours, and a restart only says once more why each node stays", async () => {
  const { world, tenon } = await started([deployment("web", 20, "700m"), daemonSet("logs", "100m")]);
  await world.advance(10 * MINUTE);
  const { calls, faults } = recorder();
  tenon.setFaults(faults);
  await world.advance(3 * HOUR);
  expect(calls.filter(({ writes }) => writes)).toEqual([]);
  tenon.restart();
  await world.advance(HOUR);
  const written = calls.filter(({ writes }) => writes).map(({ kind, args }) => `${kind} ${args[0]?.reason}`);
  expect(written).toEqual(world.nodes().map(() => "Event Unconsolidatable"));
});

test("of too many pods for one pass, the most important go first, and none is starved", () => {
  const pending = times(MOST_PODS_PER_PASS + 2, (index) => ({ id: `p${index}`, shape: { priority: index } }));
  const idsOf = (tried) => new Set(withOnePassOfPods({ pending }, tried).pending.map(({ id }) => id));
  const first = idsOf(new Set());
  expect([first.size, first.has("p1"), first.has("p2")]).toEqual([MOST_PODS_PER_PASS, false, true]);
  expect(idsOf(first).has("p0")).toBe(true);
});

describe("no duplicate and no leak", () => {
  const workload = [steadyPool({ types: ["m5.large"] }), deployment("web", 4, "900m")];

  async function writesOfOneRun() {
    const { calls, faults } = recorder();
    const { world } = await started(workload, { faults });
    await world.advance(MINUTE);
    return calls.filter(({ writes, kind }) => writes && kind !== "Event");
  }

  test.each(["CrashBefore", "CrashAfter", "LostReply", "Error"])("with %s at any one write", async (fault) => {
    for (const { index, method, kind } of await writesOfOneRun()) {
      const { world, tenon } = await started(workload, { restartMillis: SECOND });
      const inject = (call) => (call.index === index && tenon.starts === 1 ? fault : undefined);
      tenon.setFaults({ inject });
      await world.advance(8 * MINUTE);
      const state = { launched: world.launched.length, ready: world.ready().length };
      expect(state, `call ${index}: ${method} ${kind}`).toEqual({ launched: 2, ready: 4 });
      expect(world.nodes().flatMap(({ spec }) => spec.taints ?? [])).toEqual([]);
      expectOneInstancePerNode(world);
    }
  });

  test.each([1, 2, 3, 4, 5, 6])("with lost replies and lagging watches, seed %i", async (seed) => {
    const faults = { lostReplyRate: 0.2, latencyMillis: 200, watchLagMillis: 8 * SECOND };
    const { world } = await started(workload, { seed, faults });
    await world.advance(20 * MINUTE);
    expect([world.launched.length, world.ready().length]).toEqual([2, 4]);
    expectOneInstancePerNode(world);
  });
});

describe("a dry run", () => {
  test("logs each launch once, and writes nothing", async () => {
    const { calls, faults } = recorder();
    const { world } = await started([deployment("web", 1, "3")], { dryRun: true, faults });
    await world.advance(HOUR);
    const launches = world.logs.filter(({ message }) => message === "would launch a node");
    expect(launches).toMatchObject([{ instanceType: "m5.xlarge", pods: 1 }]);
    expect(calls.filter(({ writes, target }) => writes || target === "cloud")).toEqual([]);
  });

  test("reports what it would save", async () => {
    const objects = [nodeClass(), nodePool(), node("idle", "m5.xlarge"), nodeClaim("idle", "m5.xlarge")];
    const world = await createWorld(objects);
    const tenon = world.start(runController, { dryRun: true });
    await world.advance(HOUR);
    expect(world.logs.filter(({ message }) => message === "would remove nodes")).toMatchObject([{ nodes: ["idle"] }]);
    expect(await metric(tenon, "tenon_dry_run_saving_dollars_per_hour")).toBeGreaterThanOrEqual(0.192);
    expect(world.nodes()).toHaveLength(1);
  });
});
