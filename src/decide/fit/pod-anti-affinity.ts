import type { Pod } from "../../model/pod.ts";
import { labelOf } from "../../model/requirements.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { type Host, residentsOf } from "./host.ts";
import type { Misfit } from "./misfit.ts";
import { termSelects } from "./pod-affinity.ts";

/** By topology key, then by domain. */
type Barred = Map<string, Map<string, Misfit>>;

/** Gives two checks of one pod against any node: by its own terms, and by those of the pods that run already. */
export function podAntiAffinityRules(snapshot: Snapshot, pod: Pod): ((host: Host) => Misfit | undefined)[] {
  const byOwnTerms: Barred = new Map();
  const byOthers: Barred = new Map();
  const bar = (host: Host, topologyKey: string, other: Pod, inverse: boolean): void => {
    const domain = labelOf(host.labels, topologyKey);
    if (domain === undefined || other.id === pod.id) return;
    const barred = inverse ? byOthers : byOwnTerms;
    const domains = barred.get(topologyKey) ?? new Map<string, Misfit>();
    barred.set(topologyKey, domains);
    if (!domains.has(domain)) domains.set(domain, { rule: "PodAntiAffinity", topologyKey, pod: other.id, inverse });
  };
  for (const node of snapshot.nodes) {
    for (const other of residentsOf(node)) {
      for (const term of pod.shape.antiAffinity) {
        if (termSelects(snapshot, term, other)) bar(node, term.topologyKey, other, false);
      }
      for (const term of other.shape.antiAffinity) {
        if (termSelects(snapshot, term, pod)) bar(node, term.topologyKey, other, true);
      }
    }
  }
  return [byOwnTerms, byOthers].map((barred) => (host) => {
    for (const [topologyKey, domains] of barred) {
      const domain = labelOf(host.labels, topologyKey);
      if (domain !== undefined && domains.has(domain)) return domains.get(domain);
    }
    return undefined;
  });
}
