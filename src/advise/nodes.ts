import { HOSTNAME_LABEL } from "../api/names.ts";
import type { Node } from "../model/node.ts";
import type { NodeTerm, Pod } from "../model/pod.ts";
import { labelOf, type Requirement } from "../model/requirements.ts";
import type { Taint } from "../model/taints.ts";
import { CONTROL_PLANE_LABELS, PASSING_TAINT } from "../simulate/setups/dump.ts";

export function isControlPlane({ labels }: Node): boolean {
  return CONTROL_PLANE_LABELS.some((key) => labelOf(labels, key) !== undefined);
}

export function lastingTaints({ taints }: Pick<Node, "taints">): Taint[] {
  return taints.filter(({ key }) => !PASSING_TAINT.test(key)).map(({ key, value, effect }) => ({ key, value, effect }));
}

/** The ways in which a node can satisfy a pod's selector and required affinity. Never empty. */
export function alternativesOf({ shape: { nodeSelector, nodeTerms } }: Pod): Requirement[][] {
  return nodeTerms?.length ? nodeTerms.map(({ labels }) => [...nodeSelector, ...labels]) : [[...nodeSelector]];
}

/** A requirement that passes the test, if the pod has no way around all such. */
export function insistsOn(pod: Pod, test: (requirement: Requirement) => boolean): Requirement | undefined {
  const found = alternativesOf(pod).map((requirements) => requirements.find(test));
  return found.every(Boolean) ? found[0] : undefined;
}

export function namesNodes(terms: readonly NodeTerm[] | undefined): boolean {
  const isName = ({ key, operator }: Requirement): boolean =>
    operator === "In" && (key === HOSTNAME_LABEL || key === "metadata.name" || /[./]node(name)?$/i.test(key));
  return Boolean(terms?.length && terms.every(({ labels, names }) => [...labels, ...names].some(isName)));
}
