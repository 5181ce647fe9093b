import { conditionOf } from "../api/core/meta.ts";
import type { Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { Derived, memoLast, steadyList } from "../model/memo.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { InstanceType } from "../model/offering.ts";
import { applyOverlays, type Overlay, type OverlayTarget, overlayConflicts } from "./overlays.ts";
import type { PoolFacts } from "./read-node-pool.ts";
import type { Observations, StoreOptions } from "./store.ts";
import { withLearned, withSoldOut } from "./supply.ts";
import { problemOf } from "./table.ts";

export interface PoolSupply {
  readonly nodeClass: Ec2NodeClassObject | undefined;
  /** Overlays applied, but nothing that passes within minutes, so that running nodes need not be priced anew. */
  readonly instanceTypes: readonly InstanceType[];
}

export interface ResolvedPools {
  readonly nodePools: readonly NodePool[];
  readonly supplies: ReadonlyMap<string, PoolSupply>;
  readonly overlayConflicts: ReadonlyMap<string, string>;
}

interface ClassSupply extends OverlayTarget {
  readonly facts: PoolFacts;
  readonly nodeClass: Ec2NodeClassObject | undefined;
  readonly hash?: string;
  readonly problem?: string;
}

const NO_TYPES: readonly InstanceType[] = [];

/** Joins NodePools with their node classes, overlays and what the controller has learned. */
export class PoolResolver {
  readonly #options: StoreOptions;
  readonly #hashes = new Derived<string>();
  readonly #fromClass = new Derived<ClassSupply>();
  readonly #steadySupplies = steadyList<ClassSupply>();
  readonly #overlaid = new Derived<readonly InstanceType[]>();
  readonly #current = new Derived<readonly InstanceType[]>();
  readonly #pools = new Derived<NodePool>();
  readonly #steadyPools = steadyList<NodePool>();

  constructor(options: StoreOptions) {
    this.#options = options;
  }

  resolve(
    pools: readonly PoolFacts[],
    classes: readonly Ec2NodeClassObject[],
    overlays: readonly Overlay[],
    { soldOut, learnedAllocatable, backedOffPools }: Observations,
  ): ResolvedPools {
    const supplies = this.#steadySupplies(pools.map((facts) => this.#supplyOf(facts, classes)));
    return this.#join(supplies, overlays, soldOut, learnedAllocatable, backedOffPools);
  }

  #supplyOf(facts: PoolFacts, classes: readonly Ec2NodeClassObject[]): ClassSupply {
    const { platform, pending } = this.#options;
    const fromFiles = pending === "Unbound";
    const standIn = fromFiles && classes.length === 0 ? platform.defaultNodeClass : undefined;
    const nodeClass = classes.find(({ metadata }) => metadata.name === facts.nodeClass) ?? standIn;
    let instanceTypes = NO_TYPES;
    let hash: string | undefined;
    let problem = nodeClass ? whyNotReady(nodeClass, fromFiles) : "does not exist";
    try {
      if (nodeClass) instanceTypes = platform.instanceTypes(nodeClass);
      // A stand-in says nothing of what the real class's nodes should look like.
      if (nodeClass && !standIn) hash = this.#hashes.of(nodeClass, [], () => platform.nodeClassHash(nodeClass));
    } catch (error) {
      problem = `cannot be read: ${problemOf(error)}`;
    }
    const make = (): ClassSupply => ({ facts, labels: facts.labels, nodeClass, instanceTypes, hash, problem });
    return this.#fromClass.of(facts, [nodeClass, instanceTypes, problem], make);
  }

  readonly #sortOverlays = memoLast((overlays: readonly Overlay[], supplies: readonly ClassSupply[]) => {
    const conflicts = overlayConflicts(overlays, supplies);
    return {
      conflicts,
      applied: conflicts.size === 0 ? overlays : overlays.filter(({ name }) => !conflicts.has(name)),
    };
  });

  readonly #join = memoLast(
    (
      fromClasses: readonly ClassSupply[],
      overlays: readonly Overlay[],
      soldOut: Observations["soldOut"],
      learned: Observations["learnedAllocatable"],
      backedOff: Observations["backedOffPools"],
    ): ResolvedPools => {
      const { conflicts, applied } = this.#sortOverlays(overlays, fromClasses);
      const supplies = new Map<string, PoolSupply>();
      const nodePools = fromClasses.map((supply) => {
        const { facts, nodeClass, hash, problem } = supply;
        const overlaid = this.#overlaid.of(facts, [supply.instanceTypes, applied], () =>
          applyOverlays(applied, supply),
        );
        supplies.set(facts.name, { nodeClass, instanceTypes: overlaid });
        const instanceTypes = this.#current.of(facts, [overlaid, soldOut, learned], () =>
          withSoldOut(withLearned(overlaid, facts.nodeClass, learned), soldOut),
        );
        const refusal = this.#options.platform.poolRefusal?.(facts);
        const unusable =
          refusal ??
          facts.unusable ??
          (problem && `its EC2NodeClass/${facts.nodeClass} ${problem}`) ??
          backedOff.get(facts.name);
        return this.#pools.of(facts, [instanceTypes, unusable, hash], () => {
          const { providerKeys, poolRequirements } = this.#options.platform;
          const requirements = [...facts.requirements, ...poolRequirements];
          return { ...facts, requirements, unusable, instanceTypes, providerKeys, nodeClassHash: hash };
        });
      });
      return { nodePools: this.#steadyPools(nodePools), supplies, overlayConflicts: conflicts };
    },
  );
}

function whyNotReady({ metadata, status }: Ec2NodeClassObject, fromFiles: boolean): string | undefined {
  if (metadata.deletionTimestamp) return "is being deleted";
  const ready = conditionOf(status?.conditions, "Ready");
  if (ready?.status === "False") return `is not ready: ${ready.message || ready.reason}`;
  const current =
    ready?.status === "True" && (ready.observedGeneration ?? metadata.generation ?? 0) >= (metadata.generation ?? 0);
  return current || fromFiles ? undefined : "has not been resolved yet";
}
