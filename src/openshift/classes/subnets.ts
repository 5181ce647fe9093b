import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import type { Context } from "../../control/context.ts";
import { watch, workQueue } from "../../control/watch.ts";
import { ensure } from "../ensure.ts";
import type { Hosting } from "../hosted/hosting.ts";

/** HyperShift adds these subnets to a private cluster's PrivateLink endpoint, through which nodes reach the API. */
export function publishSubnets(context: Context, hosting: Hosting): Promise<void> {
  const { management, namespace } = hosting;
  const metadata = {
    namespace,
    name: "karpenter-subnets",
    labels: { "hypershift.openshift.io/managed-by": "karpenter" },
  };
  let published: string | undefined;

  async function reconcile(): Promise<undefined> {
    const classes = [...context.cluster.cache(EC2_NODE_CLASSES).all()];
    const ids = classes.flatMap(({ status }) => status?.subnets?.map(({ id }) => id) ?? []);
    const subnetIDs = JSON.stringify([...new Set(ids)].sort());
    if (hosting.hasKarpenterOperator()) published = undefined;
    else if (ids.length > 0 && subnetIDs !== published) {
      await ensure(management, CONFIG_MAPS, await management.get(CONFIG_MAPS, metadata), {
        metadata,
        data: { subnetIDs },
      });
      published = subnetIDs;
    }
  }

  const queue = workQueue(context, { name: "hosted-subnets", reconcile });
  watch(context, EC2_NODE_CLASSES, () => queue.add("subnets"));
  hosting.onChange(() => queue.add("subnets"), context.signal);
  return queue.done;
}
