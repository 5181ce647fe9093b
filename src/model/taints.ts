import type { Taint } from "../api/core/node.ts";
import type { Toleration } from "../api/core/pod.ts";
import { UNREGISTERED_TAINT } from "../api/names.ts";

export type { Taint, Toleration };

const PASSING_TAINTS = [
  "node.kubernetes.io/not-ready",
  "node.kubernetes.io/unreachable",
  "node.cloudprovider.kubernetes.io/uninitialized",
  UNREGISTERED_TAINT,
];

/** Whether a starting node loses this taint by itself. */
export function isPassingTaint({ key }: Taint): boolean {
  return PASSING_TAINTS.includes(key) || key.startsWith("readiness.k8s.io/");
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(({ key, operator, value, effect }) => {
    if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
    if (operator === "Exists") return true;
    return (!operator || operator === "Equal") && (value ?? "") === (taint.value ?? "");
  });
}

/** The first taint that keeps a pod off a node. `PreferNoSchedule` never does. */
export function blockingTaint(tolerations: readonly Toleration[], taints: readonly Taint[]): Taint | undefined {
  return taints.find((taint) => taint.effect !== "PreferNoSchedule" && !tolerates(tolerations, taint));
}

export function describeTaint({ key, value, effect }: Taint): string {
  return value ? `${key}=${value}:${effect}` : `${key}:${effect}`;
}
