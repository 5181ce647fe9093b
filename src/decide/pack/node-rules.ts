import type { NodeTerm, Pod } from "../../model/pod.ts";
import type { Selector } from "../../model/requirements.ts";
import { tolerates } from "../../model/taints.ts";
import type { Host } from "../fit/host.ts";
import type { Misfit } from "../fit/misfit.ts";
import { matchesTerm, nodeAffinityMisfit } from "../fit/node-affinity.ts";
import { platformMisfit } from "../fit/platform.ts";
import { taintMisfit } from "../fit/taints.ts";
import { volumeTopologyMisfit } from "../fit/volume-topology.ts";

/** What pods ask of a node's labels and taints. Classes that ask the same share one object. */
export interface NodeRules {
  /** Any of those pods. */
  readonly sample: Pod;
  /** Preferred node affinity terms that are kept so far. */
  readonly preferredTerms: readonly NodeTerm[];
  /** Whether `PreferNoSchedule` taints still keep the pods off new nodes. */
  readonly shunsSoftTaints: boolean;
}

/** Equal for pods with equal required rules on labels and taints. */
export function nodeRulesKey({ shape, volumes }: Pod): string {
  const { nodeSelector, nodeTerms, tolerations, platformRequirements } = shape;
  const count = nodeSelector.length + tolerations.length + platformRequirements.length + volumes.length;
  if (count === 0 && !nodeTerms) return "";
  return JSON.stringify([nodeSelector, nodeTerms, tolerations, platformRequirements, volumes.map((v) => v.nodeTerms)]);
}

/** The required rules. `managed`: the node is a NodePool's. */
export function hostMisfit(pod: Pod, host: Host, managed: boolean): Misfit | undefined {
  return (
    taintMisfit(pod.shape, host) ??
    nodeAffinityMisfit(pod.shape, host) ??
    volumeTopologyMisfit(pod, host) ??
    (managed ? platformMisfit(pod.shape, host) : undefined)
  );
}

export function admits({ sample, preferredTerms }: NodeRules, host: Host, managed: boolean): boolean {
  return !hostMisfit(sample, host, managed) && preferredTerms.every((term) => matchesTerm(term, host));
}

function hasSoftTaintAgainst(pod: Pod, host: Host): boolean {
  return host.taints.some((taint) => taint.effect === "PreferNoSchedule" && !tolerates(pod.shape.tolerations, taint));
}

export function admitsLaunch(rules: NodeRules, host: Host): boolean {
  return admits(rules, host, true) && !(rules.shunsSoftTaints && hasSoftTaintAgainst(rules.sample, host));
}

/** Every requirement that a pod has on labels, grouped into the ways in which it could be satisfied. */
export function selectorsOf({ shape, volumes }: Pod): Selector[] {
  const always = [...shape.nodeSelector, ...shape.platformRequirements];
  const required = shape.nodeTerms?.map((term) => [...always, ...term.labels]) ?? [always];
  const extras = [...shape.preferredNodeTerms.map(({ term }) => term), ...volumes.flatMap((v) => v.nodeTerms ?? [])];
  const withExtras = extras.flatMap((term) => required.map((selector) => [...selector, ...term.labels]));
  return [...required, ...withExtras].filter((selector) => selector.length > 0);
}
