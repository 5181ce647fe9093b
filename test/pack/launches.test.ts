import { expect, test } from "vitest";
import { provision } from "../../src/decide/provision.ts";
import { schedule } from "../../src/decide/schedule.ts";
import {
  clusterLimit,
  daemonSet,
  NOW_MILLIS,
  node,
  nodePool,
  pod,
  pods,
  requirement,
  spread,
  TYPE,
  ZONE,
  ZONE_A,
  ZONE_B,
} from "../support/objects.ts";
import { snapshotOf, storeOf } from "../support/snapshot.ts";
import { faultsOf } from "./judge.ts";
import { awayFrom, FAMILY, inZones, needsNode, outline, planFor } from "./support.ts";

const choicesOf = (launch) => [launch, ...launch.alternatives];
const distinct = (launch, read) => [...new Set(choicesOf(launch).map(read))];
const typesOf = (launch) => distinct(launch, ({ instanceType }) => instanceType.name);
const zonesOf = (launch) => distinct(launch, ({ offering }) => offering.zone).sort();

test("a launch keeps sixty ordinary types that hold its pods, cheapest first", () => {
  const [launch] = planFor([nodePool({ types: null }), pod("web-0", "7")]).launches;
  const prices = choicesOf(launch).map(({ offering }) => offering.pricePerHour);
  expect(typesOf(launch)).toHaveLength(60);
  expect(prices).toEqual(prices.toSorted((a, b) => a - b));
  expect(
    choicesOf(launch).filter(({ instanceType: { special, allocatable } }) => special || allocatable.cpu < 7000),
  ).toEqual([]);
});

test("alternatives leave a zone only where no rule minds", () => {
  const [free] = planFor([nodePool(), pod("web-0", "1")]).launches;
  const spreading = planFor([nodePool(), pods("web", 3, "1", spread("web", ZONE))]).launches;
  expect([free, ...spreading].map((launch) => zonesOf(launch).length)).toEqual([3, 1, 1, 1]);
});

test("any listed type may start in any listed zone", () => {
  const either = needsNode(
    [...inZones(ZONE_A), requirement(TYPE, "In", "m5.large", "m5.xlarge")],
    [...inZones(ZONE_B), requirement(TYPE, "In", "m5.large")],
  );
  const [launch] = planFor([nodePool(), pod("web-0", "1", either)]).launches;
  expect([typesOf(launch), zonesOf(launch)]).toEqual([["m5.large"], [ZONE_A, ZONE_B]]);
});

test("spot launches stay small enough for ten types in four families, and can fall back on demand", () => {
  const pool = nodePool({ types: null, capacityTypes: ["spot", "on-demand"] });
  const { launches } = planFor([pool, pods("web", 300, { cpu: "3", memory: "40Gi" })]);
  expect(launches.length).toBeGreaterThan(1);
  for (const launch of launches) {
    const spot = choicesOf(launch).filter(({ offering }) => offering.capacityType === "spot");
    expect(new Set(spot.map(({ instanceType }) => instanceType.name)).size).toBeGreaterThanOrEqual(10);
    expect(new Set(spot.map(({ instanceType }) => instanceType.family)).size).toBeGreaterThanOrEqual(4);
    expect(distinct(launch, ({ offering }) => offering.capacityType)).toEqual(["spot", "on-demand"]);
  }
});

test("a launch says what runs on it and which labels were picked", () => {
  const pool = nodePool({ labels: { tier: "web" }, requirements: [requirement("team", "In", "x", "y")] });
  const [launch] = planFor([
    pool,
    node("default-1", "m5.large", { unschedulable: true }),
    daemonSet("agent", "200m"),
    pod("web-0", "1", { nodeSelector: { team: "y" } }),
  ]).launches;
  expect(launch).toMatchObject({
    name: "default-2",
    chosenLabels: { team: "y" },
    labels: { tier: "web", team: "y", [TYPE]: "m5.large" },
    daemonSets: ["default/agent"],
    requested: { cpu: 1200, pods: 2 },
  });
});

test("a lowered minValues is reported", () => {
  const pool = nodePool({ requirements: [{ ...requirement(TYPE, "Exists"), minValues: 3 }] });
  const [launch] = planFor([pool, pod("db-0", "6")], { minValuesPolicy: "BestEffort" }).launches;
  expect(launch.relaxedMinValues).toMatchObject([{ key: TYPE, minValues: 2 }]);
});

