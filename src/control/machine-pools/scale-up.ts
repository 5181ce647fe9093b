import { hasStatus } from "../../kube/api-server.ts";
import { labelsOfTemplate, type Scaling } from "../../model/machine-pool.ts";
import { randomSuffix } from "../../runtime/random.ts";
import type { Context } from "../context.ts";
import { counter } from "../metrics.ts";
import { objectOf, setReplicas } from "./objects.ts";

export function countScaled({ metrics }: Context, pool: string, direction: "up" | "down", machines: number): void {
  const help = "Replicas that Tenon added to or took from machine pools.";
  counter(metrics, "tenon_machine_pool_scaled_total", help, ["pool", "direction"]).inc({ pool, direction }, machines);
}

/** Raises replica counts, as far as the gate gives slots. */
export async function applyScalings(context: Context, scalings: readonly Scaling[]): Promise<void> {
  for (const scaling of scalings) await scaleUp(context, scaling);
}

async function scaleUp(context: Context, { pool: name, from, adds, message }: Scaling): Promise<void> {
  const { gate, log, events, random } = context;
  const pool = context.view.snapshot().machinePools.find((each) => each.name === name);
  if (!pool?.template || pool.replicas !== from) return;
  const slot = {
    labels: labelsOfTemplate(pool.template),
    capacity: pool.template.instanceType.capacity,
    replacement: false,
  };
  const slots = [
    ...(await gate.reserve(adds.map((each) => ({ ...slot, name: `${each.name}-${randomSuffix(random)}` })))),
  ];
  if (slots.length === 0) return;
  const to = from + slots.length;
  try {
    await setReplicas(context, pool, to, pool.removedMachines);
  } catch (error) {
    // Without a reply the replicas may have been raised, and the watch may not show it yet.
    if (!hasStatus(error, 0, 500, 502, 503, 504)) await gate.release(slots);
    throw error;
  }
  // From here on the replica count holds the slots.
  await gate.release(slots);
  log.info({ pool: name, from, to, reason: message }, "scaled a machine pool up");
  countScaled(context, name, "up", slots.length);
  const object = objectOf(context, pool);
  if (object) events.record(object, "Normal", "ScaledUp", message);
}
