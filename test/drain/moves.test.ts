import { describe, expect, test } from "vitest";
import { DEPLOYMENTS, NAMESPACES, NODES, PODS } from "../../src/api/core/kinds.ts";
import { timestampOf } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import { apart, clusterLimit, daemonSet, deployment, NOW_MILLIS, pod, podBudget, times } from "../support/objects.ts";
import { HOUR, MINUTE, SECOND } from "../support/world.ts";
import {
  app,
  claimNamed,
  conditionsOf,
  DO_NOT_DISRUPT,
  machine,
  metric,
  names,
  nodeNamed,
  STILL,
  started,
  taintsOf,
  typesOf,
} from "./support.ts";

const DISRUPTED = "karpenter.sh/disrupted:NoSchedule";
const SLOW_BOOT = { bootMillis: MINUTE };
/** One small pod on a large node, which an m5.large would hold. */
const wasteful = () => [...machine("big", "m5.4xlarge"), ...app("web", 2, "500m", "big")];
const isTainted = (world, name) => () => taintsOf(nodeNamed(world, name)).includes(DISRUPTED);
const leftovers = (world) => [
  ...world.nodes().flatMap(taintsOf),
  ...world.claims().flatMap(({ metadata }) => metadata.annotations?.["tenon.sh/move"] ?? []),
];
const driftPool = (world) =>
  world.api.patch(NODE_POOLS, { name: "default" }, { spec: { template: { metadata: { labels: { version: "2" } } } } });

