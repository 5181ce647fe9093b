import { describe, expect, test } from "vitest";
import { planStep } from "../../src/decide/plan.ts";
import { settle } from "../../src/decide/settle.ts";
import { apart, CAPACITY, NOW_MILLIS, node, pod, pods, requirement, TYPE, times } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { ago, busy, disruptionOf, full, HOUR, keptOf, pool, typesOf, victimsOf } from "./support.ts";

const settled = (objects, options) => settle(snapshotOf(objects, options));

test("a node that one move fills is not removed by another", () => {
  const disruption = disruptionOf([pool(), ...busy("n0", "m5.xlarge", "1"), ...busy("n1", "m5.xlarge", "1")]);
  expect(disruption.moves).toMatchObject([{ victims: ["n0"], launches: [], placements: [{ node: "n1" }] }]);
  expect(keptOf(disruption, "n1").reason).toBe("ExpectedPods");
});

test("many wasteful nodes become few, each pod moved once, one node at a time", () => {
  const nodes = times(8, (index) => busy(`n${index}`, "m5.large", "950m"));
  const plan = settled([
    pool({ types: ["m5.large", "m5.2xlarge"], disruption: { budgets: [{ nodes: "1" }] } }),
    ...times(8, (index) => busy(`n${index}`, "m5.large", "980m")),
  ]);
  expect(typesOf(plan)).toEqual(["m5.2xlarge"]);
  expect(plan).toMatchObject({ evictions: 8, waves: 8 });
  // Where two pods share a node that exists, half of them stay where they are.
  expect(settled([pool({ types: ["m5.large"] }), ...nodes])).toMatchObject({ launches: [], evictions: 4 });
});

test("the emptiest nodes are drained into the others' gaps, where repacking all would save no more", () => {
  const running = (name, count) => [node(name, "m5.2xlarge"), ...pods(name, count, "1", { nodeName: name })];
  const nodes = [running("a", 5), running("b", 5), running("c", 5), running("d", 3), running("e", 3)];
  const { moves } = disruptionOf([pool({ types: ["m5.2xlarge", "m5.4xlarge"] }), ...nodes.flat()]);
  expect(moves).toMatchObject([{ victims: ["d", "e"], launches: [] }]);
});

test("one node becomes two of other shapes", () => {
  const unlike = [
    pod("compute-0", { cpu: "3500m", memory: "1Gi" }, { nodeName: "n1" }),
    pod("cache-0", { cpu: "500m", memory: "27Gi" }, { nodeName: "n1" }),
  ];
  const plan = settled([
    pool({ types: ["c5.xlarge", "r5.xlarge", "m5.4xlarge"] }),
    node("n1", "m5.4xlarge"),
    ...unlike,
  ]);
  expect(typesOf(plan)).toEqual(["c5.xlarge", "r5.xlarge"]);
});

test("a single step lists only the removals that the budget allows", () => {
  const objects = [
    pool({ disruption: { budgets: [{ nodes: "1" }] } }),
    ...times(3, (index) => busy(`n${index}`, "m5.large", "1200m")),
  ];
  const plan = planStep(snapshotOf(objects));
  expect(plan.removals).toHaveLength(1);
  expect(plan.kept).toMatchObject([{ reason: "Budget" }, { reason: "Budget" }]);
  expect(plan.warnings).toEqual([expect.stringContaining("2 nodes")]);
});

test("pods that keep apart keep their nodes", () => {
  const nodes = times(3, (index) => busy(`n${index}`, "m5.large", "100m", { spec: apart("web") }));
  expect(settled([pool(), ...nodes])).toMatchObject({ removals: [], launches: [] });
});

test("the node with fewer pods is the one to go", () => {
  const objects = [
    pool({ types: ["m5.large"] }),
    node("a", "m5.large"),
    ...pods("api", 5, "100m", { nodeName: "a" }),
    ...busy("b", "m5.large", "500m"),
  ];
  expect(victimsOf(disruptionOf(objects))).toEqual(["b"]);
});

