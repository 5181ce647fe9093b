import { millisOf } from "../api/core/meta.ts";
import { durationMillis } from "../api/duration.ts";
import * as names from "../api/names.ts";
import { extend } from "../model/extend.ts";
import { type Claim, type Node, type NodeOwner, nodeWith } from "../model/node.ts";
import { type InstanceType, typesListedIn } from "../model/offering.ts";
import type { Pod } from "../model/pod.ts";
import { allows, type Labels, labelOf, requirementOf } from "../model/requirements.ts";
import { maxResources, minResources, type Resources, sumResources } from "../model/resources.ts";
import { isPassingTaint, type Taint } from "../model/taints.ts";
import type { PoolSupply } from "./node-pools.ts";
import type { Platform } from "./platform.ts";
import type { ClaimFacts, NodeFacts } from "./read-machines.ts";
import { DEFAULT_EXPIRY } from "./read-node-pool.ts";
import { boughtAs } from "./supply.ts";

/** A node before its pods are counted. */
export type BareNode = Omit<Node, "pods" | "expectedPods" | "requested">;

export interface MachineParts {
  readonly node: NodeFacts | undefined;
  readonly claim: ClaimFacts | undefined;
  readonly owner: NodeOwner;
  readonly supply: PoolSupply;
  readonly attachLimits: Resources | undefined;
}

/** One machine from its Node, its NodeClaim or both. `firstSeenMillis` stands in for a missing creation time. */
export function joinNode(parts: MachineParts, platform: Platform, firstSeenMillis: number): BareNode {
  const { node, claim, owner, supply } = parts;
  const name = node?.name ?? claim?.name ?? "";
  const initialized =
    node?.labels[names.INITIALIZED_LABEL] === "true" || claim?.conditions.get("Initialized")?.status === "True";
  const starting = claim !== undefined && !initialized;
  const unlaunched = claim && !claim.providerId ? asPlanned(claim, supply.instanceTypes) : undefined;
  // An instance that is recorded without its capacity still counts toward the limits.
  const unmeasured = claim && !node && Object.keys(claim.capacity).length === 0;
  const planned = unlaunched ?? (unmeasured ? asPlanned(claim, supply.instanceTypes) : undefined);
  const promised = starting || !node ? { ...unlaunched?.labels, ...claim?.labels } : undefined;
  const labels = { [names.HOSTNAME_LABEL]: name, ...node?.labels, ...promised };
  const { type, offering } = boughtAs(supply.instanceTypes, labels);
  const createdAtMillis = claim?.createdAtMillis ?? node?.createdAtMillis ?? firstSeenMillis;
  const readySince = claim?.conditions.get("Initialized")?.sinceMillis ?? node?.conditions.get("Ready")?.sinceMillis;
  const resources = (field: "capacity" | "allocatable"): Resources =>
    starting || !node ? filledIn(node?.[field], claim?.[field]) : node[field];
  return {
    name,
    owner,
    claim: claim && claimOf(claim, supply, platform),
    registered: node !== undefined,
    phase: phaseOf(node, claim, starting),
    labels,
    annotations: extend(node?.annotations ?? {}, claim?.annotations ?? {}),
    taints: lastingTaints(node, starting ? claim : undefined),
    steered: node?.taints.some(({ key }) => key === names.STEERING_TAINT) ?? false,
    capacity: planned?.capacity ?? resources("capacity"),
    allocatable: unlaunched?.allocatable ?? resources("allocatable"),
    attachLimits: starting ? { ...type?.attachLimits, ...parts.attachLimits } : (parts.attachLimits ?? {}),
    pricePerHour: offering?.pricePerHour,
    priceIsEstimate: offering?.priceIsEstimate ?? false,
    diskCostPerHour: type?.diskCostPerHour ?? 0,
    createdAtMillis,
    lastPodEventMillis: millisOf(claim?.object.status?.lastPodEventTime) ?? (readySince || createdAtMillis),
    conditions: node?.conditions ?? new Map(),
  };
}

export function withPods(bare: BareNode, pods: readonly Pod[], expectedPods: readonly Pod[]): Node {
  const requested = sumResources([...pods, ...expectedPods].map(({ shape }) => shape.requests));
  // The NodeClaim's record lags, and a Node from a file has none.
  const lastPodEventMillis = pods.reduce(
    (latest, pod) => (pod.role === "Workload" ? Math.max(latest, pod.startedAtMillis ?? pod.createdAtMillis) : latest),
    bare.lastPodEventMillis,
  );
  return nodeWith(bare, { pods, expectedPods, requested, lastPodEventMillis });
}

