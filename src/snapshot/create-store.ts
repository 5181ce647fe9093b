import { PODS } from "../api/core/kinds.ts";
import { type KubeObject, millisOf, type ObjectRef } from "../api/core/meta.ts";
import type { PodObject } from "../api/core/pod.ts";
import { type Kind, kindId } from "../api/kind.ts";
import { MACHINE_POOL_KINDS } from "../api/machine-pools.ts";
import { PAUSE_ANNOTATION, PAUSE_NAMESPACE } from "../api/names.ts";
import { Derived, memoLast, steadyList } from "../model/memo.ts";
import type { DaemonSet } from "../model/pod.ts";
import type { Resources } from "../model/resources.ts";
import type { Settings } from "../model/settings.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { PoolView } from "./machine-pools/read.ts";
import { MachinePoolResolver } from "./machine-pools/resolver.ts";
import { PoolResolver } from "./node-pools.ts";
import { NodeResolver } from "./nodes.ts";
import { PodIndex } from "./pod-index.ts";
import { asAdmitted } from "./read-workloads.ts";
import type { Observations, SnapshotStore, StoreOptions } from "./store.ts";
import type { Shelf } from "./table.ts";
import { createTables, type NamespaceFacts } from "./tables.ts";

/** The kinds to list or watch for a snapshot. */
export const SNAPSHOT_KINDS: readonly Kind[] = [
  PODS,
  ...Object.values(createTables()).map((shelf: Shelf) => shelf.kind),
  ...MACHINE_POOL_KINDS,
];

export function createSnapshotStore(options: StoreOptions): SnapshotStore {
  return new Store(options);
}

function joiner<T>(): (...lists: (readonly T[])[]) => readonly T[] {
  return memoLast((...lists: (readonly T[])[]) => lists.flat());
}

/** A pause whose end cannot be read does not end. */
function withPause(settings: Settings, until: string | undefined): Settings {
  if (until === undefined) return settings;
  return {
    ...settings,
    pausedUntilMillis: Math.max(settings.pausedUntilMillis, pauseEnd(until) ?? Number.POSITIVE_INFINITY),
  };
}

function pauseEnd(until: string): number | undefined {
  return /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/i.test(until) ? millisOf(until) : undefined;
}

