import { CONFIG_MAPS } from "../../src/api/core/kinds.ts";
import { keyOf } from "../../src/api/core/meta.ts";
import { customResourceDefinitions } from "../../src/api/crds.ts";
import { groupOf } from "../../src/api/kind.ts";
import { MANAGEMENT_POOL_KINDS } from "../../src/api/machine-pools.ts";
import { HOSTED_CLUSTERS, HOSTED_CONTROL_PLANES } from "../../src/api/openshift.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { systemClock as clock } from "../../src/runtime/clock.ts";
import { silentLog as log } from "../../src/runtime/log.ts";
import {
  CLUSTER,
  controlPlane,
  hostedCluster,
  LIMIT,
  machinePool,
  PLANE,
  runHyperShift,
} from "../openshift/hosting.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { programPath, ROOT, runProgram } from "./support/processes.ts";
import { installChart, startTenon, TENON } from "./support/tenon.ts";

function openCrd({ apiVersion, kind, plural }) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const version = { name: apiVersion.split("/")[1], served: true, storage: true, schema, subresources: { status: {} } };
  const group = groupOf(apiVersion);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: "Namespaced", versions: [version] },
  };
}

export function renderHostedChart(values = {}) {
  const hosted = { cluster: keyOf(CLUSTER), ...values.hosted };
  const all = { cloud: "simulated", image: { repository: "registry.invalid/tenon" }, ...values, hosted };
  const args = ["template", "tenon", `${ROOT}/chart`, `--namespace=${PLANE.namespace}`, "--values=-"];
  return runProgram(programPath("helm"), args, JSON.stringify(all));
}

async function prepare(management) {
  for (const { namespace } of [CLUSTER, PLANE]) await management.kubectl(["create", "namespace", namespace]);
  await management.apply([HOSTED_CLUSTERS, HOSTED_CONTROL_PLANES, ...MANAGEMENT_POOL_KINDS].map(openCrd));
  await management.apply([hostedCluster(), controlPlane(), machinePool("workers", 2)]);
  await management.api.patch(HOSTED_CLUSTERS, CLUSTER, { status: hostedCluster().status }, "status");
  await management.api.patch(HOSTED_CONTROL_PLANES, PLANE, { status: controlPlane().status }, "status");
  await management.apply(await renderHostedChart({ replicas: 0, limitConfigMap: keyOf(LIMIT) }));
  return management.kubeconfigFor(PLANE.namespace, "tenon");
}

/** Follows the simulated cloud's records, which hosted mode keeps in the management cluster. */
function followInstances(cluster) {
  const instances = { live: new Set(), peak: 0 };
  const scope = { namespace: PLANE.namespace, labelSelector: "tenon.sh/simulated-instance=live" };
  cluster.cache(CONFIG_MAPS, scope).listen((after, before) => {
    instances.live[after ? "add" : "delete"]((after ?? before).metadata.name);
    instances.peak = Math.max(instances.peak, instances.live.size);
  });
  return instances;
}

/** A management cluster and its guest, with a machine pool of two. Tenon gets only the chart's roles in each. */
export async function startHostedCluster() {
  const management = await startControlPlane({ scheduler: false, controllerManager: false });
  // The machine pool's nodes send no heartbeats.
  const guest = await startControlPlane({ controllerManagerArgs: ["--node-monitor-grace-period=1h"] }).catch(
    async (error) => {
      await management.stop();
      throw error;
    },
  );
  const stopping = new AbortController();
  const { signal } = stopping;
  let hyperShift;
  const stop = async () => {
    stopping.abort();
    await Promise.resolve(hyperShift).finally(() => Promise.all([guest.stop(), management.stop()]));
  };
  try {
    const managementKubeconfig = await prepare(management);
    await guest.apply(customResourceDefinitions("rosa"));
    const kubeconfig = await installChart(guest, { hosted: { guestAccountOnly: true } });
    const [own, theirs] = [management, guest].map(({ api }) => connectCluster(api, { clock, log, signal }));
    const state = { token: "first-token" };
    hyperShift = runHyperShift({ management: own, guest: theirs, clock, signal, state });
    const flags = (file) => [`--hosted-cluster=${keyOf(CLUSTER)}`, `--management-kubeconfig=${file}`];
    const args = [...flags(managementKubeconfig), `--limit-configmap=${keyOf(LIMIT)}`];
    return {
      ...{ management, guest, state, stop },
      instances: followInstances(own),
      startTenon: (...more) => startTenon(guest, { kubeconfig, args: [...args, ...more] }),
      cleanUp: () =>
        runProgram(process.execPath, [
          ...TENON,
          "cleanup",
          `--kubeconfig=${guest.kubeconfig}`,
          ...flags(management.kubeconfig),
        ]),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
