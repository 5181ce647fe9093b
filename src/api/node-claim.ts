import * as z from "zod";
import type { Taint } from "./core/node.ts";
import { clusterKind, type Kind } from "./kind.ts";
import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, NODE_POOL_LABEL, ZONE_LABEL } from "./names.ts";
import { AGE_COLUMN, conditionColumn, type Definition, labelColumn } from "./schema/definition.ts";
import {
  conditions,
  duration,
  durationOrNever,
  labelKey,
  NOT_A_LABEL_VALUE,
  nonEmptyString,
  objectFields,
  QUALIFIED_NAME,
  resourceList,
  timestamp,
} from "./schema/fields.ts";
import { nodeRequirements } from "./schema/requirements.ts";
import { withRules } from "./schema/rules.ts";

const KIND = clusterKind("karpenter.sh/v1", "NodeClaim", "nodeclaims");

const taints: z.ZodType<Taint[], Taint[]> = z.array(
  z.strictObject({
    key: labelKey,
    value: z.string().max(316).regex(QUALIFIED_NAME, NOT_A_LABEL_VALUE).optional(),
    effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
    timeAdded: timestamp.optional(),
  }),
);

export const nodeClaimTemplateSpec = z.strictObject({
  nodeClassRef: z
    .strictObject({
      group: nonEmptyString.regex(/^[^/]*$/, "is not an API group: leave out the version"),
      kind: nonEmptyString,
      name: nonEmptyString,
    })
    .describe("The node class that holds the cloud's settings."),
  requirements: nodeRequirements(true).describe("Rules on labels that the node has to meet, all of them."),
  taints: taints.optional().describe("Taints that the node keeps."),
  startupTaints: taints.optional().describe("Taints that something else removes. Pods need not tolerate them."),
  expireAfter: durationOrNever.default("720h").describe("The age at which the node is replaced, or Never."),
  terminationGracePeriod: duration.optional().describe("How long a drain may take before pods are deleted by force."),
});

const spec = nodeClaimTemplateSpec.extend({
  resources: z
    .strictObject({ requests: resourceList.optional() })
    .optional()
    .describe("What the node's planned pods ask for, together."),
});

export const nodeClaimSchema = z
  .strictObject({
    ...objectFields(KIND),
    spec: withRules(spec, { cel: "self == oldSelf", message: "a NodeClaim's spec cannot change" }),
    status: z
      .object({
        providerID: z.string().optional().describe("The instance, as its Node names it."),
        nodeName: z.string().optional(),
        imageID: z.string().optional(),
        capacity: resourceList.optional(),
        allocatable: resourceList.optional(),
        lastPodEventTime: timestamp.optional().describe("When a pod last came or went."),
        conditions: conditions.optional(),
      })
      .optional(),
  })
  .describe("One machine, from the request for it until it is gone.");

export type NodeClaimObject = z.input<typeof nodeClaimSchema>;
export const NODE_CLAIMS = KIND as Kind<NodeClaimObject>;

export const nodeClaimDefinition: Definition = {
  kind: NODE_CLAIMS,
  schema: nodeClaimSchema,
  categories: ["karpenter"],
  columns: [
    labelColumn("Type", INSTANCE_TYPE_LABEL),
    labelColumn("Capacity", CAPACITY_TYPE_LABEL),
    labelColumn("Zone", ZONE_LABEL),
    { name: "Node", type: "string", jsonPath: ".status.nodeName" },
    conditionColumn("Ready"),
    AGE_COLUMN,
    { name: "ImageID", type: "string", jsonPath: ".status.imageID", priority: 1 },
    { name: "ID", type: "string", jsonPath: ".status.providerID", priority: 1 },
    { ...labelColumn("NodePool", NODE_POOL_LABEL), priority: 1 },
    { name: "NodeClass", type: "string", jsonPath: ".spec.nodeClassRef.name", priority: 1 },
    { ...conditionColumn("Drifted"), priority: 1 },
  ],
};