describe("consolidation", () => {
  test("the replacement is ready before the first eviction, and nothing is left over", async () => {
    const { world, tenon } = await started(wasteful(), { behaviour: SLOW_BOOT });
    await world.until(() => world.evictions.length > 0);
    const replacement = world.claims().find(({ metadata }) => metadata.name !== "big");
    expect(conditionsOf(replacement).Initialized).toBe("True Initialized");

    await world.advance(MINUTE);
    expect(typesOf(world)).toEqual(["m5.large"]);
    expect(world.ready("web")).toHaveLength(2);
    expect(world.launched).toHaveLength(2);
    expect(leftovers(world)).toEqual([]);
    expect(await metric(tenon, "tenon_savings_dollars_per_hour_total")).toBeCloseTo(0.768 - 0.096);
    expect(await metric(tenon, "karpenter_voluntary_disruption_decisions_total", { decision: "replace" })).toBe(1);
    expect(world.problems()).toEqual([]);
  });

  test("a settled cluster writes nothing", async () => {
    const { world, tenon } = await started(wasteful());
    await world.advance(HOUR);
    const writes = [];
    tenon.setFaults({ inject: (call) => void (call.writes && writes.push(call)) });
    await world.advance(6 * HOUR);
    expect(writes).toEqual([]);
  });

  test("a node that is empty between two jobs stays", async () => {
    const { world } = await started([...machine("a", "m5.large"), ...app("job", 1, "1500m", "a")]);
    await world.advance(MINUTE);
    await world.scale("job", 0);
    await world.advance(12 * SECOND);
    await world.scale("job", 1);
    await world.advance(10 * MINUTE);
    expect(world.launched).toHaveLength(1);
    expect(names(world.nodes())).toEqual(["a"]);
  });

  test("many nodes go in waves within the budget, and no pod is evicted twice", async () => {
    const objects = times(12, (i) => [...machine(`n${i}`, "m5.2xlarge"), ...app(`app${i}`, 2, "900m", `n${i}`)]).flat();
    const { world } = await started(objects, { pool: { disruption: { budgets: [{ nodes: "2" }] } } });
    let mostLeaving = 0;
    world.api.store.listen(NODE_CLAIMS, () => {
      mostLeaving = Math.max(mostLeaving, world.claims().filter(({ metadata }) => metadata.deletionTimestamp).length);
    });
    await world.advance(15 * MINUTE);

    expect(mostLeaving).toBe(2);
    expect(world.nodes().length).toBeLessThanOrEqual(4);
    expect(world.ready()).toHaveLength(24);
    // A successor has a generated name.
    expect(world.evictions.filter(({ pod }) => !/-\d$/.test(pod))).toEqual([]);
    expect(leftovers(world)).toEqual([]);
  });

  test.each([
    ["", []],
    [
      ", even at the limit beside a pod that fits nowhere",
      [clusterLimit(2, { replacementSlots: 1 }), pod("giant-0", "64")],
    ],
  ])("a pod is not restarted for savings more than twice in an hour%s", async (_, more) => {
    const objects = [...machine("big", "m5.4xlarge"), ...app("web", 1, "100m", "big"), ...app("load", 14, "1", "big")];
    const { world } = await started([...objects, ...more]);
    const restarts = () => world.evictions.filter(({ pod }) => pod.startsWith("web")).length;
    for (const replicas of [7, 3, 1]) {
      await world.scale("load", replicas);
      await world.advance(5 * MINUTE);
    }
    expect([restarts(), ...typesOf(world)]).toEqual([2, "m5.xlarge"]);
    await world.advance(50 * MINUTE);
    expect([restarts(), ...typesOf(world)]).toEqual([3, "m5.large"]);
  });

  test("but a node that has no room for a DaemonSet is replaced, however often its pods were moved", async () => {
    const { world } = await started([deployment("web", 1, "1800m")]);
    for (const version of ["1", "2", "3"]) {
      await world.api.patch(
        NODE_POOLS,
        { name: "default" },
        { spec: { template: { metadata: { labels: { version } } } } },
      );
      await world.advance(2 * MINUTE);
    }
    expect(world.evictions).toHaveLength(2);
    await world.apply(daemonSet("agent", "500m"));
    await world.until(() => world.ready("agent").length === 1 && world.ready("web").length === 1, 5 * MINUTE);
  });

  test("a pending pod that fits only on a node that is fenced off does not wait for the move to end", async () => {
    const slow = (name, node) => [...app(name, 4, "200m", node), podBudget(name, { maxUnavailable: 1 })];
    const objects = times(4, (i) => [...machine(`n${i}`, "m5.4xlarge"), ...slow(`app${i}`, `n${i}`)]).flat();
    const behaviour = { podStartMillis: 20 * SECOND };
    const { world } = await started(objects, { pool: { disruption: { budgets: [{ nodes: "1" }] } }, behaviour });
    const fenced = () => world.nodes().find((node) => taintsOf(node).includes("tenon.sh/leaving:NoSchedule"));
    await world.until(() => world.evictions.length > 0);
    const nodeSelector = { "kubernetes.io/hostname": fenced().metadata.name };
    await world.apply(deployment("pinned", 1, "100m", { nodeSelector }));
    expect(world.pending("pinned")).toHaveLength(1);
    await world.until(() => world.pending("pinned").length === 0, 20 * SECOND);
    expect(fenced()).toBeDefined();
  });

  test("an event says why a node stays, once", async () => {
    const { world } = await started([...wasteful(), podBudget("web", { maxUnavailable: 0 })]);
    await world.advance(2 * HOUR);
    expect(world.events("DisruptionBlocked").map(({ message }) => message)).toEqual([expect.stringContaining("web")]);
  });
});

