import fc from "fast-check";
import { expect, test } from "vitest";
import { nodePoolHash } from "../../src/snapshot/read-node-pool.ts";
import {
  clusterLimit,
  daemonSet,
  NOW,
  NOW_MILLIS,
  node,
  nodeClaim,
  nodeClass,
  nodePool,
  pod,
  requirement,
  TYPE,
} from "../support/objects.ts";
import { snapshotOf, storeOf } from "../support/snapshot.ts";

const planned = (pods) => ({ metadata: { annotations: { "tenon.sh/planned-pods": pods } } });
const overlay = (name, spec) => ({
  apiVersion: "karpenter.sh/v1alpha1",
  kind: "NodeOverlay",
  metadata: { name },
  spec: { requirements: [requirement(TYPE, "In", "m5.large")], ...spec },
});
const m5Large = (snapshot) => snapshot.nodePools[0].instanceTypes.find(({ name }) => name === "m5.large");
const onDemand = (type) => type.offerings.find(({ capacityType }) => capacityType === "on-demand");

test("a Node, its NodeClaim and its reservation are one machine", () => {
  const store = storeOf([nodePool(), node("a", "m5.large"), nodeClaim("a", "m5.large"), nodeClaim("b", "m5.large")]);
  const slot = (name, providerId) => ({ name, providerId, labels: {}, capacity: {} });
  store.observe({ heldSlots: [slot("b"), slot("orphan", "aws:///us-east-1a/i-a"), slot("c")] });
  const { nodes } = store.snapshot(NOW_MILLIS);
  expect(nodes.map(({ name, phase, pricePerHour }) => [name, phase, pricePerHour])).toEqual([
    ["a", "Ready", 0.096],
    ["b", "Starting", 0.096],
    ["c", "Deleting", undefined],
  ]);
});

test("a starting node shows the taints and devices that it will have", () => {
  const [team, warming] = [
    { key: "team", effect: "NoSchedule" },
    { key: "warming", effect: "NoSchedule" },
  ];
  const passing = [
    warming,
    { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" },
    { key: "tenon.sh/planned", effect: "NoSchedule" },
  ];
  const [joined] = snapshotOf([
    node("a", "m5.large", {
      taints: passing,
      labels: { "karpenter.sh/initialized": "false" },
      status: { allocatable: { cpu: "1", "nvidia.com/gpu": "0" } },
    }),
    nodeClaim("a", "m5.large", {
      taints: [team],
      startupTaints: [warming],
      status: { allocatable: { cpu: "2", "nvidia.com/gpu": "1" } },
    }),
  ]).nodes;
  expect(joined).toMatchObject({
    phase: "Starting",
    steered: true,
    taints: [team],
    allocatable: { cpu: 1000, "nvidia.com/gpu": 1 },
  });
});

test("a NodeClaim that is not launched is charged as its largest choice and has the room of its smallest", () => {
  const claim = nodeClaim("a", "m5.large", { requirements: [requirement(TYPE, "In", "m5.large", "m5.2xlarge")] });
  const [unlaunched] = snapshotOf([nodePool(), { ...claim, status: undefined }]).nodes;
  expect(unlaunched.capacity.cpu).toBe(8000);
  expect(unlaunched.allocatable.cpu).toBe(1930);
});

test("a planned pod is expected on its node until that is deleted", () => {
  const claim = nodeClaim("a", "m5.large", planned("default/web-0,default/gone-0"));
  const store = storeOf([claim, pod("web-0", "1"), pod("web-1", "1")]);
  expect(store.snapshot(0)).toMatchObject({
    nodes: [{ expectedPods: [{ name: "web-0" }], requested: { cpu: 1000 } }],
    pending: [{ name: "web-1" }],
  });
  store.put({ ...claim, metadata: { ...claim.metadata, deletionTimestamp: NOW } });
  expect(store.snapshot(0).pending).toHaveLength(2);
});

test("another provider's nodes and pools are not ours", () => {
  const nodeClassRef = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };
  const snapshot = snapshotOf([
    nodePool({ template: { nodeClassRef } }),
    node("a", "m5.large"),
    nodeClaim("a", "m5.large", { nodeClassRef }),
  ]);
  expect(snapshot.nodePools).toEqual([]);
  expect(snapshot.nodes[0].owner.kind).toBe("Foreign");
});

test("what did not change stays the same object", () => {
  const store = storeOf([
    nodePool(),
    nodeClass(),
    daemonSet("agent", "100m"),
    node("a", "m5.large"),
    node("b", "m5.large"),
  ]);
  const before = store.snapshot(0);
  const beating = node("a", "m5.large");
  beating.status.conditions[0].lastHeartbeatTime = NOW;
  expect(store.put(beating)).toBe(false);
  expect(store.put(pod("web-0", "1", { nodeName: "b" }))).toBe(true);
  expect(store.put(pod("web-0", "1", { nodeName: "b" }))).toBe(false);
  const after = store.snapshot(1);
  expect(after.nodes[0]).toBe(before.nodes[0]);
  expect(after.nodes[1].requested.cpu).toBe(1000);
  for (const part of ["nodePools", "daemonSets", "pending", "clusterLimits", "namespaces"])
    expect(after[part]).toBe(before[part]);
});

