import { collectDefaultMetrics, Gauge } from "prom-client";
import { gauge } from "../control/metrics.ts";
import type { Runtime } from "./connection.ts";

interface Facts {
  readonly version: string;
  readonly dryRun?: boolean;
  isSynced(): boolean;
}

/** The metrics that every replica has, leader or not. */
export function registerProcessMetrics({ metrics, authority }: Runtime, { version, dryRun, isSynced }: Facts): void {
  function flag(name: string, help: string, holds: () => boolean): void {
    const metric: Gauge = new Gauge({ name, help, registers: [metrics], collect: () => metric.set(holds() ? 1 : 0) });
  }

  // The default of 10 ms wakes an idle process a hundred times a second.
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 200 });
  gauge(metrics, "karpenter_build_info", "Always 1.", ["version"]).set({ version: `tenon-${version}` }, 1);
  flag("karpenter_cluster_state_synced", "1 once the caches hold the whole cluster.", isSynced);
  flag("tenon_dry_run", "1 in a dry run.", () => dryRun === true);
  flag("tenon_leader", "1 while this process leads.", () => authority.leads);
  flag(
    "tenon_yielding",
    "1 while another autoscaler keeps it from acting.",
    () => authority.opposition() !== undefined,
  );
}
