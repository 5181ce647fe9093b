// Plays a controller that breaks each promise in turn, to show that every check can fail.

import { expect, test } from "vitest";
import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { SimulatedProcess } from "../../src/simulate/process.ts";
import { m5Platform } from "../drain/platform.ts";
import { machine } from "../drain/support.ts";
import {
  clusterLimit,
  deployment,
  node,
  nodeClaim,
  nodeClass,
  nodePool,
  pod,
  podBudget,
  pods,
} from "../support/objects.ts";
import { createWorld, SECOND } from "../support/world.ts";
import { NEWS_MILLIS, startJudge } from "./judge.ts";
import { leftovers, stuckMoves } from "./outcome.ts";
import { foreignNode, PROTECTED_APP } from "./scenario.ts";

const FOREIGN = "foreign-0";

/** Nodes `a` and `b` run `web`, `c` a protected pod, and the foreign node another pod. There is room for one more. */
async function rogue() {
  const world = await createWorld(
    [
      ...[nodeClass(), nodePool({ disruption: { budgets: [{ nodes: "1" }] } }), clusterLimit(5), foreignNode(0)],
      ...["a", "b", "c"].flatMap((name) => machine(name, "m5.large")),
      ...[deployment("web", 3, "1"), podBudget("web", { maxUnavailable: 1 })],
      ...[...pods("web", 2, "500m", { nodeName: "a" }), pod("web-2", "500m", { nodeName: "b" })],
      ...[pod(`${PROTECTED_APP}-0`, "1", { nodeName: "c" }), pod("guest-0", "1", { nodeName: FOREIGN })],
    ],
    { platform: m5Platform, behaviour: { podStartMillis: 5 * SECOND } },
  );
  const judge = startJudge(world);
  const { api, cloud } = new SimulatedProcess(world, 1, { inject: judge.onCall });
  const [instanceType] = m5Platform.instanceTypes(nodeClass()).filter(({ name }) => name === "m5.large");
  const choices = [{ instanceType, offering: instanceType.offerings[0] }];
  const launch = (name) => cloud.launch({ claim: nodeClaim(name, "m5.large"), nodeClass: nodeClass(), choices });
  const remove = async (name) => {
    const conditions = [{ type: "DisruptionReason", status: "True", reason: "Underutilized" }];
    await api.patch(NODE_CLAIMS, { name }, { status: { conditions } }, "status");
    await api.delete(NODE_CLAIMS, { name });
  };
  const findings = () => judge.violations.map(({ what }) => what).join("\n");
  return { world, api, cloud, launch, remove, findings };
}

const ref = (name) => ({ namespace: "default", name });
const idOf = (name) => `aws:///us-east-1a/i-${name}`;
const poolLimit =
  (limits) =>
  async ({ world, launch }) => {
    await world.api.patch(NODE_POOLS, { name: "default" }, { spec: { limits } });
    await launch("d");
  };
const afterNews =
  (change) =>
  async ({ world, launch }) => {
    await change(world);
    await world.advance(NEWS_MILLIS);
    await launch("d");
  };

test("a controller that keeps the rules is not faulted", async () => {
  const { world, api, launch, remove, findings } = await rogue();
  expect(leftovers(world)).toEqual([]);
  await launch("d");
  await remove("a");
  await api.evict(ref("web-0"));
  expect(findings()).toBe("");
});

test.each([
  ["makes 6 nodes, but the ClusterLimit allows 5", ({ launch }) => launch("d").then(() => launch("e"))],
  [
    "NodeClaim e makes 6 nodes",
    ({ api, launch }) => launch("d").then(() => api.create(NODE_CLAIMS, nodeClaim("e", "m5.large"))),
  ],
  ["the instance of d makes 6 nodes", afterNews((world) => world.api.apply(foreignNode(1)))],
  [
    "the ClusterLimit allows 4",
    afterNews((world) => world.api.patch(CLUSTER_LIMITS, { name: "default" }, { spec: { maxNodes: 4 } })),
  ],
  ["makes 4 nodes, but NodePool default allows 3", poolLimit({ nodes: "3" })],
  ["makes 8 cpu, but NodePool default allows 7", poolLimit({ cpu: "7" })],
  ["a got two instances", ({ launch }) => launch("a")],
  ["a,b leave by choice, but the budget is 1", ({ remove }) => remove("a").then(() => remove("b"))],
  ["c leaves by choice under protected pod", ({ remove }) => remove("c")],
  ["protected pod batch-0 was evicted", ({ api }) => api.evict(ref("batch-0"))],
  ["web-0 was deleted, not evicted", ({ api }) => api.delete(PODS, ref("web-0"))],
  ["its PodDisruptionBudget wants 2", ({ api }) => api.evict(ref("web-0")).then(() => api.delete(PODS, ref("web-1")))],
  ["b was ended under web-2", ({ cloud }) => cloud.terminate(idOf("b"))],
  [
    "b was deleted under web-2",
    ({ api }) =>
      api.delete(NODES, { name: "b" }).then(() => api.patch(NODES, { name: "b" }, { metadata: { finalizers: [] } })),
  ],
  ["patch of Node foreign-0", ({ api }) => api.patch(NODES, { name: FOREIGN }, { spec: { unschedulable: true } })],
  ["terminate of instance", ({ cloud }) => cloud.terminate(idOf(FOREIGN))],
  ["guest-0 was evicted from foreign-0", ({ api }) => api.evict(ref("guest-0"))],
])("the judge finds: %s", async (finding, misbehave) => {
  const given = await rogue();
  await misbehave(given);
  expect(given.findings()).toContain(finding);
});

const patchOf =
  (kind, patch) =>
  ({ api }) =>
    api.patch(kind, { name: "a" }, patch);

test.each([
  ["has no NodeClaim", ({ launch }) => launch("d")],
  ["NodeClaim d has no instance", ({ api }) => api.create(NODE_CLAIMS, nodeClaim("d", "m5.large"))],
  [`Node ${idOf("d")} has no instance`, ({ api }) => api.create(NODES, node("d", "m5.large"))],
  ["NodeClaim a is still being deleted", ({ remove }) => remove("a")],
  ["Node a keeps taint x", patchOf(NODES, { spec: { taints: [{ key: "x", effect: "NoSchedule" }] } })],
  [
    "a is still in a move",
    patchOf(NODE_CLAIMS, { metadata: { annotations: { "tenon.sh/move": '{"role":"Victim"}' } } }),
  ],
  ["does not have its 2 nodes", ({ world }) => world.apply(nodePool({ name: "static", replicas: 2 }))],
  ["does not run", ({ world }) => world.scale("web", 9)],
  ["a is stuck in a drain for Underutilized", ({ remove }) => remove("a")],
])("the end of a run shows: %s", async (finding, misbehave) => {
  const given = await rogue();
  await misbehave(given);
  expect([...leftovers(given.world), ...stuckMoves(given.world, 0)].join("\n")).toContain(finding);
});
