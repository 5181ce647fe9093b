// The controller against a large cluster that is served over HTTP: time to sync, memory, idling, and an hour of churn.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { NODES, PODS } from "../src/api/core/kinds.ts";
import { timestampOf } from "../src/api/core/meta.ts";
import { systemClock } from "../src/runtime/clock.ts";
import { MemoryApiServer } from "../src/simulate/memory-api-server.ts";
import { fullCluster, nodeName, WORKLOADS_PER_NODE, workloadPod } from "./scale/cluster.ts";
import type { Question, Usage } from "./scale/controller.ts";
import { type Served, serveOverHttp } from "./scale/server.ts";

const { values: flags } = parseArgs({
  options: {
    nodes: { type: "string", default: "5000" },
    "idle-seconds": { type: "string", default: "120" },
    /** 3600 plays the hour in real time, and 0 leaves it out. */
    "churn-seconds": { type: "string", default: "180" },
    /** A folder for the controller's CPU profile. */
    profile: { type: "string" },
  },
});
const NODE_COUNT = Number(flags.nodes);
const CONTROLLER = fileURLToPath(new URL("../.cache/bench/controller.js", import.meta.url));
const MIB = 2 ** 20;
const SCRAPE_SECONDS = 30;
/** In the hour, two pods in five are replaced, and each node reports its status every five minutes. */
const REPLACEMENTS = NODE_COUNT * 8;
const REPORTS = NODE_COUNT * 12;

function report(what: string, value: string, met?: boolean): void {
  console.log(`${what.padEnd(28)}${value}${met === false ? "   MISSED" : ""}`);
  if (met === false) process.exitCode = 1;
}

