import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { LEASES, NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { customResourceDefinitions } from "../../src/api/crds.ts";
import { EC2_NODE_CLASSES } from "../../src/api/ec2-node-class.ts";
import * as names from "../../src/api/names.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { runElection } from "../../src/kube/election.ts";
import { listAll } from "../../src/kube/list.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { aborted } from "../../src/runtime/signals.ts";
import { deployment, nodeClass, nodePool } from "../support/objects.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually, ROOT, runProgram } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import {
  auditedRequests,
  forbiddenRequests,
  installChart,
  metricValue,
  renderChart,
  startTenon,
  TENON,
} from "./support/tenon.ts";

const UPSTREAM_CRDS = join(ROOT, "../shared/data/crds");
const KARPENTER_LEASE = { namespace: "kube-public", name: "karpenter-leader-election" };
const KARPENTER_HASHES = {
  [names.NODE_POOL_HASH_ANNOTATION]: "6821555240594823858",
  [names.NODE_POOL_HASH_VERSION_ANNOTATION]: "v3",
  [names.NODE_CLASS_HASH_ANNOTATION]: "1189412331232131",
  [names.NODE_CLASS_HASH_VERSION_ANNOTATION]: "v4",
};

// Karpenter itself does not run here. What stands in for it is its Lease, its hashes and, where at hand, its CRDs.
describeWithControlPlane("taking over from Karpenter", () => {
  let plane;
  let kubeconfig;
  let tenon;
  let karpenter;
  let inherited;
  const all = async (kind, scope) => (await listAll(plane.api, kind, scope)).items;
  const uids = async () => [...(await all(NODE_CLAIMS)), ...(await all(NODES))].map(({ metadata }) => metadata.uid);
  const writesOf = (account) =>
    auditedRequests(plane).filter((each) => each.account === account && !/^(get|list|watch)$/.test(each.verb));
  const running = (count) =>
    eventually(
      `${count} pods run`,
      async () => (await all(PODS, { fieldSelector: "status.phase=Running" })).length === count,
      { needs: [tenon] },
    );

  async function startKarpenter() {
    const stop = new AbortController();
    const options = {
      api: plane.api,
      lease: KARPENTER_LEASE,
      identity: "karpenter-0",
      clock: systemClock,
      log: silentLog,
    };
    const done = runElection({ ...options, signal: stop.signal }, (term) => aborted(term.signal));
    await eventually(
      "it holds its Lease",
      async () => (await plane.api.get(LEASES, KARPENTER_LEASE)).spec.holderIdentity,
    );
    return () => {
      stop.abort();
      return done;
    };
  }

  function crds() {
    if (!existsSync(UPSTREAM_CRDS)) {
      process.stderr.write("Karpenter's own CRDs are not at hand, so the takeover runs on Tenon's.\n");
      return customResourceDefinitions();
    }
    const files = readdirSync(UPSTREAM_CRDS).filter((name) => name.startsWith("karpenter"));
    return files.map((name) => readFileSync(join(UPSTREAM_CRDS, name), "utf8")).join("\n---\n");
  }

  beforeAll(async () => {
    // Nobody plays the kubelets while Tenon does not act.
    plane = await startControlPlane({ controllerManagerArgs: ["--node-monitor-grace-period=1h"] });
    await plane.apply(crds());
    kubeconfig = await installChart(plane);
    tenon = await startTenon(plane, { kubeconfig });
    const pool = nodePool({
      types: ["m5.xlarge"],
      disruption: { consolidateAfter: "Never", budgets: [{ nodes: "100%" }] },
    });
    await plane.apply([nodeClass(), pool, deployment("web", 3, "3")]);
    await running(3);
    await eventually("the nodes are ready for all", async () =>
      (await all(NODES)).every(({ spec, metadata }) => !spec.taints && metadata.labels[names.INITIALIZED_LABEL]),
    );
    await tenon.stop("SIGTERM");
    for (const kind of [NODE_POOLS, EC2_NODE_CLASSES, NODE_CLAIMS, NODES]) {
      for (const { metadata } of await all(kind))
        await plane.api.patch(kind, metadata, { metadata: { annotations: KARPENTER_HASHES } });
    }
    inherited = await uids();
    karpenter = await startKarpenter();
  });
  afterAll(async () => {
    await karpenter?.();
    await plane?.stop();
  });

  test("a dry run beside it says what it would launch and save, and never tries to write", async () => {
    const consolidateAfter = (value) =>
      plane.api.patch(NODE_POOLS, { name: "default" }, { spec: { disruption: { consolidateAfter: value } } });
    const scaleWeb = (replicas) => plane.kubectl(["scale", "deployment/web", `--replicas=${replicas}`]);
    const args = ["--dry-run"];
    const dry = await startTenon(plane, { args, kubeconfig: await installChart(plane, { dryRun: true }, "tenon-dry") });
    await scaleWeb(4);
    expect(await dry.logged("would launch a node")).toMatchObject({ instanceType: "m5.xlarge", pods: 1 });

    await scaleWeb(3);
    await plane.api.patch(
      NODE_POOLS,
      { name: "default" },
      {
        spec: {
          template: {
            spec: { requirements: nodePool({ types: ["m5.xlarge", "c5a.xlarge"] }).spec.template.spec.requirements },
          },
        },
      },
    );
    await consolidateAfter("0s");
    expect((await dry.logged("would remove nodes")).savingPerHour).toBeGreaterThan(0);
    expect(metricValue(await dry.metrics(), "tenon_dry_run_saving_dollars_per_hour")).toBeGreaterThan(0);
    await consolidateAfter("Never");

    expect(await dry.stop("SIGTERM")).toBe(0);
    expect(auditedRequests(plane).some(({ account }) => account === "tenon-dry")).toBe(true);
    expect(writesOf("tenon-dry")).toEqual([]);
    expect(dry.logs().filter(({ level }) => level !== "INFO")).toEqual([]);
  });

  test("while it holds its Lease, Tenon writes nothing but its own", async () => {
    const before = writesOf("tenon").length;
    await plane.apply([deployment("more", 1, "3")]);
    tenon = await startTenon(plane, { kubeconfig });
    expect((await tenon.logged("refusing to act beside another autoscaler")).why).toContain(
      "kube-public/karpenter-leader-election",
    );
    await setTimeout(5000);
    expect(metricValue(await tenon.metrics(), "tenon_yielding")).toBe(1);
    expect(
      writesOf("tenon")
        .slice(before)
        .filter(({ path }) => !path.endsWith("/tenon-leader-election")),
    ).toEqual([]);
  });

  test("once it stops, Tenon adopts its nodes and replaces none, though the hashes differ", async () => {
    await karpenter();
    await running(4);
    await eventually("all carry Tenon's hashes", async () =>
      (await all(NODE_CLAIMS)).every(
        ({ metadata }) => metadata.annotations[names.NODE_POOL_HASH_VERSION_ANNOTATION] === names.HASH_VERSION,
      ),
    );
    await setTimeout(15_000);
    const claims = await all(NODE_CLAIMS);
    expect(await uids()).toEqual(expect.arrayContaining(inherited));
    expect(claims).toHaveLength(4);
    expect(
      claims.filter(({ metadata, status }) => metadata.deletionTimestamp || isTrue(status.conditions, "Drifted")),
    ).toEqual([]);
  });

  test("when it comes back, Tenon stops", async () => {
    karpenter = await startKarpenter();
    await tenon.logged("stopped acting");
    await karpenter();
    await plane.api.delete(LEASES, KARPENTER_LEASE);
  });

  test("the chart's uninstall hook waits for Tenon to stop, then leaves none of its taints", async () => {
    const theirs = { key: "example.com/theirs", effect: "NoSchedule" };
    const ours = [
      { key: names.STEERING_TAINT, value: "a", effect: "NoSchedule" },
      { key: names.LEAVING_TAINT, effect: "PreferNoSchedule" },
      { key: names.DISRUPTED_TAINT, effect: "NoSchedule" },
    ];
    const taints = async () => (await all(NODES)).map(({ spec }) => spec.taints);
    for (const { metadata } of await all(NODES))
      await plane.api.patch(NODES, metadata, { spec: { taints: [...ours, theirs] } });
    await plane.apply(await renderChart({ replicas: 0 }));
    const job = JSON.parse(await plane.kubectl(["get", "job/tenon-cleanup", "--namespace=kube-system", "-o", "json"]));
    const { containers, serviceAccountName } = job.spec.template.spec;
    const own = await plane.kubeconfigFor("kube-system", serviceAccountName);

    const cleanup = runProgram(process.execPath, [...TENON, ...containers[0].args, `--kubeconfig=${own}`]);
    await eventually("it watches the Leases", () =>
      auditedRequests(plane).some(({ account, verb }) => account === serviceAccountName && verb === "watch"),
    );
    await setTimeout(2000);
    expect(writesOf(serviceAccountName)).toEqual([]);
    await tenon.stop("SIGTERM");
    expect(await cleanup).toContain("removed tenon.sh/planned, tenon.sh/leaving, karpenter.sh/disrupted");
    expect(await taints()).toEqual([[theirs], [theirs], [theirs], [theirs]]);
    expect(forbiddenRequests(plane)).toEqual([]);
  });
});
