import { type KubeObject, refOf } from "../../api/core/meta.ts";
import { REMOVED_MACHINES_ANNOTATION } from "../../api/machine-pools.ts";
import type { MachinePool } from "../../model/machine-pool.ts";
import type { Context } from "../context.ts";

export function objectOf(
  { cluster }: Context,
  pool: MachinePool,
): (KubeObject & { spec?: { replicas?: number } }) | undefined {
  return cluster.cache(pool.kind).get(refOf(pool.name));
}

/**
 * Sets the replicas, on condition that the pool is as the decision saw it. Rejects otherwise. `removedMachines` goes
 * into the same write, so that after a crash the count is never lowered twice for one Machine.
 */
export async function setReplicas(
  context: Context,
  pool: MachinePool,
  replicas: number,
  removedMachines: readonly string[],
  annotations: Readonly<Record<string, string>> = {},
): Promise<void> {
  const object = objectOf(context, pool);
  const current = context.view.snapshot().machinePools.find(({ name }) => name === pool.name);
  if (!object || current?.replicas !== pool.replicas)
    throw new Error(`${pool.kind.kind} ${pool.name} changed meanwhile`);
  const existing = removedMachines.filter((machine) => context.cluster.cache(pool.machineKind).get(refOf(machine)));
  const metadata = {
    resourceVersion: object.metadata.resourceVersion,
    annotations: { ...annotations, [REMOVED_MACHINES_ANNOTATION]: existing.join(",") || null },
  };
  await context.cluster.patch(pool.kind, refOf(pool.name), { metadata, spec: { replicas } });
}
