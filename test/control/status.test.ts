import { describe, expect, test } from "vitest";
import { EC2_NODE_CLASSES } from "../../src/api/ec2-node-class.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_OVERLAYS } from "../../src/api/node-overlay.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { CloudError } from "../../src/cloud/cloud.ts";
import { runController } from "../../src/control/controller.ts";
import { deployment, NOW, node, nodeClaim, nodeClass, pod, requirement, TYPE } from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";
import { allRunning, condition, labelsOf, recorder, started, steadyPool } from "./support.ts";

const web = deployment("web", 1, "1");
const classRef = (name, group = "karpenter.k8s.aws") => ({ nodeClassRef: { group, kind: "EC2NodeClass", name } });
const readyOf = (world, kind, name = "default") => condition(world.get(kind, name), "Ready");

describe("a NodePool", () => {
  test("is ready, and sums up its nodes as they come and go", async () => {
    const { world } = await started([steadyPool({ types: ["m5.large"] }), deployment("web", 2, "1")]);
    await world.advance(MINUTE);
    expect(readyOf(world, NODE_POOLS).status).toBe("True");
    expect(world.get(NODE_POOLS, "default").status).toMatchObject({ nodes: 2, resources: { cpu: "4", nodes: "2" } });
    await world.scale("web", 0);
    for (const { metadata } of world.claims()) await world.api.delete(NODE_CLAIMS, metadata);
    await world.advance(MINUTE);
    const { nodes, resources } = world.get(NODE_POOLS, "default").status;
    expect([nodes, new Set(Object.values(resources))]).toEqual([0, new Set(["0"])]);
  });

  test("says that its class is missing, and works once it is there", async () => {
    const { world } = await started([steadyPool({ template: classRef("late") }), web]);
    await world.advance(MINUTE);
    expect(readyOf(world, NODE_POOLS)).toMatchObject({ status: "False", reason: "NodeClassNotFound" });
    await world.apply(nodeClass({}, "late"));
    await world.until(allRunning(world), 5 * SECOND);
    expect(readyOf(world, NODE_POOLS).status).toBe("True");
  });

  test.each([
    [{ limits: { cpu: "lots" } }, /cpu/],
    [{ requirements: [requirement("kubernetes.io/hostname", "In", "a")] }, /hostname/],
    [{ template: { expireAfter: "soon" } }, /expireAfter/],
  ])("with %j is marked invalid, launches nothing, and stops no other", async (spec, message) => {
    const { world } = await started([steadyPool({ name: "bad", weight: 9, ...spec }), steadyPool(), web]);
    await world.until(allRunning(world), 5 * SECOND);
    const expected = { status: "False", message: expect.stringMatching(message) };
    expect(condition(world.get(NODE_POOLS, "bad"), "ValidationSucceeded")).toMatchObject(expected);
    expect(labelsOf(world.claims(), "karpenter.sh/nodepool")).toEqual(["default"]);
  });

  test("of another provider is left alone", async () => {
    const { world } = await started([steadyPool({ template: classRef("default", "example.com") }), web]);
    const before = world.all(NODE_POOLS);
    await world.advance(HOUR);
    expect([world.all(NODE_POOLS), world.claims()]).toEqual([before, []]);
  });
});

describe("an EC2NodeClass", () => {
  test("shows what it resolves to, and follows a new image", async () => {
    const { world } = await started([]);
    await world.advance(SECOND);
    const { status } = world.get(EC2_NODE_CLASSES, "default");
    expect([status.subnets.length, readyOf(world, EC2_NODE_CLASSES).status]).toEqual([3, "True"]);
    world.cloud.configure({ imageVersion: 2 });
    await world.advance(2 * MINUTE);
    expect(world.get(EC2_NODE_CLASSES, "default").status.amis).not.toEqual(status.amis);
  });

  test("stays ready through an outage of the cloud, but not when access is denied", async () => {
    const { world, tenon } = await started([]);
    const failWith = (error) => tenon.setFaults({ inject: ({ method }) => method === "resolveNodeClass" && error });
    await world.advance(SECOND);
    failWith(new CloudError("Transient", "throttled"));
    await world.advance(HOUR);
    expect(readyOf(world, EC2_NODE_CLASSES).status).toBe("True");
    failWith(new CloudError("Unauthorized", "may not describe subnets"));
    await world.advance(2 * MINUTE);
    expect(readyOf(world, NODE_POOLS)).toMatchObject({
      status: "False",
      message: expect.stringContaining("describe subnets"),
    });
    tenon.setFaults();
    await world.until(() => readyOf(world, NODE_POOLS).status === "True", 2 * MINUTE);
  });

  test("that is invalid says why", async () => {
    const { world } = await started([nodeClass({ instanceProfile: "both" }, "bad"), web]);
    await world.until(allRunning(world));
    expect(readyOf(world, EC2_NODE_CLASSES, "bad").message).toContain("exactly one of role and instanceProfile");
  });

  test("is released only after its last NodeClaim", async () => {
    const { calls, faults } = recorder();
    const { world } = await started([web], { faults });
    const releases = () => calls.filter(({ method }) => method === "releaseNodeClass");
    await world.until(allRunning(world));
    await world.api.delete(EC2_NODE_CLASSES, { name: "default" });
    await world.advance(HOUR);
    expect([world.all(EC2_NODE_CLASSES).length, releases().length]).toEqual([1, 0]);
    await world.api.delete(NODE_CLAIMS, world.claims()[0].metadata);
    await world.advance(5 * MINUTE);
    expect([world.all(EC2_NODE_CLASSES).length, releases().length, world.launched.length]).toEqual([0, 1, 1]);
  });
});

