import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { Interruption } from "../../cloud/cloud.ts";
import type { SoldOut } from "../../model/offering.ts";
import type { Context } from "../context.ts";
import { counter } from "../metrics.ts";
import { isLive, isOurs } from "../ownership.ts";
import { INTERRUPTED, removeClaim } from "./remove.ts";
import { bringDeadlineForward } from "./terminate/deadline.ts";

/** Karpenter's event reasons, and its names for the kinds in metrics. */
const NAMES: Readonly<Record<Interruption["kind"], { event: string; metric: string }>> = {
  Spot: { event: "SpotInterrupted", metric: "spot_interrupted" },
  Rebalance: { event: "SpotRebalanceRecommendation", metric: "rebalance_recommendation" },
  Maintenance: { event: "InstanceUnhealthy", metric: "scheduled_change" },
  Stopping: { event: "InstanceStopping", metric: "instance_stopped" },
  ReservationEnding: { event: "CapacityReservationInstanceInterrupted", metric: "capacity_reservation_interrupted" },
  Impaired: { event: "InstanceUnhealthy", metric: "instance_status_failure" },
};

/** Deleting the NodeClaim starts the drain, and has the provisioner buy room for its pods at the same moment. */
export function interruptionLoop(context: Context): Promise<void> {
  return context.cloud.run((notice) => handle(context, notice), context.signal);
}

async function handle(context: Context, notice: Interruption): Promise<void> {
  const { view, events, metrics, clock } = context;
  const { event, metric } = NAMES[notice.kind];
  const help = "Notices from the cloud about instances, by kind.";
  counter(metrics, "karpenter_interruption_received_messages_total", help, ["message_type"]).inc({
    message_type: metric,
  });
  const claim = await claimOf(context, notice.providerId);
  if (!claim) return;
  const node = view.nodeOf(claim);
  const type = notice.kind === "Rebalance" ? "Normal" : "Warning";
  for (const about of node ? [claim, node] : [claim]) events.record(about, type, event, notice.message);
  if (notice.kind === "Rebalance") return;

  // Before the deletion, or the replacement would be bought where this one was taken away.
  const soldOut = await soldOutBy(context, notice, claim);
  if (soldOut) view.markSoldOut([soldOut]);
  // The pods of a failed instance cannot shut down in good order, so nothing is gained by waiting for them.
  const current = notice.kind === "Impaired" ? await bringDeadlineForward(context, claim, clock.nowMillis()) : claim;
  if (!isLive(current)) return;
  const why = { reason: INTERRUPTED, metric, event: "TerminatingOnInterruption", message: notice.message };
  await removeClaim(context, current, why);
}

async function claimOf({ cluster, cloud }: Context, providerId: string): Promise<NodeClaimObject | undefined> {
  const claims = cluster.cache(NODE_CLAIMS);
  let claim = [...claims.all()].find(({ status }) => status?.providerID === providerId);
  if (!claim) {
    // The notice can overtake the reply to the launch.
    const name = (await cloud.get(providerId))?.claimName;
    claim = name === undefined ? undefined : claims.get({ name });
    if (claim?.status?.providerID && claim.status.providerID !== providerId) return undefined;
  }
  return claim && isOurs(claim.spec) ? claim : undefined;
}

async function soldOutBy(
  { cloud }: Context,
  { kind, providerId }: Interruption,
  { metadata: { labels = {} } }: NodeClaimObject,
): Promise<SoldOut | undefined> {
  if (kind === "ReservationEnding") {
    const reservationId = (await cloud.get(providerId))?.reservationId;
    return reservationId ? { reservationId } : undefined;
  }
  const [instanceType, zone] = [labels[INSTANCE_TYPE_LABEL], labels[ZONE_LABEL]];
  const wasSpot = kind === "Spot" && labels[CAPACITY_TYPE_LABEL] === "spot";
  return wasSpot && instanceType && zone ? { instanceType, zone, capacityType: "spot" } : undefined;
}
