import { describe, expect, test } from "vitest";
import { DEPLOYMENTS, DISRUPTION_BUDGETS, NODES, PODS, REPLICA_SETS, STATEFUL_SETS } from "../../src/api/core/kinds.ts";
import { RUNS_FOR_ANNOTATION } from "../../src/cloud/simulated/behaviour.ts";
import { JOBS } from "../../src/simulate/controllers/jobs.ts";
import {
  apart,
  byApp,
  daemonSet,
  deployment,
  HOST,
  node,
  pod,
  podBudget,
  pods,
  spread,
  ZONE,
  ZONE_B,
} from "../support/objects.ts";
import { createWorld, MINUTE, SECOND } from "../support/world.ts";

const [a, b] = [node("a", "m5.xlarge"), node("b", "m5.xlarge", { zone: ZONE_B })];
const load = (world, app) =>
  world.nodes().map(({ metadata }) => world.pods(app).filter((each) => each.spec.nodeName === metadata.name).length);
const as = (kind, workload, spec) => ({
  ...workload,
  apiVersion: kind.apiVersion,
  kind: kind.kind,
  spec: { ...workload.spec, ...spec },
});

describe("the scheduler", () => {
  const tainted = (effect) => node("b", "m5.xlarge", { taints: [{ key: "tenon.sh/planned", value: "b", effect }] });
  const tolerations = [{ key: "tenon.sh/planned", value: "b" }];
  const near = {
    affinity: {
      podAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOST, labelSelector: byApp("db") }],
      },
    },
  };
  const inB = { nodeSelector: { [ZONE]: ZONE_B } };

  test.each([
    { story: "spreads pods that would fit one node", given: [a, b, pods("web", 4, "500m")], expected: [2, 2] },
    { story: "leaves what does not fit", given: [a, b, pods("web", 3, "3")], expected: [1, 1] },
    { story: "sees a steering taint", given: [a, tainted("NoSchedule"), pods("web", 2, "1")], expected: [2, 0] },
    {
      story: "sees its toleration",
      given: [a, tainted("NoSchedule"), pods("web", 2, "1", { tolerations })],
      expected: [1, 1],
    },
    {
      story: "uses PreferNoSchedule last",
      given: [a, tainted("PreferNoSchedule"), pods("web", 4, "1")],
      expected: [3, 1],
    },
    { story: "keeps pods apart", given: [a, b, pods("web", 3, "1", apart("web"))], expected: [1, 1] },
    {
      story: "heeds a neighbour's anti-affinity",
      given: [a, b, pod("db-0", "1", { nodeName: "a", ...apart("web") }), pods("web", 2, "1")],
      expected: [0, 2],
    },
    {
      story: "follows a pod that is bound later",
      given: [a, b, pods("web", 2, "1", near), pod("db-0", "1", inB)],
      expected: [0, 2],
    },
    {
      story: "holds a spread while one zone is full",
      given: [a, b, pod("db-0", "3900m", { nodeName: "b" }), pods("web", 3, "1", spread("web", ZONE))],
      expected: [1, 0],
    },
  ])("$story", async ({ given, expected }) => {
    expect(load(await createWorld(given), "web")).toEqual(expected);
  });

  test("marks a pod Unschedulable, and binds it when room appears", async () => {
    const world = await createWorld([a, deployment("web", 2, "3")]);
    expect(world.pending()).toMatchObject([{ status: { conditions: [{ reason: "Unschedulable" }] } }]);
    await world.apply(b);
    expect(world.ready()).toHaveLength(2);
  });
});

describe("workload controllers", () => {
  test("a Deployment adopts its pods, scales, and replaces those of a deleted node", async () => {
    const world = await createWorld([a, b, pods("web", 2, "1", { nodeName: "a" }), deployment("web", 2, "1")]);
    expect(load(world)).toEqual([2, 0]);
    await world.scale("web", 3);
    await world.api.delete(NODES, { name: "a" });
    await world.advance(0);
    expect(load(world)).toEqual([3]);
  });

  test("a rollout stays within its surge and keeps enough pods ready", async () => {
    const world = await createWorld([a, b, deployment("web", 8, "100m")], {
      behaviour: { podStartMillis: 10 * SECOND },
    });
    await world.advance(MINUTE);
    const seen = [];
    world.api.store.listen(PODS, () =>
      seen.push([world.ready().length, world.pods().filter((each) => !each.metadata.deletionTimestamp).length]),
    );
    await world.apply(deployment("web", 8, "200m"));
    await world.advance(5 * MINUTE);
    expect([Math.min(...seen.map(([ready]) => ready)), Math.max(...seen.map(([, all]) => all))]).toEqual([6, 10]);
    expect(world.all(REPLICA_SETS).map(({ spec }) => spec.replicas)).toEqual([0, 8]);
    expect(world.get(DEPLOYMENTS, "web").status).toMatchObject({ updatedReplicas: 8, availableReplicas: 8 });
  });

  test("a StatefulSet's pod comes back under its name, in its volume's zone", async () => {
    const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: {} }];
    const world = await createWorld([a, as(STATEFUL_SETS, deployment("db", 1, "1"), { volumeClaimTemplates })]);
    await world.apply(b);
    await world.api.delete(NODES, { name: "a" });
    await world.advance(0);
    expect(world.pending()).toMatchObject([{ metadata: { name: "db-0" } }]);
  });

  test("a DaemonSet waits for a taint to go, and stays when one comes", async () => {
    const taints = [{ key: "x", effect: "NoSchedule" }];
    const world = await createWorld([a, node("b", "m5.large", { taints }), daemonSet("agent", "100m")]);
    expect(load(world)).toEqual([1, 0]);
    await world.apply(node("a", "m5.xlarge", { taints }), node("b", "m5.large"));
    expect(load(world)).toEqual([1, 1]);
  });

  test("a Job runs its completions in turns", async () => {
    const work = deployment("etl", undefined, "1", { annotations: { [RUNS_FOR_ANNOTATION]: "10m" } });
    const world = await createWorld([a, as(JOBS, work, { parallelism: 2, completions: 5 })]);
    expect(await world.until(() => world.get(JOBS, "etl").status.completionTime)).toBe(30 * MINUTE);
  });

  test("a budget allows the next eviction once the replacement is ready", async () => {
    const world = await createWorld([a, deployment("web", 3, "1"), podBudget("web", { maxUnavailable: 1 })]);
    world.cloud.configure({ podStartMillis: 20 * SECOND });
    const [first, second] = world.pods();
    await world.api.evict(first.metadata);
    await expect(world.api.evict(second.metadata)).rejects.toMatchObject({ status: 429 });
    expect(await world.until(() => world.get(DISRUPTION_BUDGETS, "web").status.disruptionsAllowed)).toBe(20 * SECOND);
  });
});
