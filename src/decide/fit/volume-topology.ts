import type { Pod } from "../../model/pod.ts";
import type { Host } from "./host.ts";
import type { Misfit } from "./misfit.ts";
import { unmetTerms } from "./node-affinity.ts";

export function volumeTopologyMisfit(pod: Pod, host: Host): Misfit | undefined {
  for (const volume of pod.volumes) {
    const unmet = unmetTerms(volume.nodeTerms, host);
    if (unmet) return { rule: "VolumeTopology", volume: volume.name, unmet };
  }
  return undefined;
}
