import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { PODS } from "../../src/api/core/kinds.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { registerClusterMetrics } from "../../src/operate/cluster-metrics.ts";
import { timePods } from "../../src/operate/pod-metrics.ts";
import { ROOT } from "../e2e/support/processes.ts";
import { metricValue } from "../e2e/support/tenon.ts";
import { inMemory } from "../kube/support.ts";
import { NOW, NOW_MILLIS, node, nodePool, pod } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

const ofDaemonSet = {
  ownerReferences: [{ apiVersion: "apps/v1", kind: "DaemonSet", name: "agent", uid: "1", controller: true }],
};
const cluster = snapshotOf([
  nodePool({ limits: { cpu: "100" }, disruption: { budgets: [{ nodes: "1", reasons: ["Empty"] }] } }),
  node("a", "m5.large"),
  node("b", "m5.xlarge"),
  node("theirs", "m5.large", { pool: null }),
  pod("web-0", "1500m", { nodeName: "a" }),
  pod("agent-0", "100m", { nodeName: "a", metadata: ofDaemonSet }),
  pod("waiting-0", "1", { metadata: { creationTimestamp: "2026-03-01T23:58:00Z" } }),
  pod("gated-0", "1", { schedulingGates: [{ name: "example.com/hold" }] }),
]);

function scraper(snapshot, perNode = true) {
  const registry = new Registry();
  registerClusterMetrics(registry, snapshot, perNode);
  return () => registry.metrics();
}

test.each([
  ["tenon_cost_dollars_per_hour", { nodepool: "default" }, 0.288],
  ["tenon_cost_dollars_per_hour", { nodepool: "" }, 0.096],
  ["tenon_nodes", { nodepool: "default", phase: "Ready" }, 2],
  ["tenon_pods_longest_pending_seconds", {}, 120],
  ["karpenter_cluster_state_node_count", {}, 3],
  ["karpenter_nodepools_usage", { resource_type: "cpu" }, 6],
  ["karpenter_nodepools_limit", { resource_type: "cpu" }, 100],
  ["karpenter_nodepools_allowed_disruptions", { reason: "Empty" }, 1],
  ["karpenter_nodes_allocatable", { node_name: "a", resource_type: "ephemeral_storage" }, 17 * 2 ** 30],
  ["karpenter_nodes_total_pod_requests", { node_name: "a", resource_type: "cpu" }, 1.5],
  ["karpenter_nodes_total_daemon_requests", { node_name: "a", resource_type: "cpu" }, 0.1],
  ["karpenter_pods_state", { phase: "Running" }, 2],
])("%s %j is %d, also at a second scrape", async (name, labels, value) => {
  const scrape = scraper(() => cluster);
  await scrape();
  expect(metricValue(await scrape(), name, labels)).toBeCloseTo(value);
});

test("a process that stops leading stops reporting", async () => {
  let snapshot = cluster;
  const scrape = scraper(() => snapshot);
  await scrape();
  snapshot = undefined;
  expect((await scrape()).match(/^\w.*/gm)).toBeNull();
});

test("the series of single nodes can be left out", async () => {
  expect(await scraper(() => cluster, false)()).not.toContain("node_name");
});

test("a pod is timed once to its binding, and once to its first readiness", async () => {
  const world = inMemory({}, NOW_MILLIS);
  const { server, clock } = world;
  const metrics = new Registry();
  const web = (spec) => pod("web-0", "1", { metadata: { creationTimestamp: NOW }, ...spec });
  server.apply(pod("old-0", "1", { nodeName: "a" }));
  server.apply(web());
  void timePods({ ...world, metrics, cluster: connectCluster(server, world) });
  await clock.advance(40_000);
  server.apply(web({ nodeName: "a", status: { phase: "Pending", conditions: [] } }));
  for (const status of ["True", "False", "True"]) {
    await clock.advance(5000);
    await server.patch(
      PODS,
      web().metadata,
      { status: { phase: "Running", conditions: [{ type: "Ready", status }] } },
      "status",
    );
  }
  await clock.settle();
  const text = await metrics.metrics();
  expect(["bound", "startup"].map((name) => metricValue(text, `karpenter_pods_${name}_duration_seconds_sum`))).toEqual([
    40, 45,
  ]);
});

test("the manual lists exactly the metrics that there are, and the dashboard and alerts use no other", () => {
  const read = (path) => readFileSync(join(ROOT, path), "utf8");
  const namesIn = (text, pattern) => [...new Set(text.match(pattern))].sort();
  const sources = readdirSync(join(ROOT, "src"), { recursive: true }).filter((path) => path.endsWith(".ts"));
  const defined = namesIn(sources.map((path) => read(`src/${path}`)).join(), /(?<=")(karpenter|tenon)_[a-z_]+(?=")/g);
  expect(namesIn(read("docs/operations.md"), /(?<=`)(karpenter|tenon)_[a-z_]+(?=`)/g)).toEqual(defined);
  const queries = (read("chart/files/alerts.yaml") + read("chart/files/dashboard.json")).replaceAll("_bucket", "");
  expect(defined).toEqual(expect.arrayContaining(namesIn(queries, /(karpenter|tenon)_[a-z_]+/g)));
});
