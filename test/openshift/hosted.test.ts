import { expect, test } from "vitest";
import { CONFIG_MAPS, NODES } from "../../src/api/core/kinds.ts";
import { HOSTED_NODE_POOLS } from "../../src/api/machine-pools.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { HOSTED_CLUSTERS, HOSTED_CONTROL_PLANES } from "../../src/api/openshift.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { Hosting } from "../../src/openshift/hosted/hosting.ts";
import { uninstallHosted } from "../../src/openshift/hosted/uninstall.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { allRunning } from "../control/support.ts";
import { apart, clusterLimit, deployment, node, podBudget } from "../support/objects.ts";
import { MINUTE } from "../support/world.ts";
import {
  autoNodeDeployment,
  CLUSTER,
  controlPlane,
  LIMIT,
  limitConfigMap,
  machinePool,
  PLANE,
  poolOfClass,
} from "./hosting.ts";
import { hosted } from "./support.ts";

const solo = (replicas) =>
  deployment("solo", replicas, "1", { nodeSelector: { "karpenter.sh/nodepool": "default" }, ...apart("solo") });

async function running(objects = [], options = {}) {
  const all = await hosted([poolOfClass("default"), solo(2), ...objects], options);
  await all.world.until(allRunning(all.world));
  return all;
}

async function reach({ world, management }) {
  const options = { clock: world.clock, log: silentLog, signal: new AbortController().signal };
  const hosting = new Hosting(connectCluster(management, options), CLUSTER);
  await world.clock.run(hosting.synced);
  return { hosting, guest: connectCluster(world.api, options) };
}

test("the limit counts this cluster's machine pools and no other's, whatever the guest does", async () => {
  const managed = [limitConfigMap(5), machinePool("workers", 2), machinePool("theirs", 40, "other")];
  const { world, management } = await hosted([poolOfClass("default"), solo(8)], { managed, limitConfigMap: LIMIT });
  await world.advance(10 * MINUTE);
  expect(world.instances()).toHaveLength(3);

  await world.apply(clusterLimit(100), limitConfigMap(100), node("impostor", "m5.large", { pool: null }));
  for (const name of ["workers-0", "workers-1"]) await world.api.delete(NODES, { name });
  await world.advance(10 * MINUTE);
  await world.api.delete(NODES, { name: "impostor" });
  for (const [kind, objects] of [
    [NODE_CLAIMS, world.claims()],
    [NODES, world.nodes()],
  ]) {
    for (const { metadata } of objects) {
      void world.api.patch(kind, metadata, { metadata: { finalizers: null } }).catch(() => undefined);
      void world.api.delete(kind, metadata);
    }
  }
  await world.advance(30 * MINUTE);
  expect([world.peakInstances, world.ready().length]).toEqual([3, 3]);
  expect(management.store.get(CONFIG_MAPS, { ...PLANE, name: "tenon-slots" })).toBeDefined();

  management.apply(limitConfigMap(6));
  await world.until(() => world.ready().length === 4);
});

test("the control plane hears of the NodePools' nodes, and not of machine pools'", async () => {
  const { world, plane } = await running([], { managed: [machinePool("workers", 2)] });
  await world.advance(MINUTE);
  expect(plane().status.autoNode).toEqual({ nodeCount: 2, nodeClaimCount: 2, vcpus: 8 });
  await world.scale("solo", 0);
  await world.until(() => plane().status.autoNode.nodeClaimCount === 0);
  expect(plane().status.autoNode).toEqual({ nodeCount: 0, nodeClaimCount: 0, vcpus: 0 });
});

test("where AutoNode is off, the counts go to an annotation", async () => {
  const { world, plane } = await running([], { managed: [controlPlane("4.22.3", { autoNode: undefined })] });
  await world.advance(MINUTE);
  expect(JSON.parse(plane().metadata.annotations["tenon.sh/node-counts"]).vcpus).toBe(8);
  expect(plane().status.autoNode).toBeUndefined();
});

