import * as z from "zod";
import { CAPACITY_QUOTAS } from "../../api/capacity-quota.ts";
import * as core from "../../api/core/kinds.ts";
import { DEFINITIONS, OPENSHIFT_DEFINITIONS } from "../../api/crds.ts";
import type { Kind } from "../../api/kind.ts";
import { resourceList } from "../../api/schema/fields.ts";
import { openObject } from "../../api/schema/spelling.ts";
import * as more from "../kinds.ts";
import * as common from "./common.ts";
import { MACHINE_POOL_SCHEMAS } from "./machine-pools.ts";
import { claimSpec, misplacedPodFields, podSpec, podStatus, podTemplate } from "./pod.ts";

const { conditions, count, flag, labelSelector, listOf, objectWith, text, texts } = common;

export interface CheckedKind {
  readonly kind: Kind;
  readonly schema: z.ZodType;
  /** Tenon defines it, so its schema is complete, and what that parses to has the defaults. */
  readonly ours: boolean;
}

const amounts = resourceList.optional();
const countOrShare = z
  .custom(
    (value) => (typeof value === "string" ? /^\d+%$/.test(value) : Number.isInteger(value) && Number(value) >= 0),
    {
      message: "is neither a whole number, without quotes, nor a percentage",
    },
  )
  .optional();

const workloadStatus = z
  .object({
    observedGeneration: z.int().optional(),
    replicas: count,
    readyReplicas: count,
    updatedReplicas: count,
    availableReplicas: count,
    succeeded: count,
    conditions,
  })
  .optional();

const strategy = z
  .object({
    type: text,
    rollingUpdate: z.object({ maxSurge: countOrShare, maxUnavailable: countOrShare, partition: count }).optional(),
  })
  .optional();

const templated = { ...misplacedPodFields, selector: labelSelector, template: podTemplate };

const workload = objectWith({
  spec: openObject({
    ...templated,
    replicas: count,
    paused: flag,
    strategy,
    updateStrategy: strategy,
    ordinals: z.object({ start: count }).optional(),
    volumeClaimTemplates: listOf(z.object({ metadata: common.metadata, spec: claimSpec })),
  }),
  status: workloadStatus,
});

const replicationController = objectWith({
  spec: openObject({ ...templated, selector: common.labels, replicas: count }),
});

const jobSpec = openObject({ ...templated, parallelism: count, completions: count, suspend: flag });
const job = objectWith({ spec: jobSpec, status: workloadStatus });
const cronJob = objectWith({ spec: openObject({ suspend: flag, jobTemplate: openObject({ spec: jobSpec }) }) });

const node = objectWith({
  spec: openObject({
    providerID: text,
    unschedulable: flag,
    taints: listOf(openObject({ key: z.string(), value: text, effect: z.enum(common.TAINT_EFFECTS) })),
  }).optional(),
  status: openObject({ capacity: amounts, allocatable: amounts, conditions }).optional(),
});

const disruptionBudget = objectWith({
  spec: openObject({
    selector: labelSelector,
    minAvailable: countOrShare,
    maxUnavailable: countOrShare,
    unhealthyPodEvictionPolicy: common.oneOf("IfHealthyBudget", "AlwaysAllow"),
  })
    .refine((spec) => spec.minAvailable === undefined || spec.maxUnavailable === undefined, {
      message: "set minAvailable or maxUnavailable, not both",
    })
    .optional(),
  status: z
    .object({
      observedGeneration: z.int().optional(),
      disruptionsAllowed: count,
      currentHealthy: count,
      desiredHealthy: count,
      expectedPods: count,
    })
    .optional(),
});

const phase = z.object({ phase: text }).optional();

const volume = objectWith({
  spec: openObject({
    nodeAffinity: z.strictObject({ required: common.nodeSelector }).optional(),
    csi: z.object({ driver: z.string(), volumeHandle: text }).optional(),
    storageClassName: text,
  }).optional(),
  status: phase,
});

const storageClass = objectWith({
  provisioner: z.string(),
  volumeBindingMode: common.oneOf("Immediate", "WaitForFirstConsumer"),
  allowedTopologies: listOf(
    z.strictObject({ matchLabelExpressions: listOf(z.strictObject({ key: z.string(), values: texts.unwrap() })) }),
  ),
});

const csiDriver = z.object({ name: z.string(), allocatable: z.object({ count }).optional() });
const attachment = z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: text }).optional() });

const limitRangeItem = openObject({
  type: z.string(),
  default: amounts,
  defaultRequest: amounts,
  min: amounts,
  max: amounts,
});

const runtimeClass = objectWith({
  overhead: z.strictObject({ podFixed: amounts }).optional(),
  scheduling: z.strictObject({ nodeSelector: common.labels, tolerations: common.tolerations }).optional(),
});

const capacityQuota = objectWith({
  spec: openObject({ selector: labelSelector, limits: z.strictObject({ resources: resourceList }) }),
  status: z.object({ conditions }).optional(),
});

const OTHERS: readonly (readonly [Kind, z.ZodType])[] = [
  [core.PODS, objectWith({ spec: podSpec, status: podStatus })],
  [core.NODES, node],
  [core.NAMESPACES, objectWith({})],
  [core.DEPLOYMENTS, workload],
  [core.REPLICA_SETS, workload],
  [core.STATEFUL_SETS, workload],
  [core.DAEMON_SETS, workload],
  [core.DISRUPTION_BUDGETS, disruptionBudget],
  [core.VOLUME_CLAIMS, objectWith({ spec: claimSpec, status: phase })],
  [core.VOLUMES, volume],
  [core.STORAGE_CLASSES, storageClass],
  [core.CSI_NODES, objectWith({ spec: z.object({ drivers: listOf(csiDriver) }).optional() })],
  [core.VOLUME_ATTACHMENTS, objectWith({ spec: attachment })],
  [more.REPLICATION_CONTROLLERS, replicationController],
  [more.JOBS, job],
  [more.CRON_JOBS, cronJob],
  [more.LIMIT_RANGES, objectWith({ spec: openObject({ limits: listOf(limitRangeItem) }).optional() })],
  [more.RUNTIME_CLASSES, runtimeClass],
  [more.PRIORITY_CLASSES, objectWith({ value: z.int32().optional(), globalDefault: flag })],
  [CAPACITY_QUOTAS, capacityQuota],
  ...MACHINE_POOL_SCHEMAS,
];

/** The kinds that are checked when read. Objects of other kinds are handed on as they are. */
export const CHECKED_KINDS: readonly CheckedKind[] = [
  ...[...DEFINITIONS, ...OPENSHIFT_DEFINITIONS].map(({ kind, schema }) => ({ kind, schema, ours: true })),
  ...OTHERS.map(([kind, schema]) => ({ kind, schema, ours: false })),
];
