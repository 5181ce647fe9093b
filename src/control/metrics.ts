import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import { CAPACITY_TYPE_LABEL } from "../api/names.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import type { Context } from "./context.ts";
import { poolNameOf } from "./ownership.ts";

// A registry outlives a term as leader, so each of these gives the metric of that name if there is one already.

export function counter(registry: Registry, name: string, help: string, labelNames: readonly string[] = []): Counter {
  return (registry.getSingleMetric(name) as Counter) ?? new Counter({ name, help, labelNames, registers: [registry] });
}

export function gauge(registry: Registry, name: string, help: string, labelNames: readonly string[] = []): Gauge {
  return (registry.getSingleMetric(name) as Gauge) ?? new Gauge({ name, help, labelNames, registers: [registry] });
}

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];

/** Of durations in seconds. */
export function histogram(
  registry: Registry,
  name: string,
  help: string,
  labelNames: readonly string[] = [],
): Histogram {
  const known = registry.getSingleMetric(name) as Histogram | undefined;
  return known ?? new Histogram({ name, help, labelNames, buckets: SECONDS, registers: [registry] });
}

/** `reason` is in snake case, such as `insufficient_capacity`. */
export function countDisrupted({ metrics }: Context, claim: NodeClaimObject, reason: string): void {
  const labelNames = ["reason", "nodepool", "capacity_type"];
  counter(metrics, "karpenter_nodeclaims_disrupted_total", "NodeClaims that Tenon deleted, by reason.", labelNames).inc(
    { reason, nodepool: poolNameOf(claim), capacity_type: claim.metadata.labels?.[CAPACITY_TYPE_LABEL] ?? "" },
  );
}

/** Runs one decision and records how long it took. `controller` is `provisioner` or `disruption`. */
export function timeDecision<T>({ metrics }: Pick<Context, "metrics">, controller: string, decide: () => T): T {
  const name = "karpenter_scheduler_scheduling_duration_seconds";
  const stop = histogram(metrics, name, "Time to make one decision.", ["controller"]).startTimer({ controller });
  try {
    return decide();
  } finally {
    stop();
  }
}
