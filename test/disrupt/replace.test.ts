import { describe, expect, test } from "vitest";
import { driftOf } from "../../src/decide/disrupt/drift.ts";
import { recheckMove } from "../../src/decide/disrupt/recheck.ts";
import { planStep } from "../../src/decide/plan.ts";
import { settle } from "../../src/decide/settle.ts";
import {
  clusterLimit,
  daemonSet,
  NOW_MILLIS,
  node,
  nodeClass,
  pod,
  podBudget,
  requirement,
  times,
  ZONE,
  ZONE_B,
} from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import {
  ago,
  busy,
  DAY,
  disruptionOf,
  full,
  HOUR,
  keptOf,
  MINUTE,
  pool,
  recorded,
  settledClaim,
  typesOf,
  victimsOf,
} from "./support.ts";

const protectedPod = { annotations: { "karpenter.sh/do-not-disrupt": "true" } };
const elsewhere = { requirements: [requirement(ZONE, "In", ZONE_B)] };
const stamped = (key, version) => ({
  metadata: { annotations: { [key]: "old", [`${key}-version`]: version } },
});

describe("drift", () => {
  const reasonFor = (objects) => {
    const snapshot = snapshotOf(objects);
    return driftOf(snapshot, snapshot.nodes[0])?.reason;
  };

  test.each([
    [
      "a changed template",
      [pool(), settledClaim("n1", "m5.large", stamped("karpenter.sh/nodepool-hash", "tenon-v1"))],
      "NodePoolDrifted",
    ],
    [
      "a changed node class",
      [pool(), nodeClass(), settledClaim("n1", "m5.large", stamped("karpenter.k8s.aws/ec2nodeclass-hash", "tenon-v1"))],
      "NodeClassDrift",
    ],
    [
      "Karpenter's own hash",
      [pool(), settledClaim("n1", "m5.large", stamped("karpenter.sh/nodepool-hash", "v3"))],
      undefined,
    ],
    ["a narrowed requirement", [pool(elsewhere)], "RequirementsDrifted"],
    [
      "a label of the type that the Node lacks",
      [pool({ requirements: [requirement("karpenter.k8s.aws/instance-cpu", "Gt", "2")] })],
      "RequirementsDrifted",
    ],
    [
      "such a label that still fits",
      [pool({ requirements: [requirement("karpenter.k8s.aws/instance-cpu", "Gt", "1")] })],
      undefined,
    ],
    [
      "a new custom requirement",
      [pool({ requirements: [requirement("team", "In", "a")] }), settledClaim("n1", "m5.large")],
      "RequirementsDrifted",
    ],
  ])("%s", (_, objects, expected) => {
    expect(reasonFor([...objects, node("n1", "m5.large")])).toBe(expected);
  });

  test("is replaced first, even where that costs more and nothing consolidates", () => {
    const objects = [pool({ types: ["m5.xlarge"], disruption: { consolidateAfter: "Never" } }), ...full("n1")];
    const [move] = disruptionOf(objects).moves;
    expect(move).toMatchObject({ reason: "Drifted", order: "LaunchFirst", victims: ["n1"] });
    expect(move.savingPerHour).toBeCloseTo(-0.096);
  });

  test("moves no pod onto another drifted node", () => {
    const objects = [
      pool({ ...elsewhere, disruption: { budgets: [{ nodes: "1" }] } }),
      ...busy("n1", "m5.large", "100m"),
      ...busy("n2", "m5.large", "100m"),
    ];
    expect(disruptionOf(objects)).toMatchObject({
      moves: [{ victims: ["n1"], placements: [] }],
      kept: [{ node: "n2", reason: "Budget", message: expect.stringContaining("although it has drifted") }],
      leaving: ["n2"],
    });
  });

  test("a node whose pod has no other place does not hold up the rest", () => {
    const pinned = full("n1", { spec: { nodeSelector: { [ZONE]: "us-east-1a" } } });
    const disruption = disruptionOf([pool(elsewhere), ...pinned, ...full("n2"), ...full("n3")]);
    expect(victimsOf(disruption)).toEqual(["n2", "n3"]);
    expect(keptOf(disruption, "n1").reason).toBe("NoPlace");
  });

  test("a terminationGracePeriod overrides pods and their budgets, but not the node's own annotation", () => {
    const given = (options) => [
      pool(elsewhere),
      ...full("n1", { spec: protectedPod, ...options }),
      podBudget("web", { minAvailable: 1 }),
    ];
    const graceful = settledClaim("n1", "m5.large", { terminationGracePeriod: "1h" });
    expect(victimsOf(disruptionOf(given()))).toEqual([]);
    expect(victimsOf(disruptionOf([...given(), graceful]))).toEqual(["n1"]);
    expect(victimsOf(disruptionOf([...given({ metadata: protectedPod }), graceful]))).toEqual([]);
  });

  test("a fleet takes as many waves as its budget asks", () => {
    const objects = [
      pool({ ...elsewhere, disruption: { budgets: [{ nodes: "2" }] } }),
      ...times(6, (index) => full(`n${index}`)),
    ];
    expect(settle(snapshotOf(objects))).toMatchObject({ waves: 3, evictions: 6, peakNodes: 7 });
  });
});

