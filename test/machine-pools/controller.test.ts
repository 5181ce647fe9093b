import { expect, test } from "vitest";
import { DEPLOYMENTS } from "../../src/api/core/kinds.ts";
import { MACHINE_SETS, MACHINES } from "../../src/api/machine-pools.ts";
import { runController } from "../../src/control/controller.ts";
import { recorder, steadyPool } from "../control/support.ts";
import { exclusive } from "../limit/support.ts";
import { clusterLimit, deployment, nodeClass, pod, podBudget, times } from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";
import { bounds, machineAutoscaler, machineSet, NAMESPACE, poolNode, runMachineController } from "./support.ts";

async function started(objects, { machinePools = "scale", fails, ...options } = {}) {
  const world = await createWorld([nodeClass(), ...objects]);
  world.start(runMachineController, { fails });
  const tenon = world.start(runController, { settings: { machinePools }, ...options });
  const history = [];
  world.api.store.listen(
    MACHINE_SETS,
    (after, before) => after.spec.replicas !== before?.spec.replicas && history.push(after.spec.replicas),
  );
  return { world, tenon, history, replicas: (name) => world.get(MACHINE_SETS, name, NAMESPACE).spec.replicas };
}

const nodeNames = (world) => world.nodes().map(({ metadata }) => metadata.name);
const tainted = (world) => world.nodes().filter(({ spec }) => spec.taints?.length > 0);

test("a MachineSet goes from zero up to demand and back, inside its bounds and the cluster's limit", async () => {
  const { world, history, replicas } = await started([
    machineSet("a", "m5.large", 0, bounds(0, 5)),
    clusterLimit(3),
    exclusive(8),
  ]);
  await world.advance(5 * MINUTE);
  expect([replicas("a"), world.ready().length]).toEqual([3, 3]);
  await world.apply(clusterLimit(50));
  await world.advance(5 * MINUTE);
  expect([replicas("a"), world.ready().length]).toEqual([5, 5]);
  await world.scale("solo", 0);
  await world.advance(9 * MINUTE);
  expect(replicas("a")).toBe(5);
  await world.until(() => world.nodes().length === 0);
  expect([Math.max(...history), replicas("a")]).toEqual([5, 0]);
});

const threeNodes = [
  machineSet("a", "m5.xlarge", 3, bounds(0, 5)),
  ...times(3, (index) => poolNode(`w${index}`, "a", "m5.xlarge")).flat(),
  pod("big-0", "3", { nodeName: "w0" }),
  pod("web-0", "500m", { nodeName: "w1" }),
  pod("big-1", "3", { nodeName: "w2" }),
  deployment("big", 2, "3"),
  deployment("web", 1, "500m"),
  podBudget("web", { maxUnavailable: 1 }),
];

test("the very machine that was drained is removed, once, whichever write a crash follows", async () => {
  const { calls, faults } = recorder();
  const { world } = await started(threeNodes, { faults });
  await world.advance(HOUR);
  const isPoolWrite = ({ writes, kind }) => writes && ["Node", "Machine", "MachineSet", "Pod"].includes(kind);
  const steps = calls.filter(isPoolWrite).length;
  expect(steps).toBeGreaterThanOrEqual(4);
  for (let step = 0; step <= steps; step++) {
    let seen = 0;
    const inject = (call) => (isPoolWrite(call) && ++seen === step ? "CrashAfter" : undefined);
    const { world, replicas } = await started(threeNodes, { faults: { inject }, restartMillis: SECOND });
    await world.advance(HOUR);
    expect([replicas("a"), nodeNames(world), tainted(world), world.ready().length], `step ${step}`).toEqual([
      2,
      ["w0", "w2"],
      [],
      3,
    ]);
    expect(world.evictions.map(({ node }) => node)).toEqual(["w1"]);
  }
});

test("a drain is undone when Tenon comes back only to coexist", async () => {
  const { world, tenon, replicas } = await started(threeNodes);
  await world.until(() => tainted(world).length === 1);
  tenon.kill();
  world.start(runController);
  await world.advance(HOUR);
  expect([replicas("a"), tainted(world), world.evictions]).toEqual([3, [], []]);
});

test("a failing pool gives its slot back, and the next cheapest serves the pod", async () => {
  const pools = [machineSet("a", "m5.large", 0, bounds(0, 5)), machineSet("b", "m5.xlarge", 0, bounds(0, 5))];
  const { world, replicas } = await started([...pools, clusterLimit(1), exclusive(1)], {
    fails: (name) => name === "a",
  });
  await world.until(() => world.ready().length === 1, 4 * MINUTE);
  expect([replicas("a"), replicas("b"), world.all(MACHINES).length]).toEqual([0, 1, 1]);
  expect(world.events("MachineFailed")[0].message).toContain("InsufficientInstanceCapacity");
});

test("nothing is scaled while a Cluster Autoscaler runs", async () => {
  const autoscaler = deployment("cluster-autoscaler", 1, "10m");
  const { world, replicas } = await started([machineSet("a", "m5.large", 0, bounds(0, 5)), autoscaler, exclusive(1)]);
  await world.advance(10 * MINUTE);
  expect(replicas("a")).toBe(0);
  expect(world.problems().map(({ message }) => message)).toContainEqual(
    expect.stringContaining("Cluster Autoscaler is running"),
  );
  await world.api.delete(DEPLOYMENTS, autoscaler.metadata);
  await world.until(() => world.ready("solo").length === 1);
});

test("coexisting, Tenon steps in only after Cluster Autoscaler had its time, and never writes to a pool", async () => {
  const { calls, faults } = recorder();
  const objects = [steadyPool(), machineSet("a", "m5.large", 0), machineAutoscaler("a", 0, 5), exclusive(1)];
  const { world } = await started(objects, { machinePools: "coexist", faults });
  const waited = await world.until(() => world.claims().length === 1);
  expect(waited).toBeGreaterThanOrEqual(2 * MINUTE);
  expect(waited).toBeLessThan(2.5 * MINUTE);
  expect(calls.filter(({ writes, kind }) => writes && kind.startsWith("Machine"))).toEqual([]);
});
