import { NODES } from "../../api/core/kinds.ts";
import { NODE_POOL_LABEL } from "../../api/names.ts";
import { NODE_CLAIMS } from "../../api/node-claim.ts";
import { HOSTED_CONTROL_PLANES, type NodeCounts } from "../../api/openshift.ts";
import { scaledQuantity } from "../../api/quantity.ts";
import type { Context } from "../../control/context.ts";
import { watch, workQueue } from "../../control/watch.ts";
import { annotate, mapPatch, update } from "../../control/writes.ts";
import type { Hosting } from "./hosting.ts";

export const COUNTS_ANNOTATION = "tenon.sh/node-counts";
/** Each write has HyperShift reconcile the whole control plane. */
const PAUSE_MILLIS = 5000;

function countsOf({ cluster, view }: Context): NodeCounts {
  const claims = [...cluster.cache(NODE_CLAIMS).all()];
  const nodes = [...cluster.cache(NODES).all()].filter(({ metadata }) => metadata.labels?.[NODE_POOL_LABEL]);
  const cpus = claims.map((claim) => (view.nodeOf(claim) && scaledQuantity(claim.status?.capacity?.cpu ?? 0, 0)) ?? 0);
  return { nodeCount: nodes.length, nodeClaimCount: claims.length, vcpus: cpus.reduce((sum, each) => sum + each, 0) };
}

/** Tells the hosted control plane how many nodes and vCPUs the NodePools have. */
export function reportCounts(context: Context, hosting: Hosting): Promise<void> {
  const writer = { ...context, cluster: hosting.management };

  async function reconcile(): Promise<undefined> {
    const plane = hosting.plane();
    if (!plane) return;
    const counts = countsOf(context);
    // Unless AutoNode is on, HyperShift clears the status field as fast as it is written.
    const hasField = plane.spec?.autoNode?.provisionerConfig?.name === "Karpenter";
    const note = { [COUNTS_ANNOTATION]: hasField ? null : JSON.stringify(counts) };
    const noted = await annotate(writer, HOSTED_CONTROL_PLANES, plane, note);
    if (!noted || !hasField || hosting.hasKarpenterOperator()) return;
    await update(
      writer,
      HOSTED_CONTROL_PLANES,
      noted,
      ({ status }) =>
        mapPatch({ ...status?.autoNode }, { ...status?.autoNode, ...counts }) && { status: { autoNode: counts } },
      "status",
    );
  }

  const queue = workQueue(context, { name: "hosted-counts", reconcile });
  const soon = (): void => queue.addAt("counts", context.clock.nowMillis() + PAUSE_MILLIS);
  watch(context, NODES, soon);
  watch(context, NODE_CLAIMS, soon);
  hosting.onChange(soon, context.signal);
  return queue.done;
}
