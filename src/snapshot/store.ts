import type { KubeObject, ObjectRef } from "../api/core/meta.ts";
import type { PodObject } from "../api/core/pod.ts";
import type { Kind } from "../api/kind.ts";
import type { ClusterLimit } from "../model/limit.ts";
import type { SoldOut } from "../model/offering.ts";
import type { Labels } from "../model/requirements.ts";
import type { Resources } from "../model/resources.ts";
import type { Settings } from "../model/settings.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { Platform } from "./platform.ts";

export interface StoreOptions {
  readonly platform: Platform;
  readonly settings: Settings;
  /**
   * `Unschedulable`: a pod is pending once the scheduler has failed on it, as in the controller.
   * `Unbound`: at once, as in files.
   */
  readonly pending: "Unbound" | "Unschedulable";
}

/** A slot that is taken though no object shows it: a reservation, or an instance that outlived its NodeClaim. */
export interface HeldSlot {
  /** It is counted only while no NodeClaim has this name and no Node or NodeClaim has its provider ID. */
  readonly name: string;
  readonly providerId?: string;
  readonly labels: Labels;
  readonly capacity: Resources;
}

/** What the controller knows beside the cluster's objects. Each part is replaced whole, never changed in place. */
export interface Observations {
  readonly settings: Settings;
  readonly soldOut: readonly SoldOut[];
  /** The least that real nodes reported, by `<node class>/<instance type>`. */
  readonly learnedAllocatable: ReadonlyMap<string, Resources>;
  /** Why a NodePool is backed off from, by name. */
  readonly backedOffPools: ReadonlyMap<string, string>;
  readonly heldSlots: readonly HeldSlot[];
  /** Limits from outside the cluster's own ClusterLimit objects. */
  readonly outsideLimits: readonly ClusterLimit[];
}

/** Turns Kubernetes objects into snapshots, redoing only what changed. An unreadable object becomes a warning. */
export interface SnapshotStore {
  /** Adds or replaces an object. False where no decision could change, as for a heartbeat or a kind of no use. */
  put(object: KubeObject): boolean;
  delete(object: KubeObject): boolean;
  observe(observations: Partial<Observations>): void;
  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined;
  objects<T extends KubeObject>(kind: Kind<T>): Iterable<T>;
  /** The unfinished pods that are bound to a Node. */
  podsOn(nodeName: string): Iterable<PodObject>;
  snapshot(nowMillis: number): Snapshot;
  /** The rest of a snapshot, which costs far less than its nodes and pods. */
  setup(nowMillis: number): Omit<Snapshot, "nodes" | "pending">;
}
