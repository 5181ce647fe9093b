// Plans the shared workloads with the built `tenon plan`, each in a new process, and has the shared checker judge them.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Column, formatColumns } from "../src/report/columns.ts";

const SHARED = new URL("../../shared/bench/", import.meta.url);
const TENON = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';
const TIMED_RUNS = 3;
const OTHER_SEEDS = [2, 3, 4, 5, 6];
const MOST_GROWTH = 12;

interface Kit {
  workload(kind: string, pods: number, seed: number): unknown[];
  asList(items: unknown[]): string;
  checkPlan(items: unknown[], plan: unknown): { faults: string[]; unplaced: number; nodes: number; hourlyCost: number };
  lowerBound(items: unknown[]): number;
}

interface Workload {
  readonly kind: string;
  readonly pods: number;
  readonly seed?: number;
  /** Where it is tighter than the kit's. */
  readonly bound?: number;
  readonly karpenter?: { readonly hourlyCost: number; readonly nodes: number; readonly solveMillis: number };
}

interface Result extends Workload {
  readonly bound: number;
  readonly hourlyCost: number;
  readonly nodes: number;
  readonly solveMillis: number;
  readonly peakMebibytes: number;
  readonly faults: readonly string[];
}

const nameOf = ({ kind, pods, seed }: Workload): string => `${kind} ${pods}${seed ? ` seed ${seed}` : ""}`;
const over = (cost: number, bound: number): string => `${((cost / bound - 1) * 100).toFixed(1)}%`;

function planOnce(input: string): { plan: { summary: { solveMillis: number } }; peakMebibytes: number } {
  const args = ["--import", PRINT_PEAK, TENON, "plan", "-f", "-", "-o", "json"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { input, encoding: "utf8", maxBuffer: 2 ** 29 });
  if (status !== 0 && status !== 3) throw new Error(`tenon plan failed: ${stderr}`);
  return { plan: JSON.parse(stdout), peakMebibytes: Number(/^peak (\d+)$/m.exec(stderr)?.[1]) / 1024 };
}

/** The time and memory are the least of `runs`. */
function measure(kit: Kit, workload: Workload, runs: number): Result {
  const items = kit.workload(workload.kind, workload.pods, workload.seed ?? 1);
  const all = Array.from({ length: runs }, () => planOnce(kit.asList(items)));
  const { faults, unplaced, nodes, hourlyCost } = kit.checkPlan(items, all[0]?.plan);
  return {
    ...workload,
    bound: workload.bound ?? kit.lowerBound(items),
    hourlyCost,
    nodes,
    solveMillis: Math.min(...all.map(({ plan }) => plan.summary.solveMillis)),
    peakMebibytes: Math.min(...all.map(({ peakMebibytes }) => peakMebibytes)),
    faults: [...faults.slice(0, 5), ...(unplaced > 0 ? [`${unplaced} pods have no place`] : [])],
  };
}

function faultsOf(result: Result): string[] {
  const { kind, pods, hourlyCost, bound } = result;
  const most = pods < 500 ? 0.06 : kind === "topology" ? 0.04 : 0.03;
  const dear =
    hourlyCost > bound * (1 + most) ? [`${over(hourlyCost, bound)} over the bound, above ${most * 100}%`] : [];
  return [...result.faults, ...dear].map((fault) => `${nameOf(result)}: ${fault}`);
}

function figure(title: string, cell: (result: Result) => string | number | undefined): Column<Result> {
  return { title, alignRight: true, cell: (result) => String(cell(result) ?? "") };
}

const COST: Column<Result>[] = [
  { title: "WORKLOAD", cell: nameOf },
  figure("BOUND $/H", ({ bound }) => bound.toFixed(2)),
  figure("$/H", ({ hourlyCost }) => hourlyCost.toFixed(2)),
  figure("OVER", ({ hourlyCost, bound }) => over(hourlyCost, bound)),
  figure("NODES", ({ nodes }) => nodes),
];
const SPEED = [
  figure("SOLVE MS", ({ solveMillis }) => Math.round(solveMillis)),
  figure("PEAK MIB", ({ peakMebibytes }) => Math.round(peakMebibytes)),
];
const KARPENTER = [
  figure("KARPENTER: OVER", ({ karpenter, bound }) => karpenter && over(karpenter.hourlyCost, bound)),
  figure("NODES", ({ karpenter }) => karpenter?.nodes),
  figure("SOLVE MS", ({ karpenter }) => karpenter?.solveMillis),
];

/** Measures and prints the workloads that `pick` makes of the baseline's. None without the shared folder. */
async function run(
  pick: (baseline: Workload[]) => Workload[],
  columns: Column<Result>[],
  runs: number,
): Promise<Result[]> {
  if (!existsSync(SHARED)) {
    console.log("Skipped: it needs the workloads in ../shared/bench.");
    return [];
  }
  const modules = ["workloads", "check-plan", "bound"].map((name) => import(new URL(`${name}.mjs`, SHARED).href));
  const kit: Kit = Object.assign({}, ...(await Promise.all(modules)));
  const baseline = JSON.parse(readFileSync(new URL("baseline.json", SHARED), "utf8"));
  const results = pick(baseline).map((workload) => measure(kit, workload, runs));
  console.log(formatColumns(columns, results, 160).join("\n"));
  return results;
}

export async function benchPack(): Promise<string[]> {
  return (await run((baseline) => baseline, [...COST, ...SPEED, ...KARPENTER], TIMED_RUNS)).flatMap(faultsOf);
}

export async function benchSeeds(): Promise<string[]> {
  const reseed = ({ kind, pods }: Workload): Workload[] =>
    kind.startsWith("trace") ? [] : OTHER_SEEDS.map((seed) => ({ kind, pods, seed }));
  return (await run((baseline) => baseline.flatMap(reseed), COST, 1)).flatMap(faultsOf);
}

export async function benchGrowth(): Promise<string[]> {
  const sizes = [1000, 10_000, 100_000].map((pods) => ({ kind: "services", pods }));
  const results = await run(() => sizes, [...COST, ...SPEED], TIMED_RUNS);
  const steep = results.slice(1).flatMap((after, at) => {
    const before = results[at] as Result;
    const [time, memory] = [after.solveMillis / before.solveMillis, after.peakMebibytes / before.peakMebibytes];
    const growth = `${before.pods} to ${after.pods} pods: ${time.toFixed(1)} times the time, ${memory.toFixed(1)} times the memory`;
    console.log(growth);
    return Math.max(time, memory) > MOST_GROWTH ? [growth] : [];
  });
  return [...results.flatMap(faultsOf), ...steep];
}
