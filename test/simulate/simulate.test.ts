import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { rosaPlatform } from "../../src/openshift/rosa.ts";
import { comparisonTable, simulationTable } from "../../src/report/simulation-table.ts";
import { compare, simulateOne } from "../../src/simulate/compare.ts";
import { tenon } from "../cli/tenon.ts";
import { clusterLimit, deployment, node, nodeClass, nodePool, pod, pods, times } from "../support/objects.ts";
import { RUN, scenarioOf } from "./support/scenario.ts";

const M5_XLARGE = 0.192;
const LAYOUT = { width: 120, bold: false, all: false };
const pool = (more) => [nodeClass(), nodePool({ types: ["m5.xlarge"], ...more })];
const workers = (more) => [{ name: "workers", instanceType: "m5.xlarge", ...more }];
const scale = (at, replicas) => ({ at, scale: { workload: "web", replicas } });
const run = async (spec, objects, setup) =>
  simulateOne(await scenarioOf({ warmUp: "20m", ...spec }, objects), RUN, setup);
const removals = ({ decisions }) => decisions.filter(({ action }) => action === "Remove");

describe("under Tenon", () => {
  test("steady demand costs its nodes' price, and the warm-up counts toward nothing", async () => {
    const { summary, nodes, series } = await run({ duration: "2h" }, [pool(), deployment("web", 2, "3")]);
    expect(summary).toMatchObject({
      cost: 4 * M5_XLARGE,
      peakNodes: 2,
      launches: 0,
      podsCreated: 0,
      cpuUtilisation: 0.7653,
    });
    expect(nodes).toMatchObject(times(2, () => ({ pool: "NodePool/default", pods: [{ workload: "default/web" }] })));
    expect(series).toHaveLength(120);
  });

  test("a new pod waits for a boot, and a limit leaves the next one pending with the reason", async () => {
    const events = [{ at: "5m", bootTime: "3m" }, scale("10m", 3)];
    const result = await run({ duration: "1h", events }, [pool(), clusterLimit(2), deployment("web", 1, "3")]);
    expect(result.summary).toMatchObject({ peakNodes: 2, launchesOverLimit: 0, podsNeverPlaced: 1 });
    expect(result.summary.pendingSeconds.p50).toBeGreaterThanOrEqual(180);
    expect(result.summary.pendingSeconds.p50).toBeLessThan(195);
    expect(result.unschedulable).toMatchObject([{ message: expect.stringContaining("ClusterLimit") }]);
    expect(result.decisions.at(-1)).toMatchObject({ action: "Launch", reason: "PendingPods" });
    expect(simulationTable(result, LAYOUT)).toContain("1 never got one");
  });

  test("the report tells of a scaling event, and once of pods that are pending for one reason", async () => {
    const result = await run({ duration: "10m", events: [scale("1m", 4)] }, [
      pool(),
      clusterLimit(1),
      deployment("web", 1, "3"),
    ]);
    const text = simulationTable(result, { ...LAYOUT, width: 500 });
    expect(text).toMatch(/1m +default\/web is scaled to 4 replicas/);
    expect(text).toMatch(
      /Pending at the end\n {2}- default\/web\S+ gets no node .* The same goes for 2 other pods\.\n\n/,
    );
  });

  test("on ROSA, an OpenshiftEC2NodeClass shapes the nodes, and the platform's warnings are passed on", () => {
    const small = {
      apiVersion: "karpenter.hypershift.openshift.io/v1",
      kind: "OpenshiftEC2NodeClass",
      metadata: { name: "small" },
      spec: { kubelet: { maxPods: 2 } },
    };
    const template = { nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "small" } };
    const objects = [small, nodePool({ capacityTypes: null, template }), deployment("web", 6, "100m")];
    const { stdout, stderr } = tenon(
      ["simulate", "-", "--profile", "rosa", "--duration", "10m", "-o", "json"],
      objects,
    );
    expect(JSON.parse(stdout).nodes).toHaveLength(3);
    expect(stderr).toContain("nodes will be spot");
  });

  test("an upgrade replaces every node, those of a dump too", async () => {
    const dump = [node("a", "m5.xlarge"), pods("web", 1, "3", { nodeName: "a" })];
    const result = await run({ duration: "1h", events: [{ at: "10m", upgrade: true }] }, [pool(), dump]);
    expect(removals(result)).toMatchObject([{ node: "a", reason: "Drifted" }]);
    expect(removals(result)[0].message).toContain(`replaced by ${result.nodes[0].name}.`);
    expect(result.workloads).toMatchObject([{ workload: "default/web", evictions: 1 }]);
    expect(result.nodes).toMatchObject([{ pods: [{ workload: "default/web" }] }]);
  });

  test("the same seed gives the same result, and another seed another", async () => {
    const spec = {
      duration: "2h",
      cloud: { spotLifetime: "1h" },
      curves: [{ workload: "web", replicas: [6], noise: 0.5 }],
    };
    const under = (seed) => run({ ...spec, seed }, [pool({ capacityTypes: ["spot"] }), deployment("web", 1, "1")]);
    const first = await under(1);
    expect(first.summary.evictions).toBeGreaterThan(0);
    expect(await under(1)).toEqual(first);
    expect((await under(2)).summary).not.toEqual(first.summary);
  });

  test("a traced pod runs for its whole length, however long it waited and although it was interrupted", async () => {
    const folder = mkdtempSync(join(tmpdir(), "tenon-trace-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "pods.csv"), "from,to,cores,memory\n0,1800,3,1Gi\n");
    const traces = [
      { file: join(folder, "pods.csv"), columns: { start: "from", end: "to", cpu: "cores", memory: "memory" } },
    ];
    const events = [{ at: "15m", interruptSpot: { percent: 100 } }];
    const { series, summary } = await run({ traces, events, cloud: { podStartTime: "0s", podStopTime: "0s" } }, [
      pool({ capacityTypes: ["spot"] }),
    ]);
    expect(summary).toMatchObject({ evictions: 1, finalHourlyCost: 0, podsNeverPlaced: 0 });
    expect(series.reduce((sum, { cpuRequested }) => sum + (cpuRequested / 3000) * 60, 0)).toBeCloseTo(1800, -1);
  });
});

describe("under Cluster Autoscaler's rules", () => {
  const autoscaled = (spec, objects) =>
    run({ duration: "1h", machinePools: workers(), ...spec }, objects, "cluster-autoscaler");

  test("a burst buys its nodes once, across the zones, and they go after ten minutes unneeded", async () => {
    const result = await autoscaled({ events: [scale("5m", 6), scale("20m", 0)] }, [deployment("web", 0, "3")]);
    expect(result.summary).toMatchObject({ launches: 6, pendingSeconds: { max: 70 }, finalHourlyCost: 0 });
    expect(result.decisions.filter(({ message }) => message.includes("us-east-1b"))).toHaveLength(2);
    expect(removals(result).map(({ atSeconds }) => atSeconds)).toEqual(times(6, () => 30 * 60 + 10));
  });

  test.each([
    { story: "a node under half full is drained", cpu: "1", rules: {}, left: 1 },
    { story: "one over half full stays", cpu: "2", rules: {}, left: 2 },
    { story: "local storage keeps it", cpu: "1", rules: { volumes: [{ name: "tmp", emptyDir: {} }] }, left: 2 },
  ])("$story", async ({ cpu, rules, left }) => {
    const web = deployment("web", cpu === "1" ? 6 : 2, cpu, rules);
    expect((await autoscaled({ events: [scale("5m", 2)] }, [web])).nodes).toHaveLength(left);
  });

  test("it keeps to a pool's bounds and to the limit, and avoids a sold-out zone", async () => {
    const events = [{ at: "1m", soldOut: { zone: "us-east-1b" } }, scale("5m", 9), scale("20m", 0)];
    const result = await autoscaled({ events, machinePools: workers({ min: 1 }) }, [
      clusterLimit(4),
      deployment("web", 0, "3"),
    ]);
    expect(result.summary).toMatchObject({ peakNodes: 4, launchesOverLimit: 0, finalHourlyCost: M5_XLARGE });
    expect(result.decisions.filter(({ action, message }) => action === "Launch" && message.includes("1b"))).toEqual([]);
  });

  test("an upgrade replaces one machine at a time", async () => {
    const { summary } = await autoscaled({ events: [{ at: "5m", upgrade: true }] }, [deployment("web", 3, "3")]);
    expect(summary).toMatchObject({ launches: 3, peakNodes: 4, evictions: 3 });
  });
});

describe("compare", () => {
  const bySetup = ({ setups }) => Object.fromEntries(setups.map((result) => [result.setup, result]));

  test("sizes fixed pools for the peak, so that nothing waits", async () => {
    const spec = { duration: "2h", warmUp: "20m", events: [scale("30m", 5), scale("1h", 1)] };
    const comparison = await compare(await scenarioOf(spec, [pool(), deployment("web", 1, "3")]), RUN);
    const results = bySetup(comparison);
    expect(results["fixed-pools"].summary).toMatchObject({ cost: 10 * M5_XLARGE, podsDelayed: 0 });
    expect(results["cluster-autoscaler"].summary.cost).toBeLessThan(5.2 * M5_XLARGE);
    expect(results["floor-and-node-pools"].nodes.map((each) => each.pool)).toContain("MachinePool/floor");
    expect(comparisonTable(comparison, LAYOUT)).toContain("5 × m5.xlarge, on-demand, in 3 zones");
  });

  test("warns of pods that never ran, also if none is left at the end", async () => {
    const spec = { duration: "20m", events: [scale("1m", 3), scale("10m", 1)] };
    const scenario = await scenarioOf(spec, [pool(), clusterLimit(1), deployment("web", 1, "3")]);
    const comparison = await compare(scenario, RUN, ["cluster-autoscaler"]);
    expect(comparisonTable(comparison, LAYOUT)).toContain("2 pods waited until no longer wanted");
  });

  test("gives the baselines spot and suitable types where the NodePools have them", async () => {
    const objects = [
      nodeClass(),
      nodePool({ types: ["c5.2xlarge", "m5.2xlarge", "r5.2xlarge"], capacityTypes: ["spot"] }),
    ];
    const hungry = deployment("web", 12, { cpu: "1", memory: "9Gi" });
    const { setups } = await compare(await scenarioOf({ duration: "10m" }, [objects, hungry]), RUN, [
      "cluster-autoscaler",
    ]);
    expect(setups[0].nodes).toMatchObject(times(2, () => ({ instanceType: "r5.2xlarge", capacityType: "spot" })));
  });

  test("gives the baselines only what the platform allows, and a pool for pods that keep off NodePools", async () => {
    const matchExpressions = [{ key: "karpenter.sh/nodepool", operator: "DoesNotExist" }];
    const affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
    };
    const scenario = await scenarioOf({ duration: "10m" }, [nodePool(), deployment("router", 1, "100m", { affinity })]);
    const { setups } = await compare(scenario, { ...RUN, platform: rosaPlatform() }, ["cluster-autoscaler"]);
    expect(setups[0].nodes).toMatchObject([{ instanceType: "m5.xlarge", pods: [{ workload: "default/router" }] }]);
  });

  test("on ROSA, keeps the infrastructure pool beside NodePools, a floor in each zone, and today's sizes", async () => {
    const GROUP = "hypershift.openshift.io/nodePool";
    const role = { "node-role.kubernetes.io/infra": "" };
    const inZone = (index) => ({
      pool: null,
      zone: `us-east-1${"ab"[index % 2]}`,
      labels: { [GROUP]: `workers-${index % 2}` },
    });
    const dump = [
      times(6, (index) => node(`n-${index}`, "m5.xlarge", inZone(index))),
      times(4, (index) => pod(`web-${index}`, "3", { nodeName: `n-${index}` })),
      times(2, (index) =>
        pod(`own${index}-0`, "3", { nodeName: `n-${4 + index}`, nodeSelector: inZone(index).labels }),
      ),
      node("i-0", "m5.xlarge", {
        pool: null,
        labels: { ...role, [GROUP]: "infra" },
        taints: [{ key: "infra", effect: "NoSchedule" }],
      }),
      pod("router-0", "1", { nodeName: "i-0", nodeSelector: role, tolerations: [{ operator: "Exists" }] }),
    ];
    const scenario = await scenarioOf({ duration: "10m", warmUp: "20m" }, dump);
    const comparison = await compare(scenario, { ...RUN, platform: rosaPlatform() });
    const machinePools = (setup) =>
      bySetup(comparison)
        [setup].nodes.flatMap(({ pool }) => pool.split("MachinePool/").slice(1))
        .sort();
    expect(comparison.setups.flatMap(({ unschedulable }) => unschedulable)).toEqual([]);
    expect(machinePools("fixed-pools")).toEqual([
      "infra",
      ...times(3, () => "workers-0"),
      ...times(3, () => "workers-1"),
    ]);
    expect(machinePools("node-pools")).toEqual(["infra"]);
    expect(machinePools("floor-and-node-pools")).toEqual(["floor", "floor-2", "infra"]);
  });

  test("derives every set-up from a dump of nodes and pods alone", async () => {
    const infra = { labels: { role: "infra" }, taints: [{ key: "infra", effect: "NoSchedule" }] };
    const dump = [
      times(4, (index) => node(`n-${index}`, "m5.2xlarge", { pool: null })),
      times(4, (index) => pod(`web-${index}`, "1", { nodeName: `n-${index}` })),
      node("i-0", "m5.large", { pool: null, ...infra }),
      pod("router-0", "1", {
        nodeName: "i-0",
        nodeSelector: infra.labels,
        tolerations: [{ key: "infra", operator: "Exists" }],
      }),
    ];
    const comparison = await compare(await scenarioOf({ duration: "10m", warmUp: "30m" }, dump), RUN);
    const results = bySetup(comparison);
    expect(comparison.setups.map(({ nodes }) => nodes.flatMap((each) => each.pods).length)).toEqual([5, 5, 5, 5]);
    expect(results["fixed-pools"].summary.finalHourlyCost).toBeCloseTo(8.5 * M5_XLARGE);
    expect(results["cluster-autoscaler"].summary.finalHourlyCost).toBeCloseTo(2.5 * M5_XLARGE);
    expect(results["node-pools"].summary.finalHourlyCost).toBeLessThan(2.5 * M5_XLARGE);
  });
});