test("of two NodeOverlays that clash, one says so until the other goes", async () => {
  const overlay = (name, spec) => ({
    apiVersion: "karpenter.sh/v1alpha1",
    kind: "NodeOverlay",
    metadata: { name },
    spec: { requirements: [requirement(TYPE, "In", "m5.large")], ...spec },
  });
  const overlays = [
    overlay("a", { price: "1" }),
    overlay("b", { price: "2" }),
    overlay("c", { capacity: { cpu: "9" } }),
  ];
  const { world } = await started(overlays);
  const reasons = () => world.all(NODE_OVERLAYS).map((each) => condition(each, "ValidationSucceeded").reason);
  await world.advance(SECOND);
  expect(reasons()).toEqual(["Conflict", "ValidationSucceeded", "RuntimeValidation"]);
  await world.api.delete(NODE_OVERLAYS, { name: "b" });
  await world.advance(SECOND);
  expect(reasons().sort()).toEqual(["RuntimeValidation", "ValidationSucceeded"]);
});

describe("taking over from Karpenter", () => {
  const poolStamp = (hash) => ({ "karpenter.sh/nodepool-hash": hash, "karpenter.sh/nodepool-hash-version": "v3" });
  const classStamp = (hash) => ({
    "karpenter.k8s.aws/ec2nodeclass-hash": hash,
    "karpenter.k8s.aws/ec2nodeclass-hash-version": "v4",
  });
  const stamped = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
  const conditions = ["Launched", "Registered", "Initialized", "Ready"].map((type) => {
    return { type, status: "True", reason: type, message: "", lastTransitionTime: NOW };
  });

  function theirs(name, poolHash = "111", classHash = "222") {
    const claim = nodeClaim(name, "m5.large", { status: { nodeName: name, conditions } });
    const pinned = { nodeName: name, annotations: { "karpenter.sh/do-not-disrupt": "true" } };
    const annotations = { ...poolStamp(poolHash), ...classStamp(classHash) };
    return [
      node(name, "m5.large"),
      stamped(claim, annotations),
      pod(`${name}-0`, "1", { ...pinned, metadata: { ownerReferences: [] } }),
    ];
  }

  const cluster = () => [
    stamped(nodeClass(), classStamp("222")),
    stamped(steadyPool(), poolStamp("111")),
    ...theirs("current"),
    ...theirs("old-pool", "1"),
    ...theirs("old-class", "111", "2"),
  ];

  function outOfDate(world) {
    const [pool, nodeClass] = [NODE_POOLS, EC2_NODE_CLASSES].map((kind) => world.get(kind, "default"));
    const stamps = { ...pool.metadata.annotations, ...nodeClass.metadata.annotations };
    expect(Object.values(stamps).filter((value) => value === "tenon-v1")).toHaveLength(2);
    return world.claims().flatMap(({ metadata: { name, annotations } }) => {
      return Object.keys(stamps).flatMap((key) => (annotations[key] === stamps[key] ? [] : [`${name} ${key}`]));
    });
  }

  const EXPECTED = ["old-class karpenter.k8s.aws/ec2nodeclass-hash", "old-pool karpenter.sh/nodepool-hash"];

  test("restamps every NodeClaim but those that were out of date already", async () => {
    const world = await createWorld(cluster());
    world.start(runController);
    await world.advance(HOUR);
    expect(outOfDate(world).sort()).toEqual(EXPECTED);
    expect(condition(world.get(NODE_CLAIMS, "current"), "Drifted")).toBeUndefined();
    expect([world.launched.length, world.evictions]).toEqual([3, []]);
  });

  test.each([1, 2, 3, 4, 5])("ends the same through crashes, seed %i", async (seed) => {
    const world = await createWorld(cluster(), { seed });
    const inject = ({ writes, index }) =>
      writes && (index + seed + tenon.starts) % 5 === 0 ? "CrashAfter" : undefined;
    const tenon = world.start(runController, { faults: { inject }, restartMillis: SECOND });
    await world.advance(5 * MINUTE);
    expect(tenon.starts).toBeGreaterThan(1);
    expect(outOfDate(world).sort()).toEqual(EXPECTED);
  });
});
