import type { Labels, Requirement, Selector } from "./requirements.ts";
import type { Resources } from "./resources.ts";
import type { Toleration } from "./taints.ts";

/** One alternative of a node affinity. A term with no requirement at all matches no node. */
export interface NodeTerm {
  readonly labels: readonly Requirement[];
  /** `matchFields`: requirements on the node's name. */
  readonly names: readonly Requirement[];
}

/** A pod affinity or anti-affinity term. `matchLabelKeys` and `mismatchLabelKeys` are already in the selector. */
export interface PodTerm {
  readonly topologyKey: string;
  readonly selector: Selector | undefined;
  /** Holds the pod's own namespace where the term names none. */
  readonly namespaces: readonly string[];
  /** Adds the namespaces whose labels it selects. */
  readonly namespaceSelector: Selector | undefined;
}

/** A topology spread constraint over the pod's own namespace. `matchLabelKeys` is already in the selector. */
export interface Spread {
  readonly topologyKey: string;
  readonly maxSkew: number;
  readonly minDomains: number;
  /** `DoNotSchedule`, as against `ScheduleAnyway`. */
  readonly required: boolean;
  readonly selector: Selector | undefined;
  readonly honorsNodeAffinity: boolean;
  readonly honorsTaints: boolean;
}

export interface HostPort {
  /** `0.0.0.0` where the pod names none. */
  readonly ip: string;
  readonly port: number;
  readonly protocol: string;
}

export interface Weighted<Term> {
  readonly weight: number;
  readonly term: Term;
}

/** What a pod asks of a node. Pods that ask the same share one object, so it can key a Map. */
export interface PodShape {
  /** Equal for equal shapes, also across restarts. */
  readonly key: string;
  /** Includes `pods: 1`, and no zeros. */
  readonly requests: Resources;
  readonly nodeSelector: readonly Requirement[];
  /** Alternatives; `undefined` without a required node affinity. */
  readonly nodeTerms: readonly NodeTerm[] | undefined;
  readonly preferredNodeTerms: readonly Weighted<NodeTerm>[];
  /** Without those that Tenon added to steer the pod. */
  readonly tolerations: readonly Toleration[];
  readonly hostPorts: readonly HostPort[];
  readonly spreads: readonly Spread[];
  readonly affinity: readonly PodTerm[];
  readonly antiAffinity: readonly PodTerm[];
  readonly preferredAffinity: readonly Weighted<PodTerm>[];
  readonly preferredAntiAffinity: readonly Weighted<PodTerm>[];
  /** The platform's rules for a node launched or chosen for this pod. They bind only NodePools' nodes. */
  readonly platformRequirements: readonly Requirement[];
  readonly priority: number;
}

export interface PodVolume {
  /** For messages, such as `PersistentVolumeClaim shop/data`. Pods that share a volume have the same name here. */
  readonly name: string;
  /** Where it can be reached, as alternatives; `undefined` means anywhere. */
  readonly nodeTerms: readonly NodeTerm[] | undefined;
  /** The CSI driver whose attach limit it counts against. */
  readonly driver: string | undefined;
}

/** Why Tenon will not look for a place for a pod, whatever nodes there are. */
export interface Obstacle {
  readonly reason: "SchedulingGated" | "ResourceClaim" | "Volume" | "Unreadable";
  /** Says what would fix it; does not name the pod. */
  readonly message: string;
}

export interface PodOwner {
  readonly kind: string;
  readonly name: string;
}

/** A pod that has not finished. */
export interface Pod {
  /** `namespace/name`. */
  readonly id: string;
  readonly namespace: string;
  readonly name: string;
  /** Pods with equal labels usually share one object. */
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly shape: PodShape;
  readonly volumes: readonly PodVolume[];
  readonly obstacle?: Obstacle;
  /** Its controller; none for a bare pod. */
  readonly owner?: PodOwner;
  /** A `Daemon` or `Mirror` pod belongs to its node and never moves. */
  readonly role: "Workload" | "Daemon" | "Mirror";
  /** The node that it is bound to. */
  readonly nodeName?: string;
  readonly ready: boolean;
  /** Still holds its room, but no longer counts toward a spread. */
  readonly terminating: boolean;
  /** It has an `emptyDir` on disk or a `hostPath`. */
  readonly localStorage?: boolean;
  readonly priorityClassName?: string;
  readonly createdAtMillis: number;
  readonly startedAtMillis?: number;
}

export interface DaemonSet {
  /** `namespace/name`. */
  readonly id: string;
  /** What it would put on a node, with the tolerations that the DaemonSet controller adds. */
  readonly pod: Pod;
}
