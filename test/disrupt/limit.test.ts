import { describe, expect, test } from "vitest";
import { planStep } from "../../src/decide/plan.ts";
import { settle } from "../../src/decide/settle.ts";
import { apart, clusterLimit, deployment, node, pod, podBudget, pods, times } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { ago, busy, DAY, disruptionOf, full, keptOf, pool, typesOf, victimsOf } from "./support.ts";

const settled = (objects) => settle(snapshotOf(objects));
const drifted = (count, options) => [
  pool({ types: ["m5a.large"], ...options }),
  ...times(count, (index) => full(`n${index}`)).flat(),
];
const backlog = pods("queued", 5, "1900m", { priority: 1000 });

describe("drift at a limit", () => {
  test("uses the slots that are kept for it, and gives them back", () => {
    const objects = [clusterLimit(6, { replacementSlots: 2 }), ...drifted(4), ...backlog];
    expect(disruptionOf(objects).moves).toMatchObject([{ order: "LaunchFirst", victims: ["n0", "n1"] }]);
    const plan = settled(objects);
    expect([plan.removals.length, plan.launches.length, plan.peakNodes]).toEqual([4, 4, 6]);
  });

  test.each([
    ["the cluster's", [clusterLimit(3), ...drifted(3)]],
    ["the pool's on nodes", drifted(3, { limits: { nodes: "3" } })],
    ["the pool's on CPU", drifted(3, { limits: { cpu: "6" } })],
  ])("drains one node first at %s, and a backlog gets none of the freed slots", (_, objects) => {
    expect(disruptionOf([...objects, ...backlog]).moves).toMatchObject([{ order: "DrainFirst", victims: ["n0"] }]);
    const plan = settled([...objects, ...backlog]);
    expect([plan.removals.length, plan.peakNodes]).toEqual([3, 3]);
    expect(plan.unschedulable.map(({ pod }) => pod.labels.app)).toEqual(times(5, () => "queued"));
  });

  test("waits if told to, but the expiry deadline does not", () => {
    const limit = clusterLimit(1, { whenFull: "Wait" });
    expect(keptOf(disruptionOf([limit, ...drifted(1)]), "n0").message).toContain(
      "ClusterLimit/default has whenFull: Wait",
    );
    const plan = planStep(
      snapshotOf([limit, pool(), ...full("old", { metadata: { creationTimestamp: ago(31 * DAY) } })]),
    );
    expect(plan).toMatchObject({ removals: [{ node: "old" }], launches: [{}], unschedulable: [], peakNodes: 1 });
  });

  test("a node whose pods fit elsewhere needs no slot, wherever it is in line", () => {
    const objects = [
      clusterLimit(4),
      ...drifted(2),
      ...busy("small", "m5.large", "100m"),
      ...busy("other", "m5.large", "1", { pool: null }),
    ];
    expect(victimsOf(disruptionOf(objects))).toContain("small");
  });

  test("does not drain first what a PodDisruptionBudget would leave half done", () => {
    const objects = [
      clusterLimit(1),
      pool({ types: ["m5a.large"] }),
      node("n1", "m5.large"),
      ...pods("web", 2, "500m", { nodeName: "n1" }),
    ];
    expect(keptOf(disruptionOf([...objects, podBudget("web", { maxUnavailable: 1 })]), "n1").message).toContain(
      "replacementSlots",
    );
    expect(victimsOf(disruptionOf([...objects, podBudget("web", { maxUnavailable: 2 })]))).toEqual(["n1"]);
  });

  test("does not drain first a pod that asks for no downtime", () => {
    const spec = { annotations: { "tenon.sh/no-downtime": "true" } };
    const objects = [
      clusterLimit(1),
      pool({ types: ["m5a.large"] }),
      ...full("n1", { spec }),
      deployment("web", 1, "1900m"),
    ];
    expect(keptOf(disruptionOf(objects), "n1").reason).toBe("NoDowntime");
  });
});

describe("above a limit", () => {
  test.each([
    ["on nodes", clusterLimit(2)],
    ["on CPU", clusterLimit(9, { resources: { cpu: "5" } })],
  ])("%s nothing launches and nothing drains first", (_, limit) => {
    const expired = full("old", { metadata: { creationTimestamp: ago(31 * DAY) } });
    const disruption = disruptionOf([limit, ...drifted(2), ...expired, ...backlog]);
    expect(disruption.moves).toEqual([]);
    expect(disruption.kept.map(({ reason }) => reason)).toEqual(times(3, () => "ClusterLimit"));
  });

  test("nodes that are not needed still go", () => {
    expect(victimsOf(disruptionOf([clusterLimit(0), pool(), ...full("n1"), node("n2", "m5.large")]))).toEqual(["n2"]);
  });
});

describe("saving money at a limit", () => {
  test("never drains first", () => {
    expect(keptOf(disruptionOf([clusterLimit(1), pool(), ...busy("n1", "m5.4xlarge", "100m")]), "n1").reason).toBe(
      "ClusterLimit",
    );
  });

  test("does not keep a slot that was only lent", () => {
    const unlike = [
      pod("compute-0", { cpu: "3500m", memory: "1Gi" }, { nodeName: "n1" }),
      pod("cache-0", { cpu: "500m", memory: "27Gi" }, { nodeName: "n1" }),
    ];
    const objects = [
      clusterLimit(3, { replacementSlots: 2 }),
      pool({ types: ["c5.xlarge", "r5.xlarge", "m5.4xlarge"] }),
    ];
    expect(disruptionOf([...objects, node("n1", "m5.4xlarge"), ...unlike]).moves).toEqual([]);
  });
});

describe("making room", () => {
  const crowded = [pool(), ...full("n1"), pod("api-0", "1900m", { priority: 1000 })];

  test.each([
    ["DrainFirst", clusterLimit(1)],
    ["LaunchFirst", clusterLimit(2, { replacementSlots: 1, whenFull: "Wait" })],
  ])("enlarges a node, %s", (order, limit) => {
    expect(disruptionOf([limit, ...crowded]).moves).toMatchObject([{ reason: "MakeRoom", order, victims: ["n1"] }]);
    const plan = planStep(snapshotOf([limit, ...crowded]));
    expect([typesOf(plan), plan.unschedulable]).toEqual([["m5.xlarge"], []]);
  });

  test("merges two nodes for a pod that needs one of its own", () => {
    const plan = settled([clusterLimit(2), pool(), ...full("n1"), ...full("n2"), pod("loner-0", "1", apart("web"))]);
    expect(typesOf(plan)).toEqual(["m5.large", "m5.xlarge"]);
    expect(plan).toMatchObject({ peakNodes: 2, unschedulable: [], evictions: 2 });
  });

  test.each([
    ["Wait", [clusterLimit(1, { whenFull: "Wait" }), ...crowded]],
    ["consolidateAfter: Never", [clusterLimit(1), ...crowded, pool({ disruption: { consolidateAfter: "Never" } })]],
    ["a budget of none", [clusterLimit(1), ...crowded, pool({ disruption: { budgets: [{ nodes: "0" }] } })]],
    ["a pool with nothing larger", [clusterLimit(1), ...crowded, pool({ types: ["m5.large"] })]],
  ])("takes no running pod's place under %s", (_, objects) => {
    expect(disruptionOf(objects).moves).toEqual([]);
  });
});
