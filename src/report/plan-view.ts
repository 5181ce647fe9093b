import { INSTANCE_TYPE_LABEL } from "../api/names.ts";
import type { Scaling } from "../model/machine-pool.ts";
import type { Kept } from "../model/move.ts";
import type { Node } from "../model/node.ts";
import type { Plan, Removal } from "../model/plan.ts";
import type { Pod } from "../model/pod.ts";
import { labelOf } from "../model/requirements.ts";
import type { Resources } from "../model/resources.ts";
import type { Launch, Placement, Refusal } from "../model/schedule.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { sumOf } from "./text.ts";

// What a plan shows, as plain data that each form of report lays out in its own way.

export interface PodView {
  /** `namespace/name`. */
  readonly pod: string;
  /** `namespace/name` of its Deployment or other controller; for a bare pod, its own. */
  readonly workload: string;
}

export interface Priced {
  /** `undefined` where the instance type is not in the catalog. */
  readonly pricePerHour?: number;
  readonly priceIsEstimate: boolean;
}

export interface LaunchView extends Priced {
  readonly name: string;
  readonly nodePool: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: string;
  readonly pricePerHour: number;
  readonly alternatives: readonly string[];
  readonly pods: readonly PodView[];
  /** By its pods and DaemonSets. */
  readonly requested: Resources;
  readonly allocatable: Resources;
}

export interface NodeView extends Priced {
  readonly instanceType?: string;
  readonly podCount: number;
}

export interface UnschedulableView extends PodView {
  readonly reason: string;
  readonly message: string;
  readonly refusals: readonly Refusal[];
}

export interface PlanSummary {
  readonly nodesBefore: number;
  readonly nodesAfter: number;
  readonly peakNodes: number;
  readonly hourlyCostBefore: number;
  readonly hourlyCost: number;
  readonly costBeforeIsEstimate: boolean;
  readonly costIsEstimate: boolean;
  /** Nodes that both costs leave out. */
  readonly unpricedNodes: number;
  readonly evictions: number;
  readonly waves: number;
  readonly solveMillis: number;
}

export interface PlanView {
  readonly launches: readonly LaunchView[];
  readonly placements: readonly (PodView & { readonly node: string })[];
  readonly unschedulable: readonly UnschedulableView[];
  readonly relaxations: readonly (PodView & { readonly dropped: readonly string[] })[];
  readonly removals: readonly (Removal & NodeView)[];
  readonly kept: readonly (Kept & NodeView)[];
  readonly scalings: readonly Pick<Scaling, "pool" | "from" | "to" | "message">[];
  /** The strictest ClusterLimit. */
  readonly limit?: { readonly source: string; readonly maxNodes: number; readonly replacementSlots: number };
  readonly warnings: readonly string[];
  readonly summary: PlanSummary;
}

export interface Planned {
  readonly snapshot: Snapshot;
  readonly plan: Plan;
  /** From reading the input. */
  readonly warnings: readonly string[];
  readonly solveMillis: number;
}

export function podView({ id, namespace, owner, labels }: Pod): PodView {
  if (!owner) return { pod: id, workload: id };
  const suffix = `-${labelOf(labels, "pod-template-hash")}`;
  const name = owner.name.endsWith(suffix) ? owner.name.slice(0, -suffix.length) : owner.name;
  return { pod: id, workload: `${namespace}/${name}` };
}

function launchView(launch: Launch): LaunchView {
  const { name, nodePool, instanceType, offering, requested } = launch;
  const { zone, capacityType, pricePerHour, priceIsEstimate } = offering;
  const alternatives = new Set(launch.alternatives.map((choice) => choice.instanceType.name));
  alternatives.delete(instanceType.name);
  return {
    name,
    nodePool,
    instanceType: instanceType.name,
    zone,
    capacityType,
    pricePerHour,
    priceIsEstimate,
    alternatives: [...alternatives],
    pods: launch.pods.map(podView),
    requested,
    allocatable: instanceType.allocatable,
  };
}

