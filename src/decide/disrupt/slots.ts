// What the limits allow a move.
import type { Allowance } from "../../model/limit.ts";
import type { Node } from "../../model/node.ts";
import { selects } from "../../model/requirements.ts";
import { amountOf } from "../../model/resources.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { allowancesOf } from "../limit/allowances.ts";
import type { Hold } from "./hold.ts";
import type { Pass } from "./pass.ts";

const LIMIT_REASONS: ReadonlySet<string> = new Set(["ClusterLimit", "NodePoolLimit", "CapacityQuota"]);

export const isLimit = (reason: string): boolean => LIMIT_REASONS.has(reason);

/**
 * For launches that replace `victims`, and start once `drained` of them are gone. The slots that are kept for
 * replacements are only lent: a move never ends with more of them taken than it began with.
 */
export function replacementAllowances(view: Snapshot, victims: readonly Node[], drained: readonly Node[]): Allowance[] {
  const names = (nodes: readonly Node[]): Set<string> => new Set(nodes.map(({ name }) => name));
  const afterwards = allowancesOf(view, { without: names(victims) });
  return allowancesOf(view, { replacement: true, without: names(drained) }).map((allowance, index) => {
    const ordinary = afterwards[index];
    if (allowance.reason !== "ClusterLimit" || !ordinary) return allowance;
    const lasting = Math.max(victims.length, amountOf(ordinary.remaining, "nodes"));
    const nodes = Math.min(amountOf(allowance.remaining, "nodes"), lasting);
    return { ...allowance, remaining: { ...allowance.remaining, nodes } };
  });
}

/** A limit that counts this node and has been passed, because it was lowered or others added nodes. */
export function passedLimit(snapshot: Snapshot, node: Node): Allowance | undefined {
  return allowancesOf(snapshot, { replacement: true }).find(
    ({ selector, remaining }) => selects(selector, node.labels) && Object.values(remaining).some((left) => left < 0),
  );
}

function describeLimit({ reason, source }: Pick<Allowance, "reason" | "source">): string {
  return source.startsWith(reason === "NodePoolLimit" ? "NodePool/" : reason) ? source : `the ${reason} in ${source}`;
}

export function passedLimitHold(limit: Allowance): Hold {
  const problem = `its pods have no other place, and ${describeLimit(limit)} is exceeded, so no replacement could start`;
  return { reason: limit.reason, problem, fix: limit.fix };
}

/** Whether a move is about to give a slot back, or has drained a node for a replacement that is not ready yet. */
function slotIsOnItsWay({ records, moves, actual }: Pass): boolean {
  const waits = records.some(
    ({ deadlineMillis, victims, launched }) =>
      deadlineMillis > actual.nowMillis && (victims.length > 0 || launched.some(({ phase }) => phase === "Starting")),
  );
  return waits || moves.some(({ order, launches }) => order === "Forced" || launches.length > 0);
}

/** Why a node whose replacement has no slot may not be drained before that starts. `limit` is the rule that refused. */
export function drainFirstHold(pass: Pass, node: Node, limit: string): Hold | undefined {
  const passed = passedLimit(pass.actual, node);
  if (passed) return passedLimitHold(passed);
  const waiting = pass.actual.clusterLimits.find(({ whenFull }) => whenFull === "Wait");
  if (waiting) {
    const source = describeLimit({ reason: "ClusterLimit", source: waiting.source });
    const problem = `a ${limit} leaves no room for its replacement, and ${source} has whenFull: Wait`;
    return { reason: limit, problem, fix: "Raise the limit, set replacementSlots, or set whenFull to DrainFirst." };
  }
  if (!slotIsOnItsWay(pass)) return undefined;
  const problem = `a ${limit} leaves no room for its replacement while another node is being replaced`;
  return { reason: limit, problem, fix: "It is next in line; more replacementSlots would go faster.", passing: true };
}
