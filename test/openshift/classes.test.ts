import { expect, test } from "vitest";
import { CONFIG_MAPS } from "../../src/api/core/kinds.ts";
import { EC2_NODE_CLASSES } from "../../src/api/ec2-node-class.ts";
import { HOSTED_NODE_POOLS } from "../../src/api/machine-pools.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { ADMISSION_BINDINGS, HOSTED_CONTROL_PLANES } from "../../src/api/openshift.ts";
import { OPENSHIFT_NODE_CLASSES } from "../../src/api/openshift-node-class.ts";
import { allRunning, condition, messagesOf } from "../control/support.ts";
import { apart, deployment, times } from "../support/objects.ts";
import { MINUTE } from "../support/world.ts";
import { autoNodeDeployment, controlPlane, openshiftClass, PLANE, poolOfClass, versionStatus } from "./hosting.ts";
import { hosted } from "./support.ts";

const on = (pool, replicas = 1) =>
  deployment(pool, replicas, "1", { nodeSelector: { "karpenter.sh/nodepool": pool }, ...apart(pool) });
const source = (world, name) => world.api.store.get(OPENSHIFT_NODE_CLASSES, { name });
const derived = (world, name) => world.api.store.get(EC2_NODE_CLASSES, { name });
const isReady = (world, name) => () => condition(source(world, name), "Ready")?.status === "True";
const edit = (world, name, spec) => world.api.patch(OPENSHIFT_NODE_CLASSES, { name }, { spec });
const launchesOf = (world, pool) => world.launched.filter(({ nodePool }) => nodePool === pool).length;

async function withClass(spec, options) {
  const all = await hosted([openshiftClass("own", spec), poolOfClass("own"), on("own")], options);
  await all.world.until(allRunning(all.world));
  return all;
}

test("the default class appears, with the control plane's release and an image for each architecture", async () => {
  const { world, management } = await hosted();
  await world.until(isReady(world, "default"));
  expect(source(world, "default").status).toMatchObject({ version: "4.22.3", subnets: { length: 3 } });
  expect(derived(world, "default").spec).toMatchObject({
    amiFamily: "Custom",
    amiSelectorTerms: { length: 2 },
    instanceProfile: "shop-x7k2p-worker-profile",
    securityGroupSelectorTerms: [{ tags: { "karpenter.sh/discovery": "shop-x7k2p" } }],
    userData: expect.stringContaining(btoa("first-token")),
  });
  expect(management.store.all(HOSTED_NODE_POOLS).map(({ spec }) => spec.replicas)).toEqual([0, 0]);
  const { subnetIDs } = management.store.get(CONFIG_MAPS, { ...PLANE, name: "karpenter-subnets" }).data;
  expect(JSON.parse(subnetIDs)).toHaveLength(3);
  expect(world.problems()).toEqual([]);
});

test.each([
  ["is waited for", [], undefined],
  ["is left out once HyperShift refuses it", [{ type: "ValidPlatformImage", status: "False" }], 1],
])("an architecture without an image %s", async (_, conditions, images) => {
  const { world, management, state } = await hosted();
  state.skips = ({ arch }) => arch === "arm64";
  await world.advance(MINUTE);
  const { metadata } = management.store.all(HOSTED_NODE_POOLS).find(({ spec }) => spec.arch === "arm64");
  await management.patch(HOSTED_NODE_POOLS, metadata, { status: { conditions } }, "status");
  await world.advance(MINUTE);
  expect(derived(world, "default")?.spec.amiSelectorTerms.length).toBe(images);
});

test("once all is in place, nothing more is written to either cluster", async () => {
  const { world, management } = await withClass({ tags: { team: "a" }, kubelet: { maxPods: 100 } });
  await world.advance(5 * MINUTE);
  const before = [world.api.store.version, management.store.version];
  await world.advance(20 * MINUTE);
  expect([world.api.store.version, management.store.version]).toEqual(before);
});

test("an edit or deletion of the default class that gets past the policy is undone, and replaces no node", async () => {
  const { world } = await hosted([poolOfClass("default"), on("default")]);
  await world.until(allRunning(world));
  const { spec } = source(world, "default");
  await world.api.delete(ADMISSION_BINDINGS, { name: "node-classes.tenon.sh" });
  await edit(world, "default", { version: "4.21.0", monitoring: "Detailed" });
  await world.advance(MINUTE);
  expect(source(world, "default").spec).toEqual(spec);
  await world.api.delete(OPENSHIFT_NODE_CLASSES, { name: "default" });
  await world.advance(10 * MINUTE);
  expect(source(world, "default")).toMatchObject({ spec, status: { version: "4.22.3" } });
  expect(world.all(ADMISSION_BINDINGS)).toHaveLength(1);
  expect(world.launched).toHaveLength(1);
});

