import { afterEach, beforeEach, expect, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { daemonSet, deployment } from "../support/objects.ts";
import { all, fleetOf, isSteered, settled, unschedulable } from "./fleet.ts";
import { generalPool, services } from "./services.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { installTenon, metricValue, startTenon } from "./support/tenon.ts";

/** Without a Lease to wait for, and with a batch that outlasts the pauses of a busy machine. */
const args = ["--disable-leader-election", "--batch-idle-duration=2s"];

const FROZEN_PODS = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: frozen-tolerations }
spec:
  matchConstraints:
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods] }]
  validations: [{ expression: "object.spec.tolerations == oldObject.spec.tolerations" }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: frozen-tolerations }
spec: { policyName: frozen-tolerations, validationActions: [Deny] }
`;

const fallbacks = async (tenon, reason) =>
  metricValue(await tenon.metrics(), "tenon_steering_fallbacks_total", reason ? { reason } : {}) ?? 0;

describeWithControlPlane("steering", () => {
  let plane;
  beforeEach(async () => {
    plane = await startControlPlane();
    await installTenon(plane);
  });
  afterEach(() => plane?.stop());

  test("holds in a half-full cluster and through a rolling update, beside a DaemonSet that it keeps off", async () => {
    const first = services(80, "first");
    await plane.apply([...generalPool(), daemonSet("logs", "200m"), ...first]);
    await unschedulable(plane, 80);
    const tenon = await startTenon(plane, { args });
    await settled(plane, 80, tenon);

    const halved = first.map((each) => ({
      ...each,
      spec: { ...each.spec, replicas: Math.ceil(each.spec.replicas / 2) },
    }));
    const kept = halved.reduce((sum, { spec }) => sum + spec.replicas, 0);
    await plane.apply(halved);
    await settled(plane, kept, tenon);
    const halfFull = await fleetOf(plane);
    await plane.apply(services(120, "second"));
    await settled(plane, kept + 120, tenon);
    const full = await fleetOf(plane);
    expect(full.nodes.length).toBeGreaterThan(halfFull.nodes.length);
    expect(await fallbacks(tenon)).toBe(0);

    await plane.kubectl(["rollout", "restart", "deployment"]);
    await plane.kubectl(["rollout", "status", "deployment", "--timeout=200s"]);
    await settled(plane, kept + 120, tenon);
    const rolled = await fleetOf(plane);
    const costs = [halfFull, full, rolled].map(({ hourlyCost }) => hourlyCost.toFixed(2));
    console.log(`dollars an hour when half full, full and after the rollout: ${costs.join(", ")}`);
    // Each Deployment surges by a quarter, rounded up, and the room that its old pods free is in pieces.
    expect(rolled.hourlyCost).toBeLessThan(full.hourlyCost * 1.75);
    const daemons = (await all(plane, PODS)).filter(({ metadata }) => metadata.labels.app === "logs");
    expect(daemons).toHaveLength(rolled.nodes.length);
  });

  test("gives way to an admission policy that denies the patch, and every pod still runs", async () => {
    await plane.apply(FROZEN_PODS);
    await plane.apply([...generalPool(), ...services(100)]);
    await unschedulable(plane, 100);
    const tenon = await startTenon(plane, { args });
    await settled(plane, 100, tenon);
    expect(await fallbacks(tenon, "PatchRefused")).toBeGreaterThan(0);
    expect(tenon.logs().filter(({ steered }) => steered)).toEqual([]);
  });

  test("suspends itself without the right to patch pods", async () => {
    const ours = ["get", "clusterroles", "--selector=app.kubernetes.io/instance=tenon", "-o", "json"];
    const roles = JSON.parse(await plane.kubectl(ours));
    for (const role of roles.items) {
      role.rules = role.rules.flatMap((rule) =>
        rule.resources.map((resource) => ({
          ...rule,
          resources: [resource],
          verbs: rule.verbs.map((verb) => (resource === "pods" && verb === "patch" ? "get" : verb)),
        })),
      );
    }
    await plane.kubectl(["replace", "-f", "-"], JSON.stringify(roles));
    await plane.apply([...generalPool(), deployment("web", 1, "1")]);
    const tenon = await startTenon(plane, { args });
    await settled(plane, 1, tenon);
    await tenon.logged("steering is suspended, so plans leave slack");
  });

  test("spares a node that needs a DaemonSet which does not tolerate the taint", async () => {
    const cni = { key: "example.com/cni", effect: "NoSchedule" };
    const daemon = daemonSet("cni", "100m", { tolerations: [{ ...cni, operator: "Exists" }] });
    await plane.apply([...generalPool({ template: { startupTaints: [cni] } }), daemon, deployment("web", 3, "500m")]);
    const tenon = await startTenon(plane, { args });
    await settled(plane, 3, tenon);
    await eventually("its pod runs", async () =>
      (await all(plane, PODS)).some(
        ({ metadata, status }) => metadata.labels.app === "cni" && status.phase === "Running",
      ),
    );
    expect(await fallbacks(tenon, "DaemonSetNeeded")).toBeGreaterThan(0);
    expect(tenon.logs().filter(({ steered }) => steered)).toEqual([]);
  });

  test("leaves no taint when Tenon is killed with one on and the planned pods go meanwhile", async () => {
    const template = { startupTaints: [{ key: "example.com/cni", effect: "NoSchedule" }] };
    await plane.apply([...generalPool({ template }), deployment("gone", 3, "500m")]);
    const doomed = await startTenon(plane, { args });
    await eventually("a node is steered", async () => (await all(plane, NODES)).some(isSteered), { everyMillis: 10 });
    await doomed.stop();
    expect((await all(plane, NODES)).map(isSteered)).toEqual([true]);
    await plane.kubectl(["delete", "deployment", "gone"]);
    await plane.apply([deployment("next", 1, "500m")]);
    await settled(plane, 1, await startTenon(plane, { args }));
    expect((await fleetOf(plane)).instancesEverStarted).toBe(1);
  });
});
