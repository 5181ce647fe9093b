import { conditionOf } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { decideDisruption } from "../decide/decide.ts";
import type { Provisioning } from "../model/decision.ts";
import type { Move } from "../model/move.ts";
import type { Launch } from "../model/schedule.ts";
import type { Context } from "./context.ts";
import { gauge, timeDecision } from "./metrics.ts";
import type { BatchWindow } from "./provision/batch.ts";
import { runProvisioning } from "./provision/provisioning.ts";
import { watch, workQueue } from "./watch.ts";

const REVIEW_DELAY_MILLIS = 30_000;

interface Intention {
  readonly message: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** Decides as the controller would and logs it, but calls neither the API server nor the cloud. */
export async function runDry(context: Context, window: BatchWindow): Promise<void> {
  // Resolving a class can create an instance profile, so one that no controller has resolved is taken on trust.
  watch(context, EC2_NODE_CLASSES, (nodeClass) => {
    if (!nodeClass || conditionOf(nodeClass.status?.conditions, "Ready")?.status === "False") return;
    const status = { ...nodeClass.status, conditions: [{ type: "Ready", status: "True" }] };
    context.view.store.put({ ...nodeClass, status } as Ec2NodeClassObject);
  });
  const announce = announcer(context);
  const provisioning = runProvisioning(context, window, async (_, decision) => announce(launchesOf(decision)));
  await Promise.all([provisioning, runDryDisruption(context)]);
}

function runDryDisruption(context: Context): Promise<void> {
  const { clock, metrics, view } = context;
  const announce = announcer(context);
  const help = "Dollars an hour that the moves which a dry run would start now would save.";
  const saving = gauge(metrics, "tenon_dry_run_saving_dollars_per_hour", help);
  const queue = workQueue(context, {
    name: "dry-run",
    async reconcile(): Promise<number> {
      const { moves, revisitAtMillis } = timeDecision(context, "disruption", () => decideDisruption(view.snapshot()));
      announce(moves.map(removalOf));
      saving.set(moves.reduce((sum, { savingPerHour }) => sum + savingPerHour, 0));
      return Math.max(revisitAtMillis, clock.nowMillis() + REVIEW_DELAY_MILLIS);
    },
  });
  view.onChange(() => queue.addAt("review", clock.nowMillis() + REVIEW_DELAY_MILLIS));
  queue.add("review");
  return queue.done;
}

/** Nothing is carried out, so the same decision comes again and again. Only what is new in it is logged. */
function announcer({ log }: Context): (intentions: readonly Intention[]) => void {
  let known = new Set<string>();
  return (intentions): void => {
    const byKey = new Map(intentions.map((each) => [JSON.stringify(each), each]));
    for (const [key, { fields, message }] of byKey) if (!known.has(key)) log.info({ dryRun: true, ...fields }, message);
    known = new Set(byKey.keys());
  };
}

function fieldsOf({ name, nodePool, instanceType, offering, pods }: Launch): Intention["fields"] {
  const { zone, capacityType, pricePerHour } = offering;
  return { name, nodePool, instanceType: instanceType.name, zone, capacityType, pricePerHour, pods: pods.length };
}

function launchesOf({ launches, scalings }: Provisioning): Intention[] {
  return [
    ...launches.map((each) => ({
      message: "would launch a node",
      fields: { reason: "provisioned", ...fieldsOf(each) },
    })),
    ...scalings.map((scaling) => ({ message: "would scale a machine pool", fields: { ...scaling } })),
  ];
}

function removalOf({ reason, message, victims, laterVictims, launches, savingPerHour }: Move): Intention {
  const nodes = [...victims, ...laterVictims];
  const fields = { reason, detail: message, nodes, replacements: launches.map(fieldsOf), savingPerHour };
  return { message: "would remove nodes", fields };
}
