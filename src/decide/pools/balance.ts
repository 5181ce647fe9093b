import { isDeepStrictEqual } from "node:util";
import { HOSTNAME_LABEL } from "../../model/names.ts";
import type { Pod } from "../../model/pod.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { misfitsOn } from "../fit/misfits.ts";
import { replicaOf, type ScalablePool } from "./as-node-pool.ts";

export interface NewMachine {
  readonly pool: ScalablePool;
  readonly pods: readonly Pod[];
}

/** Moves new machines between pools that differ only in where they are, so that those end up as even as they can. */
export function balanced(
  snapshot: Snapshot,
  pools: readonly ScalablePool[],
  machines: readonly NewMachine[],
): NewMachine[] {
  const sizes = new Map(pools.map((pool) => [pool, pool.replicas]));
  const sizeOf = (pool: ScalablePool): number => sizes.get(pool) ?? 0;
  const resize = (pool: ScalablePool, by: number): unknown => sizes.set(pool, sizeOf(pool) + by);
  for (const { pool } of machines) resize(pool, 1);
  return machines.map((machine) => {
    if (machine.pods.some(dependsOnNeighbours)) return machine;
    const [smallest] = pools
      .filter(
        (pool) => sizeOf(pool) < Math.min(pool.bounds.max, sizeOf(machine.pool) - 1) && isSimilar(pool, machine.pool),
      )
      .filter((pool) => holds(snapshot, pool, machine.pods))
      .sort((a, b) => sizeOf(a) - sizeOf(b));
    if (!smallest) return machine;
    resize(machine.pool, -1);
    resize(smallest, 1);
    return { ...machine, pool: smallest };
  });
}

function isSimilar({ template: a }: ScalablePool, { template: b }: ScalablePool): boolean {
  const essence = ({ instanceType: { name, capacity, offerings }, taints }: typeof a): unknown => [
    name,
    capacity.cpu,
    offerings[0]?.capacityType,
    taints,
  ];
  return isDeepStrictEqual(essence(a), essence(b));
}

/** Its zone was chosen together with those of other planned pods. */
function dependsOnNeighbours({ shape }: Pod): boolean {
  const preferred = [...shape.preferredAffinity, ...shape.preferredAntiAffinity].map(({ term }) => term);
  const terms = [...shape.spreads, ...shape.affinity, ...shape.antiAffinity, ...preferred];
  return shape.preferredNodeTerms.length > 0 || terms.some(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL);
}

function holds(snapshot: Snapshot, pool: ScalablePool, pods: readonly Pod[]): boolean {
  const node = replicaOf(pool, "new", snapshot.nowMillis);
  return pods.every((pod) => misfitsOn(snapshot, pod, node).length === 0);
}
