import * as z from "zod";
import { clusterKind, type Kind } from "./kind.ts";
import { AGE_COLUMN, conditionColumn, type Definition } from "./schema/definition.ts";
import { conditions, objectFields, quantity } from "./schema/fields.ts";
import { maxEntries, withKeyRules, withRules } from "./schema/rules.ts";

const KIND = clusterKind("tenon.sh/v1alpha1", "ClusterLimit", "clusterlimits");
const BUILT_IN_RESOURCES = ["cpu", "memory", "ephemeral-storage", "pods"];

/** Marks the ClusterLimit that Tenon writes to show a limit from a file or ConfigMap. It is never read as a source. */
export const LIMIT_MIRROR_ANNOTATION = "tenon.sh/mirror-of";

const count = z.int().min(0);

const resources = withKeyRules(maxEntries(z.record(z.string(), quantity), 50), {
  // A misspelt name would limit a resource that no node has, which is no limit at all.
  cel: `x in ${JSON.stringify(BUILT_IN_RESOURCES)} || x.startsWith("hugepages-") || x.contains("/")`,
  message: `is not a resource: use ${BUILT_IN_RESOURCES.join(", ")}, or a name with a domain such as nvidia.com/gpu`,
  holds: (name) => BUILT_IN_RESOURCES.includes(name) || name.startsWith("hugepages-") || name.includes("/"),
});

const spec = z.strictObject({
  maxNodes: count.describe("Tenon adds a node only if the cluster has at most this many with it, whoever owns them."),
  replacementSlots: count.default(0).describe("Slots within maxNodes that only the replacement of a node may use."),
  whenFull: z
    .enum(["DrainFirst", "Wait"])
    .default("DrainFirst")
    .describe("Whether a node may be drained before its replacement starts, when no slot is free."),
  resources: resources.optional().describe("Totals of capacity over the same nodes."),
});

const status = z.object({
  maxNodes: count.optional().describe("The strictest of all sources."),
  source: z.string().optional().describe("The source that sets it."),
  nodes: count.optional().describe("All machines that count."),
  managed: count.optional().describe("Running nodes of NodePools."),
  foreign: count.optional().describe("Running nodes of others."),
  starting: count.optional().describe("Machines on their way in."),
  leaving: count.optional().describe("Machines on their way out."),
  conditions: conditions.optional(),
});

export const clusterLimitSchema = z
  .strictObject({
    ...objectFields(KIND),
    spec: withRules(spec, {
      cel: "self.replacementSlots <= self.maxNodes",
      message: "replacementSlots are part of maxNodes, so they cannot be more",
      holds: ({ maxNodes, replacementSlots }) => maxNodes < 0 || replacementSlots <= maxNodes,
    }),
    status: status.optional(),
  })
  .describe("A cap on the nodes of the whole cluster. Of several, the strictest binds.");

export type ClusterLimitObject = z.input<typeof clusterLimitSchema>;
export const CLUSTER_LIMITS = KIND as Kind<ClusterLimitObject>;

export const clusterLimitDefinition: Definition = {
  kind: CLUSTER_LIMITS,
  schema: clusterLimitSchema,
  columns: [
    { name: "Limit", type: "integer", jsonPath: ".status.maxNodes" },
    ...["Nodes", "Managed", "Foreign", "Starting", "Leaving"].map((name) => ({
      name,
      type: "integer" as const,
      jsonPath: `.status.${name.toLowerCase()}`,
    })),
    conditionColumn("Reached"),
    { name: "Source", type: "string", jsonPath: ".status.source" },
    AGE_COLUMN,
  ],
};
