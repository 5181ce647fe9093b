import { HOSTNAME_LABEL } from "../api/names.ts";
import type { Hold } from "../decide/disrupt/hold.ts";
import { podBudgetHold } from "../decide/disrupt/pod-budgets.ts";
import type { Pod, PodTerm } from "../model/pod.ts";
import { selects } from "../model/requirements.ts";
import { namespaceLabels, type Snapshot } from "../model/snapshot.ts";
import type { Judgement } from "./rules.ts";
import { describeSubject, type Subject } from "./subjects.ts";

export type Judged = Subject & Judgement;

/** Asks of a cluster in which every pod is ready, so that a passing illness does not count. */
export function blockedByBudgets(subjects: readonly Subject[], snapshot: Snapshot): Map<Subject, Hold> {
  const well = new Map(subjects.map((subject) => [subject, subject.pods.map((pod) => ({ ...pod, ready: true }))]));
  const daemons = snapshot.nodes.flatMap(({ pods }) => pods.filter(({ role }) => role !== "Workload"));
  const healthy: Snapshot = {
    ...snapshot,
    nodes: [],
    pending: [...[...well.values()].flat(), ...daemons],
    podBudgets: snapshot.podBudgets.map((budget) => ({ ...budget, status: undefined })),
  };
  const blocked = new Map<Subject, Hold>();
  for (const [subject, pods] of well) {
    const hold = podBudgetHold(healthy, pods.slice(0, 1));
    if (hold && !hold.passing) blocked.set(subject, hold);
  }
  return blocked;
}

export function staying(subject: Subject, rule: string, message: string): Judged {
  return { ...subject, verdict: "Stay", evidence: [{ rule, message }] };
}

/** What a staying workload must be near stays, and so does what must share a node with one. */
export function withCompanions(given: readonly Judged[], snapshot: Snapshot): Judged[] {
  const matches = ({ selector, namespaces, namespaceSelector }: PodTerm, { labels, namespace }: Pod): boolean =>
    selects(selector, labels) &&
    (namespaces.includes(namespace) || selects(namespaceSelector, namespaceLabels(snapshot, namespace)));
  const tied = (stays: Pod, other: Pod): boolean =>
    stays.shape.affinity.some((term) => matches(term, other)) ||
    other.shape.affinity.some((term) => term.topologyKey === HOSTNAME_LABEL && matches(term, stays));
  const all = [...given];
  if (all.every(({ sample }) => sample.shape.affinity.length === 0)) return all;
  const anchors = all.filter(({ verdict }) => verdict === "Stay");
  for (const anchor of anchors) {
    for (const [index, other] of all.entries()) {
      if (other.verdict === "Stay" || !tied(anchor.sample, other.sample)) continue;
      all[index] = staying(other, "Companion", `Pod affinity ties it to ${describeSubject(anchor)}, which stays.`);
      anchors.push(all[index]);
    }
  }
  return all;
}
