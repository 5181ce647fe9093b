import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { NODE_OVERLAYS, type NodeOverlayObject, nodeOverlaySchema } from "../../api/node-overlay.ts";
import { NODE_POOLS } from "../../api/node-pool.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../context.ts";
import { watch, workQueue } from "../watch.ts";
import { setConditions } from "../writes.ts";
import { problemWith, readiness, validation, warningAbout } from "./validate.ts";

/** Says on each NodeOverlay whether it is applied. One can clash with another, so all are looked at together. */
export function runNodeOverlayStatus(context: Context): Promise<void> {
  const queue = workQueue(context, {
    name: "nodeoverlay-status",
    async reconcile(): Promise<undefined> {
      const overlays = [...context.cluster.cache(NODE_OVERLAYS).all()];
      await concurrently(overlays, 4, (overlay) => report(context, overlay));
    },
  });
  const review = (): void => queue.add("all");
  watch(context, NODE_OVERLAYS, review);
  watch(context, NODE_POOLS, review);
  watch(context, EC2_NODE_CLASSES, review);
  return queue.done;
}

function report(context: Context, overlay: NodeOverlayObject): Promise<unknown> {
  const invalid = problemWith(nodeOverlaySchema, overlay);
  const problem = invalid ?? warningAbout(context, overlay);
  const valid = validation(problem, invalid ? "RuntimeValidation" : "Conflict");
  return setConditions(context, NODE_OVERLAYS, overlay, [valid, readiness([valid])]);
}
