import { describe, expect, test } from "vitest";
import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { CONFIG_MAPS, NODES } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { CloudError } from "../../src/cloud/cloud.ts";
import { runController } from "../../src/control/controller.ts";
import { SlotBook } from "../../src/control/limit/slot-book.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { condition, messagesOf, metric, started, steadyPool } from "../control/support.ts";
import { clusterLimit, nodeClaim } from "../support/objects.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { exclusive, foreignNode, limitConfigMap, limitStatus, limitText, machinesOf, peakOf } from "./support.ts";

const quota = (resources, selector) => ({
  apiVersion: "autoscaling.x-k8s.io/v1beta1",
  kind: "CapacityQuota",
  metadata: { name: "team" },
  spec: { selector, limits: { resources } },
});

test("the limit counts others' nodes, shows itself, and tells the pods that it holds back", async () => {
  const { world, tenon } = await started([clusterLimit(5), foreignNode("f1"), foreignNode("f2"), exclusive(10)]);
  const peak = peakOf(world);
  await world.advance(5 * MINUTE);
  expect([peak.machines, world.ready().length]).toEqual([5, 3]);
  expect(limitStatus(world)).toMatchObject({
    maxNodes: 5,
    nodes: 5,
    managed: 3,
    foreign: 2,
    source: "ClusterLimit/default",
  });
  expect(condition(world.all(CLUSTER_LIMITS)[0], "Reached").status).toBe("True");
  expect(
    messagesOf(world, "FailedScheduling").filter((text) => text.includes("ClusterLimit/default")).length,
  ).toBeGreaterThanOrEqual(7);
  expect(await metric(tenon, "tenon_cluster_limit_nodes", { kind: "foreign" })).toBe(2);
});

test.each([
  ["a NodePool's limits.nodes", [steadyPool({ limits: { nodes: "3" } })], 3],
  ["a NodePool's limits.cpu", [steadyPool({ types: ["m5.large"], limits: { cpu: "9" } })], 4],
  ["a CapacityQuota", [quota({ nodes: 2 })], 2],
  ["a CapacityQuota that selects other nodes", [quota({ nodes: 2 }, { matchLabels: { team: "other" } })], 12],
  ["replacement slots", [clusterLimit(6, { replacementSlots: 2 })], 4],
  [
    "a ClusterLimit's resources",
    [clusterLimit(100, { resources: { cpu: 10 } }), steadyPool({ types: ["m5.large"] })],
    5,
  ],
])("%s holds in a burst", async (_story, objects, nodes) => {
  const { world } = await started([...objects, exclusive(12)]);
  await world.advance(5 * MINUTE);
  expect([world.peakInstances, world.ready().length]).toEqual([nodes, nodes]);
});

test("lowering the limit evicts nothing, and nothing replaces a node that goes", async () => {
  const { world } = await started([clusterLimit(4), exclusive(4)]);
  await world.until(() => world.ready().length === 4);
  await world.apply(clusterLimit(2));
  await world.advance(10 * MINUTE);
  expect([world.evictions.length, world.nodes().length]).toEqual([0, 4]);
  expect(condition(world.all(CLUSTER_LIMITS)[0], "Exceeded").status).toBe("True");
  await world.api.delete(NODES, world.nodes()[0].metadata);
  await world.advance(10 * MINUTE);
  expect([world.launched.length, world.nodes().length]).toEqual([4, 3]);
});

test("a NodeClaim that a person makes gets no instance at the limit", async () => {
  const { world } = await started([clusterLimit(1), exclusive(1)]);
  await world.until(() => world.ready().length === 1);
  const { status: _, ...mine } = nodeClaim("mine", "m5.large");
  await world.api.create(NODE_CLAIMS, mine);
  await world.advance(2 * MINUTE);
  expect([world.launched.length, world.claims().length]).toEqual([1, 1]);
});

