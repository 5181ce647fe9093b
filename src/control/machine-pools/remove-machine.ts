import { refOf, timestampOf } from "../../api/core/meta.ts";
import { groupOf } from "../../api/kind.ts";
import { BACKED_OFF_ANNOTATION } from "../../api/machine-pools.ts";
import type { MachinePool } from "../../model/machine-pool.ts";
import type { Context } from "../context.ts";
import { annotate } from "../writes.ts";
import { objectOf, setReplicas } from "./objects.ts";
import { countScaled } from "./scale-up.ts";

const FIRST_BACK_OFF_MILLIS = 5 * 60_000;
const LONG_BACK_OFF_MILLIS = 30 * 60_000;
/** Tells our mark from one that a person set. */
const MARK = "tenon";

async function mark(context: Context, { machineKind }: MachinePool, id: string, marked: boolean): Promise<boolean> {
  const machine = context.cluster.cache(machineKind).get(refOf(id));
  const key = `${groupOf(machineKind.apiVersion)}/delete-machine`;
  if (!machine || machine.metadata.deletionTimestamp) return false;
  if (!marked && machine.metadata.annotations?.[key] !== MARK) return true;
  return (await annotate(context, machineKind, machine, { [key]: marked ? MARK : null })) !== undefined;
}

/** Marks the Machine first: with the count lowered alone, the pool's controller would pick any. */
export async function removeMachine(
  context: Context,
  pool: MachinePool,
  machine: string,
  failed: boolean,
): Promise<void> {
  if (pool.removedMachines.includes(machine) || !(await mark(context, pool, machine, true))) return;
  const nowMillis = context.clock.nowMillis();
  const failedLately =
    nowMillis - pool.backedOffUntilMillis < LONG_BACK_OFF_MILLIS && nowMillis >= pool.backedOffUntilMillis;
  const untilMillis = Math.max(
    pool.backedOffUntilMillis,
    nowMillis + (failedLately ? LONG_BACK_OFF_MILLIS : FIRST_BACK_OFF_MILLIS),
  );
  const annotations = failed ? { [BACKED_OFF_ANNOTATION]: timestampOf(untilMillis) } : undefined;
  await setReplicas(context, pool, pool.replicas - 1, [...pool.removedMachines, machine], annotations);
  const problem = pool.failedMachines.find((each) => each.machine === machine)?.problem;
  const message = failed
    ? `Removed Machine ${machine}, and backed off until ${timestampOf(untilMillis)}: ${problem}`
    : `Removed Machine ${machine}, which was not needed`;
  context.log.info(
    { pool: pool.name, from: pool.replicas, to: pool.replicas - 1, reason: message },
    "scaled a machine pool down",
  );
  countScaled(context, pool.name, "down", 1);
  const object = objectOf(context, pool);
  if (object)
    context.events.record(object, failed ? "Warning" : "Normal", failed ? "MachineFailed" : "ScaledDown", message);
}

/** For a Machine that stays after all, as when somebody raised the count again before it was deleted. */
export async function keepMachine(context: Context, pool: MachinePool, machine: string): Promise<void> {
  await mark(context, pool, machine, false);
  if (!pool.removedMachines.includes(machine)) return;
  await setReplicas(
    context,
    pool,
    pool.replicas,
    pool.removedMachines.filter((each) => each !== machine),
  );
}
