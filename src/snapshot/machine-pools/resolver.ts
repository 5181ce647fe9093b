import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/core/meta.ts";
import { MACHINE_POOL_KINDS } from "../../api/machine-pools.ts";
import type { ClusterLimit } from "../../model/limit.ts";
import { sameItems } from "../../model/memo.ts";
import type { InstanceType } from "../../model/offering.ts";
import type { Settings } from "../../model/settings.ts";
import type { NodeFacts } from "../read-machines.ts";
import type { StoreOptions } from "../store.ts";
import { problemOf, type Table } from "../table.ts";
import { wholeObjects } from "../tables.ts";
import type { Objects } from "./declared.ts";
import { autoscalerLimits } from "./policy.ts";
import { NO_POOLS, type PoolView, readMachinePools } from "./read.ts";

const NO_LIMITS: readonly ClusterLimit[] = [];

/** The objects of machine pools refer to each other, so they are read together, whenever one of them changed. */
export class MachinePoolResolver {
  readonly tables: readonly Table<KubeObject, KubeObject>[] = MACHINE_POOL_KINDS.map(wholeObjects);
  readonly #options: StoreOptions;
  readonly #objects: Objects;
  #inputs: readonly unknown[] = [];
  #view = NO_POOLS;
  #limits = NO_LIMITS;

  constructor(options: StoreOptions, objects: Objects) {
    this.#options = options;
    this.#objects = objects;
  }

  /** `deployments` only tells when to look again for a running Cluster Autoscaler. */
  resolve(nodes: readonly NodeFacts[], deployments: unknown, nowMillis: number): PoolView {
    const inputs = [nodes, deployments, ...this.tables.map((table) => table.list())];
    if (sameItems(inputs, this.#inputs) && nowMillis < this.#view.validUntilMillis) return this.#view;
    this.#inputs = inputs;
    const { platform, pending } = this.#options;
    const catalog = (): readonly InstanceType[] => platform.instanceTypes(platform.defaultNodeClass);
    try {
      const view = readMachinePools({
        objects: this.#objects,
        nodes,
        catalog,
        fromFiles: pending === "Unbound",
        ownsAll: platform.ownsAllMachinePools ?? false,
        nowMillis,
      });
      const pools = view.pools.map((pool) => this.#view.pools.find((old) => isDeepStrictEqual(old, pool)) ?? pool);
      this.#view =
        view === NO_POOLS ? view : { ...view, pools: sameItems(pools, this.#view.pools) ? this.#view.pools : pools };
      const limits = autoscalerLimits(this.#objects);
      if (!isDeepStrictEqual(limits, this.#limits)) this.#limits = limits;
    } catch (error) {
      const warning = `The machine pools cannot be read, so the last reading stands: ${problemOf(error)}`;
      this.#view = { ...this.#view, warnings: [warning], validUntilMillis: Number.POSITIVE_INFINITY };
    }
    return this.#view;
  }

  limits(settings: Settings): readonly ClusterLimit[] {
    return settings.machinePools === "scale" ? this.#limits : NO_LIMITS;
  }
}