test("an upgrade rolls the default class's nodes within their budget, and not a pinned class's", async () => {
  const pools = [poolOfClass("default", { disruption: { budgets: [{ nodes: "1" }] } }), poolOfClass("pinned")];
  const pinned = openshiftClass("pinned", { version: "4.22.3" });
  const { world, management, upgrade } = await hosted([pinned, ...pools, on("default", 3), on("pinned")]);
  await world.until(allRunning(world));
  const old = new Set(world.instances().map(({ imageId }) => imageId));
  const underWay = versionStatus("4.23.0", "4.22.3");
  underWay.history[0].state = "Partial";
  await management.patch(HOSTED_CONTROL_PLANES, PLANE, { status: { versionStatus: underWay } }, "status");
  await world.advance(10 * MINUTE);
  expect(world.launched).toHaveLength(4);

  await upgrade("4.23.0", "4.22.3");
  await world.advance(60 * MINUTE);
  expect([launchesOf(world, "default"), launchesOf(world, "pinned")]).toEqual([6, 1]);
  const [first, second, third] = world.launched.slice(4).map(({ launchedAtMillis }) => launchedAtMillis);
  expect(Math.min(second - first, third - second)).toBeGreaterThanOrEqual(world.cloud.behaviour.bootMillis);
  const outdated = world.instances().filter(({ imageId }) => old.has(imageId));
  expect(outdated.map(({ nodePool }) => nodePool)).toEqual(["pinned"]);
  expect(["default", "pinned"].map((name) => source(world, name).status.version)).toEqual(["4.23.0", "4.22.3"]);
});

test("a rotated token reaches the EC2NodeClass, drifts nothing and is never logged", async () => {
  const { world, state } = await withClass({ monitoring: "Basic" });
  state.token = "second-token";
  await world.advance(15 * MINUTE);
  expect(derived(world, "own").spec.userData).toContain(btoa("second-token"));
  expect(world.launched).toHaveLength(1);
  expect(JSON.stringify(world.logs)).not.toContain(btoa("second-token"));
});

test("kubelet settings, known or not, go to Ignition with the registration taint, and roll nodes once", async () => {
  const { world, management } = await withClass({ kubelet: { maxPods: 100 } });
  await edit(world, "own", { kubelet: { maxPods: 200, podPidsLimit: 4096 } });
  await world.advance(30 * MINUTE);
  const { data } = management.store.all(CONFIG_MAPS).find(({ metadata }) => metadata.name.startsWith("tenon-own-"));
  expect(JSON.parse(data.config).spec.kubeletConfig).toEqual({
    maxPods: 200,
    podPidsLimit: 4096,
    registerWithTaints: [{ key: "karpenter.sh/unregistered", value: "true", effect: "NoExecute" }],
  });
  expect(derived(world, "own").spec.kubelet).toEqual({ maxPods: 200 });
  expect(world.launched).toHaveLength(2);
});

test.each([
  ["4.22.4", "newer than the control plane"],
  ["4.20.5", "older minor release"],
  ["4.21.99", "registry.invalid/release:4.21.99-multi"],
])("moving a pin to %s is refused, and its nodes stay", async (version, why) => {
  const { world, state } = await withClass({ version: "4.21.7" });
  await edit(world, "own", { version });
  state.token = "second-token";
  await world.advance(15 * MINUTE);
  expect(condition(source(world, "own"), "Ready")).toMatchObject({
    status: "False",
    message: expect.stringContaining(why),
  });
  expect(source(world, "own").status.version).toBe("4.21.7");
  expect(derived(world, "own").spec.userData).toContain(btoa("second-token"));
  expect(world.launched).toHaveLength(1);
});

test("a new class beyond the skew launches nothing, whatever its status claims", async () => {
  const old = { ...openshiftClass("own", { version: "4.19.0" }), status: { version: "4.19.0" } };
  const { world } = await hosted([old, poolOfClass("own"), on("own")]);
  await world.advance(10 * MINUTE);
  expect(condition(source(world, "own"), "VersionResolved").message).toContain("more than 2 minor releases behind");
  expect(world.launched).toEqual([]);
});

