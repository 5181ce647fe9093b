import type { PodShape } from "../../model/pod.ts";
import { blockingTaint } from "../../model/taints.ts";
import type { Host } from "./host.ts";
import type { Misfit } from "./misfit.ts";

export function taintMisfit(shape: PodShape, host: Host): Misfit | undefined {
  const taint = blockingTaint(shape.tolerations, host.taints);
  return taint && { rule: "Taint", taint };
}
