import { describe, expect, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import { requireNoObjection } from "../../src/kube/guard-writes.ts";
import { formatMovePart, MOVE_ANNOTATION } from "../../src/model/move-record.ts";
import { apart, daemonSet, deployment, pod, spread, ZONE } from "../support/objects.ts";
import { HOUR, MINUTE, SECOND } from "../support/world.ts";
import { allRunning, isSteered, messagesOf, metric, recorder, started, steadyPool } from "./support.ts";

const PLANNED = "tenon.sh/planned-pods";
const web = deployment("web", 2, "500m");
/** A scheduler that spreads the small pods first leaves no room for the large ones. */
const tight = [steadyPool({ types: ["m5.xlarge"] }), deployment("a-small", 12, "450m"), deployment("b-large", 6, "3")];
const bare = { metadata: { ownerReferences: [] } };
const isPodPatch = ({ method, kind }) => method === "patch" && kind === "Pod";
const noTraces = (world) => () =>
  !world.nodes().some(isSteered) && world.claims().every(({ metadata }) => !(PLANNED in metadata.annotations));
const steeredAndReady = (world) => () =>
  world.nodes().some((node) => isSteered(node) && node.metadata.labels["karpenter.sh/initialized"]);

function bootSlowlyAfter(world, count, bootMillis) {
  world.cloud.listen(() => world.launched.length >= count && world.cloud.configure({ bootMillis }));
}

/** A ready, steered node whose planned pod cannot be bound, since somebody else has tainted the node too. */
async function withStuckPod() {
  const { world } = await started([pod("odd", "1500m", bare)], { behaviour: { bootMillis: MINUTE } });
  const stop = world.api.store.listen(NODES, ({ metadata, spec }) => {
    stop();
    const taints = [...spec.taints, { key: "theirs", effect: "NoSchedule" }];
    queueMicrotask(() => world.api.patch(NODES, metadata, { spec: { taints } }));
  });
  await world.until(steeredAndReady(world));
  expect(world.pending()).toHaveLength(1);
  return world;
}

test("the scheduler follows a tight plan, and no trace stays on the nodes", async () => {
  const { world } = await started(tight);
  await world.until(allRunning(world), 5 * SECOND);
  await world.until(noTraces(world), SECOND);
  expect(new Set(world.launched.map(({ launchedAtMillis }) => launchedAtMillis)).size).toBe(1);
  for (const { spec } of world.pods()) {
    const claim = world.claims().find(({ status }) => status.nodeName === spec.nodeName);
    expect(spec.tolerations).toMatchObject([{ value: claim.metadata.name }]);
  }
  expect(world.claims().map(({ spec }) => spec.taints ?? [])).toEqual(world.claims().map(() => []));
});

test("with steering off no pod is patched, and every pod still runs", async () => {
  const { calls, faults } = recorder();
  const { world } = await started(tight, { settings: { steering: false }, faults });
  await world.until(allRunning(world), 2 * MINUTE);
  expect(calls.filter(isPodPatch)).toEqual([]);
  expect(world.logs.filter(({ steered }) => steered)).toEqual([]);
});

test("a pod keeps the tolerations that it had", async () => {
  const own = { key: "spot", operator: "Exists", effect: "NoExecute", tolerationSeconds: 30 };
  const { world } = await started([deployment("web", 1, "1", { tolerations: [own] })]);
  await world.until(allRunning(world));
  const steering = { key: "tenon.sh/planned", value: world.claims()[0].metadata.name };
  expect(world.pods()[0].spec.tolerations).toMatchObject([own, steering]);
});

test("a spread waits for the node of another zone that is slow to start", async () => {
  const { world } = await started([deployment("web", 9, "500m", spread("web", ZONE))], {
    faults: { latencyMillis: 100 },
  });
  bootSlowlyAfter(world, 2, 3 * MINUTE);
  expect(await world.until(allRunning(world))).toBeGreaterThan(3 * MINUTE);
  expect([world.launched.length, world.events("PlanNotFollowed")]).toEqual([3, []]);
});

describe("without the right to patch pods", () => {
  const noRight = new ApiError(403, "Forbidden", 'User "tenon" cannot patch resource "pods" in API group ""');
  const denied = new ApiError(422, "Invalid", "ValidatingAdmissionPolicy 'frozen' denied request");
  const hookDown = new ApiError(500, "InternalError", 'failed calling webhook "policy.example.com"');

  test.each([noRight, denied, hookDown])("$message: every pod runs, and steering is suspended", async (error) => {
    const { calls, faults } = recorder((call) => (isPodPatch(call) ? error : undefined));
    const { world, tenon } = await started(tight, { faults });
    await world.until(allRunning(world), 2 * MINUTE);
    expect(messagesOf(world, "PlanNotFollowed")).toContainEqual(expect.stringContaining(error.message));
    expect(await metric(tenon, "tenon_steering_fallbacks_total", { reason: "PatchRefused" })).toBeGreaterThan(0);

    const patches = calls.filter(isPodPatch).length;
    await world.apply(deployment("later", 1, "3500m"));
    await world.until(allRunning(world), MINUTE);
    expect(calls.filter(isPodPatch)).toHaveLength(patches);

    tenon.setFaults();
    await world.advance(HOUR);
    await world.apply(deployment("last", 1, "3500m"));
    await world.until(allRunning(world), MINUTE);
    expect(world.pods("last")[0].spec.tolerations).toMatchObject([{ key: "tenon.sh/planned" }]);
  });

  test("a write that was held back for want of the Lease is no refusal", async () => {
    const inject = (call) => {
      try {
        if (isPodPatch(call)) requireNoObjection("this process is not the leader");
      } catch (error) {
        return error;
      }
    };
    const { world, tenon } = await started(tight, { faults: { inject } });
    await world.advance(5 * SECOND);
    tenon.setFaults();
    await world.until(allRunning(world), MINUTE);
    expect(await metric(tenon, "tenon_steering_fallbacks_total")).toBe(0);
  });

  test("one refused pod opens only its own node", async () => {
    const inject = (call) => (isPodPatch(call) && call.name.startsWith("frozen") ? denied : undefined);
    const workload = [
      steadyPool({ types: ["m5.large"] }),
      deployment("frozen", 1, "1500m"),
      deployment("web", 3, "1500m"),
    ];
    const { world } = await started(workload, { faults: { inject } });
    await world.until(allRunning(world), MINUTE);
    expect(world.logs.filter(({ steered }) => steered)).toHaveLength(3);
  });
});

describe("a node is never wedged", () => {
  test("by planned pods that are deleted while it boots", async () => {
    const { world } = await started([web], { behaviour: { bootMillis: MINUTE } });
    await world.advance(10 * SECOND);
    await world.scale("web", 0);
    await world.advance(MINUTE);
    expect([world.nodes().length, noTraces(world)()]).toEqual([1, true]);
  });

  test("by a planned pod that is deleted while the taint is on", async () => {
    const world = await withStuckPod();
    await world.api.delete(PODS, world.pods()[0].metadata);
    await world.until(noTraces(world), SECOND);
  });

  test("by a planned pod that is never bound", async () => {
    const world = await withStuckPod();
    expect(await world.until(noTraces(world), 21 * SECOND)).toBeGreaterThan(10 * SECOND);
    await world.until(allRunning(world), 2 * MINUTE);
    expect(messagesOf(world, "PlanNotFollowed")).toEqual([expect.stringContaining("default/odd")]);
  });

  test("by a kill while the taint is on: its pods run without Tenon, and the next leader opens it", async () => {
    const pool = steadyPool({ template: { startupTaints: [{ key: "cni", effect: "NoSchedule" }] } });
    const { world, tenon } = await started([pool, web], { behaviour: { startupTaintMillis: 10 * SECOND } });
    await world.until(() => world.nodes().some(isSteered));
    tenon.kill();
    await world.advance(HOUR);
    expect([world.ready().length, world.nodes().some(isSteered)]).toEqual([2, true]);
    tenon.restart();
    await world.until(noTraces(world), SECOND);
  });

  test("by the loss of its NodeClaim", async () => {
    const world = await withStuckPod();
    const [{ metadata }] = world.claims();
    await world.api.patch(NODES, world.nodes()[0].metadata, { metadata: { ownerReferences: null } });
    const stripped = { metadata: { finalizers: null } };
    await Promise.all([world.api.delete(NODE_CLAIMS, metadata), world.api.patch(NODE_CLAIMS, metadata, stripped)]);
    await world.until(() => !world.nodes().some(isSteered), SECOND);
  });

  test("by patches that keep failing", async () => {
    const inject = (call) => (isPodPatch(call) ? "Error" : undefined);
    const { world } = await started([web], { faults: { inject } });
    await world.until(allRunning(world), 3 * MINUTE);
    expect(world.launched).toHaveLength(1);
  });

  const plugin = { volumes: [{ name: "sockets", hostPath: { path: "/var/lib/kubelet/device-plugins" } }] };
  const gpuJob = deployment("train", 1, { cpu: "1", "nvidia.com/gpu": "1" });
  const tolerating = (key) => ({ tolerations: [{ key, operator: "Exists" }] });
  const slowStart = { template: { startupTaints: [{ key: "cni", effect: "NoSchedule" }] } };

  test.each([
    ["a network plugin", [web, daemonSet("agent", "50m", tolerating("node.kubernetes.io/not-ready"))], false],
    [
      "the agent of a start-up taint",
      [steadyPool(slowStart), web, daemonSet("agent", "50m", tolerating("cni"))],
      false,
    ],
    ["a device plugin", [steadyPool({ types: ["g5.xlarge"] }), gpuJob, daemonSet("agent", "50m", plugin)], false],
    ["a device plugin that no pod needs", [web, daemonSet("agent", "50m", plugin)], true],
    ["a network plugin that tolerates all", [web, daemonSet("agent", "50m", tolerating(undefined))], true],
    ["a log agent", [web, daemonSet("agent", "50m")], true],
  ])("by %s", async (_, objects, steered) => {
    const { world } = await started(objects);
    await world.until(() => allRunning(world)() && world.ready("agent").length === 1, 10 * SECOND);
    expect(world.logs.filter(({ message }) => message === "registered a node")).toMatchObject([{ steered }]);
  });

  test("by a DaemonSet whose part in the start-up does not show", async () => {
    const { world } = await started([steadyPool({ types: ["g5.xlarge"] }), gpuJob, daemonSet("driver", "50m")]);
    const stop = world.api.store.listen(NODES, (node, before) => {
      if (before) return;
      stop();
      world.api.patch(NODES, node.metadata, { status: { allocatable: { "nvidia.com/gpu": "0" } } }, "status");
    });
    await world.until(() => world.nodes().some(isSteered));
    await world.until(() => world.ready("driver").length === 1, 61 * SECOND);
    await world.advance(SECOND);
    expect(messagesOf(world, "PlanNotFollowed")).toEqual([expect.stringContaining("default/driver")]);
  });
});

test("a DaemonSet's room is not taken by a pod that is planned on a slower node", async () => {
  const workload = [deployment("web", 2, "1", apart("web")), deployment("small", 6, "150m"), daemonSet("logs", "450m")];
  const { world } = await started([steadyPool({ types: ["m5.large"] }), ...workload], {
    faults: { latencyMillis: 100 },
  });
  bootSlowlyAfter(world, 1, 20 * SECOND);
  await world.advance(2 * MINUTE);
  expect([world.nodes().length, world.ready("logs").length, world.pending()]).toEqual([2, 2, []]);
});

test("nor is the room of a DaemonSet that tolerates the taint, and whose pod is slow to be bound", async () => {
  const logs = daemonSet("logs", "450m", { tolerations: [{ operator: "Exists" }] });
  // No scheduler has this name, so its pods wait.
  const stalled = structuredClone(logs);
  stalled.spec.template.spec.schedulerName = "busy";
  const workload = [deployment("web", 2, "1", apart("web")), deployment("small", 6, "150m"), stalled];
  const { world } = await started([steadyPool({ types: ["m5.large"] }), ...workload], { disruption: [] });
  bootSlowlyAfter(world, 1, 50 * SECOND);
  await world.advance(40 * SECOND);
  expect(world.nodes().map(isSteered)).toEqual([true]);
  await world.advance(2 * MINUTE);
  const perNode = world
    .nodes()
    .map(({ metadata }) => world.ready("small").filter(({ spec }) => spec.nodeName === metadata.name).length);
  expect([perNode, world.nodes().map(isSteered)]).toEqual([
    [3, 3],
    [false, false],
  ]);
});

test("a pod of higher priority is let in at once, and one of the same priority is not", async () => {
  const world = await withStuckPod();
  const spec = { tolerations: [{ key: "theirs", operator: "Exists" }], ...bare };
  await world.apply(pod("equal", "900m", spec), pod("urgent", "900m", { priority: 1000, ...spec }));
  await world.until(() => world.ready("urgent").length === 1, 500);
  expect(world.ready("equal")).toEqual([]);
});

test("a replacement stays closed until its move ends, and takes the pods that are added to its plan", async () => {
  const { world } = await started([web], { behaviour: { bootMillis: MINUTE }, disruption: [] });
  await world.advance(10 * SECOND);
  const [{ metadata }] = world.claims();
  const now = world.clock.nowMillis();
  const move = { id: "m", reason: "Drifted", order: "LaunchFirst", role: "Replacement", savingPerHour: 0, places: [] };
  const part = formatMovePart({ ...move, startedAtMillis: now, deadlineMillis: now + HOUR, replacements: [] });
  await world.api.patch(NODE_CLAIMS, metadata, { metadata: { annotations: { [MOVE_ANNOTATION]: part } } });
  await world.advance(20 * MINUTE);
  await world.scale("web", 3);
  await world.until(allRunning(world), 2 * SECOND);
  expect(world.nodes().map(isSteered)).toEqual([true]);
  await world.api.patch(NODE_CLAIMS, metadata, { metadata: { annotations: { [MOVE_ANNOTATION]: null } } });
  await world.until(noTraces(world), SECOND);
});
