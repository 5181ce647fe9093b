import { CLUSTER_LIMITS } from "../../src/api/cluster-limit.ts";
import { CONFIG_MAPS, NODES } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { runController } from "../../src/control/controller.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { guardWrites } from "../../src/kube/guard-writes.ts";
import { Authority } from "../../src/operate/authority.ts";
import { guardCloud } from "../../src/operate/guard-cloud.ts";
import { unlessAborted } from "../../src/runtime/signals.ts";
import { SNAPSHOT_KINDS } from "../../src/snapshot/create-store.ts";
import { apart, deployment, node, pod } from "../support/objects.ts";

/** Each replica needs a node of its own. */
export const exclusive = (replicas, app = "solo", spec = {}) =>
  deployment(app, replicas, "500m", { ...apart(app), ...spec });

/** Somebody else's node, which none of the tests' pods can use. */
export const foreignNode = (name) =>
  node(name, "m5.large", { pool: null, taints: [{ key: "theirs", effect: "NoSchedule" }] });

export const fullNode = (name, options) => [
  node(name, "m5.large", options),
  pod(`filler-${name}`, "1900m", { nodeName: name }),
];

export const limitText = (maxNodes, field = "maxNodes") =>
  `apiVersion: tenon.sh/v1alpha1\nkind: ClusterLimit\nmetadata: {name: default}\nspec: {${field}: ${maxNodes}}\n`;

export const limitConfigMap = (text) => ({
  apiVersion: CONFIG_MAPS.apiVersion,
  kind: CONFIG_MAPS.kind,
  metadata: { namespace: "kube-system", name: "limit" },
  data: { "limit.yaml": text },
});

export const limitStatus = (world) => world.all(CLUSTER_LIMITS)[0]?.status;

/** The truth, whatever any cache says: each Node, NodeClaim and instance, one machine counted once. */
export function machinesOf(world) {
  const claimOfInstance = new Map(world.instances().map(({ providerId, claimName }) => [providerId, claimName]));
  const machines = new Set(claimOfInstance.keys());
  const launched = new Set(claimOfInstance.values());
  for (const { spec, metadata } of world.all(NODES)) machines.add(spec.providerID ?? metadata.name);
  for (const { status, metadata } of world.all(NODE_CLAIMS)) {
    if (!launched.has(metadata.name)) machines.add(status?.providerID ?? metadata.name);
  }
  return machines;
}

/** Follows the most machines that there ever were. */
export function peakOf(world) {
  const peak = { machines: machinesOf(world).size };
  const look = () => {
    peak.machines = Math.max(peak.machines, machinesOf(world).size);
  };
  for (const kind of [NODES, NODE_CLAIMS]) world.api.store.listen(kind, (after, before) => after && !before && look());
  return peak;
}

export const LEASE = { namespace: "kube-system", name: "tenon" };

/** The controller as `tenon run` has it: elected, fenced on its Lease, and with caches that outlast a term. */
export async function elected({ api, cloud, ...given }) {
  const { clock, log, signal, metrics, random } = given;
  const authority = new Authority();
  const cluster = connectCluster(guardWrites(api, authority.objection), { clock, log, signal });
  await unlessAborted(Promise.all(SNAPSHOT_KINDS.map((kind) => cluster.cache(kind).synced)), signal);
  const election = { api, lease: LEASE, identity: `${random()}` };
  await authority.run({ clock, log, signal, rivals: [], election }, (term) =>
    runController({ ...given, cluster, cloud: guardCloud(cloud, metrics, authority.objection), signal: term }),
  );
}