describe("a move is undone", () => {
  test("when the image never joins: no pod loses its place, and tries grow rarer", async () => {
    const { world } = await started(wasteful(), { behaviour: { neverJoins: () => true } });
    await world.until(isTainted(world, "big"));
    await world.until(() => !isTainted(world, "big")(), 21 * MINUTE);
    await world.advance(6 * HOUR);

    expect(world.evictions).toEqual([]);
    expect(names(world.ready("web"))).toEqual(["web-0", "web-1"]);
    expect(world.events("DisruptionCancelled")[0].message).toContain("did not start");
    expect(world.launched.length).toBeLessThan(14);
    expect(world.peakInstances).toBe(2);

    world.cloud.configure({ neverJoins: () => false });
    await world.until(() => typesOf(world).join() === "m5.large", 3 * HOUR);
  });

  test("when the replacement joins but never gets ready", async () => {
    const template = { startupTaints: [{ key: "example.com/agent", effect: "NoSchedule" }] };
    const { world } = await started(wasteful(), { pool: { template }, behaviour: { startupTaintMillis: 100 * HOUR } });
    await world.until(isTainted(world, "big"));
    await world.until(() => world.instances().length === 1 && !isTainted(world, "big")(), 21 * MINUTE);
    expect(world.evictions).toEqual([]);
  });

  const protectedPod = pod("db-0", "100m", {
    nodeName: "big",
    annotations: { [DO_NOT_DISRUPT]: "true" },
    metadata: { ownerReferences: [] },
  });
  const paused = {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: "kube-system", annotations: { "tenon.sh/pause-disruption-until": "2030-01-01T00:00:00Z" } },
  };
  test.each([
    { story: "a protected pod lands on the node", change: (world) => world.apply(protectedPod) },
    { story: "a PodDisruptionBudget closes", change: (world) => world.apply(podBudget("web", { maxUnavailable: 0 })) },
    { story: "disruption is paused", change: (world) => world.apply(paused) },
    {
      story: "the NodePool's budget closes",
      change: (world) =>
        world.api.patch(NODE_POOLS, { name: "default" }, { spec: { disruption: { budgets: [{ nodes: "0" }] } } }),
    },
  ])("when $story while the replacement boots", async ({ change }) => {
    const { world } = await started(wasteful(), { behaviour: SLOW_BOOT });
    await world.until(isTainted(world, "big"));
    await change(world);
    await world.advance(5 * MINUTE);
    expect(world.evictions).toEqual([]);
    expect(claimNamed(world, "big").metadata.deletionTimestamp).toBeUndefined();
    expect(world.events("DisruptionCancelled")).toHaveLength(1);
    expect(taintsOf(nodeNamed(world, "big"))).toEqual([]);
  });

  test.each([
    ["the reply to that is lost", 1, (count) => (count === 1 ? "LostReply" : undefined)],
    ["its NodeClaim has gone", 70, () => new ApiError(404, "NotFound", "it is gone")],
  ])("without spinning, when the watch lags and %s", async (_, mostTimes, fault) => {
    const { world, tenon } = await started(wasteful(), { behaviour: SLOW_BOOT });
    await world.until(isTainted(world, "big"));
    await world.advance(10 * SECOND);
    const replacement = world.claims().find(({ metadata }) => metadata.name !== "big");
    await world.api.delete(NODE_CLAIMS, replacement.metadata);
    await world.advance(0);
    let patches = 0;
    const inject = ({ method, kind, name }) =>
      `${method} ${kind} ${name}` === "patch NodeClaim big" ? fault(++patches) : undefined;
    tenon.setFaults({ inject, watchLagMillis: HOUR });
    await world.advance(MINUTE);
    expect(patches).toBeGreaterThan(0);
    expect(world.logs.filter(({ message }) => message === "undid a move").length).toBeLessThanOrEqual(mostTimes);
  });

  test("and a taint that no move accounts for is cleared", async () => {
    const { world } = await started(wasteful(), { pool: STILL });
    const taints = [
      { key: "karpenter.sh/disrupted", effect: "NoSchedule" },
      { key: "tenon.sh/leaving", effect: "PreferNoSchedule" },
      { key: "example.com/mine", effect: "NoSchedule" },
    ];
    await world.api.patch(NODES, { name: "big" }, { spec: { taints } });
    await world.advance(15 * SECOND);
    expect(taintsOf(nodeNamed(world, "big"))).toEqual(["example.com/mine:NoSchedule"]);
  });
});

test("the pause ends by itself", async () => {
  const annotations = { "tenon.sh/pause-disruption-until": timestampOf(NOW_MILLIS + 2 * HOUR) };
  const { world } = await started([
    ...wasteful(),
    { apiVersion: "v1", kind: NAMESPACES.kind, metadata: { name: "kube-system", annotations } },
  ]);
  const waited = await world.until(isTainted(world, "big"), 3 * HOUR);
  expect(Math.round(waited / MINUTE)).toBe(120);
});