test("a pin that the control plane leaves behind is flagged, and goes on working", async () => {
  const { world, upgrade } = await withClass({ version: "4.20.1" });
  await upgrade("5.0.0", "4.22.3");
  await world.scale("own", 2);
  await world.advance(10 * MINUTE);
  expect(condition(source(world, "own"), "SupportedVersionSkew").status).toBe("False");
  expect([isReady(world, "own")(), world.ready().length]).toEqual([true, 2]);
});

test("a bad edit leaves the EC2NodeClass as it was but for its token, and stops no other class", async () => {
  const { world, state } = await withClass({ tags: { team: "a" } });
  await edit(world, "own", { tags: { "aws:mine": "x" }, ipAddressAssociation: "Public" });
  state.token = "second-token";
  await world.advance(5 * MINUTE);
  expect(condition(source(world, "own"), "Ready").message).toBe('spec.tags["aws:mine"]: has a prefix that is reserved');
  expect(derived(world, "own").spec.tags).toEqual({ team: "a" });
  expect(derived(world, "own").spec.userData).toContain(btoa("second-token"));
  expect(messagesOf(world, "Unsupported")).toEqual([expect.stringContaining("public addresses")]);
  expect(isReady(world, "default")()).toBe(true);
});

test("the cluster's tags win unless they allow it, and a tag that is taken out goes", async () => {
  const resourceTags = [
    { key: "owner", value: "platform" },
    { key: "team", value: "none", overridePolicy: "Allow" },
    { key: "kubernetes.io/cluster/shop", value: "owned" },
  ];
  const managed = [controlPlane("4.22.3", { platform: { aws: { resourceTags } } })];
  const { world } = await withClass({ tags: { owner: "me", team: "a", extra: "x" } }, { managed });
  await edit(world, "own", { tags: { extra: null } });
  await world.advance(MINUTE);
  expect(derived(world, "own").spec.tags).toEqual({ owner: "platform", team: "a" });
  expect(condition(source(world, "own"), "AWSResourceTagConflict").status).toBe("True");
});

test("a deleted class waits for its nodes, and then leaves nothing in either cluster", async () => {
  const { world, management } = await withClass({ monitoring: "Basic" });
  await world.api.delete(OPENSHIFT_NODE_CLASSES, { name: "own" });
  await world.advance(5 * MINUTE);
  expect([source(world, "own"), derived(world, "own"), world.instances()[0]]).not.toContain(undefined);
  await world.api.delete(NODE_POOLS, { name: "own" });
  await world.until(() => !source(world, "own"));
  const left = [HOSTED_NODE_POOLS, CONFIG_MAPS].flatMap((kind) => management.store.all(kind));
  expect(left.filter(({ metadata }) => metadata.name.startsWith("tenon-own"))).toEqual([]);
  expect(derived(world, "own")).toBeUndefined();
});

test("what a class left that was force-deleted while Tenon was away is removed", async () => {
  const { world, management, tenon } = await hosted([openshiftClass("own", { monitoring: "Basic" })]);
  await world.until(isReady(world, "own"));
  await tenon.stop();
  await world.api.patch(OPENSHIFT_NODE_CLASSES, { name: "own" }, { metadata: { finalizers: null } });
  await world.api.delete(OPENSHIFT_NODE_CLASSES, { name: "own" });
  tenon.restart();
  await world.advance(MINUTE);
  expect([derived(world, "own"), management.store.all(HOSTED_NODE_POOLS).length]).toEqual([undefined, 2]);
});

test("the guest cannot fill the management cluster with classes", async () => {
  const { world, management } = await hosted(
    times(55, (index) => openshiftClass(`c${index}`, { monitoring: "Basic" })),
  );
  await world.advance(MINUTE);
  expect(management.store.all(HOSTED_NODE_POOLS)).toHaveLength(100);
  expect(isReady(world, "default")()).toBe(true);
  expect(condition(source(world, "c54"), "Ready").message).toContain("50 classes");
});

test("the classes are left to karpenter-operator for as long as it runs", async () => {
  const { world, management } = await hosted([], { managed: [autoNodeDeployment("karpenter-operator", 1)] });
  await world.advance(5 * MINUTE);
  expect([...world.all(OPENSHIFT_NODE_CLASSES), ...management.store.all(HOSTED_NODE_POOLS)]).toEqual([]);
  management.apply(autoNodeDeployment("karpenter-operator", 0));
  await world.until(isReady(world, "default"));
});
