import { describe, expect, test } from "vitest";
import {
  apart,
  CAPACITY,
  daemonSet,
  deployment,
  HOST,
  node,
  nodeClass,
  nodePool,
  pod,
  pods,
  requirement,
  spread,
  TYPE,
  times,
  ZONE,
  ZONE_A,
  ZONE_B,
} from "../support/objects.ts";
import { adviceOn, job, planOf, requiring } from "./support.ts";

const GROUP = "eks.amazonaws.com/nodegroup";
const M5_XLARGE = 0.192;
const worker = (name, type = "m5.xlarge", more = {}) =>
  node(name, type, { pool: null, labels: { [GROUP]: "workers" }, ...more });
const estimate = (advice, name) => advice.estimates.find((each) => each.name === name);
const names = ({ manifests }) => manifests.map(({ metadata }) => metadata.name);

describe("a half-empty machine pool", () => {
  const nodes = times(8, (index) => worker(`n${index}`, "m5.xlarge", { zone: index % 2 ? ZONE_B : ZONE_A }));
  const web = times(6, (index) => pod(`web-${index}`, "1800m", { nodeName: `n${index}` }));
  const routers = times(2, (index) => pod(`traefik-${index}`, "3", { nodeName: `n${6 + index}`, ...apart("traefik") }));
  const advice = adviceOn([nodes, web, routers]);

  test("shrinks to what stays, and a spare", () => {
    expect(advice.floor).toMatchObject([
      { pool: "workers", instanceType: "m5.xlarge", nodesToday: 8, nodes: 3, spareNodes: 1 },
    ]);
  });

  test("is compared with itself sized to fit, so that NodePools get no credit for that", () => {
    expect(estimate(advice, "today").hourlyCost).toBeCloseTo(8 * M5_XLARGE);
    expect(estimate(advice, "machine-pools").hourlySaving).toBeCloseTo(2 * M5_XLARGE);
  });

  test("is priced above the floor as `plan` prices the manifests", () => {
    const { launches } = planOf([advice.manifests, deployment("web", 6, "1800m")]);
    const planned = launches.reduce((sum, { offering }) => sum + offering.pricePerHour, 0);
    expect(estimate(advice, "floor-and-node-pools")).toMatchObject({ costIsEstimate: false, unplacedPods: 0 });
    expect(estimate(advice, "floor-and-node-pools").hourlyCost).toBeCloseTo(3 * M5_XLARGE + planned);
    expect(estimate(advice, "floor-and-spot").costIsEstimate).toBe(true);
  });
});

test("a floor of two remains when nothing stays, and a cost that rises is shown as such", () => {
  const advice = adviceOn([worker("n1"), pod("web-1", "1", { nodeName: "n1" })]);
  expect(advice.floor).toMatchObject([{ nodes: 2, nodesToday: 1 }]);
  expect(estimate(advice, "floor-and-node-pools").hourlySaving).toBeCloseTo(-M5_XLARGE);
});

test("what is for on-demand only is never priced on spot, even under a NodePool that allows it", () => {
  const store = deployment("store", 20, "2", { terminationGracePeriodSeconds: 600 });
  const advice = adviceOn([nodePool({ capacityTypes: ["spot"] }), store]);
  expect(names(advice)).toEqual(["on-demand"]);
  expect(advice.estimates.flatMap(({ machines }) => machines.map(({ capacityType }) => capacityType))).not.toContain(
    "spot",
  );
});

test("a node that a pod cannot leave is kept, and a pool that nothing needs goes to none", () => {
  const tied = pod("db-0", "1", { nodeName: "big", nodeSelector: { [HOST]: "big" } });
  const advice = adviceOn([
    worker("big", "m5.4xlarge"),
    worker("n1", "m5.large", { labels: { [GROUP]: "old" }, taints: [{ key: "old", effect: "NoSchedule" }] }),
    tied,
  ]);
  expect(advice.floor).toMatchObject([
    { pool: "workers", instanceType: "m5.4xlarge", nodes: 2 },
    { pool: "old", nodes: 0, nodesToday: 1 },
  ]);
  expect(advice.assumptions.join()).toContain("can run nowhere else: big");
});

test.each([
  ["a pinned type", { nodeSelector: { [TYPE]: "i3.xlarge" } }],
  ["keeping off NodePools", requiring(requirement("karpenter.sh/nodepool", "DoesNotExist"))],
  ["a node group's name", { nodeSelector: { [GROUP]: "a" } }],
])("the floor has a place for a pod with %s", (_, spec) => {
  const advice = adviceOn([deployment("app", 2, "1", spec)]);
  expect(advice.estimates.map(({ unplacedPods }) => unplacedPods)).toEqual([0, 0]);
});

test("a zone that only the new spot pool offers holds no spread back", () => {
  const twoZones = nodePool({ requirements: [requirement(ZONE, "In", ZONE_A, ZONE_B)] });
  const advice = adviceOn([twoZones, deployment("web", 5, "3", spread("web", ZONE))]);
  expect(estimate(advice, "floor-and-node-pools").unplacedPods).toBe(0);
});

