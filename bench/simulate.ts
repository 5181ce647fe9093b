// Times the built `tenon compare`, each set-up in a new process: a week of a 100-node cluster, and a production trace.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { pick, randomInteger, seededRandom } from "../src/runtime/random.ts";
import { SETUP_NAMES, type SimulationSummary } from "../src/simulate/result.ts";

const TENON = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const TRACE_SCENARIO = fileURLToPath(new URL("scenarios/alibaba-2023.yaml", import.meta.url));
const TRACE = new URL("../../shared/data/alibaba-2023-pods.csv", import.meta.url);
const TRAFFIC = [0.5, 0.4, 0.4, 0.5, 0.7, 0.9, 1, 0.9, 0.9, 1, 0.9, 0.7];
const SERVICES = 80;

/** Services on nodes of up to 8 vCPUs. Every third is rescaled each hour along a daily curve. */
function week(): string {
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
  return documents.map((document) => JSON.stringify(document)).join("\n");
}

/** Prints a row for each set-up, and gives those that took longer than the goal. */
function measure(input: string, setups: readonly string[], goalSeconds: number): string[] {
  const rows = setups.map((setup) => {
    const startMillis = performance.now();
    const args = [TENON, "compare", "-", "--setups", setup, "-o", "json"];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      input,
      encoding: "utf8",
      maxBuffer: 2 ** 29,
    });
    if (status !== 0) throw new Error(`tenon compare failed: ${stderr}`);
    const seconds = Number(((performance.now() - startMillis) / 1000).toFixed(1));
    const { cost, meanNodes, podsCreated, podsDelayed, podsNeverPlaced, evictions }: SimulationSummary =
      JSON.parse(stdout).setups[0].summary;
    return {
      setup,
      seconds,
      cost: Math.round(cost),
      meanNodes: Math.round(meanNodes),
      podsCreated,
      podsDelayed,
      podsNeverPlaced,
      evictions,
    };
  });
  console.table(rows);
  return rows.flatMap(({ setup, seconds }) =>
    seconds > goalSeconds ? [`${setup} took more than ${goalSeconds} s`] : [],
  );
}

export function benchWeek(): string[] {
  return measure(week(), ["node-pools"], 20);
}

/** With `mayEvict`, consolidation may move the trace's pods, which makes several times the launches. */
export function benchTrace(mayEvict: boolean): string[] {
  if (!existsSync(TRACE)) {
    console.log("Skipped: it needs ../shared/data/alibaba-2023-pods.csv.");
    return [];
  }
  const scenario = readFileSync(TRACE_SCENARIO, "utf8")
    .replace(/file: .*/, () => `file: ${JSON.stringify(fileURLToPath(TRACE))}`)
    .replace('safe-to-evict: "false"', `safe-to-evict: "${mayEvict}"`);
  return measure(scenario, SETUP_NAMES, 60);
}