function startController(kubeconfig: string): { child: ChildProcess; synced: Promise<void>; problems: string[] } {
  const profiling = flags.profile ? ["--cpu-prof", `--cpu-prof-dir=${flags.profile}`] : [];
  const child = fork(CONTROLLER, [kubeconfig], {
    execArgv: ["--expose-gc", ...profiling],
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const problems: string[] = [];
  const synced = new Promise<void>((resolve) => {
    createInterface(child.stdout as Readable).on("line", (line) => {
      const { level, message } = JSON.parse(line);
      if (message === "in sync with the cluster") resolve();
      if (level !== "INFO" && problems.push(line) <= 5) console.error(line);
    });
  });
  return { child, synced, problems };
}

async function ask(child: ChildProcess, question: Question): Promise<Usage> {
  child.send(question);
  return (await once(child, "message"))[0];
}

/** Tenon first stamps its hashes and conditions on what it has adopted. */
async function awaitQuiet({ writes }: Served): Promise<void> {
  for (let seen = -1, rounds = 0; seen !== writes.length && rounds < 30; rounds++) {
    seen = writes.length;
    await setTimeout(10_000);
  }
}

async function measureIdling(child: ChildProcess, { writes }: Served): Promise<void> {
  const [before, writesBefore, startMillis] = [await ask(child, "usage"), writes.length, Date.now()];
  for (let seconds = 0; seconds < Number(flags["idle-seconds"]); seconds += SCRAPE_SECONDS) {
    await Promise.all([ask(child, "scrape"), setTimeout(SCRAPE_SECONDS * 1000)]);
  }
  const share = ((await ask(child, "usage")).cpuSeconds - before.cpuSeconds) / ((Date.now() - startMillis) / 1000);
  report("idle, with scrapes", `${(share * 100).toFixed(1)}% of a core (goal 5%)`, share < 0.05);
  const idleWrites = writes.slice(writesBefore);
  report("writes while idle", [idleWrites.length, ...idleWrites.slice(0, 3)].join(" "), idleWrites.length === 0);
}

/** A rollout's step: the new pod is created, bound and started, and the old one ends. */
async function replacePod(api: MemoryApiServer, serial: number): Promise<void> {
  const [node, slot] = [serial % NODE_COUNT, Math.floor(serial / NODE_COUNT) % WORKLOADS_PER_NODE];
  const [old, pod] = [workloadPod(node, slot, 0), workloadPod(node, slot, 1)];
  const metadata = { ...pod.metadata, creationTimestamp: timestampOf(Date.now()) };
  await api.delete(PODS, old.metadata);
  await api.delete(PODS, old.metadata, { gracePeriodSeconds: 0 });
  api.apply({ ...pod, metadata, spec: { ...pod.spec, nodeName: undefined }, status: { phase: "Pending" } });
  api.apply({ ...pod, metadata, status: { phase: "Pending" } });
  api.apply({ ...pod, metadata });
}

async function measureChurn(child: ChildProcess, api: MemoryApiServer): Promise<void> {
  const steps = 3600;
  const before = await ask(child, "heap");
  const heaps: number[] = [];
  const startMillis = Date.now();
  let [replaced, reported] = [0, 0];
  for (let step = 1; step <= steps; step++) {
    for (; replaced < (REPLACEMENTS * step) / steps; replaced++) await replacePod(api, replaced);
    for (; reported < (REPORTS * step) / steps; reported++) {
      const status = { nodeInfo: { bootID: `${reported}` } };
      await api.patch(NODES, { name: nodeName(reported % NODE_COUNT) }, { status }, "status");
    }
    // Waiting for an answer keeps the changes from piling up in front of a controller that is busy.
    await ask(child, step % SCRAPE_SECONDS === 0 ? "scrape" : "usage");
    await setTimeout(Math.max(0, startMillis + (Number(flags["churn-seconds"]) * 1000 * step) / steps - Date.now()));
    if (step % (steps / 4) === 0) heaps.push((await ask(child, "heap")).heapBytes);
  }
  const cpuSeconds = (await ask(child, "usage")).cpuSeconds - before.cpuSeconds;
  report(
    "an hour's churn",
    `played in ${((Date.now() - startMillis) / 1000).toFixed(0)} s, ${cpuSeconds.toFixed(0)} s of CPU`,
  );
  const series = [before.heapBytes, ...heaps].map((bytes) => (bytes / MIB).toFixed(0)).join(", ");
  report(
    "live heap by quarter",
    `${series} MiB (goal: within 5% after the first)`,
    (heaps[3] ?? 0) < (heaps[0] ?? 0) * 1.05,
  );
}

async function measure(api: MemoryApiServer, served: Served, kubeconfig: string): Promise<void> {
  const startMillis = Date.now();
  const { child, synced, problems } = startController(kubeconfig);
  const ended = once(child, "exit");

  async function phases(): Promise<void> {
    await synced;
    const seconds = (Date.now() - startMillis) / 1000;
    const { cpuSeconds, peakBytes } = await ask(child, "usage");
    report(
      "cluster",
      `${NODE_COUNT} nodes, ${api.store.all(PODS).length} pods, ${(served.listedBytes() / MIB).toFixed(0)} MiB of JSON`,
    );
    report(
      "in sync after",
      `${seconds.toFixed(1)} s (goal 30 s), ${cpuSeconds.toFixed(1)} s of CPU, ${(peakBytes / MIB).toFixed(0)} MiB`,
      seconds < 30,
    );
    await awaitQuiet(served);
    report(
      "adopting it",
      `${served.writes.length} writes, live heap ${((await ask(child, "heap")).heapBytes / MIB).toFixed(0)} MiB`,
    );
    await measureIdling(child, served);
    if (Number(flags["churn-seconds"]) > 0) await measureChurn(child, api);
    const peak = (await ask(child, "usage")).peakBytes / MIB;
    report("peak resident memory", `${peak.toFixed(0)} MiB (goal 1024)`, peak < 1024);
  }

  try {
    if (await Promise.race([phases(), ended])) throw new Error("the controller ended early");
  } finally {
    report("warnings logged", `${problems.length}`, problems.length === 0);
    child.kill();
    await ended;
  }
}

// Built as the command is, since a TypeScript loader would add its own time and memory.
await build({
  entryPoints: [fileURLToPath(new URL("scale/controller.ts", import.meta.url))],
  outfile: CONTROLLER,
  ...{ bundle: true, format: "esm", platform: "node", packages: "external" },
});
const api = new MemoryApiServer(systemClock, { freeze: false });
for (const object of fullCluster(NODE_COUNT)) api.apply(object);
const served = await serveOverHttp(api);
const folder = mkdtempSync(join(tmpdir(), "tenon-scale-"));
try {
  const contexts = [{ name: "bench", context: { cluster: "bench" } }];
  const clusters = [{ name: "bench", cluster: { server: served.url } }];
  writeFileSync(join(folder, "kubeconfig"), JSON.stringify({ "current-context": "bench", contexts, clusters }));
  await measure(api, served, join(folder, "kubeconfig"));
} finally {
  served.close();
  rmSync(folder, { recursive: true });
}
