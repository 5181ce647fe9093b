// The evidence of docs/design/cluster-limit.md: a hosting layer that rewrites each NodePool's `limits.nodes`.
// It gets the best case here, since Tenon's per-pool limits are firm and the layer sees the truth every second.
import { expect, test } from "vitest";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { runController } from "../../src/control/controller.ts";
import { clusterLimit, node, nodeClaim, nodeClass, nodePool, pod, times, YESTERDAY } from "../support/objects.ts";
import { createWorld, MINUTE, SECOND } from "../support/world.ts";
import { exclusive, foreignNode, machinesOf, peakOf } from "./support.ts";

const MAX_NODES = 10;
const POOLS = ["a", "b", "c"];
const inPool = (name) => ({ nodeSelector: { "karpenter.sh/nodepool": name } });

/** Each gives a pool's limit from its own nodes, the cluster's free slots and the slots that all pools may have. */
const SCHEMES = {
  offerFreeSlotsToAll: ({ own, free }) => own + free,
  splitFreeSlots: ({ own, free }) => own + Math.floor(free / POOLS.length),
  splitAllSlots: ({ forPools }) => Math.floor(forPools / POOLS.length),
};

async function run(scheme, objects) {
  const world = await createWorld([
    nodeClass(),
    ...POOLS.map((name) => nodePool({ name })),
    ...times(4, (index) => foreignNode(`f${index}`)),
    ...objects,
  ]);
  const peak = peakOf(world);
  const rewrite = async () => {
    const free = Math.max(0, MAX_NODES - machinesOf(world).size);
    for (const name of POOLS) {
      const machines = [...world.claims().filter(({ status }) => !status?.nodeName), ...world.nodes()];
      const owned = machines.filter(({ metadata }) => metadata.labels["karpenter.sh/nodepool"] === name);
      const own = new Set(
        owned.map(({ metadata, spec, status }) => spec.providerID ?? status?.providerID ?? metadata.name),
      ).size;
      await world.api.patch(
        NODE_POOLS,
        { name },
        { spec: { limits: { nodes: `${SCHEMES[scheme]({ own, free, forPools: MAX_NODES - 4 })}` } } },
      );
    }
  };
  if (scheme === "ClusterLimit") await world.apply(clusterLimit(MAX_NODES));
  else await rewrite();
  world.start(runController);
  for (let elapsed = 0; elapsed < 5 * MINUTE; elapsed += SECOND) {
    await world.advance(SECOND);
    if (scheme !== "ClusterLimit") await rewrite();
  }
  return {
    peak: peak.machines,
    running: world.ready().length,
    types: world.instances().map(({ instanceType }) => instanceType),
  };
}

test.each([
  ["offerFreeSlotsToAll", 22],
  ["splitFreeSlots", 10],
  ["splitAllSlots", 10],
  ["ClusterLimit", 10],
])("a burst in every pool: %s peaks at %d nodes", async (scheme, peak) => {
  expect(
    (
      await run(
        scheme,
        POOLS.map((name) => exclusive(10, `solo-${name}`, inPool(name))),
      )
    ).peak,
  ).toBe(peak);
});

test.each([
  ["offerFreeSlotsToAll", 6],
  ["splitFreeSlots", 4],
  ["splitAllSlots", 2],
  ["ClusterLimit", 6],
])("demand in one pool: %s uses %d of the 6 free slots", async (scheme, running) => {
  expect((await run(scheme, [exclusive(10, "solo", inPool("a"))])).running).toBe(running);
});

test.each([
  ["offerFreeSlotsToAll", 0],
  ["splitFreeSlots", 4],
  ["splitAllSlots", 4],
  ["ClusterLimit", 0],
])("four oversized nodes and two free slots: %s leaves %d of them", async (scheme, oversized) => {
  const wasteful = times(4, (index) => [
    node(`big-${index}`, "m5.4xlarge", { pool: "a" }),
    nodeClaim(`big-${index}`, "m5.4xlarge", {
      pool: "a",
      metadata: { creationTimestamp: YESTERDAY, finalizers: ["karpenter.sh/termination"] },
    }),
    pod(`solo-${index}`, "500m", { ...exclusive(0).spec.template.spec, ...inPool("a"), nodeName: `big-${index}` }),
  ]);
  const { types } = await run(scheme, [...wasteful.flat(), exclusive(4, "solo", inPool("a"))]);
  expect(types.filter((type) => type === "m5.4xlarge")).toHaveLength(oversized);
});
