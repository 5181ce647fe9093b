// Launches a workload on a real control plane, halves every Deployment, and judges the consolidation that follows.
// Every Deployment has a PodDisruptionBudget. It takes about a quarter of an hour, so it is not in the default run.
//
//   tsx bench/halving.ts [PODS]
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { DEPLOYMENTS } from "../src/api/core/kinds.ts";
import type { KubeObject } from "../src/api/core/meta.ts";
import type { WorkloadObject } from "../src/api/core/workload.ts";
import { isKind } from "../src/api/kind.ts";
import { INSTANCE_TYPE_LABEL } from "../src/api/names.ts";
import { type ControlPlane, startControlPlane } from "../test/e2e/support/control-plane.ts";
import { DisruptionJudge } from "../test/e2e/support/disruption-judge.ts";
import { eventually } from "../test/e2e/support/processes.ts";
import { installTenon, startTenon } from "../test/e2e/support/tenon.ts";

const SHARED = new URL("../../shared/bench/", import.meta.url);
const TARGET = { seconds: 600, overBound: 0.08, evictionsPerPod: 2 };
/** Of every PodDisruptionBudget, and of the NodePool's default budget. Both round up. */
const UNAVAILABLE_SHARE = 0.1;
/** Longer than the controller's pause between decisions and its wait to confirm a saving, together. */
const STILL_MILLIS = 90_000;
const GIVE_UP_SECONDS = 1500;

interface Kit {
  readonly catalog: ReadonlyMap<string, { onDemandPrice: number }>;
  workload(kind: string, pods: number): KubeObject[];
  lowerBound(items: KubeObject[]): number;
}

async function loadKit(): Promise<Kit> {
  const names = ["workloads", "check-plan", "bound"];
  return Object.assign({}, ...(await Promise.all(names.map((name) => import(new URL(`${name}.mjs`, SHARED).href)))));
}

function budgetOf({ metadata, spec: { selector } }: WorkloadObject): object {
  const spec = { selector, maxUnavailable: `${UNAVAILABLE_SHARE * 100}%` };
  return { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec };
}

const shareOf = (count: number): number => Math.ceil((count * UNAVAILABLE_SHARE * 100) / 100);

async function halve(plane: ControlPlane, kit: Kit, pods: number, signal: AbortSignal): Promise<string[]> {
  const items = kit.workload("services", pods);
  const deployments = items.filter((item) => isKind(DEPLOYMENTS, item));
  const replicasOf = (app: string): number =>
    deployments.find((each) => each.metadata.name === app)?.spec.replicas ?? 0;
  const judge = new DisruptionJudge({
    fewestReady: (app) => replicasOf(app) - shareOf(replicasOf(app)),
    mostLeaving: shareOf,
  });
  await installTenon(plane);
  await judge.start(plane.api, signal);
  await plane.apply([...items, ...deployments.map(budgetOf)]);
  await eventually("the pods exist", () => judge.pods.size >= pods, { seconds: GIVE_UP_SECONDS });
  const tenon = await startTenon(plane);

  async function settle(phase: string): Promise<{ seconds: number; overBound: number }> {
    const startMillis = Date.now();
    const bound = kit.lowerBound(items);
    Object.assign(judge, { lastActivityMillis: startMillis, evictions: 0 });
    const overBound = (): number => {
      const types = [...judge.claims.values()].map(({ metadata }) => metadata.labels?.[INSTANCE_TYPE_LABEL] ?? "");
      return types.reduce((sum, type) => sum + (kit.catalog.get(type)?.onDemandPrice ?? 0), 0) / bound - 1;
    };
    const state = (): string =>
      `${judge.claims.size} nodes, ${(overBound() * 100).toFixed(1)}% over the bound, ${judge.evictions} evictions`;
    const progress = setInterval(
      () => console.error(`  ${Math.round((Date.now() - startMillis) / 1000)} s: ${state()}`),
      30_000,
    );
    const options = { seconds: GIVE_UP_SECONDS, everyMillis: 2000, needs: [tenon] };
    await eventually("the cluster is still", () => judge.isStillFor(STILL_MILLIS), options).finally(() =>
      clearInterval(progress),
    );
    const seconds = Math.round((judge.lastActivityMillis - startMillis) / 1000);
    console.log(`services ${pods}, ${phase}: settled after ${seconds} s with ${state()}`);
    return { seconds, overBound: overBound() };
  }

  await settle("launched");
  const halved = deployments.map(({ metadata, spec }) => {
    spec.replicas = Math.ceil((spec.replicas ?? 1) / 2);
    return plane.api.patch(DEPLOYMENTS, metadata, { spec: { replicas: spec.replicas } });
  });
  const [{ seconds, overBound }] = await Promise.all([settle("halved"), ...halved]);
  console.log(`most evictions of one pod: ${judge.mostEvictions}; budgets broken: ${judge.violations.length}`);
  return [
    ...judge.violations,
    ...(seconds > TARGET.seconds ? [`it took ${seconds} s to settle`] : []),
    ...(overBound > TARGET.overBound ? [`it ended ${(overBound * 100).toFixed(1)}% over the bound`] : []),
    ...(judge.mostEvictions > TARGET.evictionsPerPod ? [`a pod was evicted ${judge.mostEvictions} times`] : []),
  ];
}

/** Prints its figures, and gives the targets that were missed. */
export async function benchHalving(pods = 2000): Promise<string[]> {
  if (!existsSync(SHARED)) {
    console.log("halving: skipped, since ../shared is absent");
    return [];
  }
  const plane = await startControlPlane();
  const watches = new AbortController();
  try {
    return (await halve(plane, await loadKit(), pods, watches.signal)).map((fault) => `halving: ${fault}`);
  } finally {
    watches.abort();
    await plane.stop();
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const faults = await benchHalving(process.argv[2] ? Number(process.argv[2]) : undefined);
  for (const fault of faults) console.error(fault);
  process.exitCode = faults.length > 0 ? 1 : 0;
}
