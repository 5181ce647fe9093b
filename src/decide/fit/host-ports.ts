import type { HostPort, Pod } from "../../model/pod.ts";
import type { Misfit } from "./misfit.ts";

const ANY_ADDRESS = "0.0.0.0";

export function holdsPort(pod: Pod, { ip, port, protocol }: HostPort): boolean {
  return pod.shape.hostPorts.some(
    (held) =>
      held.port === port &&
      held.protocol === protocol &&
      (held.ip === ip || held.ip === ANY_ADDRESS || ip === ANY_ADDRESS),
  );
}

export function hostPortMisfit(pod: Pod, neighbours: readonly Pod[]): Misfit | undefined {
  for (const port of pod.shape.hostPorts) {
    const holder = neighbours.find((other) => holdsPort(other, port));
    if (holder) return { rule: "HostPort", port, heldBy: holder.id };
  }
  return undefined;
}
