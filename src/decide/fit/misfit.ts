import type { HostPort, Obstacle } from "../../model/pod.ts";
import { describeRequirement, type Requirement } from "../../model/requirements.ts";
import { formatAmount } from "../../model/resources.ts";
import { describeTaint, type Taint } from "../../model/taints.ts";

/** Why a pod cannot run on a node. Wording waits until someone reads it. */
export type Misfit =
  | { readonly rule: "Obstacle"; readonly obstacle: Obstacle }
  | { readonly rule: "Resources"; readonly resource: string; readonly wanted: number; readonly free: number }
  | { readonly rule: "NodeSelector" | "NodeAffinity" | "Platform"; readonly unmet: readonly Requirement[] }
  | { readonly rule: "Taint"; readonly taint: Taint }
  | { readonly rule: "HostPort"; readonly port: HostPort; readonly heldBy: string }
  | { readonly rule: "VolumeTopology"; readonly volume: string; readonly unmet: readonly Requirement[] }
  | { readonly rule: "AttachLimit"; readonly driver: string; readonly limit: number }
  /** `skew` is `undefined` where the node lacks the label. */
  | { readonly rule: "TopologySpread"; readonly topologyKey: string; readonly maxSkew: number; readonly skew?: number }
  | { readonly rule: "PodAffinity"; readonly topologyKey: string }
  /** `inverse`: the term is the other pod's. */
  | { readonly rule: "PodAntiAffinity"; readonly topologyKey: string; readonly pod: string; readonly inverse: boolean };

export function describeUnmet(unmet: readonly Requirement[]): string {
  return unmet.length === 0 ? "an empty term, which matches no node" : unmet.map(describeRequirement).join(" or ");
}

/** A clause about the pod, such as `it does not tolerate the taint gpu:NoSchedule`. */
export function describeMisfit(misfit: Misfit): string {
  switch (misfit.rule) {
    case "Obstacle":
      return misfit.obstacle.message;
    case "Resources": {
      const [wanted, free] = [misfit.wanted, Math.max(0, misfit.free)].map((n) => formatAmount(misfit.resource, n));
      return `it requests ${wanted} ${misfit.resource}, and ${free} is free`;
    }
    case "NodeSelector":
      return `its node selector needs ${describeUnmet(misfit.unmet)}`;
    case "NodeAffinity":
      return `its node affinity needs ${describeUnmet(misfit.unmet)}`;
    case "Platform":
      return `the platform keeps it on nodes with ${describeUnmet(misfit.unmet)}`;
    case "Taint":
      return `it does not tolerate the taint ${describeTaint(misfit.taint)}`;
    case "HostPort":
      return `host port ${misfit.port.port}/${misfit.port.protocol} is held by ${misfit.heldBy}`;
    case "VolumeTopology":
      return `${misfit.volume} needs ${describeUnmet(misfit.unmet)}`;
    case "AttachLimit":
      return `the node can attach no more than ${misfit.limit} volumes of ${misfit.driver}`;
    case "TopologySpread":
      return misfit.skew === undefined
        ? `it spreads over ${misfit.topologyKey}, a label that the node lacks`
        : `its spread over ${misfit.topologyKey} would have a skew of ${misfit.skew}, above maxSkew ${misfit.maxSkew}`;
    case "PodAffinity":
      return `no pod that its affinity selects runs in the same ${misfit.topologyKey}`;
    case "PodAntiAffinity":
      return misfit.inverse
        ? `the anti-affinity of ${misfit.pod} keeps it out of the same ${misfit.topologyKey}`
        : `its anti-affinity keeps it out of the ${misfit.topologyKey} of ${misfit.pod}`;
  }
}
