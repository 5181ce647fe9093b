import type { Plan } from "../model/plan.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { decide, decideProvisioning } from "./decide.ts";
import { counted } from "./disrupt/hold.ts";
import { netPlan } from "./disrupt/net-plan.ts";
import { Rehearsal } from "./disrupt/rehearsal.ts";

/** What the controller would do now. */
export function planStep(snapshot: Snapshot): Plan {
  const decision = decide(snapshot);
  const { moves, kept } = decision.disruption;
  const rehearsal = new Rehearsal(snapshot);
  rehearsal.play(decision);
  let { provisioning } = decision;
  const relaxations = [...provisioning.relaxations];
  // At a limit, the pods of a node that is forced out get their node only once it is gone.
  if (provisioning.unschedulable.some(({ pod }) => pod.nodeName !== undefined)) {
    provisioning = decideProvisioning(rehearsal.snapshot);
    rehearsal.play({ provisioning, disruption: { ...decision.disruption, moves: [] } });
    relaxations.push(...provisioning.relaxations);
  }
  const stillPending = new Set(rehearsal.snapshot.pending.map(({ id }) => id));
  const unschedulable = provisioning.unschedulable.filter(({ pod }) => stillPending.has(pod.id));
  const later = moves.flatMap(({ laterVictims }) => laterVictims).length;
  const warning = `The launches also replace ${counted(later, "node")} that budgets leave for later waves. --settle shows the result.`;
  const warnings = later > 0 ? [warning] : [];
  return netPlan(snapshot, rehearsal, { ...provisioning, unschedulable, relaxations, kept, warnings });
}