describe("expiry", () => {
  const aged = (name, millis, spec) => full(name, { metadata: { creationTimestamp: ago(millis) }, spec });
  const oneAtATime = pool({ disruption: { budgets: [{ nodes: "1" }] } });

  test("starts ahead of time, within budgets", () => {
    const disruption = disruptionOf([oneAtATime, ...aged("n1", 29.5 * DAY), ...aged("n2", 29.6 * DAY)]);
    expect(disruption.moves).toMatchObject([{ reason: "Expired", order: "LaunchFirst", victims: ["n2"] }]);
    expect(keptOf(disruption, "n1").reason).toBe("Budget");
  });

  test("the deadline waits for no budget, pause or annotation", () => {
    const objects = [oneAtATime, ...aged("n1", 30 * DAY, protectedPod), ...aged("n2", 30 * DAY)];
    const { moves } = disruptionOf(objects, { pausedUntilMillis: Infinity });
    expect(moves).toMatchObject(["n1", "n2"].map((name) => ({ reason: "Expired", order: "Forced", victims: [name] })));
  });

  test("a protected node is next looked at on its deadline", () => {
    const disruption = disruptionOf([pool(), ...aged("n1", 30 * DAY - HOUR, protectedPod)]);
    expect(disruption).toMatchObject({ moves: [], revisitAtMillis: NOW_MILLIS + HOUR });
  });

  test("the plan shows the node that takes its pods", () => {
    expect(planStep(snapshotOf([pool(), ...aged("n1", 31 * DAY)]))).toMatchObject({
      removals: [{ node: "n1", reason: "Expired", replacedBy: ["default-1"] }],
      launches: [{ name: "default-1", pods: [{ id: "default/web-n1" }] }],
    });
  });

  test("Never is never", () => {
    const objects = [pool({ template: { expireAfter: "Never" } }), ...aged("n1", 400 * DAY)];
    expect(disruptionOf(objects)).toMatchObject({ moves: [], revisitAtMillis: Infinity });
  });
});

describe("repair", () => {
  const ill = (name, millis, type = "Ready") => {
    const ready = { type: "Ready", status: "True", lastTransitionTime: ago(DAY) };
    const conditions = [
      ...(type === "Ready" ? [] : [ready]),
      { type, status: "False", lastTransitionTime: ago(millis) },
    ];
    return full(name, { status: { conditions } });
  };
  const healthy = times(4, (index) => full(`ok${index}`));

  test.each([
    ["Ready", 30],
    ["KernelReady", 30],
    ["AcceleratedHardwareReady", 10],
  ])("%s may be false for %i minutes", (type, minutes) => {
    const early = disruptionOf([pool(), ...healthy, ...ill("n1", (minutes - 1) * MINUTE, type)]);
    expect(early).toMatchObject({ moves: [], revisitAtMillis: NOW_MILLIS + MINUTE });
    const due = disruptionOf([pool(), ...healthy, ...ill("n1", minutes * MINUTE, type)]);
    expect(due.moves).toMatchObject([{ reason: "Unhealthy", order: "Forced", victims: ["n1"] }]);
  });

  test("stops when more than a fifth of the pool is unhealthy", () => {
    const disruption = disruptionOf([pool(), ...healthy.slice(1), ...ill("n1", HOUR), ...ill("n2", MINUTE)]);
    expect(disruption.moves).toEqual([]);
    expect(keptOf(disruption, "n1").reason).toBe("RepairBrake");
  });

  test("can be turned off", () => {
    expect(disruptionOf([pool(), ...healthy, ...ill("n1", HOUR)], { nodeRepair: false }).moves).toEqual([]);
  });
});

