// Times the simulator: every set-up on a production trace, and a week of a 100-node cluster.
//
//   tsx bench/simulate.ts [trace|week]...
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { ec2Platform } from "../src/cloud/aws/platform.ts";
import { readSources, type Source } from "../src/manifests/files.ts";
import { DEFAULT_SETTINGS } from "../src/model/settings.ts";
import { pick, randomInteger, seededRandom } from "../src/runtime/random.ts";
import { compare } from "../src/simulate/compare.ts";
import { SETUP_NAMES } from "../src/simulate/result.ts";
import { readScenario } from "../src/simulate/scenario/read.ts";
import type { Setup } from "../src/simulate/setups/setup.ts";

const TRACE = new URL("../../shared/data/alibaba-2023-pods.csv", import.meta.url);
const TRAFFIC = [0.5, 0.4, 0.4, 0.5, 0.7, 0.9, 1, 0.9, 0.9, 1, 0.9, 0.7];
const SERVICES = 60;

/** Services on nodes of up to 8 vCPUs. Every third is rescaled each hour along a daily curve. */
function week(): Source {
  const random = seededRandom(1);
  const services = Array.from({ length: SERVICES }, (_, index) => {
    const millicores = pick(random, [250, 500, 500, 1000, 2000]);
    const requests = { cpu: `${millicores}m`, memory: `${millicores * pick(random, [2, 4, 4, 8])}Mi` };
    const labels = { app: `service-${index}` };
    const rule = { topologyKey: "topology.kubernetes.io/zone", maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" };
    const topologySpreadConstraints =
      random() < 0.4 ? [{ ...rule, labelSelector: { matchLabels: labels } }] : undefined;
    const template = {
      metadata: { labels },
      spec: { containers: [{ name: "main", resources: { requests } }], topologySpreadConstraints },
    };
    const spec = { replicas: randomInteger(random, 2, 26), selector: { matchLabels: labels }, template };
    return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: labels.app }, spec };
  });
  const curves = services
    .filter((_, index) => index % 3 === 0)
    .map(({ metadata, spec }) => ({
      workload: metadata.name,
      replicas: TRAFFIC.map((share) => Math.ceil(share * spec.replicas)),
      step: "1h",
      weekend: 0.7,
    }));
  const requirements = [
    { key: "karpenter.sh/capacity-type", operator: "In", values: ["on-demand"] },
    { key: "kubernetes.io/arch", operator: "In", values: ["amd64"] },
    { key: "karpenter.k8s.aws/instance-category", operator: "In", values: ["c", "m", "r"] },
    { key: "karpenter.k8s.aws/instance-cpu", operator: "In", values: ["4", "8"] },
  ];
  const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
  const documents = [
    { apiVersion: "tenon.sh/v1alpha1", kind: "Scenario", metadata: { name: "week" }, spec: { duration: "7d", curves } },
    {
      apiVersion: "karpenter.sh/v1",
      kind: "NodePool",
      metadata: { name: "default" },
      spec: { template: { spec: { nodeClassRef, requirements } } },
    },
    ...services,
  ];
  return { file: "week", text: documents.map((document) => JSON.stringify(document)).join("\n") };
}

/** Prints a row for each set-up. False where one took longer than the target. */
async function measure(
  sources: readonly Source[],
  names: readonly (typeof SETUP_NAMES)[number][],
  targetSeconds: number,
): Promise<boolean> {
  const { scenario, platform } = await readScenario(sources, { platformFor: () => ec2Platform() });
  const took = new Map<string, { seconds: number; cpuSeconds: number }>();
  let since = { millis: performance.now(), cpu: process.cpuUsage() };
  const onProgress = ({ name }: Setup, share: number): void => {
    if (share < 1) return;
    const { user, system } = process.cpuUsage(since.cpu);
    took.set(name, { seconds: (performance.now() - since.millis) / 1000, cpuSeconds: (user + system) / 1e6 });
    since = { millis: performance.now(), cpu: process.cpuUsage() };
  };
  const { setups } = await compare(scenario, { platform, settings: DEFAULT_SETTINGS, onProgress }, names);
  const rows = setups.map(({ setup, summary }) => {
    const { seconds = 0, cpuSeconds = 0 } = took.get(setup) ?? {};
    const { cost, meanNodes, podsCreated, podsNeverPlaced, evictions } = summary;
    const times = { seconds: Number(seconds.toFixed(1)), cpuSeconds: Number(cpuSeconds.toFixed(1)), targetSeconds };
    return {
      scenario: scenario.name,
      setup,
      ...times,
      cost: Math.round(cost),
      meanNodes: Math.round(meanNodes),
      podsCreated,
      podsNeverPlaced,
      evictions,
    };
  });
  console.table(rows);
  return rows.every(({ seconds }) => seconds < targetSeconds);
}

const wanted = process.argv.length > 2 ? process.argv.slice(2) : ["week", "trace"];
const results: boolean[] = [];
if (wanted.includes("week")) results.push(await measure([week()], ["node-pools"], 20));
if (wanted.includes("trace") && existsSync(TRACE)) {
  const sources = await readSources([fileURLToPath(new URL("scenarios/alibaba-2023.yaml", import.meta.url))]);
  results.push(await measure(sources, SETUP_NAMES, 60));
} else if (wanted.includes("trace"))
  console.log("Skipped the trace: ../shared/data/alibaba-2023-pods.csv is not there.");
if (results.includes(false)) {
  console.log("A run took longer than its target.");
  process.exitCode = 1;
}
