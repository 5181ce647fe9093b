import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { EVENTS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../src/api/ec2-node-class.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { NODE_OVERLAYS } from "../../src/api/node-overlay.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { deployment, requirement } from "../support/objects.ts";
import { all, fleetOf, nothingIsSpare, planned, settled, unschedulable } from "./fleet.ts";
import { generalPool, services } from "./services.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually, ROOT, runProgram } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installChart, installTenon, startTenon } from "./support/tenon.ts";

const UPSTREAM_CRDS = join(ROOT, "../shared/data/crds");
const WORKLOADS = join(ROOT, "../shared/bench/workloads.mjs");
/** A killed leader's Lease would hold up the next for 15 s. */
const args = ["--disable-leader-election"];

describeWithControlPlane("provisioning", () => {
  let plane;
  beforeEach(async () => {
    plane = await startControlPlane();
  });
  afterEach(() => plane?.stop());

  test("200 pods end up running on the planned fleet, though Tenon is killed twice on the way", async () => {
    const objects = [...generalPool(), ...services(200)];
    await installTenon(plane);
    await plane.apply(objects);
    await unschedulable(plane, 200);
    const killWhen = async (what, isTime) => {
      const doomed = await startTenon(plane, { args, awaitReady: false });
      const check = async () => (await all(plane, NODE_CLAIMS)).some(isTime);
      await eventually(what, check, { everyMillis: 10, needs: [doomed] });
      await doomed.stop();
    };
    await killWhen("an instance has started", ({ status }) => status?.providerID);
    await killWhen("a node has joined", ({ status }) => status?.nodeName);
    const tenon = await startTenon(plane, { args });
    await settled(plane, 200, tenon);

    const [fleet, plan] = await Promise.all([fleetOf(plane), planned(objects)]);
    const providerIds = fleet.claims.map(({ status }) => status.providerID).sort();
    expect(fleet.nodes.map(({ spec }) => spec.providerID).sort()).toEqual(providerIds);
    expect([fleet.nodes.length, fleet.instancesEverStarted]).toEqual([plan.nodes, plan.nodes]);
    expect(fleet.hourlyCost).toBeCloseTo(plan.hourlyCost, 3);
    await eventually(
      "the pool counts its nodes",
      async () => (await all(plane, NODE_POOLS))[0].status.nodes === plan.nodes,
    );
    expect(forbiddenRequests(plane)).toEqual([]);
  });

  test("the benchmark's 200 pods, applied to a running Tenon that is killed midway, all run", async ({ skip }) => {
    skip(!existsSync(WORKLOADS), `needs ${WORKLOADS}`);
    const doomed = await startTenon(plane, { args });
    const applied = plane.apply(await runProgram(process.execPath, [realpathSync(WORKLOADS), "services", "200"]));
    const isLaunching = async () => (await all(plane, NODE_CLAIMS)).length > 0;
    await eventually("launches have begun", isLaunching, { everyMillis: 10, needs: [doomed] });
    await Promise.all([doomed.stop(), applied]);
    const tenon = await startTenon(plane, { args });
    await settled(plane, 200, tenon);
    await nothingIsSpare(plane, tenon);
    expect(forbiddenRequests(plane)).toEqual([]);
  });

  test("Karpenter's own CRDs accept all that Tenon writes", async ({ skip }) => {
    skip(!existsSync(UPSTREAM_CRDS), `needs Karpenter's CRDs in ${UPSTREAM_CRDS}`);
    const files = readdirSync(UPSTREAM_CRDS).filter((name) => name.startsWith("karpenter."));
    await plane.apply(files.map((name) => readFileSync(join(UPSTREAM_CRDS, name), "utf8")).join("\n---\n"));
    const family = { ...requirement("karpenter.k8s.aws/instance-family", "Exists"), minValues: 3 };
    const pool = generalPool({
      capacityTypes: ["spot", "on-demand"],
      requirements: [family, requirement("karpenter.k8s.aws/instance-cpu", "Gt", "2"), requirement("team", "Exists")],
      template: { startupTaints: [{ key: "example.com/cni", effect: "NoSchedule" }], terminationGracePeriod: "1h" },
    });
    const spec = { requirements: [requirement("kubernetes.io/arch", "In", "arm64")], priceAdjustment: "+5%" };
    const overlay = { apiVersion: NODE_OVERLAYS.apiVersion, kind: "NodeOverlay", metadata: { name: "arm" }, spec };
    await plane.apply([...pool, overlay, ...services(30), deployment("huge", 1, "5000")]);
    const tenon = await startTenon(plane, { args, kubeconfig: await installChart(plane) });
    const reasons = async () => (await all(plane, EVENTS)).filter((e) => e.source?.component === "karpenter");
    await eventually("a pod is told why it waits", async () =>
      (await reasons()).some((e) => e.reason === "FailedScheduling"),
    );
    await plane.kubectl(["delete", "deployment", "huge"]);
    await settled(plane, 30, tenon);
    for (const kind of [NODE_POOLS, EC2_NODE_CLASSES, NODE_OVERLAYS]) {
      expect((await all(plane, kind)).map(({ status }) => isTrue(status.conditions, "Ready"))).toEqual([true]);
    }
    const complaints = tenon.logs().filter(({ message }) => /try again|could not/.test(message));
    expect(complaints).toEqual([]);
  });
});
