import { expect, onTestFinished, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { groupOf } from "../../src/api/kind.ts";
import { CLUSTER_AUTOSCALERS, MACHINE_AUTOSCALERS, MACHINE_SETS, MACHINES } from "../../src/api/machine-pools.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { exclusive } from "../limit/support.ts";
import { machineAutoscaler, machineSet, NAMESPACE, runMachineController } from "../machine-pools/support.ts";
import { clusterLimit } from "../support/objects.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installTenon, startTenon } from "./support/tenon.ts";

function openCrd({ apiVersion, kind, plural, namespaced }) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const version = { name: apiVersion.split("/")[1], served: true, storage: true, schema, subresources: { status: {} } };
  const group = groupOf(apiVersion);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: namespaced ? "Namespaced" : "Cluster", versions: [version] },
  };
}

describeWithControlPlane("machine pools", () => {
  test("a MachineSet goes from zero up to demand and back, inside its bounds and the cluster's limit", async () => {
    // The stand-in's nodes send no heartbeats, so the node controller has to be patient.
    const plane = await startControlPlane({ controllerManagerArgs: ["--node-monitor-grace-period=1h"] });
    const stop = new AbortController();
    onTestFinished(() => plane.stop());
    await plane.kubectl(["create", "namespace", NAMESPACE]);
    await plane.apply([MACHINE_SETS, MACHINES, MACHINE_AUTOSCALERS, CLUSTER_AUTOSCALERS].map(openCrd));
    await installTenon(plane, { machinePools: "scale" });
    const scaleDown = { enabled: true, unneededTime: "1s", delayAfterAdd: "1s" };
    const policy = {
      apiVersion: CLUSTER_AUTOSCALERS.apiVersion,
      kind: "ClusterAutoscaler",
      metadata: { name: "default" },
      spec: { scaleDown },
    };
    await plane.apply([
      policy,
      machineSet("workers", "m5.large", 0),
      machineAutoscaler("workers", 0, 4),
      clusterLimit(3),
      exclusive(6),
    ]);

    const cluster = connectCluster(plane.api, { clock: systemClock, log: silentLog, signal: stop.signal });
    const counts = [];
    cluster.cache(MACHINE_SETS).listen((after) => counts.push(after.spec.replicas));
    const machines = runMachineController({ cluster, clock: systemClock, signal: stop.signal, bootMillis: 1000 });
    onTestFinished(() => {
      stop.abort();
      return machines;
    });
    const tenon = await startTenon(plane, { args: ["--machine-pools=scale"] });
    const until = (what, check) => eventually(what, check, { seconds: 240, needs: [tenon] });
    const bound = async () => (await cluster.list(PODS)).filter(({ spec }) => spec.nodeName).length;

    await until("three pods have a node", async () => (await bound()) === 3);
    expect(Math.max(...counts)).toBe(3);
    await plane.apply([clusterLimit(50)]);
    await until("four pods have a node", async () => (await bound()) === 4);
    await plane.kubectl(["delete", "deployment", "solo", "--cascade=orphan"]);
    await plane.kubectl(["delete", "replicasets", "--all", "--cascade=orphan"]);
    await plane.kubectl(["delete", "pods", "--all", "--force"]);
    await until("the nodes are gone", async () => (await cluster.list(NODES)).length === 0);
    expect([Math.max(...counts), counts.at(-1)]).toEqual([4, 0]);
    expect(forbiddenRequests(plane)).toEqual([]);
  });
});