test("a sold-out family is planned around", () => {
  const store = storeOf([
    nodePool({ types: null, requirements: [requirement(FAMILY, "In", "m5", "r5")] }),
    pods("web", 4, "1"),
  ]);
  const soldOut = (family) =>
    store
      .snapshot(NOW_MILLIS)
      .nodePools[0].instanceTypes.flatMap((type) => (type.family === family ? [{ instanceType: type.name }] : []));
  store.observe({ soldOut: soldOut("m5") });
  const { launches } = provision(store.snapshot(NOW_MILLIS));
  expect(new Set(launches.flatMap(choicesOf).map(({ instanceType }) => instanceType.family))).toEqual(new Set(["r5"]));
  store.observe({ soldOut: [...soldOut("m5"), ...soldOut("r5")] });
  expect(outline(provision(store.snapshot(NOW_MILLIS))).reasons).toEqual(["SoldOut"]);
});

test("large pods of a few sizes are paired up, as no greedy order would", () => {
  const sizes = [pods("a", 60, { cpu: "12500m", memory: "56Gi" }), pods("b", 60, { cpu: "32", memory: "48Gi" })];
  const snapshot = snapshotOf([
    nodePool({ types: null, requirements: [requirement(FAMILY, "In", "c6a", "m5a", "m6a")] }),
    ...sizes,
  ]);
  const planWith = (effort) => schedule(snapshot, { pods: snapshot.pending, allowances: [], effort });
  const costOf = ({ launches }) => launches.reduce((sum, { offering }) => sum + offering.pricePerHour, 0);
  expect(faultsOf(snapshot, planWith("Full"))).toEqual([]);
  expect(costOf(planWith("Full"))).toBeLessThan(costOf(planWith("Quick")));
});

test("a moved pod is not in its own way, and goes only where it is allowed", () => {
  const db = pod("db-0", "1", { nodeName: "a", ...awayFrom("db", ZONE) });
  const snapshot = snapshotOf([["a", "b", "c"].map((name) => node(name, "m5.large")), db]);
  const request = { pods: snapshot.nodes[0].pods, allowances: [], without: new Set(["a"]) };
  expect(outline(schedule(snapshot, request)).placedOn).toEqual(["b"]);
  expect(outline(schedule(snapshot, { ...request, canReceive: ({ name }) => name !== "b" })).placedOn).toEqual(["c"]);
});

test("each NodePool gives its own rule and fix, and the nearest miss leads", () => {
  const { unschedulable } = planFor([
    clusterLimit(0),
    nodePool({ name: "batch", template: { taints: [{ key: "batch", effect: "NoSchedule" }] } }),
    nodePool({ name: "none", types: ["m5.large"], requirements: [requirement(FAMILY, "In", "c5")] }),
    nodePool({ name: "roomy" }),
    nodePool({ name: "small", types: ["m5.large"] }),
    pod("web-0", "3"),
  ]);
  expect(unschedulable).toMatchObject([
    {
      reason: "ClusterLimit",
      message: expect.stringMatching(/^default\/web-0 .*ClusterLimit\/default allows 0 nodes.*Raise/),
      refusals: [
        { nodePool: "batch", rule: "Taint", fix: expect.stringContaining("toleration for batch:NoSchedule") },
        { nodePool: "none", rule: "NoInstanceTypes" },
        { nodePool: "roomy", rule: "ClusterLimit" },
        { nodePool: "small", rule: "Resources", problem: expect.stringMatching(/requests 3 cpu.*at most 1930m/) },
      ],
    },
  ]);
});

test.each([
  [{ "nvidia.com/gpu": "1" }, /none of its instance types has any.*NodeOverlay/],
  [{ "ephemeral-storage": "50Gi" }, /50Gi ephemeral-storage.*blockDeviceMappings/],
  [{ cpu: "7", memory: "25Gi" }, /7 cpu and 25Gi memory together/],
])("a pod that requests %j is told what is short", (requests, message) => {
  const { unschedulable } = planFor([nodePool({ types: ["c5.2xlarge", "r5.xlarge"] }), pod("web-0", requests)]);
  expect(unschedulable[0].message).toMatch(message);
});
