import * as z from "zod";
import { clusterKind, type Kind } from "./kind.ts";
import { nodeClaimTemplateSpec } from "./node-claim.ts";
import { AGE_COLUMN, conditionColumn, type Definition } from "./schema/definition.ts";
import { conditions, durationOrNever, labelValue, objectFields, resourceList, stringMap } from "./schema/fields.ts";
import { nodeRequirements, reservedKeyRules } from "./schema/requirements.ts";
import { maxEntries, withItemRules, withKeyRules, withRules } from "./schema/rules.ts";

const KIND = clusterKind("karpenter.sh/v1", "NodePool", "nodepools");
const CRON = /^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*\S+(\s+\S+){4,}\s*)$/;

const reasons: z.ZodType<string[], string[]> = z
  .array(z.enum(["Underutilized", "Empty", "Drifted"]))
  .max(50)
  .refine((list) => new Set(list).size === list.length, "names a reason twice")
  .meta({ "x-kubernetes-list-type": "set" });

const budget = z.strictObject({
  nodes: z
    .string()
    .regex(/^((100|[0-9]{1,2})%|[0-9]+)$/, 'is neither a count nor a percentage, such as "5" or "10%"')
    .default("10%")
    .describe("How many of the pool's nodes may be leaving at once: a count, or a percentage that is rounded up."),
  reasons: reasons.optional().describe("The reasons that it applies to; all of them if left out."),
  schedule: z
    .string()
    .regex(CRON, "is neither five cron fields nor a macro such as @daily")
    .optional()
    .describe("When it starts to apply, as cron in UTC."),
  duration: z
    .string()
    .regex(/^([0-9]+[hm]|[0-9]+h[0-9]+m)(0s)?$/, "is not a duration in h and m, such as 8h or 1h30m")
    .optional()
    .describe("How long it applies after each start."),
});

const disruption = z.strictObject({
  consolidationPolicy: z
    .enum(["WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"])
    .default("WhenEmptyOrUnderutilized")
    .describe("Which nodes may be removed to save money."),
  consolidateAfter: durationOrNever
    .default("0s")
    .describe("How long a node's pods must stay the same before it may be consolidated, or Never."),
  budgets: withItemRules(z.array(budget).max(50), [
    {
      cel: "has(x.schedule) == has(x.duration)",
      message: "schedule and duration go together: set both or neither",
      holds: ({ schedule, duration }) => (schedule === undefined) === (duration === undefined),
    },
  ])
    .prefault([{ nodes: "10%" }])
    .describe("Caps on voluntary disruption. The strictest of those that apply wins."),
});

const template = z.strictObject({
  metadata: z
    .strictObject({
      labels: withKeyRules(maxEntries(z.record(z.string(), labelValue), 100), ...reservedKeyRules("x", false))
        .meta({ "x-kubernetes-map-type": "atomic" })
        .optional(),
      annotations: stringMap.optional(),
    })
    .optional(),
  spec: nodeClaimTemplateSpec.extend({
    nodeClassRef: withRules(nodeClaimTemplateSpec.shape.nodeClassRef, {
      cel: "self.group == oldSelf.group && self.kind == oldSelf.kind",
      message: "the group and kind of a node class cannot change",
    }),
    requirements: nodeRequirements(false).describe("Rules on labels that every node of the pool meets."),
  }),
});

const spec = withRules(
  z.strictObject({
    template: template.describe("What the pool's nodes look like. A change drifts the nodes that no longer match."),
    disruption: disruption.prefault({ consolidateAfter: "0s" }).describe("When and how fast nodes may leave."),
    limits: resourceList.optional().describe("Caps on the total capacity of the pool's nodes; `nodes` is their count."),
    weight: z.int().min(1).max(100).optional().describe("Pools of higher weight are tried first."),
    replicas: z.int().min(0).optional().describe("Makes the pool static: it keeps this many nodes, pods or none."),
  }),
  { cel: "has(self.replicas) == has(oldSelf.replicas)", message: "replicas cannot be added or removed later" },
  {
    cel: "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
    message: "a pool with replicas can have no limit but limits.nodes",
    holds: ({ replicas, limits = {} }) => replicas === undefined || Object.keys(limits).every((key) => key === "nodes"),
  },
  {
    cel: "!has(self.replicas) || !has(self.weight)",
    message: "a pool with replicas can have no weight",
    holds: ({ replicas, weight }) => replicas === undefined || weight === undefined,
  },
);

export const nodePoolSchema = z
  .strictObject({
    ...objectFields(KIND),
    spec,
    status: z
      .object({
        resources: resourceList.optional().describe("The total capacity of the pool's nodes."),
        nodes: z.int().default(0),
        nodeClassObservedGeneration: z.int().optional(),
        conditions: conditions.optional(),
      })
      .optional(),
  })
  .describe("The nodes that may be launched, and the rules for removing them.");

export type NodePoolObject = z.input<typeof nodePoolSchema>;
export const NODE_POOLS = KIND as Kind<NodePoolObject>;

export const nodePoolDefinition: Definition = {
  kind: NODE_POOLS,
  schema: nodePoolSchema,
  categories: ["karpenter"],
  scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.nodes" },
  columns: [
    { name: "NodeClass", type: "string", jsonPath: ".spec.template.spec.nodeClassRef.name" },
    { name: "Nodes", type: "string", jsonPath: ".status.nodes" },
    conditionColumn("Ready"),
    AGE_COLUMN,
    { name: "Weight", type: "integer", jsonPath: ".spec.weight", priority: 1 },
    { name: "CPU", type: "string", jsonPath: ".status.resources.cpu", priority: 1 },
    { name: "Memory", type: "string", jsonPath: ".status.resources.memory", priority: 1 },
  ],
};
