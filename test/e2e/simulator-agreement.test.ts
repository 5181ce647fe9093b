import { expect, onTestFinished, test } from "vitest";
import { DEPLOYMENTS, NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import { listAll } from "../../src/kube/list.ts";
import { DEFAULT_SETTINGS } from "../../src/model/settings.ts";
import { simulateOne } from "../../src/simulate/compare.ts";
import { readScenario } from "../../src/simulate/scenario/read.ts";
import { choiceOf } from "../../src/simulate/setups/dump.ts";
import { daemonSet, deployment, nodeClass, nodePool, requirement, spread, times, ZONE } from "../support/objects.ts";
import { unschedulable } from "./fleet.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually, runProgram } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installTenon, startTenon, TENON } from "./support/tenon.ts";

const platform = ec2Platform();
const SIZES = [
  ["250m", "512Mi"],
  ["500m", "2Gi"],
  ["1", "2Gi"],
  ["1", "6Gi"],
  ["2", "4Gi"],
];
const ASK_AFTER_MILLIS = 5000;
const QUIET_MILLIS = 90_000;

const services = times(10, (index) => {
  const [cpu, memory] = SIZES[index % SIZES.length];
  return deployment(`service-${index}`, 12, { cpu, memory }, index % 3 === 0 ? spread(`service-${index}`, ZONE) : {});
});
const requirements = [
  requirement("kubernetes.io/arch", "In", "amd64"),
  requirement("karpenter.k8s.aws/instance-category", "In", "c", "m", "r"),
  requirement("karpenter.k8s.aws/instance-cpu", "In", "2", "4", "8", "16"),
];
const disruption = { consolidateAfter: "0s", budgets: [{ nodes: "100%" }] };
// Both schedulers break ties at random. Among many instance types, consolidation then ends at fleets that differ by a
// small node from run to run, which is over 3% here. So what shrinks has one type, and one cheapest fleet.
const BATCH = { key: "example.com/batch", effect: "NoSchedule" };
const inBatchPool = {
  nodeSelector: { "karpenter.sh/nodepool": "batch" },
  tolerations: [{ ...BATCH, operator: "Exists" }],
};
const workers = times(2, (index) => deployment(`worker-${index}`, 28, "1", inBatchPool));
const FEWER = 12;
const objects = [
  nodeClass(),
  nodePool({ types: null, requirements, disruption }),
  nodePool({ name: "batch", types: ["m5.2xlarge"], template: { taints: [BATCH] }, disruption }),
  daemonSet("agent", "100m", { tolerations: [{ operator: "Exists" }] }),
  ...services,
  ...workers,
];

async function simulatedCosts() {
  const events = workers.map(({ metadata }) => ({ at: "10m", scale: { workload: metadata.name, replicas: FEWER } }));
  const cloud = { bootTime: "2s", terminationTime: "1s", podStartTime: "0s", podStopTime: "0s" };
  const spec = { duration: "20m", warmUp: "0s", cloud, events };
  const documents = [
    { apiVersion: "tenon.sh/v1alpha1", kind: "Scenario", metadata: { name: "halved" }, spec },
    ...objects,
  ];
  const source = { file: "halved.json", text: documents.map((each) => JSON.stringify(each)).join("\n") };
  const { scenario } = await readScenario([source], { platformFor: () => platform });
  const { series } = await simulateOne(scenario, { platform, settings: DEFAULT_SETTINGS });
  return [series[9].hourlyCost, series[19].hourlyCost];
}

/** The hourly cost once every pod runs, and either no node is worth removing or none has come or gone for a while. */
async function settledCost({ api, kubeconfig }, pods, tenon) {
  let last = { claims: "", sinceMillis: 0, asked: false };
  const hasNothingToSave = async () => {
    const args = [...TENON, "plan", "--from-cluster", `--kubeconfig=${kubeconfig}`, "-o", "json"];
    const { kept, summary } = JSON.parse(await runProgram(process.execPath, args));
    return kept.filter(({ reason }) => reason === "NoSaving").length === summary.nodesBefore;
  };
  const isSettled = async () => {
    const claims = (await listAll(api, NODE_CLAIMS)).items.map(({ metadata }) => metadata.name).join();
    const own = (await listAll(api, PODS, { labelSelector: "app!=agent" })).items;
    const running = own.length === pods && own.every(({ status }) => isTrue(status.conditions, "Ready"));
    if (claims !== last.claims || !running) last = { claims, sinceMillis: Date.now(), asked: false };
    const quietMillis = Date.now() - last.sinceMillis;
    if (last.asked || quietMillis < ASK_AFTER_MILLIS) return quietMillis > QUIET_MILLIS;
    last.asked = true;
    return hasNothingToSave();
  };
  await eventually(`${pods} pods settle`, isSettled, { seconds: 280, everyMillis: 2000, needs: [tenon] });
  const nodes = (await listAll(api, NODES)).items;
  return nodes.reduce((sum, node) => sum + choiceOf(node, platform).offering.pricePerHour, 0);
}

describeWithControlPlane("the simulator and a real control plane", () => {
  test("settle at the same cost, after a launch and after the workers are scaled in", async () => {
    const simulated = await simulatedCosts();
    const plane = await startControlPlane();
    onTestFinished(() => plane.stop());
    await installTenon(plane);
    await plane.apply(objects);
    await unschedulable(plane, 176);
    const tenon = await startTenon(plane);
    const real = [await settledCost(plane, 176, tenon)];
    await Promise.all(
      workers.map(({ metadata }) => plane.api.patch(DEPLOYMENTS, metadata, { spec: { replicas: FEWER } })),
    );
    real.push(await settledCost(plane, 120 + 2 * FEWER, tenon));

    console.log(
      `dollars an hour: simulated ${simulated.join(", ")}; real ${real.map((cost) => cost.toFixed(4)).join(", ")}`,
    );
    for (const [phase, cost] of real.entries()) expect(Math.abs(simulated[phase] / cost - 1)).toBeLessThan(0.03);
    expect(forbiddenRequests(plane)).toEqual([]);
  });
});
