import type { Registry } from "prom-client";
import type { KubeObject } from "../api/core/meta.ts";
import type { NodeObject } from "../api/core/node.ts";
import type { NodeClaimObject } from "../api/node-claim.ts";
import type { Cloud } from "../cloud/cloud.ts";
import type { Cluster } from "../kube/cluster.ts";
import type { SoldOut } from "../model/offering.ts";
import type { Settings } from "../model/settings.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Log } from "../runtime/log.ts";
import type { Platform } from "../snapshot/platform.ts";
import type { SnapshotStore } from "../snapshot/store.ts";
import type { Gate } from "./limit/gate.ts";

export type Setup = Pick<Snapshot, "nodePools" | "daemonSets" | "clusterLimits" | "capacityQuotas">;

/** The cluster as decisions see it, kept current from the caches. */
export interface View {
  readonly store: SnapshotStore;
  /** Cheap: only what changed is rebuilt. */
  snapshot(): Snapshot;
  /** The parts of a snapshot that pods and nodes do not change. For work on one node: it costs nothing in a burst. */
  setup(): Setup;
  /** Calls back after each change that could alter a decision, `store.observe` included. */
  onChange(listener: () => void): void;
  /** Keeps offerings out of plans for a few minutes. */
  markSoldOut(offerings: readonly SoldOut[]): void;
  /** The Node with the NodeClaim's provider ID. */
  nodeOf(claim: NodeClaimObject): NodeObject | undefined;
  /** The NodeClaim with the Node's provider ID. */
  claimOf(node: NodeObject): NodeClaimObject | undefined;
}

export interface Events {
  /** Writes a Kubernetes event in the background, unless it repeats a recent one. Never throws. */
  record(about: KubeObject, type: "Normal" | "Warning", reason: string, message: string): void;
}

/** All that a control loop may touch. It lasts for one term as leader. */
export interface Context {
  readonly cluster: Cluster;
  readonly cloud: Cloud;
  readonly platform: Platform;
  /** As the operator gave them. A snapshot's may differ, as while steering is suspended. */
  readonly settings: Settings;
  readonly clock: Clock;
  readonly log: Log;
  readonly events: Events;
  readonly metrics: Registry;
  readonly view: View;
  readonly gate: Gate;
  /** Seeded in simulations. At least 0 and below 1. */
  readonly random: () => number;
  /** Until then a poll of the cloud would find nothing new. Only a simulation can know that. */
  readonly cloudQuietUntil?: (() => number) | undefined;
  /** Aborts on shutdown, or when the Lease is lost. */
  readonly signal: AbortSignal;
}

/** Runs until the signal aborts. It handles its own errors: a rejection ends the process. */
export type Loop = (context: Context) => Promise<void>;