describe("a static pool", () => {
  test("keeps its empty nodes", () => {
    expect(disruptionOf([pool({ replicas: 1 }), node("n1", "m5.large")]).kept).toMatchObject([
      { reason: "StaticPool" },
    ]);
  });

  test("scales in by what is cheapest to disrupt, and spares protected pods", () => {
    const nodes = [...full("a", { spec: protectedPod }), ...full("b"), node("c", "m5.large")];
    expect(victimsOf(disruptionOf([pool({ replicas: 2 }), ...nodes]))).toEqual(["c"]);
    const none = disruptionOf([pool({ replicas: 0 }), ...nodes]);
    expect(victimsOf(none)).toEqual(["b", "c"]);
    expect(keptOf(none, "a").reason).toBe("DoNotDisrupt");
  });

  test.each([
    ["first", {}, 3],
    ["within limits.nodes", { limits: { nodes: "2" } }, 2],
  ])("replaces drifted nodes %s, the empty ones too", (_, limits, peakNodes) => {
    const drifted = pool({ replicas: 2, types: ["m5.xlarge"], disruption: { budgets: [{ nodes: "1" }] }, ...limits });
    const plan = settle(snapshotOf([drifted, ...full("a"), node("b", "m5.large")]));
    expect(typesOf(plan)).toEqual(["m5.xlarge", "m5.xlarge"]);
    expect(plan).toMatchObject({ peakNodes, unschedulable: [], warnings: [] });
  });
});

describe("a DaemonSet that has no room", () => {
  test("gets a larger node", () => {
    const plan = settle(snapshotOf([pool(), ...full("n1"), daemonSet("agent", "500m")]));
    expect(typesOf(plan)).toEqual(["m5.xlarge"]);
    expect(plan.removals).toMatchObject([
      { reason: "Drifted", message: expect.stringContaining("DaemonSet default/agent") },
    ]);
  });

  test("is still the cause once the move has tainted the node", () => {
    const objects = [
      pool(),
      ...full("n1", { taints: [{ key: "karpenter.sh/disrupted", effect: "NoSchedule" }] }),
      daemonSet("agent", "500m"),
    ];
    const [move] = disruptionOf([pool(), ...full("n1"), daemonSet("agent", "500m")]).moves;
    expect(recheckMove(snapshotOf(recorded(objects, move)), "move")).toEqual([]);
  });

  test.each([
    [2, []],
    [3, ["LaunchFirst"]],
  ])("waits until both of its replacements can start: a limit of %i gives %j", (maxNodes, orders) => {
    const crowded = [...busy("n1", "m5.large", "950m"), pod("other-0", "950m", { nodeName: "n1" })];
    const objects = [pool({ types: ["m5.large"] }), clusterLimit(maxNodes), ...crowded, daemonSet("agent", "100m")];
    expect(disruptionOf(objects).moves.map(({ order }) => order)).toEqual(orders);
  });

  describe("in a static pool", () => {
    const fixed = pool({ replicas: 1, types: ["m5.large"] });
    const other = pool({ name: "other" });

    test("gets a node of the same type, and the pod in its way goes to another pool", () => {
      const plan = settle(snapshotOf([fixed, other, ...full("n1"), daemonSet("agent", "500m")]));
      expect(plan.removals).toMatchObject([{ reason: "Drifted" }]);
      expect(plan.launches.map(({ nodePool }) => nodePool).sort()).toEqual(["default", "other"]);
    });

    test.each([
      ["the pod in its way has no other place", [fixed, daemonSet("agent", "500m")]],
      ["the pool's type could not hold it at all", [fixed, other, daemonSet("agent", "3")]],
    ])("costs no node its place where %s", (_, objects) => {
      const disruption = disruptionOf([...objects, ...full("n1")]);
      expect(disruption.moves).toEqual([]);
      expect(keptOf(disruption, "n1").message).toContain("DaemonSet default/agent");
    });
  });

  test("is left to the scheduler where it can preempt", () => {
    expect(disruptionOf([pool(), ...full("n1"), daemonSet("agent", "500m", { priority: 1000 })]).moves).toEqual([]);
  });

  test("costs no node its place where no type could hold it", () => {
    expect(settle(snapshotOf([pool(), ...full("n1"), daemonSet("agent", "64")]))).toMatchObject({
      removals: [],
      warnings: [],
    });
  });
});
