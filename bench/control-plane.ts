// Does the real scheduler follow the plan? Runs Tenon on a real control plane, and sets the fleet that it ends with
// beside the one that `tenon plan` gives for the same pods.
//
//   tsx bench/control-plane.ts [KIND PODS] [--live] [--no-steering] [--verbose]

import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { fleetOf, planned, settled, unschedulable } from "../test/e2e/fleet.ts";
import { startControlPlane } from "../test/e2e/support/control-plane.ts";
import { ROOT, runProgram } from "../test/e2e/support/processes.ts";
import { installTenon, metricValue, startTenon } from "../test/e2e/support/tenon.ts";

const GENERATOR = join(ROOT, "../shared/bench/workloads.mjs");
const WORKLOADS = [
  ["services", "2000"],
  ["topology", "1000"],
  ["trace-cpu", "1088"],
];
const MOST_OVER_PLAN = 0.01;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    /** Tenon runs while the pods are applied, so they reach it in several batches. */
    live: { type: "boolean" },
    "no-steering": { type: "boolean" },
    /** Prints Tenon's log. */
    verbose: { type: "boolean" },
  },
});

async function workload(kind: string, pods: string): Promise<object[]> {
  const { items } = JSON.parse(await runProgram(process.execPath, [realpathSync(GENERATOR), kind, pods]));
  // Consolidation would make up for a plan that was not followed, and so hide it.
  const disruption = { consolidateAfter: "Never" };
  return items.map((item: { kind: string; spec: object }) =>
    item.kind === "NodePool" ? { ...item, spec: { ...item.spec, disruption } } : item,
  );
}

/** True where the fleet is as cheap as planned. */
async function measure(kind: string, pods: string): Promise<boolean> {
  const objects = await workload(kind, pods);
  const plan = await planned(objects);
  const plane = await startControlPlane();
  try {
    await installTenon(plane);
    // With the control plane on the same few cores, a Lease renewal can time out.
    const args = ["--disable-leader-election", ...(flags["no-steering"] ? ["--no-steering"] : [])];
    const early = flags.live ? await startTenon(plane, { args }) : undefined;
    await plane.apply(objects);
    if (!early) await unschedulable(plane, Number(pods));
    const tenon = early ?? (await startTenon(plane, { args }));
    const startMillis = Date.now();
    await settled(plane, Number(pods), tenon, Math.max(90, Number(pods) / 3)).finally(
      () => flags.verbose && console.error(tenon.output()),
    );
    const seconds = Math.round((Date.now() - startMillis) / 1000);
    const { nodes, hourlyCost } = await fleetOf(plane);
    const excess = hourlyCost / plan.hourlyCost - 1;
    const fallbacks = metricValue(await tenon.metrics(), "tenon_steering_fallbacks_total") ?? 0;
    console.log(
      `${kind} ${pods}: planned ${plan.nodes} nodes at $${plan.hourlyCost.toFixed(2)}/h, ` +
        `running on ${nodes.length} at $${hourlyCost.toFixed(2)}/h (${(excess * 100).toFixed(2)}% more) ` +
        `after ${seconds} s, with ${fallbacks} fallbacks from steering`,
    );
    return excess <= MOST_OVER_PLAN;
  } finally {
    await plane.stop();
  }
}

if (existsSync(GENERATOR)) {
  for (const [kind = "", pods = ""] of positionals.length > 0 ? [positionals] : WORKLOADS) {
    const followed = await measure(kind, pods);
    if (!followed && !flags.live && !flags["no-steering"]) process.exitCode = 1;
  }
} else console.error(`Skipped: the workloads come from ${GENERATOR}, which is not there.`);
