import { describe, expect, test } from "vitest";
import { planStep } from "../../src/decide/plan.ts";
import { settle } from "../../src/decide/settle.ts";
import {
  apart,
  clusterLimit,
  deployment,
  NOW,
  node,
  nodePool,
  pod,
  podBudget,
  pods,
  spread,
  times,
  ZONE,
  ZONE_A,
  ZONE_B,
  ZONE_C,
} from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { bounds, hostedPool, machine, machineAutoscaler, machineSet, poolNode } from "./support.ts";

const fresh = { metadata: { creationTimestamp: NOW } };
const scaled = (plan) => Object.fromEntries(plan.scalings.map(({ pool, to }) => [pool.split("/")[1], to]));
const coexisting = (objects) => planStep(snapshotOf(objects));
const scaling = (objects) => planStep(snapshotOf(objects, { machinePools: "scale" }));
const clusterAutoscaler = (spec) => ({
  apiVersion: "autoscaling.openshift.io/v1",
  kind: "ClusterAutoscaler",
  metadata: { name: "default" },
  spec,
});

describe("beside machine pools", () => {
  test("a starting machine serves a pod, and so does a replica that has no Machine yet", () => {
    const plan = coexisting([
      nodePool(),
      machineSet("workers", "m5.xlarge", 2),
      machine("workers-0", "workers"),
      ...pods("web", 2, "3"),
    ]);
    expect(plan.launches).toEqual([]);
    expect(plan.placements.map(({ node }) => node).sort()).toEqual(["workers-0", "workers-replica-2"]);
  });

  test.each([
    ["failed", { status: { phase: "Failed" } }],
    ["is overdue", { metadata: { creationTimestamp: "2026-03-01T23:00:00Z" } }],
    ["is being deleted", { metadata: { deletionTimestamp: NOW } }],
  ])("a machine that %s serves none", (story, how) => {
    const replicas = story === "is being deleted" ? 0 : 1;
    expect(
      coexisting([
        nodePool(),
        machineSet("workers", "m5.xlarge", replicas),
        machine("workers-0", "workers", how),
        pod("web-0", "1"),
      ]).launches,
    ).toHaveLength(1);
  });

  test("each machine of a pool takes one slot of the limit", () => {
    const pool = [
      machineSet("workers", "m5.large", 3, { taints: [{ key: "theirs", effect: "NoSchedule" }] }),
      machine("workers-1", "workers"),
    ];
    const running = poolNode("workers-0", "workers", "m5.large", { taints: [{ key: "theirs", effect: "NoSchedule" }] });
    const plan = coexisting([
      clusterLimit(5),
      nodePool(),
      ...pool,
      ...running,
      ...pods("solo", 4, "500m", apart("solo")),
    ]);
    expect([plan.launches.length, plan.peakNodes]).toEqual([2, 5]);
  });

  test("a new pod that an autoscaled pool can hold is left to Cluster Autoscaler, up to the pool's maximum", () => {
    const plan = coexisting([
      nodePool(),
      machineSet("workers", "m5.xlarge", 0),
      machineAutoscaler("workers", 0, 1),
      ...pods("web", 2, "3", fresh),
    ]);
    expect([plan.launches.length, plan.scalings, plan.unschedulable.map(({ reason }) => reason)]).toEqual([
      1,
      [],
      ["ClusterAutoscaler"],
    ]);
  });

  test.each([
    ["has waited long enough", [machineAutoscaler("workers", 0, 5), pod("web-0", "1")]],
    ["is too large for the pool", [machineAutoscaler("workers", 0, 5), pod("web-0", "6", fresh)]],
    [
      "selects a NodePool",
      [
        machineAutoscaler("workers", 0, 5),
        pod("web-0", "1", { ...fresh, nodeSelector: { "karpenter.sh/nodepool": "default" } }),
      ],
    ],
    ["fits only a pool that nothing scales", [pod("web-0", "1", fresh)]],
  ])("a pod that %s gets a NodePool's node", (_story, objects) => {
    expect(coexisting([nodePool(), machineSet("workers", "m5.xlarge", 0), ...objects]).launches).toHaveLength(1);
  });

  test("an empty pool node stays", () => {
    const plan = coexisting([
      nodePool(),
      machineSet("workers", "m5.xlarge", 1),
      machineAutoscaler("workers", 0, 5),
      ...poolNode("w0", "workers", "m5.xlarge"),
    ]);
    expect([plan.removals, plan.scalings]).toEqual([[], []]);
  });

  test("the pools of a cluster that this one manages are not counted", () => {
    const metadata = { name: "theirs", namespace: "default" };
    const theirs = {
      apiVersion: "cluster.x-k8s.io/v1beta2",
      kind: "MachineDeployment",
      metadata,
      spec: { clusterName: "other", replicas: 50 },
    };
    expect(
      snapshotOf([theirs, node("ours", "m5.large", { pool: null })], { pending: "Unschedulable" }).nodes,
    ).toHaveLength(1);
  });

  test("a HyperShift NodePool's Nodes are matched by their label, and priced", () => {
    const member = node("w0", "m5.xlarge", { pool: null, labels: { "hypershift.openshift.io/nodePool": "workers" } });
    const { nodes } = snapshotOf([hostedPool("workers", "m5.xlarge", { replicas: 2 }), member]);
    expect(nodes.map(({ owner, phase, pricePerHour }) => [owner.kind, phase, pricePerHour])).toEqual([
      ["MachinePool", "Ready", 0.192],
      ["MachinePool", "Starting", 0.192],
    ]);
  });
});

