import { PODS } from "../../api/core/kinds.ts";
import type { Provisioning } from "../../model/decision.ts";
import type { Pod } from "../../model/pod.ts";
import type { Launch, Placement } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { launch } from "../launch.ts";
import { applyScalings } from "../machine-pools/scale-up.ts";
import { planPods } from "../steer/planned-pods.ts";

/** Rejects where part of the decision could not be carried out, so that it is made again. */
export async function applyProvisioning(
  context: Context,
  snapshot: Snapshot,
  { launches, placements, unschedulable, relaxations, scalings }: Provisioning,
): Promise<void> {
  const created = await launch(context, launches, { reason: "provisioned", replacement: isForLeavingPods });
  await keepRoom(context, snapshot, placements);
  for (const { name, pods, instanceType } of launches) {
    const claim = created.get(name);
    if (!claim) continue;
    const message = `Planned on NodeClaim/${claim.metadata.name}, a new ${instanceType.name}.`;
    for (const pod of pods) tell(context, pod, "Normal", "Nominated", message);
  }
  for (const { pod, node } of placements) tell(context, pod, "Normal", "Nominated", `There is room on ${node}.`);
  for (const { pod, message } of unschedulable) tell(context, pod, "Warning", "FailedScheduling", message);
  for (const { pod, dropped } of relaxations) {
    tell(context, pod, "Normal", "PreferenceDropped", `No node could meet: ${dropped.join("; ")}.`);
  }
  if (scalings.length > 0) await applyScalings(context, scalings);
  if (created.size < launches.length) {
    throw new Error(`${launches.length - created.size} of ${launches.length} planned NodeClaims were not created`);
  }
}

function isForLeavingPods({ pods }: Launch): boolean {
  return pods.length > 0 && pods.every(({ nodeName }) => nodeName !== undefined);
}

/** The scheduler cannot bind to a starting or steered node yet, so the place has to be written down. */
async function keepRoom(context: Context, snapshot: Snapshot, placements: readonly Placement[]): Promise<void> {
  if (placements.length === 0) return;
  const closed = snapshot.nodes.filter(({ phase, steered }) => phase === "Starting" || steered);
  const claimNames = new Map(closed.map(({ name, claim }) => [name, claim?.name]));
  const podsByClaim = new Map<string, string[]>();
  for (const { pod, node } of placements) {
    const claimName = claimNames.get(node);
    if (!claimName || pod.nodeName) continue;
    const podIds = podsByClaim.get(claimName) ?? [];
    podsByClaim.set(claimName, podIds);
    podIds.push(pod.id);
  }
  await concurrently(podsByClaim, 20, async ([nodeClaim, podIds]) => {
    await planPods(context, nodeClaim, podIds);
    context.log.info({ nodeClaim, pods: podIds.length }, "planned pending pods on a new node that has room");
  });
}

/** A pod that still runs on a leaving node is told nothing: the news is for the pod that replaces it. */
function tell(context: Context, pod: Pod, type: "Normal" | "Warning", reason: string, message: string): void {
  const object = pod.nodeName ? undefined : context.cluster.cache(PODS).get(pod);
  if (object) context.events.record(object, type, reason, message);
}