test("a deleted control plane stays until the last instance is gone, which a budget delays but cannot stop", async () => {
  const { world, management, plane, tenon } = await running([podBudget("solo", { maxUnavailable: 0 })]);
  const finalizers = [...plane().metadata.finalizers, "hypershift.openshift.io/karpenter-finalizer"];
  await management.patch(HOSTED_CONTROL_PLANES, PLANE, { metadata: { finalizers } });
  await management.delete(HOSTED_CONTROL_PLANES, PLANE);
  await world.advance(3 * MINUTE);
  expect(world.ready()).toHaveLength(2);
  tenon.restart();
  await world.apply(poolOfClass("default"));
  await world.until(() => !plane(), 4 * MINUTE);
  expect([world.instances(), world.claims(), world.launched.length]).toEqual([[], [], 2]);
});

test("the HostedCluster's deletion drains the nodes, and brings back none of the pools that HyperShift deletes", async () => {
  const { world, management, plane } = await running();
  await management.patch(HOSTED_CLUSTERS, CLUSTER, { metadata: { finalizers: ["hypershift.openshift.io/finalizer"] } });
  await management.delete(HOSTED_CLUSTERS, CLUSTER);
  for (const { metadata } of management.store.all(HOSTED_NODE_POOLS))
    await management.delete(HOSTED_NODE_POOLS, metadata);
  await world.until(() => !plane().metadata.finalizers?.length, 4 * MINUTE);
  expect([world.instances(), world.evictions.length, management.store.all(HOSTED_NODE_POOLS)]).toEqual([[], 2, []]);
});

test("the instances of a deleted cluster end also while the guest's API server fails", async () => {
  const { world, management, plane, tenon } = await running();
  tenon.setFaults({ inject: (call) => (call.target === "api" ? "Error" : undefined) });
  await management.delete(HOSTED_CONTROL_PLANES, PLANE);
  await world.until(() => !plane(), 12 * MINUTE);
  expect([world.instances(), world.evictions]).toEqual([[], []]);
});

test("Karpenter is a rival until its Deployment neither asks for nor has a replica", async () => {
  const all = await hosted();
  const rival = (await reach(all)).hosting.karpenter();
  const objections = [rival.objection()];
  for (const [asked, has] of [
    [1, 0],
    [0, 1],
    [0, 0],
  ]) {
    all.management.apply({ ...autoNodeDeployment("karpenter", asked), status: { replicas: has } });
    await all.world.advance(0);
    objections.push(rival.objection());
  }
  expect(objections.map(Boolean)).toEqual([false, true, true, false]);
});

test("uninstalling keeps the finalizer while there are instances, and leaves machine pools alone", async () => {
  const all = await running([], { managed: [machinePool("workers", 1)] });
  const { world, management, plane, tenon, hyperShift } = all;
  await Promise.all([tenon.stop(), hyperShift.kill()]);
  const lines = [];
  const { guest, hosting } = await reach(all);
  for await (const line of uninstallHosted(guest, hosting)) lines.push(line);
  expect(lines.at(-1)).toContain("kept tenon.sh/nodes");
  expect(management.store.all(HOSTED_NODE_POOLS).map(({ metadata }) => metadata.name)).toEqual(["workers"]);
  expect([plane().metadata.finalizers, world.instances().length]).toEqual([["tenon.sh/nodes"], 2]);
});

test.each([1, 2, 3])(
  "amid faults, an upgrade keeps the limit and the deletion leaks nothing: seed %i",
  async (seed) => {
    const faults = { errorRate: 0.05, lostReplyRate: 0.05, crashRate: 0.003, latencyMillis: 200, watchLagMillis: 2000 };
    const options = { managed: [limitConfigMap(5), machinePool("workers", 1)], limitConfigMap: LIMIT };
    const { world, management, plane, upgrade } = await hosted([poolOfClass("default"), solo(3)], {
      ...options,
      seed,
      faults,
      restartMillis: 5000,
    });
    await world.until(allRunning(world));
    const old = new Set(world.instances().map(({ imageId }) => imageId));
    await upgrade("4.23.0", "4.22.3");
    await world.until(
      () => !world.instances().some(({ imageId }) => old.has(imageId)) && allRunning(world)(),
      90 * MINUTE,
    );
    await management.delete(HOSTED_CONTROL_PLANES, PLANE);
    await world.until(() => !plane());
    expect(world.instances()).toEqual([]);
    expect(world.peakInstances).toBeLessThanOrEqual(4);
  },
);
