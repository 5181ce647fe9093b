import { STORAGE_CLASSES, VOLUME_CLAIMS, VOLUMES } from "../api/core/kinds.ts";
import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { requestsOf } from "../decide/disrupt/fork.ts";
import { ofKind } from "../manifests/kinds.ts";
import { amountOf } from "../model/resources.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { createSnapshotStore } from "../snapshot/create-store.ts";
import type { Platform } from "../snapshot/platform.ts";
import { size } from "./estimates.ts";
import { type ClassRequest, classForNewPools, nodeClassFor, USUAL_CLASS } from "./node-class.ts";
import { assumptionsOf, stepsOf, unplacedWarnings } from "./notes.ts";
import { withOperatorPods } from "./operators.ts";
import { poolRisks } from "./pool-risks.ts";
import { asApplied, propose } from "./propose.ts";
import { type Advice, VERDICTS, type WorkloadAdvice } from "./result.ts";
import { judge } from "./rules.ts";
import { type Surroundings, subjectsOf } from "./subjects.ts";
import { refusedBy, type Setting } from "./trials.ts";
import { blockedByBudgets, type Judged, staying, withCompanions } from "./verdicts.ts";
import { budgetRisks, workloadRisks } from "./workload-risks.ts";

export interface AdviceInput {
  /** With the pods that workloads yield, and without stand-ins. */
  readonly objects: readonly KubeObject[];
  readonly platform: Platform;
  readonly snapshot: Snapshot;
  readonly warnings: readonly string[];
  /** Whether the platform itself keeps a class named `default`. */
  readonly providesClass?: boolean;
  /** For the class to write, if the input has none. */
  readonly newClass?: ClassRequest;
}

function surroundingsOf({ objects, platform, snapshot }: Setting): Surroundings {
  const store = createSnapshotStore({ platform, settings: snapshot.settings, pending: "Unbound" });
  for (const object of objects) {
    if (isKind(VOLUME_CLAIMS, object) || isKind(VOLUMES, object) || isKind(STORAGE_CLASSES, object)) store.put(object);
  }
  return { platform, store, nodes: new Map(snapshot.nodes.map((node) => [node.name, node])) };
}

/** Nothing is told to move before the packer has found that a NodePool can hold it. */
function confirmed(subjects: readonly Judged[], setting: Setting): Judged[] {
  const { nodePools } = propose(subjects, setting);
  const moving = subjects.filter(({ verdict }) => verdict !== "Stay");
  const refused = refusedBy(nodePools, moving, (subject) => asApplied(subject, subject.sample), setting.snapshot);
  return subjects.map((subject) => {
    const refusal = refused.get(subject);
    if (!refusal) return subject;
    const problem = refusal.refusals.find(({ rule }) => rule === refusal.reason)?.problem;
    const why = refusal.pod.obstacle?.message ?? `${problem ?? "it asks for what none offers"}.`;
    return staying(subject, "NoNodePool", `No NodePool could hold it: ${why}`);
  });
}

function adviceFor({ workload, kind, verdict, pods, evidence }: Judged): WorkloadAdvice {
  const requests = requestsOf(pods);
  const [cpuMillicores, memoryBytes] = [amountOf(requests, "cpu"), amountOf(requests, "memory")];
  return { workload, kind, verdict, pods: pods.length, cpuMillicores, memoryBytes, evidence };
}

function byVerdictAndSize(a: WorkloadAdvice, b: WorkloadAdvice): number {
  const rank = VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict);
  return rank || b.cpuMillicores - a.cpuMillicores || b.memoryBytes - a.memoryBytes;
}

export function advise(input: AdviceInput): Advice {
  const { platform, snapshot, providesClass, newClass } = input;
  const warnings = [...input.warnings, ...snapshot.warnings];
  const read: string[] = [];
  const given = withOperatorPods(input.objects, read, warnings);
  const ownClass = classForNewPools(given, snapshot.nodePools);
  const taken = ofKind(EC2_NODE_CLASSES, given).some(({ metadata }) => metadata.name === USUAL_CLASS);
  const nodeClass = ownClass ?? (taken ? "linux" : USUAL_CLASS);
  const written = !ownClass && newClass ? [nodeClassFor(nodeClass, newClass)] : [];
  if (ownClass && newClass) warnings.push(`No EC2NodeClass is written, since the input has ${ownClass}.`);
  const assumed = ownClass ? [] : [written[0] ?? { ...platform.defaultNodeClass, metadata: { name: nodeClass } }];
  const setting = { objects: [...given, ...assumed], platform, snapshot, nodeClass };

  const around = surroundingsOf(setting);
  const all = subjectsOf(given, around);
  const blocked = blockedByBudgets(all, snapshot);
  const judged = all.map((subject) => ({ ...subject, ...judge(subject, { ...around, blocked }) }));
  const subjects = withCompanions(confirmed(judged, setting), snapshot);
  const proposal = propose(subjects, setting);
  const sizing = size(subjects, proposal.nodePools, setting);

  const addsPools = proposal.manifests.length > 0;
  const classes = addsPools ? written : [];
  const manifests = [...classes, ...proposal.manifests];
  const missingClass = addsPools && !ownClass && !newClass && !providesClass ? nodeClass : undefined;
  const outcome = { subjects, sizing, manifests, snapshot, missingClass };
  return {
    workloads: subjects.map(adviceFor).sort(byVerdictAndSize),
    floor: sizing.floor,
    estimates: sizing.estimates,
    risks: [
      ...poolRisks([...given, ...classes], snapshot),
      ...budgetRisks(blocked),
      ...workloadRisks(subjects, proposal.nodePools, setting),
    ],
    steps: stepsOf(outcome),
    assumptions: [...assumptionsOf(outcome), ...read],
    manifests,
    warnings: [...new Set([...warnings, ...unplacedWarnings(outcome)])],
  };
}
