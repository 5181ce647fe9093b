import { describe, expect, test } from "vitest";
import { daemonSet, deployment, NOW_MILLIS, node, pod, podBudget, pods, times } from "../support/objects.ts";
import { ago, busy, DAY, disruptionOf, HOUR, keptOf, MINUTE, pool, victimsOf, withMetadata } from "./support.ts";

const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const spare = node("spare", "m5.4xlarge", { pool: null });
const unready = { status: { conditions: [{ type: "Ready", status: "False" }] } };
const bare = { metadata: { ownerReferences: [] } };

/** A node whose pod fits on somebody else's. */
const movable = (spec, options) => [pool(), spare, ...busy("n1", "m5.large", "500m", { spec, ...options })];
const withReplica = (spec) => [...movable(), pod("web-other", "100m", { nodeName: "spare", ...spec })];

describe("a node whose pods fit elsewhere", () => {
  test.each([
    [
      "do-not-disrupt",
      movable({ annotations: { [DO_NOT_DISRUPT]: "true" } }),
      "DoNotDisrupt",
      /web-n1.*do-not-disrupt/,
    ],
    ["safe-to-evict", movable({ annotations: { [SAFE_TO_EVICT]: "false" } }), "DoNotDisrupt", /safe-to-evict/],
    ["on-completion", movable({ annotations: { [SAFE_TO_EVICT]: "on-completion" } }), "DoNotDisrupt", /on-completion/],
    ["a bare pod", movable(bare), "BarePod", /web-n1 has no controller/],
    [
      "scale-down-disabled",
      movable({}, { metadata: { annotations: { "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true" } } }),
      "DoNotDisrupt",
      /scale-down-disabled/,
    ],
    [
      "a spent budget",
      [...movable(), podBudget("web", { minAvailable: 1 }, "keep")],
      "PodDisruptionBudget",
      /default\/keep/,
    ],
    [
      "a percentage that rounds up",
      [...withReplica(), podBudget("web", { minAvailable: "51%" })],
      "PodDisruptionBudget",
      /Add a replica/,
    ],
    [
      "a fellow that is down",
      [...withReplica(unready), podBudget("web", { maxUnavailable: 1 })],
      "PodDisruptionBudget",
      /not ready/,
    ],
    [
      "two budgets on one pod",
      [...movable(), podBudget("web", { maxUnavailable: 1 }, "a"), podBudget("web", { maxUnavailable: 1 }, "b")],
      "PodDisruptionBudget",
      /default\/a and .*default\/b/,
    ],
    [
      "more pods that never come back than the budget allows",
      [
        ...[pool(), spare, node("n1", "m5.large"), podBudget("web", { minAvailable: 1 })],
        ...pods("web", 2, "100m", { nodeName: "n1", annotations: { [SAFE_TO_EVICT]: "true" }, ...bare }),
      ],
      "PodDisruptionBudget",
      /take 2 down together/,
    ],
    ["Never", [...movable(), pool({ disruption: { consolidateAfter: "Never" } })], "ConsolidateAfter", /Never/],
    [
      "WhenEmpty",
      [...movable(), pool({ disruption: { consolidationPolicy: "WhenEmpty" } })],
      "ConsolidationPolicy",
      /WhenEmpty/,
    ],
    [
      "a missing NodePool",
      [pool({ name: "other" }), spare, ...busy("n1", "m5.large", "1")],
      "NodePoolMissing",
      /default/,
    ],
  ])("stays for %s", (_, objects, reason, message) => {
    const disruption = disruptionOf(objects);
    expect(disruption.moves).toEqual([]);
    expect(keptOf(disruption, "n1")).toMatchObject({ reason, message: expect.stringMatching(message) });
    expect(keptOf(disruption, "n1").message).toContain("$70.08 a month");
  });

  test.each([
    ["nothing holds it", movable()],
    ["its bare pod says that it may", movable({ ...bare, annotations: { [SAFE_TO_EVICT]: "true" } })],
    ["do-not-disrupt is neither true nor a duration", movable({ annotations: { [DO_NOT_DISRUPT]: "Never" } })],
    ["its budget has one to spare", [...withReplica(), podBudget("web", { minAvailable: 1 })]],
    [
      "the budget is another namespace's",
      [...movable(), withMetadata(podBudget("web", { minAvailable: 1 }), { namespace: "other" })],
    ],
    [
      "its unready pod may always go",
      [...movable(unready), podBudget("web", { minAvailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" })],
    ],
    [
      "its only replica asks to move without downtime",
      [
        ...movable({ annotations: { "tenon.sh/no-downtime": "true" } }),
        ...[deployment("web", 1, "500m"), podBudget("web", { minAvailable: 1 })],
      ],
    ],
  ])("goes where %s", (_, objects) => {
    expect(disruptionOf(objects).moves).toMatchObject([{ reason: "Underutilized", victims: ["n1"], launches: [] }]);
  });

  test("waits out a rollout", () => {
    const rolling = {
      ...deployment("web", 2, "500m"),
      status: { observedGeneration: 1, replicas: 3, updatedReplicas: 1 },
    };
    expect(keptOf(disruptionOf([...movable(), rolling]), "n1").reason).toBe("Rollout");
  });

  test("stays for a pending pod that needs its room", () => {
    const disruption = disruptionOf([pool(), node("n1", "m5.large"), pod("web-0", "1")]);
    expect(disruption).toMatchObject({ moves: [], kept: [{ node: "n1", reason: "ExpectedPods" }] });
  });

  test.each([
    ["do-not-disrupt", movable({ annotations: { [DO_NOT_DISRUPT]: "25h" } }), {}],
    ["consolidateAfter", [...movable(), pool({ disruption: { consolidateAfter: "25h" } })], {}],
    ["the pause", movable(), { pausedUntilMillis: NOW_MILLIS + HOUR }],
    [
      "a budget's window",
      [...movable(), pool({ disruption: { budgets: [{ nodes: "0", schedule: "0 23 * * *", duration: "2h" }] } })],
      {},
    ],
  ])("goes at the very moment that %s ends", (_, objects, settings) => {
    const end = NOW_MILLIS + HOUR;
    expect(disruptionOf(objects, settings)).toMatchObject({ moves: [], revisitAtMillis: end });
    expect(victimsOf(disruptionOf(objects, { ...settings, now: end - 1 }))).toEqual([]);
    expect(victimsOf(disruptionOf(objects, { ...settings, now: end }))).toEqual(["n1"]);
  });
});

describe("node budgets", () => {
  const empties = times(10, (index) => node(`empty-${index}`, "m5.large"));
  const removedUnder = (budgets, more = []) =>
    victimsOf(disruptionOf([pool({ disruption: { budgets } }), ...empties, ...more])).length;

  test.each([
    ["a percentage rounds up", [{ nodes: "25%" }], 3],
    ["the strictest wins", [{ nodes: "50%" }, { nodes: "2" }], 2],
    ["one for another reason does not apply", [{ nodes: "0", reasons: ["Drifted"] }], 10],
    ["a window starts as its schedule fires", [{ nodes: "1", schedule: "@daily", duration: "1h" }], 1],
    ["a window ends with its duration", [{ nodes: "1", schedule: "0 23 * * *", duration: "1h" }], 10],
    ["weekdays are those of UTC", [{ nodes: "1", schedule: "0 0 * * mon-fri", duration: "1h" }], 1],
    [
      "an unreadable schedule stops every reason",
      [{ nodes: "5", reasons: ["Drifted"], schedule: "61 * * * *", duration: "1h" }],
      0,
    ],
  ])("%s", (_, budgets, expected) => {
    expect(removedUnder(budgets)).toBe(expected);
  });

  test("unready and deleting nodes use them up", () => {
    const down = node("down", "m5.large", {
      status: { conditions: [{ type: "Ready", status: "False", lastTransitionTime: ago(MINUTE) }] },
    });
    const going = node("going", "m5.large", { metadata: { deletionTimestamp: ago(0) } });
    expect(removedUnder([{ nodes: "3" }], [down, going])).toBe(1);
  });

  test("windows that overlap end together", () => {
    const budgets = [{ nodes: "0", schedule: "0 0-5 * * *", duration: "2h" }];
    const disruption = disruptionOf([pool({ disruption: { budgets } }), ...empties]);
    expect(disruption.revisitAtMillis).toBe(NOW_MILLIS + 7 * HOUR);
    expect(disruption.kept[0].message).toContain(
      "budgets[0] of NodePool/default lets no node leave as Empty until 2026-03-02T07:00:00Z",
    );
  });
});

test("a node that runs only DaemonSets is empty", () => {
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "DaemonSet", name: "agent", uid: "agent", controller: true }];
  const agent = pod("agent-0", "100m", { nodeName: "n1", metadata: { ownerReferences } });
  const objects = [
    pool({ disruption: { consolidationPolicy: "WhenEmpty" } }),
    node("n1", "m5.large"),
    daemonSet("agent", "100m"),
    agent,
  ];
  expect(disruptionOf(objects).moves).toMatchObject([{ reason: "Empty", victims: ["n1"] }]);
});

test("a settled cluster is next looked at when its nodes near expiry", () => {
  expect(disruptionOf([pool(), ...busy("n1", "m5.large", "1900m")]).revisitAtMillis).toBe(NOW_MILLIS + 28 * DAY);
});
