import { NODES } from "../../api/core/kinds.ts";
import type { KubeObject } from "../../api/core/meta.ts";
import { CAPACITY_TYPE_LABEL } from "../../api/names.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import type { Instance } from "../../cloud/cloud.ts";
import type { MergePatch } from "../../kube/api-server.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { isLive } from "../ownership.ts";
import { update } from "../writes.ts";

const RESERVATION_LABELS = "karpenter.k8s.aws/capacity-reservation-";

/** An instance runs on when its reservation ends, at the on-demand price. Its labels have to say so, or it looks free. */
export function relabelEndedReservations(context: Context, instances: readonly Instance[]): Promise<void> {
  const onDemand = new Set(instances.flatMap((each) => (each.capacityType === "on-demand" ? [each.providerId] : [])));
  const ended = [...context.cluster.cache(NODE_CLAIMS).all()].filter(
    (claim) => isLive(claim) && isReserved(claim) && onDemand.has(claim.status?.providerID ?? ""),
  );
  return concurrently(ended, 10, async (claim) => {
    const node = context.view.nodeOf(claim);
    // The NodeClaim comes last, since it is what brings us back here after a crash.
    if (node) await update(context, NODES, node, asOnDemand);
    await update(context, NODE_CLAIMS, claim, asOnDemand);
    context.log.info({ nodeClaim: claim.metadata.name, reason: "ReservationEnded" }, "a node is on-demand now");
  });
}

function isReserved({ metadata }: KubeObject): boolean {
  return metadata.labels?.[CAPACITY_TYPE_LABEL] === "reserved";
}

function asOnDemand(object: KubeObject): MergePatch | undefined {
  if (!isReserved(object)) return undefined;
  const stale = Object.keys(object.metadata.labels ?? {}).filter((key) => key.startsWith(RESERVATION_LABELS));
  const labels = { ...Object.fromEntries(stale.map((key) => [key, null])), [CAPACITY_TYPE_LABEL]: "on-demand" };
  return { metadata: { labels } };
}