test("pods without a place are counted and named, not priced as free", () => {
  const advice = adviceOn([deployment("huge", 2, "5000")]);
  expect(advice.estimates.map(({ unplacedPods }) => unplacedPods)).toEqual([2, 2]);
  expect(advice.warnings.join()).toContain("no place for 2 pods of Deployment/default/huge");
});

test("today's cost is left out where a node has no price", () => {
  const advice = adviceOn([
    worker("n1", "m5.large", { labels: { [TYPE]: "e2-standard-2" } }),
    pod("web-1", "1", { nodeName: "n1" }),
  ]);
  expect(estimate(advice, "today")).toBeUndefined();
  expect(advice.assumptions.join()).toContain("no price for 1 node");
});

describe.each(["eks", "rosa"])("the manifests for %s", (profile) => {
  const TEAM = {
    nodeSelector: { team: "ML_Ops" },
    tolerations: [{ key: "team", value: "ML_Ops", effect: "NoSchedule" }],
  };
  const workloads = [
    daemonSet("agent", "100m", { tolerations: [{ operator: "Exists" }] }),
    deployment("web", 5, "500m"),
    deployment("arm", 2, "1", { nodeSelector: { "kubernetes.io/arch": "arm64" } }),
    deployment("team", 2, "1", TEAM),
    deployment("model", 1, { cpu: "2", "nvidia.com/gpu": 1 }),
    { ...deployment("store", 3, "1"), kind: "StatefulSet" },
    job("report"),
  ];
  const advice = adviceOn(workloads, { profile });
  const homesOf = (objects) => {
    const { launches, unschedulable } = planOf([advice.manifests, objects], profile);
    expect(unschedulable).toEqual([]);
    return launches;
  };

  test("hold every workload that moves, unchanged, on on-demand nodes", () => {
    expect(names(advice).filter((name) => name.endsWith("on-demand"))).toEqual([
      "on-demand",
      "arm64-on-demand",
      "ml-ops-on-demand",
      "gpu-on-demand",
    ]);
    const launches = homesOf(workloads);
    expect(new Set(launches.map(({ offering }) => offering.capacityType))).toEqual(new Set(["on-demand"]));
    const dedicated = launches
      .filter(({ nodePool }) => nodePool === "ml-ops-on-demand")
      .flatMap((launch) => launch.pods);
    expect(dedicated.map(({ name }) => name).sort()).toEqual(["team-0", "team-1"]);
  });

  test("give spot to a workload that accepts it", () => {
    const accepting = deployment("web", 5, "500m", {
      tolerations: [{ key: "spot", value: "true", effect: "NoSchedule" }],
    });
    expect(
      new Set(homesOf([accepting]).map(({ nodePool, offering }) => `${nodePool} ${offering.capacityType}`)),
    ).toEqual(new Set(["spot spot"]));
  });

  test("leave nothing to add and no NodePool to flag, and cost what was said", () => {
    const again = adviceOn([workloads, advice.manifests], { profile });
    expect(again.manifests).toEqual([]);
    expect(again.risks.filter(({ object }) => object.startsWith("NodePool/"))).toEqual([]);
    expect(estimate(again, "floor-and-node-pools").hourlyCost).toBeCloseTo(
      estimate(advice, "floor-and-node-pools").hourlyCost,
    );
  });
});

test("on ROSA no machine has under 4 vCPUs, and the platform's class is used", () => {
  const advice = adviceOn([deployment("web", 1, "100m")], { profile: "rosa" });
  expect(advice.floor).toMatchObject([{ instanceType: expect.stringMatching(/\.xlarge$/) }]);
  for (const { spec } of advice.manifests) {
    expect(spec.template.spec.nodeClassRef.name).toBe("default");
    expect(spec.template.spec.requirements).toContainEqual(requirement("karpenter.k8s.aws/instance-cpu", "Gte", "4"));
  }
  expect(advice.steps.join()).not.toContain("EC2NodeClass");
});

test("new NodePools take the input's class, and neither the name nor the pods of its pools", () => {
  const ref = { nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "mine" } };
  const given = [
    nodeClass({}, "mine"),
    nodePool({ name: "on-demand", types: ["m5.large"], template: ref }),
    pods("small", 1, "1"),
    pods("large", 1, "7"),
  ];
  const advice = adviceOn(given);
  expect(names(advice)).toEqual(["on-demand-2", "spot"]);
  expect(advice.manifests[0].spec).toMatchObject({ template: { spec: ref } });
  expect(advice.manifests[0].spec.weight).toBeUndefined();
});

test("a workload keeps the architecture that it runs on", () => {
  const graviton = worker("n1", "m5.large", { labels: { [TYPE]: "m6g.large", "kubernetes.io/arch": "arm64" } });
  expect(names(adviceOn([graviton, pod("web-1", "1", { nodeName: "n1" })]))).toEqual(["arm64-on-demand", "arm64-spot"]);
});

test("a workload that runs only on spot is told to accept the taint before it moves", () => {
  const advice = adviceOn([deployment("web", 2, "1", { nodeSelector: { [CAPACITY]: "spot" } })]);
  expect(names(advice)).toEqual(["spot"]);
  expect(advice.steps.join()).toContain("they run only on spot: Deployment/default/web");
});
