import { isDeepStrictEqual } from "node:util";
import { conditionOf } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import { NODE_POOLS, type NodePoolObject, nodePoolSchema } from "../../api/node-pool.ts";
import type { MergePatch } from "../../kube/api-server.ts";
import { formatResources, resourcesIn, sumResources } from "../../model/resources.ts";
import type { PoolHealth } from "../claim/pool-health.ts";
import type { Context } from "../context.ts";
import { isLive, isOurs, poolNameOf } from "../ownership.ts";
import { watch, workQueue } from "../watch.ts";
import { type ConditionChange, mapPatch, update, withConditions } from "../writes.ts";
import { needsRestamp, POOL_STAMP, restamp } from "./restamp.ts";
import { problemWith, readiness, validation, warningAbout } from "./validate.ts";

/** A burst of launches changes the totals many times a second. */
const TOTALS_DELAY_MILLIS = 2000;
const NO_RESOURCES = { cpu: 0, memory: 0, "ephemeral-storage": 0, pods: 0 };

/** Keeps each NodePool's hash, conditions and totals. */
export function runNodePoolStatus(context: Context, health: PoolHealth): Promise<void> {
  const { cluster, clock } = context;
  const pools = cluster.cache(NODE_POOLS);

  async function reconcile(name: string): Promise<undefined> {
    const pool = pools.get({ name });
    if (!pool || !isOurs(pool.spec?.template?.spec)) return;
    const claims = [...cluster.cache(NODE_CLAIMS).all()].filter((claim) => isLive(claim) && poolNameOf(claim) === name);
    const hash = context.view.setup().nodePools.find((each) => each.name === name)?.hash;
    if (hash) await restamp(context, { kind: NODE_POOLS, owner: pool, hash, stamp: POOL_STAMP }, claims);
    const change = (current: NodePoolObject): MergePatch | undefined => statusPatch(context, current, claims, health);
    await update(context, NODE_POOLS, pools.get({ name }) ?? pool, change, "status");
  }

  const queue = workQueue(context, { name: "nodepool-status", concurrency: 4, reconcile });
  const later = (name: string): void => queue.addAt(name, clock.nowMillis() + TOTALS_DELAY_MILLIS);
  watch(context, NODE_POOLS, (pool) => pool && queue.add(pool.metadata.name));
  watch(context, EC2_NODE_CLASSES, () => {
    for (const { metadata } of pools.all()) queue.add(metadata.name);
  });
  watch(context, NODE_CLAIMS, (after, before) => {
    const claim = after ?? before;
    const totalsChange = isLive(after) !== isLive(before) || after?.status?.providerID !== before?.status?.providerID;
    if (claim && (totalsChange || needsRestamp(claim, POOL_STAMP))) later(poolNameOf(claim));
  });
  health.onChange(later);
  return queue.done;
}

function statusPatch(
  context: Context,
  pool: NodePoolObject,
  claims: readonly NodeClaimObject[],
  health: PoolHealth,
): MergePatch | undefined {
  const className = pool.spec.template.spec.nodeClassRef.name;
  const nodeClass = context.cluster.cache(EC2_NODE_CLASSES).get({ name: className });
  const problem = problemWith(nodePoolSchema, pool) ?? warningAbout(context, pool) ?? refusalOf(context, pool);
  const parts = [validation(problem, "NodePoolValidationFailed"), classReadiness(className, nodeClass)];
  const changes = [...parts, readiness(parts), health.conditionOf(pool)];
  const conditions = withConditions(pool, changes, context.clock.nowMillis());
  const launched = claims.filter(({ status }) => status?.providerID);
  const capacities = launched.map(({ status }) => resourcesIn(status?.capacity));
  const totals = formatResources(sumResources([NO_RESOURCES, { nodes: launched.length }, ...capacities]));
  const resources = mapPatch(pool.status?.resources, totals);
  const rest = { conditions, nodes: launched.length, nodeClassObservedGeneration: nodeClass?.metadata.generation };
  const changed = Object.entries(rest).some(
    ([key, value]) => value !== undefined && !isDeepStrictEqual(pool.status?.[key as keyof typeof rest], value),
  );
  return changed || resources ? { status: { ...rest, resources } } : undefined;
}

function refusalOf({ view, platform }: Context, { metadata }: NodePoolObject): string | undefined {
  const pool = view.setup().nodePools.find(({ name }) => name === metadata.name);
  return pool && platform.poolRefusal?.(pool);
}

function classReadiness(name: string, nodeClass: Ec2NodeClassObject | undefined): ConditionChange {
  const unready = (status: string, reason: string, problem: string): ConditionChange => {
    return { type: "NodeClassReady", status, reason, message: `EC2NodeClass/${name} ${problem}` };
  };
  if (!nodeClass) return unready("False", "NodeClassNotFound", "does not exist.");
  if (nodeClass.metadata.deletionTimestamp) return unready("False", "NodeClassTerminating", "is being deleted.");
  const ready = conditionOf(nodeClass.status?.conditions, "Ready");
  if (ready?.status === "True") return { type: "NodeClassReady", status: "True" };
  if (ready?.status !== "False") return unready("Unknown", "NodeClassReadinessUnknown", "is not resolved yet.");
  return unready("False", ready.reason || "NodeClassNotReady", `is not ready: ${ready.message}`);
}