function phaseOf(node: NodeFacts | undefined, claim: ClaimFacts | undefined, starting: boolean): Node["phase"] {
  if (node?.deleting || claim?.deleting) return "Deleting";
  if (starting) return "Starting";
  if (!node) return "NotReady";
  // A Node written by hand often has no conditions at all.
  return node.conditions.size === 0 || node.conditions.get("Ready")?.status === "True" ? "Ready" : "NotReady";
}

function lastingTaints(node: NodeFacts | undefined, startingClaim: ClaimFacts | undefined): readonly Taint[] {
  const own = (node?.taints ?? []).filter(({ key }) => key !== names.STEERING_TAINT);
  if (!startingClaim) return own;
  const { taints = [], startupTaints = [] } = startingClaim.object.spec;
  const among = (list: readonly Taint[], { key, effect }: Taint): boolean =>
    list.some((each) => each.key === key && each.effect === effect);
  const passes = (taint: Taint): boolean => isPassingTaint(taint) || among(startupTaints, taint);
  return [...taints, ...own.filter((taint) => !passes(taint) && !among(taints, taint))];
}

/** A device shows as zero until its plugin has started. */
function filledIn(reported: Resources | undefined, predicted: Resources | undefined): Resources {
  return { ...predicted, ...Object.fromEntries(Object.entries(reported ?? {}).filter(([, amount]) => amount > 0)) };
}

/**
 * A NodeClaim that is not launched yet has the labels of its first choice. It is charged to limits as its largest
 * choice, and has the room of its smallest.
 */
function asPlanned(
  claim: ClaimFacts,
  types: readonly InstanceType[],
): Pick<Node, "labels" | "capacity" | "allocatable"> {
  const requirements = claim.object.spec.requirements.map(requirementOf);
  const firstValues = requirements.flatMap(({ key, operator, values }) =>
    operator === "In" && values[0] ? [[key, values[0]]] : [],
  );
  const chosen: Labels = Object.fromEntries(firstValues);
  const others = requirements.filter(({ key }) => key !== names.INSTANCE_TYPE_LABEL);
  const candidates = typesListedIn(types, requirements).filter((type) =>
    others.every((each) => labelOf(type.labels, each.key) === undefined || allows(each, type.labels[each.key])),
  );
  const first = candidates.find(({ name }) => name === chosen[names.INSTANCE_TYPE_LABEL]);
  return {
    labels: { ...chosen, ...first?.labels },
    capacity: candidates.map((type) => type.capacity).reduce(maxResources, {}),
    allocatable: candidates.map((type) => type.allocatable).reduce(minResources, first?.allocatable ?? {}),
  };
}

function claimOf(claim: ClaimFacts, { nodeClass }: PoolSupply, platform: Platform): Claim {
  const { name, annotations, conditions, object } = claim;
  const { expireAfter = DEFAULT_EXPIRY, terminationGracePeriod } = object.spec;
  const hash = (key: string, versionKey: string): string | undefined =>
    annotations[versionKey] === names.HASH_VERSION ? annotations[key] : undefined;
  return {
    name,
    expireAfterMillis: durationMillis(expireAfter) ?? Number.POSITIVE_INFINITY,
    terminationGraceMillis: terminationGracePeriod === undefined ? undefined : durationMillis(terminationGracePeriod),
    nodePoolHash: hash(names.NODE_POOL_HASH_ANNOTATION, names.NODE_POOL_HASH_VERSION_ANNOTATION),
    nodeClassHash: hash(names.NODE_CLASS_HASH_ANNOTATION, names.NODE_CLASS_HASH_VERSION_ANNOTATION),
    cloudDrift: (nodeClass && claim.providerId && platform.drift(object, nodeClass)) || recordedCloudDrift(claim),
    conditions,
  };
}

/** Drift that only the cloud can see reaches decisions through the `Drifted` condition. They work out the rest. */
function recordedCloudDrift({ conditions }: ClaimFacts): string | undefined {
  const { status, reason = "" } = conditions.get("Drifted") ?? {};
  return status === "True" && reason.endsWith("Drift") && reason !== "NodeClassDrift" ? reason : undefined;
}