function nodeView(node: Node | undefined): NodeView {
  return {
    instanceType: node && labelOf(node.labels, INSTANCE_TYPE_LABEL),
    podCount: node?.pods.filter(({ role }) => role === "Workload").length ?? 0,
    pricePerHour: node?.pricePerHour,
    priceIsEstimate: node?.priceIsEstimate ?? false,
  };
}

/** With the pods that starting nodes and a scaling's new machines are for, unless the plan has other ideas for them. */
export function allPlacements(snapshot: Snapshot, plan: Plan): Placement[] {
  const starting = snapshot.nodes.map(({ name, expectedPods }) => ({ name, pods: expectedPods }));
  const coming = [...starting, ...plan.scalings.flatMap(({ adds }) => adds)];
  const expected = coming.flatMap(({ name, pods }) => pods.map((pod) => ({ pod, node: name })));
  if (expected.length === 0) return [...plan.placements];
  const named = [...plan.placements, ...plan.unschedulable].map(({ pod }) => pod);
  const decided = new Set([...named, ...plan.launches.flatMap(({ pods }) => pods)].map(({ id }) => id));
  return [...expected.filter(({ pod }) => !decided.has(pod.id)), ...plan.placements];
}

/** One entry for each machine that a scaling adds. */
function scaledMachines({ machinePools }: Snapshot, { pool, from, to }: Scaling): Priced[] {
  const [offering] = machinePools.find(({ name }) => name === pool)?.template?.instanceType.offerings ?? [];
  return Array.from({ length: Math.max(to - from, 0) }, () => offering ?? { priceIsEstimate: false });
}

function summaryOf({ snapshot, plan, solveMillis }: Planned): PlanSummary {
  const before = snapshot.nodes;
  const leaving = [...plan.removals, ...plan.scalings.flatMap(({ removes }) => removes)];
  const removed = new Set(leaving.map(({ node }) => node));
  const after: Priced[] = [
    ...before.filter(({ name, phase }) => !removed.has(name) && phase !== "Deleting"),
    ...plan.launches.map(({ offering }) => offering),
    ...plan.scalings.flatMap((scaling) => scaledMachines(snapshot, scaling)),
  ];
  return {
    nodesBefore: before.length,
    nodesAfter: after.length,
    peakNodes: plan.peakNodes,
    hourlyCostBefore: sumOf(before, (node) => node.pricePerHour),
    hourlyCost: sumOf(after, (node) => node.pricePerHour),
    costBeforeIsEstimate: before.some((node) => node.priceIsEstimate),
    costIsEstimate: after.some((node) => node.priceIsEstimate),
    unpricedNodes: new Set([...before, ...after].filter((node) => node.pricePerHour === undefined)).size,
    evictions: plan.evictions,
    waves: plan.waves,
    solveMillis,
  };
}

export function warningsOf({ snapshot, plan, warnings }: Planned): string[] {
  return [...new Set([...warnings, ...snapshot.warnings, ...plan.warnings])];
}

export function planView(planned: Planned): PlanView {
  const { snapshot, plan } = planned;
  const nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const [limit] = snapshot.clusterLimits.toSorted((a, b) => a.maxNodes - b.maxNodes);
  return {
    launches: plan.launches.map(launchView),
    placements: allPlacements(snapshot, plan).map(({ pod, node }) => ({ ...podView(pod), node })),
    unschedulable: plan.unschedulable.map(({ pod, ...why }) => ({ ...podView(pod), ...why })),
    relaxations: plan.relaxations.map(({ pod, dropped }) => ({ ...podView(pod), dropped })),
    removals: plan.removals.map((removal) => ({ ...removal, ...nodeView(nodes.get(removal.node)) })),
    kept: plan.kept.map((kept) => ({ ...kept, ...nodeView(nodes.get(kept.node)) })),
    scalings: plan.scalings.map(({ pool, from, to, message }) => ({ pool, from, to, message })),
    limit: limit && { source: limit.source, maxNodes: limit.maxNodes, replacementSlots: limit.replacementSlots },
    warnings: warningsOf(planned),
    summary: summaryOf(planned),
  };
}
