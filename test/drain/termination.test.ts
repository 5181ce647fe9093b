import { describe, expect, test } from "vitest";
import { NODES, PODS, VOLUME_ATTACHMENTS } from "../../src/api/core/kinds.ts";
import { timestampOf } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { CloudError } from "../../src/cloud/cloud.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import { daemonSet, deployment, NOW, NOW_MILLIS, node, nodeClaim, pod, podBudget, pods } from "../support/objects.ts";
import { HOUR, MINUTE, SECOND } from "../support/world.ts";
import {
  app,
  claimNamed,
  conditionsOf,
  DO_NOT_DISRUPT,
  FINALIZER,
  machine,
  metric,
  names,
  nodeNamed,
  STILL,
  started,
  taintsOf,
} from "./support.ts";

const still = (objects, options) => started(objects, { pool: STILL, ...options });
const bare = (name, spec) => pod(name, "100m", { nodeName: "a", metadata: { ownerReferences: [] }, ...spec });
const web = (count) => [deployment("web", count, "500m"), ...pods("web", count, "500m", { nodeName: "a" })];
const isGone = (world) => () => !nodeNamed(world, "a") && !claimNamed(world, "a");
const hasInstance = (world) => world.instances().some(({ claimName }) => claimName === "a");
const deleteClaim = (world, name = "a") => world.api.delete(NODE_CLAIMS, { name });

