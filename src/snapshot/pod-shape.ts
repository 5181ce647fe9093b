import type { LabelSelector } from "../api/core/meta.ts";
import type { PodAffinity, PodAffinityTerm, PodObject, PodSpec, TopologySpreadConstraint } from "../api/core/pod.ts";
import { STEERING_TAINT } from "../api/names.ts";
import { extend } from "../model/extend.ts";
import type { HostPort, PodShape, PodTerm, Spread, Weighted } from "../model/pod.ts";
import { type Labels, labelOf, type Requirement, type Selector, selectorOf } from "../model/requirements.ts";
import { digest, interner } from "./intern.ts";
import { nodeRequirementOf, nodeTermOf, stableKey } from "./node-terms.ts";
import { podRequests } from "./requests.ts";

/** What a pod's rules on other pods are relative to. */
interface Identity {
  readonly namespace: string;
  readonly labels: Labels;
}

const intern = interner<PodShape>();

export function sharedShape(shape: Omit<PodShape, "key">): PodShape {
  const text = JSON.stringify(extend(shape, { key: undefined }));
  return intern(text, () => extend(shape, { key: digest(text) }));
}

export function readShape(
  { spec, status }: Pick<PodObject, "spec" | "status">,
  self: Identity,
  platformRequirements: readonly Requirement[],
): PodShape {
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const preferredNodes = nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  return sharedShape({
    requests: podRequests(spec, status),
    nodeSelector: Object.entries(spec.nodeSelector ?? {}).map(([key, value]) =>
      nodeRequirementOf({ key, operator: "In", values: [value] }),
    ),
    nodeTerms: nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms.map(nodeTermOf),
    preferredNodeTerms: preferredNodes.map(({ weight, preference }) => ({ weight, term: nodeTermOf(preference) })),
    tolerations: ownTolerations(spec),
    hostPorts: hostPortsOf(spec),
    spreads: (spec.topologySpreadConstraints ?? []).map((constraint) => spreadOf(constraint, self)),
    affinity: requiredTerms(podAffinity, self),
    antiAffinity: requiredTerms(podAntiAffinity, self),
    preferredAffinity: preferredTerms(podAffinity, self),
    preferredAntiAffinity: preferredTerms(podAntiAffinity, self),
    platformRequirements,
    priority: spec.priority ?? 0,
  });
}

export function ownTolerations({ tolerations }: PodSpec): PodShape["tolerations"] {
  return (tolerations ?? []).filter(({ key }) => key !== STEERING_TAINT);
}

function hostPortsOf(spec: PodSpec): HostPort[] {
  const sidecars = (spec.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === "Always");
  return [...sidecars, ...spec.containers].flatMap(({ ports }) =>
    (ports ?? []).flatMap(({ hostPort, containerPort, hostIP, protocol }) => {
      // The API server fills this in for a pod on the host's network, but not for its template.
      const port = hostPort || (spec.hostNetwork ? containerPort : undefined);
      return port ? [{ ip: hostIP || "0.0.0.0", port, protocol: protocol || "TCP" }] : [];
    }),
  );
}

function spreadOf(constraint: TopologySpreadConstraint, self: Identity): Spread {
  return {
    topologyKey: stableKey(constraint.topologyKey),
    maxSkew: constraint.maxSkew,
    minDomains: constraint.minDomains ?? 1,
    required: constraint.whenUnsatisfiable !== "ScheduleAnyway",
    selector: keyedSelector(constraint, self.labels),
    honorsNodeAffinity: constraint.nodeAffinityPolicy !== "Ignore",
    honorsTaints: constraint.nodeTaintsPolicy === "Honor",
  };
}

function requiredTerms(affinity: PodAffinity | undefined, self: Identity): PodTerm[] {
  return (affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => podTermOf(term, self));
}

function preferredTerms(affinity: PodAffinity | undefined, self: Identity): Weighted<PodTerm>[] {
  const terms = affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  return terms.map(({ weight, podAffinityTerm }) => ({ weight, term: podTermOf(podAffinityTerm, self) }));
}

function podTermOf(term: PodAffinityTerm, self: Identity): PodTerm {
  const named = term.namespaces ?? [];
  return {
    topologyKey: stableKey(term.topologyKey),
    selector: keyedSelector(term, self.labels),
    namespaces: named.length > 0 || term.namespaceSelector ? named : [self.namespace],
    namespaceSelector: selectorOf(term.namespaceSelector),
  };
}

function keyedSelector(
  term: { labelSelector?: LabelSelector; matchLabelKeys?: string[]; mismatchLabelKeys?: string[] },
  labels: Labels,
): Selector | undefined {
  const selector = selectorOf(term.labelSelector);
  if (!selector) return undefined;
  const own = (keys: string[] | undefined, operator: "In" | "NotIn"): Requirement[] =>
    (keys ?? []).flatMap((key) => {
      const value = labelOf(labels, key);
      // The API server merges these keys into the selector of a pod that it creates.
      const merged = selector.some(
        (each) => each.key === key && each.operator === operator && each.values.join() === value,
      );
      return value === undefined || merged ? [] : [{ key, operator, values: [value] }];
    });
  return [...selector, ...own(term.matchLabelKeys, "In"), ...own(term.mismatchLabelKeys, "NotIn")];
}
