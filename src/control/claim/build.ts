import type { StringMap } from "../../api/core/meta.ts";
import {
  CAPACITY_TYPE_LABEL,
  HASH_VERSION,
  INSTANCE_TYPE_LABEL,
  NODE_CLASS_HASH_ANNOTATION,
  NODE_CLASS_HASH_VERSION_ANNOTATION,
  NODE_CLASS_LABEL,
  NODE_POOL_HASH_ANNOTATION,
  NODE_POOL_HASH_VERSION_ANNOTATION,
  NODE_POOL_LABEL,
  PLANNED_PODS_ANNOTATION,
  TERMINATION_FINALIZER,
  ZONE_LABEL,
} from "../../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { NodePoolObject } from "../../api/node-pool.ts";
import type { NodePool } from "../../model/node-pool.ts";
import { equalTo, type Requirement } from "../../model/requirements.ts";
import { formatResources } from "../../model/resources.ts";
import type { Choice, Launch } from "../../model/schedule.ts";
import { ownerReferenceTo } from "../ownership.ts";
import { joinPlannedPods } from "../steer/planned-pods.ts";

export const MIN_VALUES_RELAXED_ANNOTATION = "karpenter.sh/nodeclaim-min-values-relaxed";

type ClaimRequirement = NodeClaimObject["spec"]["requirements"][number];

/** The most that the CRD takes. */
const MOST_REQUIREMENTS = 100;

/** `pool` and `object` must be the same NodePool at the same moment, or the hash would not be that of the spec. */
export function buildClaim(name: string, launch: Launch, pool: NodePool, object: NodePoolObject): NodeClaimObject {
  const { metadata: template, spec } = object.spec.template;
  // The type and zone are left to the launch: labels reach the node's user data, and an alternative may be what starts.
  const labels = {
    ...template?.labels,
    ...launch.chosenLabels,
    [NODE_POOL_LABEL]: pool.name,
    [NODE_CLASS_LABEL]: spec.nodeClassRef.name,
  };
  return {
    apiVersion: NODE_CLAIMS.apiVersion,
    kind: NODE_CLAIMS.kind,
    metadata: {
      name,
      labels,
      annotations: { ...template?.annotations, ...annotationsOf(launch, pool) },
      ownerReferences: [ownerReferenceTo(object)],
      finalizers: [TERMINATION_FINALIZER],
    },
    spec: {
      ...spec,
      requirements: requirementsOf(launch, pool),
      resources: { requests: formatResources(launch.requested) },
    },
  };
}

function annotationsOf(launch: Launch, pool: NodePool): StringMap {
  return {
    [NODE_POOL_HASH_ANNOTATION]: pool.hash,
    [NODE_POOL_HASH_VERSION_ANNOTATION]: HASH_VERSION,
    ...(pool.nodeClassHash && {
      [NODE_CLASS_HASH_ANNOTATION]: pool.nodeClassHash,
      [NODE_CLASS_HASH_VERSION_ANNOTATION]: HASH_VERSION,
    }),
    [MIN_VALUES_RELAXED_ANNOTATION]: String(launch.relaxedMinValues.length > 0),
    [PLANNED_PODS_ANNOTATION]: joinPlannedPods(launch.pods.map((pod) => pod.id)),
  };
}

/** The first value of each list is the planned choice. */
function requirementsOf(launch: Launch, pool: NodePool): ClaimRequirement[] {
  const choices = [launch, ...launch.alternatives];
  const anyOf = (key: string, value: (choice: Choice) => string): Requirement => ({
    key,
    operator: "In",
    values: [...new Set(choices.map(value))],
  });
  const narrowed = [
    anyOf(INSTANCE_TYPE_LABEL, (choice) => choice.instanceType.name),
    anyOf(ZONE_LABEL, (choice) => choice.offering.zone),
    anyOf(CAPACITY_TYPE_LABEL, (choice) => choice.offering.capacityType),
    ...equalTo({ [NODE_POOL_LABEL]: pool.name, [NODE_CLASS_LABEL]: pool.nodeClass }),
  ];
  narrowed.push(...equalTo(launch.chosenLabels).filter(({ key }) => !narrowed.some((each) => each.key === key)));
  const inherited = pool.requirements.filter(({ key }) => !narrowed.some((each) => each.key === key));
  return [...narrowed, ...inherited].slice(0, MOST_REQUIREMENTS).map(({ key, operator, values }) => {
    const isOnKey = (each: Requirement): boolean => each.key === key && each.minValues !== undefined;
    const asked = (launch.relaxedMinValues.find(isOnKey) ?? pool.requirements.find(isOnKey))?.minValues;
    const minValues = asked && operator === "In" ? Math.min(asked, values.length) : asked;
    return { key, operator, ...(values.length > 0 && { values: [...values] }), ...(minValues && { minValues }) };
  });
}