test("an instance whose objects were force-deleted holds its slot until it is gone, across a restart", async () => {
  const { world, tenon } = await started([clusterLimit(1), exclusive(1)], {
    behaviour: { terminationMillis: 4 * MINUTE },
  });
  await world.until(() => world.ready().length === 1);
  await world.advance(MINUTE);
  tenon.kill();
  for (const [kind, { metadata }] of [
    [NODE_CLAIMS, world.claims()[0]],
    [NODES, world.nodes()[0]],
  ]) {
    await world.api.patch(kind, metadata, { metadata: { finalizers: null, ownerReferences: null } });
    await world.api.delete(kind, metadata);
  }
  tenon.restart();
  await world.until(() => world.launched.length === 2 && world.ready().length === 1);
  expect(world.peakInstances).toBe(1);
});

test("two controllers that both act never spend one slot twice", async () => {
  const faults = { watchLagMillis: 20 * SECOND, latencyMillis: 200 };
  const { world } = await started([clusterLimit(6), exclusive(20)], { faults });
  const peak = peakOf(world);
  world.start(runController, { faults });
  await world.advance(20 * MINUTE);
  expect([peak.machines, world.ready().length]).toEqual([6, 6]);
});

test("slots that a crashed process reserved come back", async () => {
  let crashed = false;
  const inject = ({ kind, method }) => {
    if (crashed || kind !== "NodeClaim" || method !== "create") return undefined;
    crashed = true;
    return "CrashBefore";
  };
  const { world } = await started([clusterLimit(3), exclusive(3)], { faults: { inject }, restartMillis: SECOND });
  await world.advance(MINUTE);
  expect([crashed, machinesOf(world).size]).toEqual([true, 0]);
  await world.until(() => world.ready().length === 3, 5 * MINUTE);
});

test("a ledger of the first format is read", async () => {
  const groups = [
    { names: ["default-aaaaa", "default-bbbbb"], labels: {}, capacity: { cpu: 2000 }, replacement: false },
  ];
  const ledger = {
    ...limitConfigMap(""),
    metadata: { namespace: "kube-system", name: "tenon-slots" },
    data: { "slots.json": JSON.stringify({ version: 1, groups }) },
  };
  const { world } = await started([ledger, clusterLimit(3), exclusive(3)]);
  await world.advance(MINUTE);
  expect(world.launched).toHaveLength(1);
});

describe.each(["file", "ConfigMap"])("a limit in a %s", (source) => {
  async function startedWith(first, objects = []) {
    let text = first;
    const read = async () => text ?? Promise.reject(new Error("no such file"));
    const from =
      source === "file"
        ? { limitFile: { path: "limit.yaml", read } }
        : { limitConfigMap: { namespace: "kube-system", name: "limit" } };
    const given = first === undefined ? [] : [limitConfigMap(first)];
    const { world } = await started([...given, ...objects, exclusive(8)], {
      limits: { namespace: "kube-system", ...from },
    });
    const set = (next) => {
      text = next;
      return next === undefined
        ? world.api.delete(CONFIG_MAPS, limitConfigMap("").metadata)
        : world.apply(limitConfigMap(next));
    };
    await world.advance(2 * MINUTE);
    return { world, set };
  }

  test("binds whatever the cluster's own object says, and is raised within 5 s", async () => {
    const { world, set } = await startedWith(limitText(2), [clusterLimit(100)]);
    expect([world.launched.length, limitStatus(world).source]).toEqual([2, expect.stringContaining(source)]);
    await set(limitText(5));
    await world.until(() => world.claims().length === 5, 5 * SECOND);
  });

  test.each([
    limitText(-1),
    limitText(2.5),
    limitText(9, "maxNode"),
    limitText('"9"'),
    "",
    "a: [",
    "kind: Pod",
    undefined,
  ])("keeps its last good value after %j", async (bad) => {
    const { world, set } = await startedWith(limitText(2));
    await set(bad);
    await world.advance(2 * MINUTE);
    expect([world.launched.length, limitStatus(world).maxNodes]).toEqual([2, 2]);
    expect(condition(world.all(CLUSTER_LIMITS)[0], "SourcesReadable").status).toBe("False");
  });

  test("allows no launch until it has been read", async () => {
    const { world, set } = await startedWith(undefined);
    expect(world.launched).toEqual([]);
    expect(messagesOf(world, "FailedScheduling").join()).toMatch(/cannot be read/);
    await set(limitText(3));
    await world.until(() => world.ready().length === 3);
  });

  test("is shown by an object that sets nothing", async () => {
    const { world } = await startedWith(limitText(2));
    await world.api.patch(CLUSTER_LIMITS, { name: "effective" }, { spec: { maxNodes: 0 } });
    await world.advance(MINUTE);
    expect(world.all(CLUSTER_LIMITS)).toMatchObject([{ spec: { maxNodes: 2 }, status: { maxNodes: 2, nodes: 2 } }]);
  });
});

