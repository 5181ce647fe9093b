// Settles wasteful clusters, and has the shared checker and lower bound judge the result.
//
//   tsx bench/settle.ts [PODS[:SEED]...]
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { KubeObject } from "../src/api/core/meta.ts";
import { ec2Platform } from "../src/cloud/aws/platform.ts";
import { decideDisruption } from "../src/decide/decide.ts";
import { settle } from "../src/decide/settle.ts";
import { completeManifests } from "../src/manifests/complete.ts";
import { parseManifests } from "../src/manifests/read.ts";
import type { Plan } from "../src/model/plan.ts";
import { formatResources } from "../src/model/resources.ts";
import type { Launch } from "../src/model/schedule.ts";
import { DEFAULT_SETTINGS } from "../src/model/settings.ts";
import type { Snapshot } from "../src/model/snapshot.ts";
import { createSnapshotStore } from "../src/snapshot/create-store.ts";

const SHARED = new URL("../../shared/bench/", import.meta.url);
const MOST_OVER_BOUND = 0.06;
const DEFAULT_RUNS = ["2000", "2000:2", "2000:3", "2000:4", "2000:5", "2000:6", "20000"];

interface Item extends KubeObject {
  readonly spec?: { readonly nodeName?: string };
}

interface Kit {
  readonly NOW: string;
  workload(kind: string, pods: number, seed: number): Item[];
  cluster(items: Item[]): Item[];
  asLaunches(items: Item[], plan: unknown): unknown;
  checkPlan(items: Item[], plan: unknown): { faults: string[]; unplaced: number; nodes: number; hourlyCost: number };
  lowerBound(items: Item[]): number;
}

async function loadKit(): Promise<Kit> {
  const names = ["workloads", "cluster", "check-plan", "bound"];
  return Object.assign({}, ...(await Promise.all(names.map((name) => import(new URL(`${name}.mjs`, SHARED).href)))));
}

function snapshotOf(items: readonly unknown[], now: string): Snapshot {
  const text = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  const store = createSnapshotStore({ platform: ec2Platform({}), settings: DEFAULT_SETTINGS, pending: "Unbound" });
  for (const object of completeManifests(parseManifests([{ file: "cluster.json", text }])).objects) store.put(object);
  return store.snapshot(Date.parse(now));
}

/** The fields of `tenon plan -o json` that the checker reads. */
function printed({ launches, placements, removals }: Plan): unknown {
  return {
    removals,
    placements: placements.map(({ pod, node }) => ({ pod: pod.id, node })),
    launches: launches.map(({ instanceType, offering: { zone, capacityType }, pods }) => ({
      ...{ instanceType: instanceType.name, zone, capacityType },
      pods: pods.map(({ id }) => id),
    })),
  };
}

function objectsOf({ name, labels, instanceType }: Launch, daemons: readonly Item[], now: string): unknown[] {
  const joined = {
    "kubernetes.io/hostname": name,
    "karpenter.sh/registered": "true",
    "karpenter.sh/initialized": "true",
  };
  const node = {
    ...{ apiVersion: "v1", kind: "Node", spec: { providerID: `aws:///bench/i-${name}` } },
    metadata: { name, labels: { ...labels, ...joined }, creationTimestamp: now },
    status: {
      capacity: formatResources(instanceType.capacity),
      allocatable: formatResources(instanceType.allocatable),
      conditions: [{ type: "Ready", status: "True", lastTransitionTime: now }],
    },
  };
  const pods = daemons.map((pod) => ({
    ...pod,
    metadata: { ...pod.metadata, name: `${pod.metadata.name}-${name}` },
    spec: { ...pod.spec, nodeName: name },
  }));
  return [node, ...pods];
}

