// What a cluster on the real control plane has come to, and what `tenon plan` says that it should.

import { deepEqual } from "node:assert/strict";
import { CONFIG_MAPS, NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue, type KubeObject } from "../../src/api/core/meta.ts";
import type { NodeObject } from "../../src/api/core/node.ts";
import type { Kind } from "../../src/api/kind.ts";
import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, STEERING_TAINT, ZONE_LABEL } from "../../src/api/names.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import { isWorkload } from "../../src/control/pod-state.ts";
import { listAll } from "../../src/kube/list.ts";
import type { ControlPlane } from "./support/control-plane.ts";
import { eventually, type Process, runProgram } from "./support/processes.ts";
import { TENON } from "./support/tenon.ts";

const platform = ec2Platform();

export async function all<T extends KubeObject>(plane: ControlPlane, kind: Kind<T>): Promise<T[]> {
  return (await listAll(plane.api, kind)).items;
}

export function isSteered({ spec }: NodeObject): boolean {
  return spec?.taints?.some(({ key }) => key === STEERING_TAINT) ?? false;
}

function priceOf({ metadata: { name, labels = {} } }: NodeObject): number {
  const type = platform
    .instanceTypes(platform.defaultNodeClass)
    .find((each) => each.name === labels[INSTANCE_TYPE_LABEL]);
  const offering = type?.offerings.find(
    ({ zone, capacityType }) => zone === labels[ZONE_LABEL] && capacityType === labels[CAPACITY_TYPE_LABEL],
  );
  if (!offering) throw new Error(`Node ${name} has no price`);
  return offering.pricePerHour;
}

export async function fleetOf(plane: ControlPlane) {
  const records = { namespace: "kube-system", labelSelector: "tenon.sh/simulated-instance" };
  const [nodes, claims, instances] = await Promise.all([
    all(plane, NODES),
    all(plane, NODE_CLAIMS),
    listAll(plane.api, CONFIG_MAPS, records),
  ]);
  const hourlyCost = nodes.reduce((sum, node) => sum + priceOf(node), 0);
  return { nodes, claims, instancesEverStarted: instances.items.length, hourlyCost };
}

/** Waits until this many workload pods run, no other pod waits, and every node is ready and open. */
export async function settled(plane: ControlPlane, count: number, tenon: Process, seconds = 180): Promise<void> {
  const check = async (): Promise<boolean> => {
    const [claims, nodes] = await Promise.all([all(plane, NODE_CLAIMS), all(plane, NODES)]);
    const starting = claims.filter(({ status }) => !isTrue(status?.conditions, "Ready")).length;
    const steered = nodes.filter(isSteered).length;
    if (starting + steered > 0) throw new Error(`${starting} nodes are starting, and ${steered} are steered`);
    const pods = await all(plane, PODS);
    const waiting = pods.filter(({ metadata, status }) => metadata.deletionTimestamp || status?.phase !== "Running");
    const workloads = pods.filter(({ metadata }) => metadata.ownerReferences?.[0]?.kind !== "DaemonSet");
    if (waiting.length === 0 && workloads.length === count) return true;
    const names = waiting.slice(0, 5).map(({ metadata }) => metadata.name);
    throw new Error(`there are ${workloads.length} pods, and ${waiting.length} do not run: ${names}`);
  };
  await eventually(`${count} pods run`, check, { seconds, everyMillis: Math.max(500, count), needs: [tenon] });
}

/** Waits until each NodeClaim has one live instance and one Node, and each Node a workload pod. */
export async function nothingIsSpare(plane: ControlPlane, tenon: Process): Promise<void> {
  const check = async (): Promise<boolean> => {
    const instances = await listAll(plane.api, CONFIG_MAPS, { labelSelector: "tenon.sh/simulated-instance=live" });
    const [claims, nodes, pods] = await Promise.all([all(plane, NODE_CLAIMS), all(plane, NODES), all(plane, PODS)]);
    const ids = claims.map(({ status }) => status?.providerID).sort();
    deepEqual(instances.items.map(({ data }) => JSON.parse(data!.machine!).instance.providerId).sort(), ids);
    deepEqual(nodes.map(({ spec }) => spec?.providerID).sort(), ids);
    const used = new Set(pods.filter(isWorkload).map(({ spec }) => spec.nodeName));
    deepEqual([...used].sort(), nodes.map(({ metadata }) => metadata.name).sort());
    return true;
  };
  await eventually("no instance or node is spare", check, { seconds: 240, everyMillis: 500, needs: [tenon] });
}

/** Waits until the scheduler has given up on this many pods, so that Tenon will take them as one batch. */
export async function unschedulable(plane: ControlPlane, count: number): Promise<void> {
  const check = async (): Promise<boolean> => {
    const pods = await all(plane, PODS);
    return pods.filter(({ status }) => status?.conditions?.[0]?.reason === "Unschedulable").length >= count;
  };
  await eventually(`${count} pods are unschedulable`, check, { everyMillis: Math.max(500, count) });
}

export async function planned(objects: readonly object[]): Promise<{ nodes: number; hourlyCost: number }> {
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
  const { summary } = JSON.parse(
    await runProgram(process.execPath, [...TENON, "plan", "-f", "-", "-o", "json"], input),
  );
  return { nodes: summary.nodesAfter, hourlyCost: summary.hourlyCost };
}
