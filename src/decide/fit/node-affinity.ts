import type { NodeTerm, PodShape } from "../../model/pod.ts";
import { allows, type Requirement, satisfies } from "../../model/requirements.ts";
import type { Host } from "./host.ts";
import type { Misfit } from "./misfit.ts";

function firstUnmet(term: NodeTerm, host: Host): Requirement | undefined {
  return (
    term.labels.find((requirement) => !satisfies(host.labels, requirement)) ??
    term.names.find((requirement) => !allows(requirement, host.name))
  );
}

export function matchesTerm(term: NodeTerm, host: Host): boolean {
  return term.labels.length + term.names.length > 0 && !firstUnmet(term, host);
}

/** Terms are alternatives. Where none matches, gives the first requirement that fails in each. */
export function unmetTerms(terms: readonly NodeTerm[] | undefined, host: Host): Requirement[] | undefined {
  if (!terms || terms.some((term) => matchesTerm(term, host))) return undefined;
  return terms.flatMap((term) => firstUnmet(term, host) ?? []);
}

export function nodeAffinityMisfit(shape: PodShape, host: Host): Misfit | undefined {
  const selector = shape.nodeSelector.find((requirement) => !satisfies(host.labels, requirement));
  if (selector) return { rule: "NodeSelector", unmet: [selector] };
  const unmet = unmetTerms(shape.nodeTerms, host);
  return unmet && { rule: "NodeAffinity", unmet };
}
