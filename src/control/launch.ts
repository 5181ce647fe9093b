import type { StringMap } from "../api/core/meta.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../api/node-claim.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import { ApiError, hasStatus } from "../kube/api-server.ts";
import { maxResources } from "../model/resources.ts";
import type { Launch } from "../model/schedule.ts";
import { sleep } from "../runtime/clock.ts";
import { messageOf } from "../runtime/log.ts";
import { randomSuffix } from "../runtime/random.ts";
import { buildClaim } from "./claim/build.ts";
import { concurrently } from "./concurrently.ts";
import type { Context } from "./context.ts";
import type { SlotRequest } from "./limit/gate.ts";
import { counter } from "./metrics.ts";

export interface LaunchOptions {
  /** For logs and metrics: `provisioned`, `drifted`, `underutilized` and the like. */
  readonly reason: string;
  /** Whether the nodes replace others, and so may use the slots that are kept for that. */
  readonly replacement?: boolean | ((launch: Launch) => boolean);
  /** The node whose freed slot they may use. */
  readonly replaces?: string;
  /** One `newClaimName` for each launch, where the names must be known beforehand. */
  readonly names?: readonly string[];
  /** Runs once slots are taken. If it rejects, they are given back and nothing is created. */
  readonly beforeCreate?: () => Promise<void>;
  /** Take slots for all of them or for none. */
  readonly allOrNothing?: boolean;
  /** More annotations for a launch's NodeClaim. `claimNames` has the NodeClaim's name for each launch's. */
  readonly annotations?: (launch: Launch, claimNames: ReadonlyMap<string, string>) => StringMap;
}

interface Draft {
  readonly planned: Launch;
  readonly claim: NodeClaimObject;
}

const CONCURRENT_CREATES = 20;
const SERVER_ERROR_ATTEMPTS = 4;
/** With a dash and five characters, a name still fits in a taint's value. */
const LONGEST_PREFIX = 57;

/**
 * Takes slots for the launches and creates their NodeClaims, which it gives by the launch's name. One that got no slot,
 * or that the API server refused, is left out. Call it straight after the decision, before the snapshot can change.
 */
export async function launch(
  context: Context,
  launches: readonly Launch[],
  options: LaunchOptions,
): Promise<Map<string, NodeClaimObject>> {
  const created = new Map<string, NodeClaimObject>();
  const drafts = draftClaims(context, launches, options);
  if (drafts.length === 0 || (options.allOrNothing && drafts.length < launches.length)) return created;
  const requests = drafts.map((draft) => slotRequestOf(draft, options));
  const slots = await context.gate.reserve(requests, { allOrNothing: options.allOrNothing });
  const refused: string[] = [];
  const granted = drafts.filter(({ claim }) => slots.has(claim.metadata.name));
  try {
    if (granted.length > 0) await options.beforeCreate?.();
  } catch (error) {
    await context.gate.release([...slots]);
    throw error;
  }
  await concurrently(granted, CONCURRENT_CREATES, async (draft) => {
    try {
      created.set(draft.planned.name, await create(context, draft.claim));
      announce(context, draft, options.reason);
    } catch (error) {
      if (isRefusal(error)) refused.push(draft.claim.metadata.name);
      reportFailure(context, draft, error);
    }
  });
  if (refused.length > 0) await context.gate.release(refused);
  return created;
}

function draftClaims(context: Context, launches: readonly Launch[], options: LaunchOptions): Draft[] {
  if (launches.length === 0) return [];
  const { nodePools } = context.view.snapshot();
  const names = claimNamesOf(context, launches, options.names);
  return launches.flatMap((planned) => {
    const pool = nodePools.find(({ name }) => name === planned.nodePool);
    const object = context.cluster.cache(NODE_POOLS).get({ name: planned.nodePool });
    const name = names.get(planned.name);
    if (!pool || !object || !name || object.metadata.deletionTimestamp) return [];
    const claim = buildClaim(name, planned, pool, object);
    claim.metadata.annotations = { ...claim.metadata.annotations, ...options.annotations?.(planned, names) };
    return [{ planned, claim }];
  });
}