class Store implements SnapshotStore {
  readonly #tables = createTables();
  readonly #pods: PodIndex;
  readonly #shelves: ReadonlyMap<string, Shelf>;
  readonly #pools: PoolResolver;
  readonly #machinePools: MachinePoolResolver;
  readonly #nodes: NodeResolver;
  readonly #admitted = new Derived<DaemonSet>();
  readonly #lastAdmitted = new WeakMap<DaemonSet, DaemonSet>();
  readonly #steadyDaemonSets = steadyList<DaemonSet>();
  readonly #steadyWarnings = steadyList<string>();
  readonly #workloads = joiner<Snapshot["workloads"][number]>();
  readonly #limits = joiner<Snapshot["clusterLimits"][number]>();
  readonly #settings = memoLast(withPause);
  readonly #attachLimits = memoLast((entries: readonly (readonly [string, Resources])[]) => new Map(entries));
  readonly #namespaces = memoLast(
    (all: readonly NamespaceFacts[]) => new Map(all.map(({ name, labels }) => [name, labels])),
  );
  #observations: Observations;
  #volumesChanged = false;

  constructor(options: StoreOptions) {
    this.#pods = new PodIndex(options, this);
    this.#machinePools = new MachinePoolResolver(options, this);
    const shelves: Shelf[] = [this.#pods, ...Object.values(this.#tables), ...this.#machinePools.tables];
    this.#shelves = new Map(shelves.map((shelf) => [kindId(shelf.kind), shelf]));
    this.#pools = new PoolResolver(options);
    this.#nodes = new NodeResolver(options.platform);
    this.#observations = {
      settings: options.settings,
      soldOut: [],
      learnedAllocatable: new Map(),
      backedOffPools: new Map(),
      heldSlots: [],
      outsideLimits: [],
    };
  }

  put(object: KubeObject): boolean {
    return this.#change(object, (shelf) => shelf.put(object));
  }

  delete(object: KubeObject): boolean {
    return this.#change(object, (shelf) => shelf.delete(object.metadata));
  }

  observe(observations: Partial<Observations>): void {
    this.#observations = { ...this.#observations, ...observations };
  }

  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined {
    return this.#shelves.get(kindId(kind))?.get(ref) as T | undefined;
  }

  objects<T extends KubeObject>(kind: Kind<T>): Iterable<T> {
    return (this.#shelves.get(kindId(kind))?.objects() ?? []) as Iterable<T>;
  }

  podsOn(nodeName: string): Iterable<PodObject> {
    return this.#pods.on(nodeName).flatMap((pod) => this.#pods.get(pod) ?? []);
  }

  snapshot(nowMillis: number): Snapshot {
    if (this.#volumesChanged) this.#pods.rereadVolumes();
    this.#volumesChanged = false;
    const tables = this.#tables;
    const machines = {
      machinePools: this.#resolveMachinePools(nowMillis),
      nodes: tables.nodes.list(),
      claims: tables.claims.list(),
      attachLimits: this.#attachLimits(tables.csiNodes.list()),
      supplies: this.#resolvePools().supplies,
      heldSlots: this.#observations.heldSlots,
    };
    return Object.assign(this.setup(nowMillis), this.#nodes.resolve(machines, this.#pods, nowMillis));
  }

  setup(nowMillis: number): Omit<Snapshot, "nodes" | "pending"> {
    const tables = this.#tables;
    const { settings, outsideLimits } = this.#observations;
    const pools = this.#resolvePools();
    const machinePools = this.#resolveMachinePools(nowMillis);
    const pausedUntil = tables.namespaces.facts(PAUSE_NAMESPACE)?.pausedUntil;
    return {
      nowMillis,
      settings: this.#settings(settings, pausedUntil),
      nodePools: pools.nodePools,
      machinePools: machinePools.pools,
      daemonSets: this.#steadyDaemonSets(tables.daemonSets.list().map((each) => this.#daemonSet(each))),
      namespaces: this.#namespaces(tables.namespaces.list()),
      podBudgets: tables.podBudgets.list(),
      workloads: this.#workloads(tables.deployments.list(), tables.statefulSets.list()),
      clusterLimits: this.#limits(outsideLimits, tables.clusterLimits.list(), this.#machinePools.limits(settings)),
      capacityQuotas: tables.capacityQuotas.list(),
      warnings: this.#steadyWarnings([
        ...this.#problems(),
        ...pools.overlayConflicts.values(),
        ...machinePools.warnings,
        ...pauseWarnings(pausedUntil),
      ]),
    };
  }

  #resolvePools(): ReturnType<PoolResolver["resolve"]> {
    const { pools, classes, overlays } = this.#tables;
    return this.#pools.resolve(pools.list(), classes.list(), overlays.list(), this.#observations);
  }

  #resolveMachinePools(nowMillis: number): PoolView {
    return this.#machinePools.resolve(this.#tables.nodes.list(), this.#tables.deployments.list(), nowMillis);
  }

  #problems(): string[] {
    const all: string[] = [];
    for (const { problems } of this.#shelves.values()) for (const problem of problems.values()) all.push(problem);
    return all;
  }

  #change(object: KubeObject, apply: (shelf: Shelf) => boolean): boolean {
    const shelf = this.#shelves.get(kindId(object));
    const changed = shelf !== undefined && apply(shelf);
    const { volumeClaims, volumes, storageClasses } = this.#tables;
    if (changed && (shelf === volumeClaims || shelf === volumes || shelf === storageClasses))
      this.#volumesChanged = true;
    return changed;
  }

  /** Stays the same object while its pods come and go, since every offering's overhead is cached on it. */
  #daemonSet(template: DaemonSet): DaemonSet {
    const running = this.#pods.ofDaemonSet(template.id);
    return this.#admitted.of(template, [running], () => {
      const admitted = asAdmitted(template, running);
      const last = this.#lastAdmitted.get(template);
      if (last?.pod.shape === admitted.pod.shape) return last;
      this.#lastAdmitted.set(template, admitted);
      return admitted;
    });
  }
}

function pauseWarnings(until: string | undefined): string[] {
  if (until === undefined || pauseEnd(until) !== undefined) return [];
  const problem = `${PAUSE_ANNOTATION}: ${JSON.stringify(until)} is not a time such as 2026-01-02T15:04:05Z`;
  return [`Namespace/${PAUSE_NAMESPACE}: ${problem}. Disruption is paused until it is corrected or removed.`];
}