describe("deleting a machine", () => {
  test.each([NODES, NODE_CLAIMS])(
    "its $kind: the pods move, then the instance ends, then both objects go",
    async (kind) => {
      const { world, tenon } = await still([...machine("a", "m5.large"), ...web(2)], {
        behaviour: { terminationMillis: MINUTE },
      });
      await world.api.delete(kind, { name: "a" });
      await world.advance(30 * SECOND);

      expect(taintsOf(nodeNamed(world, "a"))).toEqual(["karpenter.sh/disrupted:NoSchedule"]);
      expect(
        nodeNamed(world, "a").metadata.labels["node.kubernetes.io/exclude-from-external-load-balancers"],
      ).toBeDefined();
      expect(conditionsOf(claimNamed(world, "a"))).toMatchObject({
        Drained: "True Drained",
        VolumesDetached: "True VolumesDetached",
        InstanceTerminating: "True InstanceTerminating",
      });
      await world.until(() => !nodeNamed(world, "a") || !claimNamed(world, "a"));
      expect(hasInstance(world)).toBe(false);
      await world.until(isGone(world), SECOND);
      expect(world.ready("web")).toHaveLength(2);
      expect(world.events("Evicted")).toHaveLength(2);
      expect(await metric(tenon, "karpenter_nodes_terminated_total")).toBe(1);
      expect(await metric(tenon, "karpenter_nodeclaims_terminated_total")).toBe(1);
      expect(world.problems()).toEqual([]);
    },
  );

  test("evicts the largest pod first, so that a small one does not take the only room that holds it", async () => {
    const { world } = await still([
      ...[...machine("a", "m5.large"), ...app("light", 1, "200m", "a"), ...app("massive", 1, "900m", "a")],
      ...[...machine("roomy", "m5.large"), ...app("one", 1, "1", "roomy")],
      ...[...machine("tight", "m5.large"), ...app("two", 1, "1600m", "tight")],
    ]);
    await deleteClaim(world);
    await world.until(isGone(world));
    expect(world.ready()).toHaveLength(4);
    expect(names(world.claims())).toEqual(["roomy", "tight"]);
  });

  test("evicts ordinary pods, DaemonSets, critical pods and critical DaemonSets, each kind gone before the next", async () => {
    const critical = { priorityClassName: "system-node-critical" };
    const objects = [
      ...machine("a", "m5.large"),
      daemonSet("cni", "100m", critical),
      bare("dns-0", critical),
      daemonSet("logs", "100m"),
      bare("app-0"),
      bare("tolerant-0", { tolerations: [{ operator: "Exists" }] }),
      bare("done-0", { status: { phase: "Succeeded" } }),
    ];
    const { world } = await still(objects, { behaviour: { podStopMillis: 10 * SECOND } });
    await deleteClaim(world);
    await world.until(isGone(world));

    expect(world.evictions.map(({ pod }) => pod.split("-")[0])).toEqual(["app", "logs", "dns", "cni"]);
    const gaps = world.evictions.slice(1).map(({ atMillis }, index) => atMillis - world.evictions[index].atMillis);
    expect(Math.min(...gaps)).toBeGreaterThanOrEqual(10 * SECOND);
  });

  test("goes at the pace of a PodDisruptionBudget, and no slower", async () => {
    const objects = [...machine("a", "m5.large"), ...machine("b", "m5.large"), ...web(3)];
    const { world } = await still([...objects, podBudget("web", { maxUnavailable: 1 })], {
      behaviour: { podStartMillis: 100 * SECOND },
    });
    await deleteClaim(world);
    await world.until(isGone(world));

    const start = world.evictions[0].atMillis;
    expect(world.evictions.map(({ atMillis }) => Math.round((atMillis - start) / SECOND))).toEqual([0, 100, 200]);
  });

  test.each([
    { story: "do-not-disrupt", objects: [bare("db-0", { annotations: { [DO_NOT_DISRUPT]: "true" } })] },
    { story: "a PodDisruptionBudget", objects: [bare("db-0"), podBudget("db", { minAvailable: 1 })] },
  ])("$story holds the drain for ever, and an event says so", async ({ objects }) => {
    const { world } = await still([...machine("a", "m5.large"), ...objects]);
    await deleteClaim(world);
    await world.advance(HOUR);

    expect(world.ready("db")).toHaveLength(1);
    expect(hasInstance(world)).toBe(true);
    expect(world.events("FailedDraining")[0].message).toContain("default/db-0");
  });

  test("do-not-disrupt with a duration holds it until that has passed", async () => {
    const job = bare("job-0", { annotations: { [DO_NOT_DISRUPT]: "20m" }, status: { startTime: NOW } });
    const { world } = await still([...machine("a", "m5.large"), job]);
    await deleteClaim(world);
    expect(await world.until(() => world.evictions.length > 0)).toBe(20 * MINUTE);
  });

  test("terminationGracePeriod deletes a protected pod early enough to give it its own grace period", async () => {
    const annotations = { [DO_NOT_DISRUPT]: "true", "simulated.tenon.sh/stops-in": "Never" };
    const db = bare("db-0", { annotations, terminationGracePeriodSeconds: 120 });
    const { world } = await still([...machine("a", "m5.large", { terminationGracePeriod: "10m" }), db]);
    await deleteClaim(world);

    expect(await world.until(() => world.ready("db").length === 0)).toBe(8 * MINUTE);
    expect(world.pods("db")[0].metadata.deletionGracePeriodSeconds).toBe(120);
    expect(await world.until(isGone(world))).toBeLessThan(2 * MINUTE + 10 * SECOND);
    expect(world.logs.filter(({ reason }) => reason === "Deleted")).toMatchObject([
      { message: "draining a node", node: "a" },
      { message: "deleted a pod", pod: "default/db-0" },
    ]);
  });

  test("a pod whose deletion a webhook refuses holds up neither the other pods nor the deadline", async () => {
    const annotations = { [DO_NOT_DISRUPT]: "true" };
    const refusal = new ApiError(500, "InternalError", "failed calling webhook");
    const inject = ({ method, name }) => (method === "delete" && name === "db-0" ? refusal : undefined);
    const objects = [bare("db-0", { annotations }), bare("db-1", { annotations })];
    const { world } = await still([...machine("a", "m5.large", { terminationGracePeriod: "10m" }), ...objects], {
      faults: { inject },
    });
    await deleteClaim(world);

    expect(await world.until(() => !world.get(PODS, "db-1"))).toBe(9.5 * MINUTE);
    expect(await world.until(() => !hasInstance(world))).toBeGreaterThanOrEqual(30 * SECOND);
    expect(world.events("FailedDraining").at(-1).message).toContain("failed calling webhook");
  });

  test.each([
    ["a moment ago, and was then chosen for another reason", MINUTE, "Drifted"],
    ["long ago", HOUR, "Unhealthy"],
  ])(
    "the deadline of a repair that was cut short breaks no budget of a node that recovered %s",
    async (_, ago, reason) => {
      const annotations = { "karpenter.sh/nodeclaim-termination-timestamp": timestampOf(NOW_MILLIS - ago) };
      const { world } = await still([
        ...machine("a", "m5.large", { annotations }),
        ...web(1),
        podBudget("web", { minAvailable: 1 }),
      ]);
      const conditions = [
        ...claimNamed(world, "a").status.conditions,
        { type: "DisruptionReason", status: "True", reason },
      ];
      await world.api.patch(NODE_CLAIMS, { name: "a" }, { status: { conditions } }, "status");
      await deleteClaim(world);
      await world.advance(10 * MINUTE);
      expect(names(world.ready("web"))).toEqual(["web-0"]);
    },
  );

  test("a Deployment that cannot be restarted holds up no other pod", async () => {
    const solo = deployment("solo", 1, "100m", { annotations: { "tenon.sh/no-downtime": "true" } });
    const inject = ({ method, kind }) => (method === "patch" && kind === "Deployment" ? "Error" : undefined);
    const { world } = await still([...machine("a", "m5.large"), solo], { faults: { inject } });
    await world.apply(bare("zebra-0"));
    await deleteClaim(world);
    await world.advance(MINUTE);
    expect(world.evictions.map(({ pod }) => pod)).toEqual(["zebra-0"]);
  });

  test("a pod that never finishes terminating is given up on", async () => {
    const stuck = bare("stuck-0", { metadata: { ownerReferences: [], finalizers: ["example.com/for-ever"] } });
    const { world } = await still([...machine("a", "m5.large"), stuck]);
    await deleteClaim(world);
    expect(await world.until(isGone(world))).toBeLessThan(2 * MINUTE);
  });

  test("a pod that the watch has not shown yet is still evicted, not killed", async () => {
    const { world, tenon } = await still([...machine("a", "m5.large")]);
    await deleteClaim(world);
    await world.advance(2 * SECOND);
    tenon.setFaults({ watchLagMillis: HOUR });
    await world.apply(bare("late-0"), podBudget("late", { minAvailable: 1 }));
    await world.advance(MINUTE);
    expect(hasInstance(world)).toBe(true);
  });
});