test("any history gives the snapshot of its last state", () => {
  const name = fc.constantFrom("a", "b", "c");
  const object = fc.oneof(
    fc.tuple(name, fc.constantFrom("m5.large", "m5.xlarge")).map(([id, type]) => node(id, type)),
    fc.tuple(name, name).map(([id, app]) => nodeClaim(id, "m5.large", planned(`default/${app}-0`))),
    fc
      .tuple(name, fc.option(name, { nil: undefined }), fc.constantFrom("1", "2"))
      .map(([app, nodeName, cpu]) => pod(`${app}-0`, cpu, { nodeName })),
    fc.nat(3).map((most) => clusterLimit(most)),
  );
  const history = fc.array(fc.tuple(fc.boolean(), object), { maxLength: 30, size: "max" });
  const property = fc.property(history, (steps) => {
    const store = storeOf([]);
    const state = new Map();
    for (const [adds, each] of steps) {
      const key = `${each.kind}/${each.metadata.name}`;
      if (adds) state.set(key, each);
      else state.delete(key);
      store[adds ? "put" : "delete"](each);
      store.snapshot(NOW_MILLIS);
    }
    expect(store.snapshot(NOW_MILLIS)).toEqual(snapshotOf([...state.values()]));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("an unreadable NodePool is a warning and stops no other", () => {
  const snapshot = snapshotOf([nodePool({ name: "bad", limits: { cpu: "lots" } }), nodePool({ name: "good" })]);
  expect(snapshot.nodePools.map(({ name }) => name)).toEqual(["good"]);
  expect(snapshot.warnings).toEqual([expect.stringMatching(/NodePool\/bad.*lots/)]);
});

test("the controller launches nothing from a class that is not resolved", () => {
  const unusable = (objects) =>
    snapshotOf([nodePool(), ...objects], { pending: "Unschedulable" }).nodePools[0].unusable;
  expect(unusable([])).toMatch(/EC2NodeClass\/default does not exist/);
  expect(unusable([nodeClass()])).toMatch(/not been resolved/);
  expect(unusable([{ ...nodeClass(), status: { conditions: [{ type: "Ready", status: "True" }] } }])).toBeUndefined();
});

test("a pool's hash ignores requirements, order and written-out defaults", () => {
  const taints = [
    { key: "a", effect: "NoSchedule" },
    { key: "b", effect: "NoSchedule" },
  ];
  const hash = nodePoolHash(nodePool({ template: { taints } }));
  expect(
    nodePoolHash(nodePool({ types: null, template: { taints: taints.toReversed(), expireAfter: "720h0m0s" } })),
  ).toBe(hash);
  expect(nodePoolHash(nodePool({ template: { taints }, labels: { team: "x" } }))).not.toBe(hash);
  // Stored on NodeClaims: another value would replace every node on upgrade.
  expect(hash).toMatchInlineSnapshot(`"6a1654cb86a69770"`);
});

test("the heaviest overlay sets the price, and capacities add up", () => {
  const type = m5Large(
    snapshotOf([
      nodePool(),
      overlay("light", { weight: 1, price: "9", capacity: { "example.com/fuse": 2 } }),
      overlay("heavy", { weight: 2, priceAdjustment: "-50%", capacity: { "hugepages-2Mi": "1Gi" } }),
    ]),
  );
  expect(onDemand(type).pricePerHour).toBeCloseTo(0.048);
  expect(type.allocatable).toMatchObject({
    "example.com/fuse": 2,
    "hugepages-2Mi": 2 ** 30,
    memory: (6903 - 1024) * 2 ** 20,
  });
});

test("of two overlays that clash at one weight, one is left out with a warning", () => {
  const snapshot = snapshotOf([nodePool(), overlay("a", { price: "1" }), overlay("b", { price: "2" })]);
  expect(onDemand(m5Large(snapshot)).pricePerHour).toBe(2);
  expect(snapshot.warnings).toEqual([expect.stringMatching(/NodeOverlay\/a is not applied.*NodeOverlay\/b/)]);
});

test("sold-out offerings and learned sizes reach the pool", () => {
  const store = storeOf([nodePool()]);
  store.observe({
    soldOut: [{ instanceType: "m5.large", capacityType: "spot" }],
    learnedAllocatable: new Map([["default/m5.large", { cpu: 1500, pods: 999 }]]),
  });
  const type = m5Large(store.snapshot(0));
  expect(new Set(type.offerings.filter(({ available }) => available).map(({ capacityType }) => capacityType))).toEqual(
    new Set(["on-demand"]),
  );
  expect(type.allocatable).toMatchObject({ cpu: 1500, pods: 29 });
});

test.each([
  ["2026-04-01T00:00:00Z", Date.parse("2026-04-01T00:00:00Z"), 0],
  ["1 April", Number.POSITIVE_INFINITY, 1],
])("a pause until %s", (until, millis, warnings) => {
  const metadata = { name: "kube-system", annotations: { "tenon.sh/pause-disruption-until": until } };
  const snapshot = snapshotOf([{ apiVersion: "v1", kind: "Namespace", metadata }]);
  expect(snapshot.settings.pausedUntilMillis).toBe(millis);
  expect(snapshot.warnings).toHaveLength(warnings);
});

test("a NodeClaim whose instance is known by its provider ID alone counts as its largest choice", () => {
  const claim = nodeClaim("a", "m5.large", { requirements: [requirement(TYPE, "In", "m5.large", "m5.2xlarge")] });
  const store = storeOf([nodePool(), { ...claim, status: { providerID: "aws:///us-east-1a/i-a" } }]);
  expect(store.snapshot(0).nodes.map(({ capacity }) => capacity.cpu)).toEqual([8000]);
});