describe("as the pools' autoscaler", () => {
  const inZones = [ZONE_A, ZONE_B, ZONE_C].map((zone) =>
    machineSet(zone.at(-1), "m5.xlarge", 0, { zone, ...bounds(0, 9) }),
  );

  test.each([
    [
      "takes the cheapest pool that fits",
      [
        machineSet("small", "m5.large", 0, bounds(0, 5)),
        machineSet("medium", "m5.xlarge", 0, bounds(0, 5)),
        machineSet("large", "m5.4xlarge", 0, bounds(0, 5)),
        pod("web-0", "3"),
      ],
      { medium: 1 },
    ],
    ["balances similar pools", [...inZones, ...pods("web", 6, "3")], { a: 2, b: 2, c: 2 }],
    ["keeps a pod in its zone", [...inZones, ...pods("web", 3, "3", { nodeSelector: { [ZONE]: ZONE_B } })], { b: 3 }],
    ["spreads over zones", [...inZones, ...pods("web", 3, "100m", spread("web", ZONE))], { a: 1, b: 1, c: 1 }],
    ["raises a pool to its minimum", [machineSet("a", "m5.large", 0, bounds(2, 5))], { a: 2 }],
    [
      "stays within the cluster's limit",
      [clusterLimit(2), machineSet("a", "m5.xlarge", 0, bounds(3, 9)), ...pods("web", 5, "3")],
      { a: 2 },
    ],
    [
      "stays within a ClusterAutoscaler's totals",
      [clusterAutoscaler({ resourceLimits: { cores: { min: 0, max: 12 } } }), ...inZones, ...pods("web", 5, "3")],
      { a: 1, b: 1, c: 1 },
    ],
    [
      "grows a HyperShift NodePool by Tenon's own bounds",
      [hostedPool("w", "m5.xlarge", { replicas: 0 }, bounds(0, 3).annotations), pod("web-0", "1")],
      { w: 1 },
    ],
    [
      "passes over a failing pool",
      [
        machineSet("a", "m5.large", 1, bounds(1, 5)),
        machine("a-0", "a", { status: { phase: "Failed" } }),
        machineSet("b", "m5.xlarge", 0, bounds(0, 5)),
        pod("web-0", "1"),
      ],
      { b: 1 },
    ],
    ["buys nothing for expendable pods", [...inZones, pod("web-0", "1", { priority: -11 })], {}],
  ])("Tenon %s", (_story, objects, expected) => {
    expect(scaled(scaling(objects))).toEqual(expected);
  });

  test("a Cluster API pool grows from zero by its annotations", () => {
    const annotations = {
      "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "0",
      "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "4",
      "capacity.cluster-autoscaler.kubernetes.io/cpu": "8",
      "capacity.cluster-autoscaler.kubernetes.io/memory": "32G",
      "capacity.cluster-autoscaler.kubernetes.io/labels": "team=ml",
      "capacity.cluster-autoscaler.kubernetes.io/taints": "team=ml:NoSchedule",
    };
    const pool = {
      apiVersion: "cluster.x-k8s.io/v1beta2",
      kind: "MachineDeployment",
      metadata: { name: "ml", namespace: "default", annotations },
      spec: { replicas: 0 },
    };
    const plan = scaling([
      pool,
      ...pods("train", 2, "5", { nodeSelector: { team: "ml" }, tolerations: [{ key: "team", operator: "Exists" }] }),
      pod("web-0", "1"),
    ]);
    expect(scaled(plan)).toEqual({ ml: 2 });
    expect(plan.unschedulable).toMatchObject([
      { reason: "Taint", message: expect.stringContaining("team=ml:NoSchedule") },
    ]);
  });

  test("a pod beyond the maximum is told so, or gets a NodePool's node", () => {
    const objects = [
      machineSet("workers", "m5.xlarge", 0),
      machineAutoscaler("workers", 0, 2),
      ...pods("web", 3, "2500m"),
    ];
    expect(scaling(objects).unschedulable).toMatchObject([{ reason: "MachinePoolMaximum" }]);
    expect(scaling([...objects, nodePool()]).launches).toHaveLength(1);
  });

  test.each([
    [
      "a running Cluster Autoscaler",
      [deployment("cluster-autoscaler-default", 1, "10m"), machineSet("a", "m5.large", 0, bounds(1, 5))],
      /cluster-autoscaler-default/,
    ],
    ["bounds the wrong way round", [machineSet("a", "m5.large", 0, bounds(5, 1))], /bounds are 5 and 1/],
    ["a size that nothing tells", [machineSet("a", "z9.huge", 0, bounds(1, 5))], /size is unknown/],
  ])("%s stops it, with a warning", (_story, objects, warning) => {
    const plan = scaling(objects);
    expect([plan.scalings, plan.warnings]).toEqual([[], [expect.stringMatching(warning)]]);
  });

  const three = (min) => [
    machineSet("a", "m5.xlarge", 3, bounds(min, 5)),
    ...times(3, (index) => poolNode(`w${index}`, "a", "m5.xlarge")).flat(),
  ];
  const busy = (spec) => times(3, (index) => pod(`web-${index}`, "500m", { nodeName: `w${index}`, ...spec }));

  test.each([
    ["empty nodes go, down to the minimum", three(1), 1],
    ["little used nodes are merged", [...three(0), ...busy()], 1],
    ["pods that fit nowhere else stay", [...three(0), ...busy(apart("web"))], undefined],
    ["a budget holds them", [...three(0), ...busy(), podBudget("web", { minAvailable: 3 })], undefined],
    ["local data holds them", [...three(0), ...busy({ volumes: [{ name: "cache", emptyDir: {} }] })], undefined],
    [
      "a ClusterAutoscaler may forbid it",
      [...three(0), clusterAutoscaler({ scaleDown: { enabled: false } })],
      undefined,
    ],
  ])("on the way down, %s", (_story, objects, replicas) => {
    const plan = settle(snapshotOf(objects, { machinePools: "scale" }));
    expect([scaled(plan).a, plan.unschedulable]).toEqual([replicas, []]);
  });
});
