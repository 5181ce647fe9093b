import { CAPACITY_TYPE_LABEL } from "../../model/names.ts";
import type { PodShape } from "../../model/pod.ts";
import { satisfies } from "../../model/requirements.ts";
import type { Host } from "./host.ts";
import type { Misfit } from "./misfit.ts";

/** While planning, how a machine pool's new machine is bought. Its Node has no label for that, so no pod may see one. */
export const BOUGHT_AS_LABEL = "tenon.sh/bought-as";

/** Applies only to the nodes of NodePools and to new machines. kube-scheduler knows nothing of it. */
export function platformMisfit(shape: PodShape, host: Host): Misfit | undefined {
  if (shape.platformRequirements.length === 0) return undefined;
  const boughtAs = host.labels[BOUGHT_AS_LABEL];
  const labels = boughtAs ? { ...host.labels, [CAPACITY_TYPE_LABEL]: boughtAs } : host.labels;
  const unmet = shape.platformRequirements.find((requirement) => !satisfies(labels, requirement));
  return unmet && { rule: "Platform", unmet: [unmet] };
}
