import type { Pod } from "../../model/pod.ts";
import { amountOf, type Resources, subtractResources, sumResources } from "../../model/resources.ts";
import type { Misfit } from "./misfit.ts";

export function resourceMisfits(pod: Pod, allocatable: Resources, neighbours: readonly Pod[]): Misfit[] {
  const left = subtractResources(allocatable, sumResources(neighbours.map((other) => other.shape.requests)));
  return Object.entries(pod.shape.requests).flatMap(([resource, wanted]) => {
    const free = amountOf(left, resource);
    return wanted > free ? [{ rule: "Resources", resource, wanted, free }] : [];
  });
}
