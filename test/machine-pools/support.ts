import { NODES } from "../../src/api/core/kinds.ts";
import { timestampOf } from "../../src/api/core/meta.ts";
import { HOSTED_NODE_POOLS, MACHINE_SETS, MACHINES } from "../../src/api/machine-pools.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { NOW, node, ZONE_A } from "../support/objects.ts";

export const NAMESPACE = "openshift-machine-api";
const SET_LABEL = "machine.openshift.io/cluster-api-machineset";
const DELETE_MARK = "machine.openshift.io/delete-machine";

export function machineSet(name, type, replicas, { zone = ZONE_A, annotations, ...spec } = {}) {
  const labels = { [SET_LABEL]: name };
  const providerSpec = { value: { instanceType: type, placement: { availabilityZone: zone } } };
  return {
    apiVersion: MACHINE_SETS.apiVersion,
    kind: "MachineSet",
    metadata: { name, namespace: NAMESPACE, annotations },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { providerSpec, ...spec } },
    },
  };
}

export function machine(name, set, { status = { phase: "Provisioning" }, metadata, ...spec } = {}) {
  const meta = { name, namespace: NAMESPACE, labels: { [SET_LABEL]: set }, creationTimestamp: NOW, ...metadata };
  return { apiVersion: MACHINES.apiVersion, kind: "Machine", metadata: meta, spec, status };
}

/** A running Machine and its Node, both of this name. */
export function poolNode(name, set, type, options) {
  const joined = node(name, type, { pool: null, ...options });
  const { creationTimestamp } = joined.metadata;
  const status = { phase: "Running", nodeRef: { name } };
  return [joined, machine(name, set, { providerID: joined.spec.providerID, status, metadata: { creationTimestamp } })];
}

export const bounds = (min, max) => ({
  annotations: { "tenon.sh/min-replicas": `${min}`, "tenon.sh/max-replicas": `${max}` },
});

export function machineAutoscaler(name, minReplicas, maxReplicas) {
  const scaleTargetRef = { apiVersion: MACHINE_SETS.apiVersion, kind: "MachineSet", name };
  const metadata = { name, namespace: NAMESPACE };
  return {
    apiVersion: "autoscaling.openshift.io/v1beta1",
    kind: "MachineAutoscaler",
    metadata,
    spec: { minReplicas, maxReplicas, scaleTargetRef },
  };
}

export function hostedPool(name, instanceType, spec, annotations) {
  const metadata = { name, namespace: "clusters", annotations };
  return {
    apiVersion: HOSTED_NODE_POOLS.apiVersion,
    kind: "NodePool",
    metadata,
    spec: { clusterName: "shop", platform: { aws: { instanceType } }, ...spec },
  };
}

/**
 * Stands in for the Machine API's controllers, on any Cluster. It never drains, and without a marked Machine it deletes
 * the oldest, so that a careless scale-down shows.
 */
export async function runMachineController({ cluster, clock, signal, bootMillis = 30_000, fails = () => false }) {
  let made = 0;

  async function boot(set, { metadata }) {
    const { instanceType, placement } = set.spec.template.spec.providerSpec.value;
    const { name } = metadata;
    if (fails(set.metadata.name)) {
      await cluster.patch(
        MACHINES,
        metadata,
        { status: { phase: "Failed", errorMessage: "InsufficientInstanceCapacity" } },
        "status",
      );
      return;
    }
    const providerID = `aws:///${placement.availabilityZone}/${name}`;
    const creationTimestamp = timestampOf(clock.nowMillis());
    await cluster.patch(MACHINES, metadata, { spec: { providerID } });
    await cluster.create(
      NODES,
      node(name, instanceType, {
        pool: null,
        zone: placement.availabilityZone,
        providerID,
        metadata: { creationTimestamp },
      }),
    );
    await cluster.patch(MACHINES, metadata, { status: { phase: "Running", nodeRef: { name } } }, "status");
  }

  async function reconcile(set) {
    const own = await cluster.list(MACHINES, { labelSelector: `${SET_LABEL}=${set.metadata.name}` });
    for (let count = own.length; count < set.spec.replicas; count++) {
      const { status: _, ...wanted } = machine(`${set.metadata.name}-${++made}`, set.metadata.name, {
        metadata: { creationTimestamp: undefined },
      });
      await cluster.create(MACHINES, wanted);
    }
    const isMarked = ({ metadata }) => Number(metadata.annotations?.[DELETE_MARK] !== undefined);
    const inOrder = own.toSorted((a, b) => isMarked(b) - isMarked(a));
    for (const { metadata } of inOrder.splice(0, Math.max(0, own.length - set.spec.replicas))) {
      await cluster.delete(NODES, { name: metadata.name });
      await cluster.delete(MACHINES, metadata);
    }
    for (const each of inOrder) {
      const due = Date.parse(each.metadata.creationTimestamp) + bootMillis <= clock.nowMillis();
      if (due && !["Running", "Failed"].includes(each.status?.phase)) await boot(set, each);
    }
  }

  while (!signal.aborted) {
    for (const set of await cluster.list(MACHINE_SETS)) await reconcile(set);
    await sleep(clock, Math.min(bootMillis, 5000), signal);
  }
}