/** Names are picked here, not by the API server, so that a create can be repeated after a lost reply. */
export function newClaimName({ cluster, random }: Context, poolName: string): string {
  const prefix = poolName.slice(0, LONGEST_PREFIX).replace(/\.$/, "");
  for (;;) {
    const name = `${prefix}-${randomSuffix(random)}`;
    if (!cluster.cache(NODE_CLAIMS).get({ name })) return name;
  }
}

function claimNamesOf(context: Context, launches: readonly Launch[], given?: readonly string[]): Map<string, string> {
  const names = new Map<string, string>();
  const taken = new Set<string>();
  for (const [index, planned] of launches.entries()) {
    let name = given?.[index];
    while (name === undefined || taken.has(name)) name = newClaimName(context, planned.nodePool);
    taken.add(name);
    names.set(planned.name, name);
  }
  return names;
}

function slotRequestOf({ planned, claim }: Draft, { replacement: rule = false, replaces }: LaunchOptions): SlotRequest {
  const replacement = typeof rule === "function" ? rule(planned) : rule;
  const capacities = planned.alternatives.map(({ instanceType }) => instanceType.capacity);
  const capacity = capacities.reduce(maxResources, planned.instanceType.capacity);
  return { name: claim.metadata.name, labels: planned.labels, capacity, replacement, ...(replaces && { replaces }) };
}

function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.status >= 400 && error.status < 500 && !hasStatus(error, 408, 409, 429);
}

/** Without a reply it does not give up: its pods would be planned again, beside a NodeClaim that may exist. */
async function create({ cluster, clock, signal }: Context, claim: NodeClaimObject): Promise<NodeClaimObject> {
  for (let attempt = 1; ; attempt++) {
    try {
      // The patch changes nothing, but its reply puts the NodeClaim in the cache even while the watch lags.
      const found = attempt > 1 && (await cluster.get(NODE_CLAIMS, claim.metadata));
      return await (found ? cluster.patch(NODE_CLAIMS, claim.metadata, {}) : cluster.create(NODE_CLAIMS, claim));
    } catch (error) {
      const repeatable = hasStatus(error, 0, 425) || (!isRefusal(error) && attempt < SERVER_ERROR_ATTEMPTS);
      if (attempt === 1 && (isRefusal(error) || hasStatus(error, 409))) throw error;
      // An earlier attempt may have gone through, so no later refusal is certain.
      if (!repeatable || signal.aborted) throw new Error(messageOf(error), { cause: error });
      await sleep(clock, Math.min(100 * 2 ** attempt, 5000), signal);
    }
  }
}

function announce({ log, metrics }: Context, { planned, claim }: Draft, reason: string): void {
  const { nodePool, instanceType, offering, pods, alternatives, relaxedMinValues } = planned;
  const { zone, capacityType, pricePerHour } = offering;
  const choice = { instanceType: instanceType.name, zone, capacityType, pricePerHour };
  const counts = { pods: pods.length, alternatives: alternatives.length };
  log.info({ nodeClaim: claim.metadata.name, nodePool, reason, ...choice, ...counts }, "created a NodeClaim");
  const labels = { reason, nodepool: nodePool, min_values_relaxed: String(relaxedMinValues.length > 0) };
  const help = "NodeClaims that Tenon created, by reason.";
  counter(metrics, "karpenter_nodeclaims_created_total", help, Object.keys(labels)).inc(labels);
}

function reportFailure({ log, events, cluster, signal }: Context, { planned, claim }: Draft, error: unknown): void {
  if (signal.aborted) return;
  const { name } = claim.metadata;
  log.error({ nodeClaim: name, nodePool: planned.nodePool, error: messageOf(error) }, "could not create a NodeClaim");
  const pool = cluster.cache(NODE_POOLS).get({ name: planned.nodePool });
  // Without the random name, the same failure gives the same message, and so only one event.
  const problem = messageOf(error).replaceAll(name, `${planned.nodePool}-*`);
  if (pool) events.record(pool, "Warning", "FailedCreate", `Could not create a NodeClaim: ${problem}`);
}
