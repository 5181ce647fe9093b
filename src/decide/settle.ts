import type { Plan } from "../model/plan.ts";
import type { Relaxation } from "../model/schedule.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { decide } from "./decide.ts";
import { consolidatableAtMillis, poolOf } from "./disrupt/eligibility.ts";
import { netPlan } from "./disrupt/net-plan.ts";
import { Rehearsal } from "./disrupt/rehearsal.ts";

/** Under a budget of one, a node takes a step. This leaves room for each to be replaced a few times. */
const STEPS_PER_NODE = 3;
const FEWEST_STEPS = 50;
const LONGEST_WAIT_MILLIS = 24 * 3_600_000;

/** When the `consolidateAfter` ends that settling itself began. It waits for nothing else, such as a schedule. */
function nextWakeMillis(snapshot: Snapshot, start: Snapshot): number {
  const before = new Map(start.nodes.map((node) => [node.name, node.lastPodEventMillis]));
  let wake = Infinity;
  for (const node of snapshot.nodes) {
    const pool = poolOf(snapshot, node);
    if (!pool || before.get(node.name) === node.lastPodEventMillis) continue;
    const at = consolidatableAtMillis(pool, node);
    if (at > snapshot.nowMillis) wake = Math.min(wake, at);
  }
  return wake;
}

/** As `settle`, with the cluster as it ends. */
export function settleFully(start: Snapshot): { plan: Plan; end: Snapshot } {
  const rehearsal = new Rehearsal(start);
  const relaxations: Relaxation[] = [];
  const mostSteps = FEWEST_STEPS + STEPS_PER_NODE * start.nodes.length;
  for (let step = 0; ; step++) {
    const decision = decide(rehearsal.snapshot);
    const { provisioning, disruption } = decision;
    if (step < mostSteps) {
      relaxations.push(...provisioning.relaxations);
      if (rehearsal.play(decision) || rehearsal.abandonMoves() || rehearsal.ageLaunches()) continue;
      const nowMillis = nextWakeMillis(rehearsal.snapshot, start);
      if (nowMillis <= start.nowMillis + LONGEST_WAIT_MILLIS) {
        rehearsal.snapshot = { ...rehearsal.snapshot, nowMillis };
        continue;
      }
    }
    const warnings =
      step < mostSteps ? [] : [`The cluster had not settled after ${mostSteps} steps. This is where it stood.`];
    const plan = netPlan(start, rehearsal, { ...provisioning, relaxations, kept: disruption.kept, warnings });
    return { plan, end: rehearsal.snapshot };
  }
}

/** The net result of repeating the controller's own step until nothing more would change. */
export function settle(snapshot: Snapshot): Plan {
  return settleFully(snapshot).plan;
}