describe("volumes", () => {
  const attachment = {
    apiVersion: "storage.k8s.io/v1",
    kind: "VolumeAttachment",
    metadata: { name: "data" },
    spec: { nodeName: "a", source: { persistentVolumeName: "pv-data" } },
  };

  test("the instance runs until they are detached", async () => {
    const { world } = await still([...machine("a", "m5.large"), attachment]);
    await deleteClaim(world);
    await world.advance(HOUR);
    expect(hasInstance(world)).toBe(true);
    expect(world.events("AwaitingVolumeDetachment")[0].message).toContain("pv-data");

    await world.api.delete(VOLUME_ATTACHMENTS, { name: "data" });
    await world.until(isGone(world), 10 * SECOND);
  });

  test("but not past the deadline", async () => {
    const { world } = await still([...machine("a", "m5.large", { terminationGracePeriod: "5m" }), attachment]);
    await deleteClaim(world);
    expect(await world.until(() => !hasInstance(world))).toBe(5 * MINUTE + SECOND);
  });

  test("nor for those of a pod that stays", async () => {
    const metadata = { name: "data", namespace: "default" };
    const claim = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: { volumeName: "pv-data" } };
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
    const agent = bare("agent-0", { volumes, tolerations: [{ operator: "Exists" }] });
    const { world } = await still([...machine("a", "m5.large"), attachment, claim, agent]);
    await deleteClaim(world);
    expect(await world.until(isGone(world))).toBeLessThan(15 * SECOND);
  });
});

describe("no instance is left behind", () => {
  test("when the reply to its launch never came", async () => {
    const inject = ({ method }) => (method === "launch" ? "LostReply" : undefined);
    const behaviour = { neverJoins: () => true };
    const { world } = await still([deployment("web", 1, "1")], { faults: { inject }, behaviour });
    await world.until(() => world.instances().length === 1);
    await world.scale("web", 0);
    const [claim] = world.claims();
    expect(claim.status?.providerID).toBeUndefined();

    await deleteClaim(world, claim.metadata.name);
    await world.until(() => world.claims()[0].status?.providerID !== undefined);
    expect(world.claims()[0].status.capacity).toMatchObject({ cpu: "2" });
    await world.until(() => world.claims().length === 0);
    expect(world.instances()).toEqual([]);
  });

  test("when the cloud refuses to end it for a while", async () => {
    const inject = ({ method }) => (method === "terminate" ? new CloudError("Unauthorized", "denied") : undefined);
    const { world, tenon } = await still(machine("a", "m5.large"), { faults: { inject } });
    await deleteClaim(world);
    await world.advance(10 * MINUTE);
    expect(names([...world.nodes(), ...world.claims()])).toEqual(["a", "a"]);

    tenon.setFaults();
    await world.until(isGone(world), 2 * MINUTE);
    expect(world.instances()).toEqual([]);
  });

  test("when its NodeClaim was deleted by force", async () => {
    const { world } = await still([...machine("a", "m5.large"), ...web(1)]);
    await world.api.patch(NODE_CLAIMS, { name: "a" }, { metadata: { finalizers: null } });
    await deleteClaim(world);
    await world.api.delete(NODES, { name: "a" });
    await world.until(isGone(world));
    expect(hasInstance(world)).toBe(false);
    expect(world.evictions).toHaveLength(1);
  });
});

describe("what is not ours is left alone", () => {
  test("a NodeClaim and Node of another kind of node class", async () => {
    const metadata = { finalizers: [FINALIZER] };
    const nodeClassRef = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };
    const theirs = [node("a", "m5.large", { metadata }), nodeClaim("a", "m5.large", { metadata, nodeClassRef })];
    const { world } = await still([...theirs, bare("app-0")]);
    await deleteClaim(world);
    await world.api.delete(NODES, { name: "a" });
    const before = [nodeNamed(world, "a"), claimNamed(world, "a")];
    await world.advance(20 * SECOND);
    expect([nodeNamed(world, "a"), claimNamed(world, "a")]).toEqual(before);
    expect(world.evictions).toEqual([]);
  });

  test.each([
    ["deleted", NOW],
    ["live", undefined],
  ])("somebody else's Node, though a %s NodeClaim names its provider ID", async (_, deletionTimestamp) => {
    const { world } = await still([node("a", "m5.large", { pool: null }), bare("app-0")]);
    const before = nodeNamed(world, "a");
    world.api.apply(nodeClaim("a", "m5.large", { metadata: { finalizers: [FINALIZER], deletionTimestamp } }));
    await world.until(() => !claimNamed(world, "a"));
    expect(nodeNamed(world, "a")).toBe(before);
    expect(world.get(PODS, "app-0").metadata.deletionTimestamp).toBeUndefined();
  });
});
