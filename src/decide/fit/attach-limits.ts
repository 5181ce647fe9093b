import type { Pod } from "../../model/pod.ts";
import type { Resources } from "../../model/resources.ts";
import type { Misfit } from "./misfit.ts";

/** The names of the pods' volumes, by CSI driver. A volume that pods share is attached once. */
export function attachedVolumes(pods: readonly Pod[]): Map<string, Set<string>> {
  const byDriver = new Map<string, Set<string>>();
  for (const pod of pods) {
    for (const { driver, name } of pod.volumes) {
      if (driver !== undefined) byDriver.set(driver, (byDriver.get(driver) ?? new Set<string>()).add(name));
    }
  }
  return byDriver;
}

export function attachLimitOf(limits: Resources, driver: string): number {
  const limit = limits[driver];
  return typeof limit === "number" ? limit : Number.POSITIVE_INFINITY;
}

export function attachLimitMisfit(pod: Pod, limits: Resources, neighbours: readonly Pod[]): Misfit | undefined {
  if (pod.volumes.length === 0) return undefined;
  const before = attachedVolumes(neighbours);
  for (const [driver, { size }] of attachedVolumes([...neighbours, pod])) {
    const limit = attachLimitOf(limits, driver);
    if (size > limit && size > (before.get(driver)?.size ?? 0)) return { rule: "AttachLimit", driver, limit };
  }
  return undefined;
}
