import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import type { Launch, Schedule, Unschedulable } from "../../model/schedule.ts";
import type { Settings } from "../../model/settings.ts";
import { choiceCost, nodeCost } from "../pack/cost.ts";
import type { Effort } from "../pack/pack.ts";
import { schedule } from "../schedule.ts";
import type { Hold } from "./hold.ts";
import type { Pass } from "./pass.ts";
import { podsToMove, sumOf } from "./pods.ts";
import { isLimit, replacementAllowances } from "./slots.ts";

/** Cluster Autoscaler is about to remove the node. */
const DELETION_CANDIDATE_TAINT = "DeletionCandidateOfClusterAutoscaler";
/** What a call to the packer costs beyond its pods, in pods: once, and for each node that it reads. */
const WORK_PER_SOLVE = 20;
const WORK_PER_NODE = 0.05;

export interface Rehoming {
  readonly victims: readonly Node[];
  /** Those of the victims that are gone before the launches start. */
  readonly drained?: readonly Node[];
  /** Instead of the victims' pods. */
  readonly pods?: readonly Pod[];
  readonly canReceive?: (node: Node) => boolean;
  readonly effort?: Effort;
}

export function isHome(pass: Pass, node: Node): boolean {
  if (!pass.isFree(node) || node.steered || pass.doomed.has(node.name)) return false;
  return !node.taints.some(({ key }) => key === DELETION_CANDIDATE_TAINT);
}

/** Where the victims' pods would go: onto nodes that stay, then onto new ones within the limits. */
export function rehome(
  pass: Pass,
  { victims, drained = [], canReceive, effort = "Full", ...given }: Rehoming,
): Schedule {
  const { view } = pass;
  const pods = given.pods ?? victims.flatMap(podsToMove);
  if (pods.length === 0) return { launches: [], placements: [], unschedulable: [], relaxations: [] };
  pass.spend(pods.length + WORK_PER_SOLVE + WORK_PER_NODE * view.nodes.length);
  return schedule(view, {
    pods,
    allowances: replacementAllowances(view, victims, drained),
    without: new Set(victims.map(({ name }) => name)),
    canReceive: canReceive ?? ((node) => isHome(pass, node)),
    effort,
  });
}

/** The kind of limit that alone keeps a pod from a new node, if one does. */
export function limitOn({ reason, refusals }: Unschedulable): string | undefined {
  return isLimit(reason) ? reason : refusals.find(({ rule }) => isLimit(rule))?.rule;
}

export function homelessHold(homeless: Unschedulable): Hold {
  const problem = `pod ${homeless.pod.id} would have no place`;
  return { reason: limitOn(homeless) ?? "NoPlace", problem, fix: homeless.message };
}

export const costOfNodes = (settings: Settings, nodes: readonly Node[]): number =>
  sumOf(nodes, (node) => nodeCost(settings, node) ?? 0);

export const costOfLaunches = (settings: Settings, launches: readonly Launch[]): number =>
  sumOf(launches, (launch) => choiceCost(settings, launch));

export function savingOf(settings: Settings, victims: readonly Node[], launches: readonly Launch[]): number {
  return costOfNodes(settings, victims) - costOfLaunches(settings, launches);
}

export const OUT_OF_WORK: Hold = {
  reason: "NotExamined",
  problem: "one pass examines only so many nodes, and others came first",
  passing: true,
};
