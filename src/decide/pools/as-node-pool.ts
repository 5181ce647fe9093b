// A machine pool as the packer sees it: a NodePool with one offering, and a limit at its maximum.
import type { Allowance } from "../../model/limit.ts";
import { labelsOfTemplate, type MachinePool, type MachineTemplate, type PoolBounds } from "../../model/machine-pool.ts";
import { HOSTNAME_LABEL } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import { equalTo } from "../../model/requirements.ts";
import { BOUGHT_AS_LABEL } from "../fit/platform.ts";

export type ScalablePool = MachinePool & { readonly bounds: PoolBounds; readonly template: MachineTemplate };

/** Exists only while planning. `karpenter.sh/nodepool` will not do: pods select machine pools by its absence. */
const POOL_LABEL = "tenon.sh/machine-pool";

const standIns = new WeakMap<MachinePool, NodePool>();

export function isScalable(pool: MachinePool): pool is ScalablePool {
  return pool.bounds !== undefined && pool.template !== undefined;
}

export function asNodePool(pool: ScalablePool): NodePool {
  const standIn = standIns.get(pool) ?? {
    name: pool.name,
    weight: 0,
    labels: { [POOL_LABEL]: pool.name, [BOUGHT_AS_LABEL]: pool.template.instanceType.offerings[0]?.capacityType ?? "" },
    annotations: {},
    requirements: [],
    providerKeys: new Set<string>(),
    taints: pool.template.taints,
    startupTaints: [],
    limits: {},
    instanceTypes: [pool.template.instanceType],
    consolidationPolicy: "WhenEmpty",
    consolidateAfterMillis: Number.POSITIVE_INFINITY,
    expireAfterMillis: Number.POSITIVE_INFINITY,
    budgets: [],
    hash: "",
    nodeClass: "",
  };
  standIns.set(pool, standIn);
  return standIn;
}

export function maximumOf({ name, replicas, bounds }: ScalablePool): Allowance {
  const selector = equalTo({ [POOL_LABEL]: name });
  const remaining = { nodes: bounds.max - replicas };
  return {
    reason: "NodePoolLimit",
    source: name,
    selector,
    limit: { nodes: bounds.max },
    remaining,
    fix: "Raise its maximum.",
  };
}

export function replicaName(pool: MachinePool, ordinal: number): string {
  return `${pool.name.slice(pool.name.indexOf("/") + 1)}-replica-${ordinal}`;
}

/** One more machine of the pool, with nothing on it yet. */
export function replicaOf({ name: pool, template }: ScalablePool, name: string, nowMillis: number): Node {
  const { capacity, allocatable, attachLimits, diskCostPerHour, offerings } = template.instanceType;
  return {
    name,
    owner: { kind: "MachinePool", name: pool },
    registered: false,
    phase: "Starting",
    labels: { ...labelsOfTemplate(template), [HOSTNAME_LABEL]: name },
    annotations: {},
    taints: template.taints,
    steered: false,
    capacity,
    allocatable,
    attachLimits,
    pods: [],
    expectedPods: [],
    requested: {},
    pricePerHour: offerings[0]?.pricePerHour,
    priceIsEstimate: offerings[0]?.priceIsEstimate ?? true,
    diskCostPerHour,
    createdAtMillis: nowMillis,
    lastPodEventMillis: nowMillis,
    conditions: new Map(),
  };
}