describe("the threshold", () => {
  // m5a.large costs 10% less than m5.large.
  const cheaper = pool({ types: ["m5.large", "m5a.large", "m6i.large"] });

  test("lets a saving above it through, with no choice that would not save", () => {
    const [move] = disruptionOf([cheaper, ...full("n1")]).moves;
    expect(typesOf(move)).toEqual(["m5a.large"]);
    expect(move.launches[0].alternatives.filter(({ instanceType }) => instanceType.name !== "m5a.large")).toEqual([]);
  });

  test("stops one below it", () => {
    expect(keptOf(disruptionOf([cheaper, ...full("n1")], { minSavingShare: 0.15 }), "n1").reason).toBe("NoSaving");
  });

  test("is higher for two hours after a node's launch", () => {
    const young = [cheaper, ...full("n1", { metadata: { creationTimestamp: ago(HOUR) } })];
    expect(disruptionOf(young)).toMatchObject({ moves: [], revisitAtMillis: NOW_MILLIS + HOUR });
    expect(victimsOf(disruptionOf(young, { now: NOW_MILLIS + HOUR }))).toEqual(["n1"]);
  });

  test("rises with the pods that would restart", () => {
    const precious = { nodeName: "n1", annotations: { "controller.kubernetes.io/pod-deletion-cost": "1000000000" } };
    const given = (spec) => [cheaper, node("n1", "m5.large"), ...pods("web", 19, "100m", spec)];
    expect(victimsOf(disruptionOf(given({ nodeName: "n1" })))).toEqual(["n1"]);
    expect(victimsOf(disruptionOf(given(precious)))).toEqual([]);
  });

  test("is higher under Balanced", () => {
    const balanced = pool({
      types: ["m5.large", "m5a.large", "m5.4xlarge"],
      disruption: { consolidationPolicy: "Balanced" },
    });
    expect(keptOf(disruptionOf([balanced, ...full("n1")]), "n1").message).toContain("Balanced");
    expect(victimsOf(disruptionOf([balanced, ...busy("n1", "m5.4xlarge", "1")]))).toEqual(["n1"]);
  });

  test("does not get round minValues", () => {
    const flexible = { ...requirement(TYPE, "In", "m5.large", "m5a.large"), minValues: 2 };
    expect(keptOf(disruptionOf([pool({ types: null, requirements: [flexible] }), ...full("n1")]), "n1").reason).toBe(
      "MinValues",
    );
  });
});

describe("spot", () => {
  const onSpot = { labels: { [CAPACITY]: "spot" } };
  const oversized = [pool({ capacityTypes: ["spot"] }), ...busy("n1", "m5.4xlarge", "1", onSpot)];

  test("replaces on-demand where the pool allows both", () => {
    const { moves } = disruptionOf([pool({ capacityTypes: ["spot", "on-demand"] }), ...full("n1")]);
    expect(moves).toMatchObject([{ launches: [{ offering: { capacityType: "spot" } }] }]);
  });

  test("shrinks to spot, unless that is turned off", () => {
    expect(typesOf(disruptionOf(oversized).moves[0])).toEqual(["m5.large"]);
    expect(keptOf(disruptionOf(oversized, { spotToSpot: false }), "n1").reason).toBe("SpotToSpot");
  });

  test("does not chase the price of a few types of the same size", () => {
    const few = pool({ capacityTypes: ["spot"], types: ["m5.large", "t3a.large"] });
    expect(keptOf(disruptionOf([few, ...full("n1", onSpot)]), "n1").reason).toBe("SpotToSpot");
  });
});

describe("settling", () => {
  test("waits for a consolidateAfter that it began itself", () => {
    const objects = [pool({ disruption: { consolidateAfter: "10m" } }), node("n1", "m5.4xlarge"), pod("web-0", "1")];
    expect(planStep(snapshotOf(objects))).toMatchObject({ placements: [{ node: "n1" }], removals: [] });
    expect(settled(objects)).toMatchObject({
      placements: [],
      launches: [{ pods: [{ name: "web-0" }] }],
      removals: [{ node: "n1" }],
    });
  });

  test("does not wait for a schedule", () => {
    const budgets = [{ nodes: "0", schedule: "@daily", duration: "1h" }];
    expect(settled([pool({ disruption: { budgets } }), node("n1", "m5.large")]).removals).toEqual([]);
  });
});