/** The cluster after the plan, as objects, so that the second run shares nothing with the first. */
function applied(items: readonly Item[], plan: Plan, now: string): unknown[] {
  const removed = new Set(plan.removals.map(({ node }) => node));
  const homes = new Map(plan.placements.map(({ pod, node }) => [pod.name, node]));
  for (const { name, pods } of plan.launches) for (const pod of pods) homes.set(pod.name, name);
  const isDaemon = ({ metadata }: Item): boolean => metadata.ownerReferences?.[0]?.kind === "DaemonSet";
  const daemons = items.filter((item) => isDaemon(item) && item.spec?.nodeName === "node-0");
  const left = items.flatMap((item) => {
    if (item.kind === "Node") return removed.has(item.metadata.name) ? [] : [item];
    if (item.kind !== "Pod") return [item];
    const nodeName = homes.get(item.metadata.name) ?? item.spec?.nodeName ?? "";
    homes.delete(item.metadata.name);
    return removed.has(nodeName) ? [] : [{ ...item, spec: { ...item.spec, nodeName } }];
  });
  return [...left, ...wasPending(items, homes), ...plan.launches.flatMap((launch) => objectsOf(launch, daemons, now))];
}

/** Pods too large for the old nodes exist only as their Deployment's replicas. */
function wasPending(items: readonly Item[], homes: ReadonlyMap<string, string>): unknown[] {
  type Template = { metadata: object; spec: object };
  const deployments = new Map(
    items.map((item) => [item.metadata.name, item as Item & { spec: { template: Template } }]),
  );
  return [...homes].map(([name, nodeName]) => {
    const app = name.replace(/-\d+$/, "");
    const template = deployments.get(app)?.spec.template;
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: app, uid: app, controller: true }];
    return {
      ...{ apiVersion: "v1", kind: "Pod", spec: { ...template?.spec, nodeName } },
      metadata: { ...template?.metadata, name, namespace: "default", ownerReferences },
      status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
    };
  });
}

function timed<T>(work: () => T): [result: T, cpuSeconds: number] {
  const start = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(start);
  return [result, Number(((user + system) / 1e6).toFixed(2))];
}

function measure(kit: Kit, run: string): { row: Record<string, string | number>; faults: string[] } {
  const [pods = 0, seed = 1] = run.split(":").map(Number);
  const workload = kit.workload("services", pods, seed);
  const items = kit.cluster(workload);
  const start = snapshotOf(items, kit.NOW);
  const [, passSeconds] = timed(() => decideDisruption(start));
  const [plan, settleSeconds] = timed(() => settle(start));
  const checked = kit.checkPlan(workload, kit.asLaunches(items, printed(plan)));
  const over = checked.hourlyCost / kit.lowerBound(workload) - 1;
  const end = snapshotOf(applied(items, plan, kit.NOW), kit.NOW);
  const [again, settledSeconds] = timed(() => settle(end));
  const changes = again.launches.length + again.removals.length + again.placements.length;
  const faults = [...checked.faults, ...plan.warnings];
  if (checked.unplaced > 0) faults.push(`${checked.unplaced} pods have no place`);
  if (over > MOST_OVER_BOUND) faults.push(`it ends more than ${MOST_OVER_BOUND * 100}% above the bound`);
  if (changes > 0) faults.push(`a second settle makes ${changes} changes`);
  const row = {
    ...{ pods, seed, "nodes before": start.nodes.length, "nodes after": checked.nodes },
    ...{ "over bound": `${(over * 100).toFixed(1)}%`, evictions: plan.evictions, waves: plan.waves },
    ...{ "pass CPU s": passSeconds, "settle CPU s": settleSeconds, "settled pass CPU s": settledSeconds },
  };
  return { row, faults: faults.map((fault) => `services ${run}: ${fault}`) };
}

/** Gives the faults. */
export async function benchSettle(runs: readonly string[] = DEFAULT_RUNS): Promise<string[]> {
  if (!existsSync(SHARED)) {
    console.log("settle: skipped, since ../shared is absent");
    return [];
  }
  const kit = await loadKit();
  const results = runs.map((run) => measure(kit, run));
  console.table(results.map(({ row }) => row));
  return results.flatMap(({ faults }) => faults);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const faults = await benchSettle(process.argv.length > 2 ? process.argv.slice(2) : undefined);
  for (const fault of faults.slice(0, 20)) console.error(fault);
  process.exitCode = faults.length > 0 ? 1 : 0;
}
