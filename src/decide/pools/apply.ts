import type { Scaling } from "../../model/machine-pool.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { byName, deleting, withArrivals, withNodes } from "../disrupt/fork.ts";
import { isScalable, replicaOf } from "./as-node-pool.ts";

/** The cluster just after the replica counts changed: new machines are starting, and removed ones are deleting. */
export function withScalings(snapshot: Snapshot, scalings: readonly Scaling[]): Snapshot {
  return scalings.reduce(withScaling, snapshot);
}

function withScaling(snapshot: Snapshot, { pool: name, to, adds, removes }: Scaling): Snapshot {
  const pool = snapshot.machinePools.find((each) => each.name === name);
  if (!pool) return snapshot;
  const added = isScalable(pool) ? adds.map((machine) => replicaOf(pool, machine.name, snapshot.nowMillis)) : [];
  const failedMachines = pool.failedMachines.filter(
    (failed) => !removes.some(({ machine }) => machine === failed.machine),
  );
  // A pool that lost a machine to a failure is backed off from, for longer than any plan looks ahead.
  const backedOffUntilMillis = removes.some(({ failed }) => failed)
    ? Number.POSITIVE_INFINITY
    : pool.backedOffUntilMillis;
  const scaled = { ...pool, replicas: to, failedMachines, backedOffUntilMillis };
  const grown = {
    ...snapshot,
    machinePools: snapshot.machinePools.map((each) => (each === pool ? scaled : each)),
    nodes: [...snapshot.nodes, ...added].sort(byName),
  };
  const placements = [
    ...adds.flatMap(({ name: node, pods }) => pods.map((pod) => ({ pod, node }))),
    ...removes.flatMap((departure) => departure.placements),
  ];
  return withNodes(
    withArrivals(grown, { launches: [], placements }),
    new Set(removes.map(({ node }) => node)),
    deleting,
  );
}

/** One entry for each pool whose count ends up other than it began. */
export function netScalings(steps: readonly Scaling[]): Scaling[] {
  const net = new Map<string, Scaling>();
  for (const step of steps) {
    const { from, message, adds, removes } = net.get(step.pool) ?? { ...step, message: "", adds: [], removes: [] };
    const all = { adds: [...adds, ...step.adds], removes: [...removes, ...step.removes] };
    net.set(step.pool, { ...step, ...all, from, message: `${message} ${step.message}`.trim() });
  }
  return [...net.values()].filter(({ from, to }) => from !== to);
}
