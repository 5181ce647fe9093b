import { Cron } from "croner";
import type { RemovalReason } from "../../model/move.ts";
import { movePartOf } from "../../model/move-record.ts";
import type { Node } from "../../model/node.ts";
import type { NodeBudget, NodePool } from "../../model/node-pool.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { counted, type Hold, timeText } from "./hold.ts";

/** A budget can name only three reasons. The others count as the one that they resemble. */
const BUDGET_REASONS: Readonly<Record<RemovalReason, string>> = {
  Empty: "Empty",
  Underutilized: "Underutilized",
  MakeRoom: "Underutilized",
  Drifted: "Drifted",
  Expired: "Drifted",
  Unhealthy: "Drifted",
};

/** Whether a budget applies from one time to another. */
interface Window {
  readonly state: "Active" | "Idle" | "Unreadable";
  readonly fromMillis: number;
  readonly untilMillis: number;
}

const always = (state: Window["state"]): Window => ({ state, fromMillis: -Infinity, untilMillis: Infinity });
/** Firings that overlap make one window, which is followed this far at a time. */
const MOST_FIRINGS = 100;

function scheduledWindow(schedule: string, durationMillis: number, nowMillis: number): Window {
  const cron = new Cron(schedule, { utcOffset: 0, mode: "5-part", sloppyRanges: true });
  const firingAfter = (millis: number): number => cron.nextRun(new Date(millis))?.getTime() ?? Infinity;
  let firing = firingAfter(nowMillis - durationMillis);
  if (firing > nowMillis) return { state: "Idle", fromMillis: nowMillis, untilMillis: firing };
  // The oldest firing of a long window may end at once; the last one so far is what counts.
  const upcoming = firingAfter(nowMillis);
  if (upcoming <= firing + durationMillis) firing = upcoming;
  for (let count = 0; count < MOST_FIRINGS; count++) {
    const next = firingAfter(firing);
    if (next > firing + durationMillis) break;
    firing = next;
  }
  return { state: "Active", fromMillis: nowMillis, untilMillis: firing + durationMillis };
}

const windows = new WeakMap<NodeBudget, Window>();

function windowOf(budget: NodeBudget, nowMillis: number): Window {
  const known = windows.get(budget);
  if (known && known.fromMillis <= nowMillis && nowMillis < known.untilMillis) return known;
  let window = always("Active");
  try {
    if (budget.schedule !== undefined) window = scheduledWindow(budget.schedule, budget.durationMillis ?? 0, nowMillis);
  } catch {
    window = always("Unreadable");
  }
  windows.set(budget, window);
  return window;
}

function nodesAllowedBy({ nodes }: NodeBudget, total: number): number {
  const amount = Number.parseInt(nodes, 10) || 0;
  return nodes.endsWith("%") ? Math.ceil((amount * total) / 100) : amount;
}

export interface BudgetRoom {
  /** How many more of the pool's nodes may start to leave; infinite where no budget is active. */
  readonly nodes: number;
  /** How many may be leaving at once. */
  readonly atOnce: number;
  /** Why no more than that. */
  readonly hold: Hold;
  /** When a schedule next starts or ends. */
  readonly changesAtMillis: number;
}

function isDisrupted(node: Node): boolean {
  return node.phase === "Deleting" || node.phase === "NotReady" || movePartOf(node)?.role === "Victim";
}

function countsForBudgets(node: Node, pool: NodePool): boolean {
  if (node.owner.kind !== "NodePool" || node.owner.name !== pool.name) return false;
  const terminating = node.claim?.conditions.get("InstanceTerminating")?.status === "True";
  return node.registered && node.phase !== "Starting" && !terminating;
}

function holdOf(pool: NodePool, budget: NodeBudget, window: Window, allowed: number, reason: string): Hold {
  const field = `spec.disruption.budgets[${pool.budgets.indexOf(budget)}] of NodePool/${pool.name}`;
  if (window.state === "Unreadable") {
    const problem = `the schedule ${JSON.stringify(budget.schedule)} in ${field} cannot be read, so no node may leave`;
    return { reason: "Budget", problem, fix: "Write five cron fields, or a macro such as @daily." };
  }
  if (allowed > 0) {
    const problem = `${field} lets ${counted(allowed, "node")} be leaving or unready at once, and that is used up`;
    return { reason: "Budget", problem, fix: "It is next in line; a larger budget would go faster.", passing: true };
  }
  const until = Number.isFinite(window.untilMillis) ? ` until ${timeText(window.untilMillis)}` : "";
  const problem = `${field} lets no node leave as ${reason}${until}`;
  return { reason: "Budget", problem, fix: "Raise that budget, or narrow its reasons or its schedule." };
}

/** `exempt` nodes do not count as leaving, so that a move can be checked against the others. */
export function budgetRoom(
  { nodes, nowMillis }: Snapshot,
  pool: NodePool,
  reason: RemovalReason,
  exempt: readonly Node[] = [],
): BudgetRoom {
  const members = nodes.filter((node) => countsForBudgets(node, pool));
  const disrupted = members.filter((node) => isDisrupted(node) && !exempt.includes(node)).length;
  let least = Infinity;
  let changesAtMillis = Infinity;
  let hold: Hold = { reason: "Budget", problem: `NodePool/${pool.name} has no active budget` };
  for (const budget of pool.budgets) {
    const window = windowOf(budget, nowMillis);
    const applies = !budget.reasons?.length || budget.reasons.includes(BUDGET_REASONS[reason]);
    if (!applies && window.state !== "Unreadable") continue;
    changesAtMillis = Math.min(changesAtMillis, window.untilMillis);
    if (window.state === "Idle") continue;
    const allowed = window.state === "Unreadable" ? 0 : nodesAllowedBy(budget, members.length);
    if (allowed >= least) continue;
    least = allowed;
    hold = holdOf(pool, budget, window, allowed, BUDGET_REASONS[reason]);
  }
  return { nodes: Math.max(0, least - disrupted), atOnce: least, hold, changesAtMillis };
}
