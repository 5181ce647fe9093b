import type { NodeObject } from "../../api/core/node.ts";
import type { PodObject } from "../../api/core/pod.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import { amountOf, parseResources, subtractResources, sumResources } from "../../model/resources.ts";
import { podRequests } from "../../snapshot/requests.ts";
import { passedAtMillis } from "../claim/conditions.ts";
import type { Context } from "../context.ts";
import type { Roster } from "./roster.ts";

/** Twice the scheduler's longest back-off: a pod that it has not bound by then, it will not bind. */
export const QUIET_MILLIS = 20_000;
const BUSY_MILLIS = 60_000;
/** The scheduler binds about 50 pods a second by default. */
const MILLIS_PER_PLANNED_POD = 50;
const OTHER_NODES_MILLIS = 5 * 60_000;
export const LONGEST_WAIT_MILLIS = 10 * 60_000;

/** Tells whether a pod's requests fit in what the pods bound to the node have left. */
export function roomOn({ view }: Context, node: NodeObject): (pod: PodObject) => boolean {
  const bound = [...view.store.podsOn(node.metadata.name)].map(({ spec, status }) => podRequests(spec, status));
  const free = subtractResources(parseResources(node.status?.allocatable), sumResources(bound));
  return ({ spec }) => Object.entries(podRequests(spec)).every(([name, amount]) => amount <= amountOf(free, name));
}

/** Until when the pods that are planned on a ready node may stay unbound, before they are planned again. */
export function patienceEndsMillis(
  roster: Roster,
  claim: NodeClaimObject,
  waiting: readonly PodObject[],
  nowMillis: number,
): number {
  const since = Math.max(passedAtMillis(claim, "Initialized") ?? 0, roster.extendedAtMillis(claim.metadata.name));
  const busyMillis = Math.min(BUSY_MILLIS + roster.podCount() * MILLIS_PER_PLANNED_POD, LONGEST_WAIT_MILLIS);
  let quietSince = Math.max(since, roster.progressMillis());
  if (!waiting.some(dependsOnOtherPods)) return Math.min(quietSince + QUIET_MILLIS, since + busyMillis);
  // A spread cannot fill one zone while another's node is still starting.
  for (const other of roster.claims())
    quietSince = Math.max(quietSince, passedAtMillis(other, "Initialized") ?? nowMillis);
  return Math.min(quietSince + QUIET_MILLIS, since + Math.max(busyMillis, OTHER_NODES_MILLIS));
}

function dependsOnOtherPods({ spec }: PodObject): boolean {
  return (
    Boolean(spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length) ||
    (spec.topologySpreadConstraints ?? []).some(({ whenUnsatisfiable }) => whenUnsatisfiable === "DoNotSchedule")
  );
}
