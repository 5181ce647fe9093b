import { labelsOfTemplate, type Scaling } from "../../model/machine-pool.ts";
import type { Pod } from "../../model/pod.ts";
import type { Schedule } from "../../model/schedule.ts";
import type { Settings } from "../../model/settings.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { counted } from "../disrupt/hold.ts";
import { afterCharging, allowancesOf, exceededBy } from "../limit/allowances.ts";
import { schedule } from "../schedule.ts";
import { asNodePool, isScalable, maximumOf, replicaName, type ScalablePool } from "./as-node-pool.ts";
import { balanced, type NewMachine } from "./balance.ts";

const unsteered = new WeakMap<Settings, Settings>();

/** Whether Tenon is the pools' autoscaler now. */
export function scalesPools({ settings, machinePools }: Snapshot): boolean {
  return settings.machinePools === "scale" && machinePools.every(({ policy }) => policy.rival === undefined);
}

function isFailing(pool: ScalablePool, nowMillis: number): boolean {
  return pool.failedMachines.length > 0 || nowMillis < pool.backedOffUntilMillis;
}

/** Where these pods would go if only these pools could grow. */
export function scheduleOnPools(snapshot: Snapshot, pools: readonly ScalablePool[], pods: readonly Pod[]): Schedule {
  // Tenon does not register these nodes, so it cannot keep them for their pods.
  const settings = unsteered.get(snapshot.settings) ?? { ...snapshot.settings, steering: false };
  unsteered.set(snapshot.settings, settings);
  const onPools = { ...snapshot, settings, nodePools: pools.map(asNodePool) };
  const allowances = [...(scalesPools(snapshot) ? allowancesOf(onPools) : []), ...pools.map(maximumOf)];
  const first = schedule(onPools, { pods, allowances });
  if (first.relaxations.length === 0 || snapshot.nodePools.length === 0) return first;
  // A NodePool may meet the preferences that no machine pool does.
  const relaxed = new Set(first.relaxations.map(({ pod }) => pod));
  return schedule(onPools, { pods: pods.filter((pod) => !relaxed.has(pod)), allowances });
}

export function growablePools({ machinePools, nowMillis }: Snapshot): ScalablePool[] {
  return machinePools
    .filter(isScalable)
    .filter((pool) => pool.replicas < pool.bounds.max && !isFailing(pool, nowMillis));
}

export function scalingsFor(snapshot: Snapshot, pools: readonly ScalablePool[], { launches }: Schedule): Scaling[] {
  const planned = launches.flatMap(({ nodePool, pods }) => {
    const pool = pools.find(({ name }) => name === nodePool);
    return pool ? [{ pool, pods }] : [];
  });
  // A quota may tell similar pools apart, and the gate would then refuse the same machine on every pass.
  const forPods = snapshot.capacityQuotas.length > 0 ? planned : balanced(snapshot, pools, planned);
  const machines = [...forPods, ...upToMinimum(snapshot, pools, forPods)];
  return pools.flatMap((pool) => {
    const own = machines.filter((machine) => machine.pool === pool);
    if (own.length === 0) return [];
    const adds = own.map(({ pods }, index) => ({ name: replicaName(pool, pool.replicas + index + 1), pods }));
    const pods = own.reduce((sum, machine) => sum + machine.pods.length, 0);
    const why = pods > 0 ? `for ${counted(pods, "pending pod")}` : `to reach its minimum of ${pool.bounds.min}`;
    const message = `${pool.kind.kind} ${pool.name} gets ${own.length} more ${pool.template.instanceType.name}, ${why}.`;
    return [{ pool: pool.name, from: pool.replicas, to: pool.replicas + own.length, message, adds, removes: [] }];
  });
}

function upToMinimum(snapshot: Snapshot, pools: readonly ScalablePool[], planned: readonly NewMachine[]): NewMachine[] {
  const chargeOf = ({ template }: ScalablePool): Parameters<typeof afterCharging>[1] => ({
    labels: labelsOfTemplate(template),
    capacity: template.instanceType.capacity,
  });
  let allowances = planned.map(({ pool }) => chargeOf(pool)).reduce(afterCharging, allowancesOf(snapshot));
  const added: NewMachine[] = [];
  for (const pool of pools) {
    const size = pool.replicas + planned.filter((machine) => machine.pool === pool).length;
    for (let missing = pool.bounds.min - size; missing > 0 && !exceededBy(allowances, chargeOf(pool)); missing--) {
      allowances = afterCharging(allowances, chargeOf(pool));
      added.push({ pool, pods: [] });
    }
  }
  return added;
}
