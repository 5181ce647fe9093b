import type { SelectorRequirement } from "../api/core/meta.ts";
import type { NodeSelectorTerm } from "../api/core/pod.ts";
import { LABEL_ALIASES } from "../api/names.ts";
import type { NodeTerm } from "../model/pod.ts";
import { type Labels, labelOf, type Requirement, requirementOf } from "../model/requirements.ts";

export function stableKey(key: string): string {
  return LABEL_ALIASES.get(key) ?? key;
}

/** A requirement on a node's labels, restated on the stable key. */
export function nodeRequirementOf(given: SelectorRequirement & { minValues?: number }): Requirement {
  return requirementOf({ ...given, key: stableKey(given.key) });
}

export function nodeTermOf({ matchExpressions, matchFields }: NodeSelectorTerm): NodeTerm {
  return { labels: (matchExpressions ?? []).map(nodeRequirementOf), names: (matchFields ?? []).map(requirementOf) };
}

export function withStableKeys(labels: Labels): Record<string, string> {
  const all = { ...labels };
  for (const [alias, stable] of LABEL_ALIASES) {
    const value = labelOf(labels, alias);
    if (value !== undefined) all[stable] ??= value;
  }
  return all;
}
