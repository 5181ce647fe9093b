import type { PodShape } from "../../model/pod.ts";
import { satisfies } from "../../model/requirements.ts";
import type { Host } from "./host.ts";
import type { Misfit } from "./misfit.ts";

/** Applies only to the nodes of NodePools. kube-scheduler knows nothing of it. */
export function platformMisfit(shape: PodShape, host: Host): Misfit | undefined {
  const unmet = shape.platformRequirements.find((requirement) => !satisfies(host.labels, requirement));
  return unmet && { rule: "Platform", unmet: [unmet] };
}
