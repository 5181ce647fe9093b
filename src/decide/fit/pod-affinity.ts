import type { Pod, PodTerm } from "../../model/pod.ts";
import { labelOf, selects } from "../../model/requirements.ts";
import { namespaceLabels, type Snapshot } from "../../model/snapshot.ts";
import { type Host, residentsOf } from "./host.ts";
import type { Misfit } from "./misfit.ts";

export function termSelects(snapshot: Snapshot, term: PodTerm, pod: Pod): boolean {
  const inScope =
    term.namespaces.includes(pod.namespace) ||
    (term.namespaceSelector !== undefined && selects(term.namespaceSelector, namespaceLabels(snapshot, pod.namespace)));
  return inScope && selects(term.selector, pod.labels);
}

/**
 * Gives the check of one pod against any node. As in kube-scheduler, only a pod that all the terms select counts, and
 * the first pod of a group that selects itself may go anywhere.
 */
export function podAffinityRule(snapshot: Snapshot, pod: Pod): (host: Host) => Misfit | undefined {
  const terms = pod.shape.affinity;
  if (terms.length === 0) return () => undefined;
  const attracts = (other: Pod): boolean => terms.every((term) => termSelects(snapshot, term, other));
  const homes = snapshot.nodes.filter((node) =>
    residentsOf(node).some((other) => attracts(other) && other.id !== pod.id),
  );
  const wanted = terms.map(({ topologyKey }) => ({
    topologyKey,
    domains: new Set(homes.flatMap((node) => labelOf(node.labels, topologyKey) ?? [])),
  }));
  const isFirst = attracts(pod) && wanted.every(({ domains }) => domains.size === 0);
  return (host) => {
    const unmet = wanted.find(({ topologyKey, domains }) => {
      const domain = labelOf(host.labels, topologyKey);
      return domain === undefined || !(isFirst || domains.has(domain));
    });
    return unmet && { rule: "PodAffinity", topologyKey: unmet.topologyKey };
  };
}