test("a spot interruption at the limit is replaced without passing it", async () => {
  const { world } = await started([clusterLimit(3), steadyPool({ capacityTypes: ["spot"] }), exclusive(3)]);
  await world.until(() => world.ready().length === 3);
  const peak = peakOf(world);
  world.cloud.interrupt(world.instances()[0].providerId, "Spot");
  await world.until(() => world.launched.length === 4 && world.ready().length === 3, 10 * MINUTE);
  expect([peak.machines, world.peakInstances]).toEqual([3, 3]);
});

test("a NodeClaim that is deleted while a refused launch is tried again keeps its slot for that launch", async () => {
  let launches = 0;
  const inject = ({ method }) => {
    if (method !== "launch") return undefined;
    return ++launches === 1 ? new CloudError("Unauthorized", "the role is too new") : undefined;
  };
  const { world } = await started([clusterLimit(1), exclusive(1)], {
    faults: { inject },
    behaviour: { bootMillis: 5 * MINUTE },
  });
  const launch = world.cloud.launch.bind(world.cloud);
  world.cloud.launch = async (request) => {
    world.cloud.launch = launch;
    await world.api.delete(NODE_CLAIMS, request.claim.metadata);
    await sleep(world.clock, 30 * SECOND, new AbortController().signal);
    return launch(request);
  };
  await world.until(() => world.ready().length === 1);
  expect([world.launched.length, world.peakInstances]).toEqual([2, 1]);
});

test("a slot that the cloud cannot tell about does not keep the others from being freed", async () => {
  const slot = { labels: {}, capacity: {}, replacement: false };
  const groups = ["unknown", "ended"].map((name) => ({ ...slot, names: [name], providerId: `aws:///a/i-${name}` }));
  const ledger = {
    ...limitConfigMap(""),
    metadata: { namespace: "kube-system", name: "tenon-slots" },
    data: { "slots.json": JSON.stringify({ version: 1, groups }) },
  };
  const inject = ({ target, name }) => (target === "cloud" && name.endsWith("i-unknown") ? "Error" : undefined);
  const { world } = await started([clusterLimit(2), exclusive(2), ledger], { faults: { inject } });
  await world.advance(5 * MINUTE);
  expect(world.ready()).toHaveLength(1);
});

test("a Node whose launch was never recorded costs no other NodeClaim its slot", async () => {
  let first;
  const inject = ({ method, name }) => {
    if (method !== "launch") return undefined;
    first ??= name;
    return name === first ? "LostReply" : "Error";
  };
  const { world, tenon } = await started([clusterLimit(3), exclusive(3)], { faults: { inject } });
  await world.until(() => world.nodes().length === 1);
  tenon.setFaults();
  tenon.restart();
  await world.until(() => world.ready().length === 3, MINUTE);
  expect([world.events("NotAdmitted"), world.launched.length]).toEqual([[], 3]);
});

test("the first limit of a cluster shows its count at once", async () => {
  const { world } = await started([foreignNode("f1")]);
  await world.advance(2 * SECOND);
  await world.api.create(CLUSTER_LIMITS, clusterLimit(5));
  await world.advance(2 * SECOND);
  expect(limitStatus(world)).toMatchObject({ maxNodes: 5, nodes: 1 });
});

test("a NodeClaim that goes with no capacity on record keeps what was reserved for it", () => {
  const published = [];
  const book = new SlotBook({ view: { store: { observe: ({ heldSlots }) => published.push(heldSlots) } } }, undefined);
  book.enter([{ name: "a", labels: {}, capacity: { cpu: 4000 }, replacement: false }]);
  book.vanished({ metadata: { name: "a" }, status: { providerID: "aws:///a/i-1" } });
  expect(published.at(-1)).toMatchObject([{ providerId: "aws:///a/i-1", capacity: { cpu: 4000 } }]);
});
