import type { RemovalReason } from "../model/move.ts";
import type { PlanView } from "./plan-view.ts";
import { HOURS_PER_MONTH } from "./text.ts";

/** What `tenon plan -o json` prints. Fields may be added, but none is ever renamed or removed. Money is in dollars. */
export interface PlanJson {
  launches: {
    name: string;
    nodePool: string;
    instanceType: string;
    zone: string;
    capacityType: string;
    pricePerHour: number;
    priceIsEstimate: boolean;
    /** Instance types that also hold these pods, and are tried if the first is sold out. */
    alternatives: readonly string[];
    /** `namespace/name`, without DaemonSet pods. */
    pods: string[];
  }[];
  /** Pending or moved pods, onto nodes that exist or are starting. */
  placements: { pod: string; node: string }[];
  unschedulable: { pod: string; reason: string; message: string }[];
  removals: { node: string; reason: RemovalReason; message: string; replacedBy: readonly string[]; wave: number }[];
  kept: { node: string; reason: string; message: string; monthlyCost?: number }[];
  scalings: { pool: string; from: number; to: number }[];
  warnings: readonly string[];
  summary: {
    nodesBefore: number;
    nodesAfter: number;
    peakNodes: number;
    /** Of the strictest ClusterLimit, if there is one. */
    maxNodes?: number;
    hourlyCostBefore: number;
    /** Of the whole cluster afterwards. */
    hourlyCost: number;
    costIsEstimate: boolean;
    evictions: number;
    waves: number;
    solveMillis: number;
  };
}

/** Drops the noise of adding floats. */
export function dollars(amount: number, digits = 6): number {
  return Number(amount.toFixed(digits));
}

export function monthlyCostOf(pricePerHour: number | undefined): number | undefined {
  return pricePerHour === undefined ? undefined : dollars(pricePerHour * HOURS_PER_MONTH, 2);
}

export function planJson(view: PlanView): PlanJson {
  const { summary } = view;
  return {
    launches: view.launches.map(({ requested: _, allocatable: __, ...launch }) => ({
      ...launch,
      pricePerHour: dollars(launch.pricePerHour),
      pods: launch.pods.map(({ pod }) => pod),
    })),
    placements: view.placements.map(({ pod, node }) => ({ pod, node })),
    unschedulable: view.unschedulable.map(({ pod, reason, message }) => ({ pod, reason, message })),
    removals: view.removals.map(({ node, reason, message, replacedBy, wave }) => {
      return { node, reason, message, replacedBy, wave };
    }),
    kept: view.kept.map(({ node, reason, message, pricePerHour }) => {
      return { node, reason, message, monthlyCost: monthlyCostOf(pricePerHour) };
    }),
    scalings: view.scalings.map(({ pool, from, to }) => ({ pool, from, to })),
    warnings: view.warnings,
    summary: {
      nodesBefore: summary.nodesBefore,
      nodesAfter: summary.nodesAfter,
      peakNodes: summary.peakNodes,
      maxNodes: view.limit?.maxNodes,
      hourlyCostBefore: dollars(summary.hourlyCostBefore),
      hourlyCost: dollars(summary.hourlyCost),
      costIsEstimate: summary.costIsEstimate,
      evictions: summary.evictions,
      waves: summary.waves,
      solveMillis: Math.round(summary.solveMillis),
    },
  };
}