describe("killing the controller at any call of a replacement", () => {
  const scenarios = {
    "launched first": { objects: wasteful, begin: async () => {}, mostInstances: 3, type: "m5.large" },
    "drained first, at the limit": {
      objects: () => [deployment("web", 2, "500m"), clusterLimit(1)],
      begin: async (world) => {
        await world.until(() => world.ready("web").length === 2);
        await driftPool(world);
      },
      mostInstances: 1,
      type: "m5.large",
    },
  };

  async function replace({ objects, begin, type }, inject) {
    const { world, tenon } = await started(objects(), { restartMillis: 5 * SECOND });
    await begin(world);
    const old = world.instances()[0].providerId;
    let calls = 0;
    tenon.setFaults({ inject: (call) => (call.writes && call.kind !== "Event" ? inject(++calls) : undefined) });
    const isDone = () =>
      typesOf(world).join() === type && world.instances()[0].providerId !== old && world.ready("web").length === 2;
    await world.until(() => isDone() && world.claims().length === 1 && leftovers(world).length === 0, HOUR);
    return { world, tenon, calls };
  }

  test.each(Object.entries(scenarios))("%s: it completes, with no taint or instance left over", async (_, scenario) => {
    const { calls } = await replace(scenario, () => undefined);
    expect(calls).toBeGreaterThan(15);
    for (let call = 1; call <= calls; call++) {
      for (const fault of ["CrashBefore", "CrashAfter"]) {
        const { world, tenon } = await replace(scenario, (index) => (index === call ? fault : undefined));
        await world.advance(10 * MINUTE);
        const state = { starts: tenon.starts, instances: world.instances().length, nodes: world.nodes().length };
        expect({ ...state, leftovers: leftovers(world) }, `${fault} call ${call}`).toEqual({
          starts: 2,
          instances: 1,
          nodes: 1,
          leftovers: [],
        });
        expect(world.peakInstances, `${fault} call ${call}`).toBeLessThanOrEqual(scenario.mostInstances);
        expect(world.evictions, `${fault} call ${call}`).toHaveLength(2);
      }
    }
  });
});

