import type { Taint } from "../api/core/node.ts";
import type { Toleration } from "../api/core/pod.ts";

export type { Taint, Toleration };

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
