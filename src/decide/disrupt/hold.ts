import type { Kept } from "../../model/move.ts";
import type { Node } from "../../model/node.ts";

/** Why a node may not leave now. */
export interface Hold {
  readonly reason: string;
  /** A clause that names the object and the rule. */
  readonly problem: string;
  /** A sentence; left out where there is nothing to do. */
  readonly fix?: string;
  /** When time alone lifts it. */
  readonly untilMillis?: number;
  /** It is expected to lift with nobody's help, so the node is a poor home for moved pods. */
  readonly passing?: boolean;
}

const HOURS_PER_MONTH = 730;

export function perMonth(dollarsPerHour: number): string {
  return `$${(dollarsPerHour * HOURS_PER_MONTH).toFixed(2)} a month`;
}

export function timeText(millis: number): string {
  const date = new Date(millis);
  return Number.isNaN(date.getTime()) ? "further notice" : date.toISOString().replace(".000Z", "Z");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `although` says why the node would otherwise leave. */
export function keptBy(node: Node, { reason, problem, fix }: Hold, although?: string): Kept {
  const about = node.priceIsEstimate ? "about " : "";
  const sentences = [
    `Node ${node.name} stays${although ? `, although ${although}` : ""}: ${problem}.`,
    fix,
    node.pricePerHour === undefined ? undefined : `It costs ${about}${perMonth(node.pricePerHour)}.`,
  ];
  return { node: node.name, reason, message: sentences.filter(Boolean).join(" ") };
}