describe("drift", () => {
  async function launched(objects, pool) {
    const { world, tenon } = await started(objects, { pool: { types: ["m5.large"], ...pool } });
    await world.until(() => world.ready().length > 0 && world.pending().length === 0);
    await world.advance(MINUTE);
    return { world, tenon };
  }
  const frozen = { disruption: { budgets: [{ nodes: "0" }] } };

  test("shows as a condition, which clears when the change is taken back", async () => {
    const { world } = await launched([deployment("web", 1, "1")], frozen);
    expect(conditionsOf(world.claims()[0])).toMatchObject({ Consolidatable: "True Consolidatable" });
    await driftPool(world);
    await world.advance(10 * SECOND);
    expect(conditionsOf(world.claims()[0]).Drifted).toBe("True NodePoolDrifted");
    await world.api.patch(NODE_POOLS, { name: "default" }, { spec: { template: { metadata: null } } });
    await world.advance(10 * SECOND);
    expect(conditionsOf(world.claims()[0]).Drifted).toBeUndefined();
  });

  test("that only the cloud can see is asked for, survives a restart, and clears", async () => {
    const { world, tenon } = await launched([deployment("web", 1, "1")], frozen);
    const drifted = () => conditionsOf(world.claims()[0]).Drifted;
    world.cloud.drift = async () => "SubnetDrift";
    await world.until(() => drifted() === "True SubnetDrift", 6 * MINUTE);
    tenon.setFaults({ inject: ({ method }) => (method === "drift" ? "Error" : undefined) });
    tenon.restart();
    await world.advance(10 * MINUTE);
    expect(drifted()).toBe("True SubnetDrift");
    tenon.setFaults();
    world.cloud.drift = async () => undefined;
    await world.until(() => drifted() === undefined, 6 * MINUTE);
  });

  test("at the limit, the freed slot goes to the evicted pods and not to a backlog of higher priority", async () => {
    const { world } = await launched([
      deployment("web", 3, "1500m"),
      podBudget("web", { maxUnavailable: 1 }),
      clusterLimit(3),
    ]);
    await world.apply(deployment("backlog", 5, "1500m", { priority: 100, ...apart("backlog") }));
    await driftPool(world);
    const isCurrent = ({ metadata }) => metadata.labels.version === "2";
    await world.until(() => world.nodes().every(isCurrent) && world.ready("web").length === 3);
    expect(world.peakInstances).toBe(3);
    expect(world.evictions).toHaveLength(3);
  });

  test("at the limit, the replacement has room for the pods that a StatefulSet has yet to make again", async () => {
    const set = { ...deployment("db", 3, "900m"), kind: "StatefulSet" };
    const { world } = await started([...machine("a", "m5.xlarge"), set, clusterLimit(1)]);
    await world.until(() => world.ready("db").length === 3);
    await driftPool(world);
    await world.advance(HOUR);

    expect(world.ready("db")).toHaveLength(3);
    expect(typesOf(world)).toEqual(["m5.xlarge"]);
    expect(world.evictions).toHaveLength(3);
    expect(world.peakInstances).toBe(1);
  });

  test("at the limit, one replacement holds all the pods, though two would cost less and a kept slot is free", async () => {
    const limit = clusterLimit(2, { replacementSlots: 1, resources: { cpu: "20" } });
    const { world } = await started([...machine("a", "m5.2xlarge"), deployment("web", 8, "900m"), limit]);
    await world.until(() => world.ready("web").length === 8);
    await world.scale("web", 9);
    await world.advance(HOUR);

    expect(world.ready("web")).toHaveLength(9);
    expect(world.launched.map(({ instanceType }) => instanceType)).toEqual(["m5.2xlarge", "m5.4xlarge"]);
  });

  test("a single replica that asks for it moves without downtime", async () => {
    const solo = deployment("solo", 1, "1500m", { annotations: { "tenon.sh/no-downtime": "true" } });
    const { world } = await launched([solo, podBudget("solo", { minAvailable: 1 })]);
    world.cloud.configure({ podStartMillis: MINUTE });
    let fewestReady = 1;
    world.api.store.listen(PODS, () => {
      fewestReady = Math.min(fewestReady, world.ready("solo").length);
    });
    const { generation } = world.get(DEPLOYMENTS, "solo").metadata;
    await driftPool(world);
    await world.until(() => world.nodes().every(({ metadata }) => metadata.labels.version === "2"), 5 * MINUTE);

    expect(fewestReady).toBe(1);
    expect(world.evictions).toEqual([]);
    expect(world.get(DEPLOYMENTS, "solo").metadata.generation).toBe(generation + 1);
    expect(world.logs.filter(({ message }) => message === "restarted a Deployment")).toHaveLength(1);
    expect(world.launched).toHaveLength(2);
  });
});

describe("deadlines", () => {
  const frozen = { disruption: { budgets: [{ nodes: "0" }] } };

  test("an expired node goes at its deadline, though the budget is closed", async () => {
    const { world } = await started([deployment("web", 1, "1")], {
      pool: { ...frozen, template: { expireAfter: "5h" } },
    });
    expect(Math.round((await world.until(() => world.evictions.length > 0, 6 * HOUR)) / MINUTE)).toBe(300);
  });

  test("an unhealthy node is repaired, past a PodDisruptionBudget", async () => {
    const objects = [...machine("a", "m5.large"), ...app("web", 1, "1", "a"), podBudget("web", { minAvailable: 1 })];
    const { world } = await started(objects, { pool: STILL });
    const broken = { type: "KernelReady", status: "False", lastTransitionTime: timestampOf(NOW_MILLIS) };
    const conditions = [...nodeNamed(world, "a").status.conditions, broken];
    await world.api.patch(NODES, { name: "a" }, { status: { conditions } }, "status");
    expect(Math.round((await world.until(() => !nodeNamed(world, "a"), HOUR)) / MINUTE)).toBe(30);
    await world.until(() => world.ready("web").length === 1);
  });
});
