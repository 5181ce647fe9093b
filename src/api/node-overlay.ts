import * as z from "zod";
import { clusterKind, type Kind } from "./kind.ts";
import { AGE_COLUMN, conditionColumn, type Definition } from "./schema/definition.ts";
import { conditions, objectFields, quantity } from "./schema/fields.ts";
import { overlayRequirements } from "./schema/requirements.ts";
import { countSet, withKeyRules, withRules } from "./schema/rules.ts";

const KIND = clusterKind("karpenter.sh/v1alpha1", "NodeOverlay", "nodeoverlays");
const BUILT_IN_RESOURCES = ["cpu", "memory", "ephemeral-storage", "pods"];
const ADJUSTMENT = /^([+-](\d+|\d*\.\d+)|\+(\d+|\d*\.\d+)%|-\d{1,2}(\.\d+)?%|-100%)$/;

const spec = z.strictObject({
  requirements: overlayRequirements.describe("Selects the offerings that it changes."),
  price: z
    .string()
    .regex(/^\d+(\.\d+)?$/, 'is not a price in dollars an hour, such as "0.25"')
    .optional()
    .describe("Dollars an hour, in place of the catalog's price."),
  priceAdjustment: z
    .string()
    .regex(ADJUSTMENT, 'is not a signed amount or percentage, such as "+0.02" or "-15%"')
    .optional()
    .describe("A signed amount or percentage to add to the catalog's price."),
  capacity: withKeyRules(z.record(z.string(), quantity), {
    cel: `!(x in ${JSON.stringify(BUILT_IN_RESOURCES)})`,
    message: "comes from the instance type: an overlay can add only extended resources and huge pages",
    holds: (name) => !BUILT_IN_RESOURCES.includes(name),
  })
    .optional()
    .describe("Resources that the nodes will have beyond those of their type."),
  weight: z.int().min(1).max(10_000).optional().describe("Where overlays disagree, the highest weight wins."),
});

export const nodeOverlaySchema = z
  .strictObject({
    ...objectFields(KIND),
    spec: withRules(spec, {
      cel: "!has(self.price) || !has(self.priceAdjustment)",
      message: "set price or priceAdjustment, not both",
      holds: (given) => countSet(given, "price", "priceAdjustment") < 2,
    }),
    status: z.object({ conditions: conditions.optional() }).optional(),
  })
  .describe("A correction to the prices or resources of instance types.");

export type NodeOverlayObject = z.input<typeof nodeOverlaySchema>;
export const NODE_OVERLAYS = KIND as Kind<NodeOverlayObject>;

export const nodeOverlayDefinition: Definition = {
  kind: NODE_OVERLAYS,
  schema: nodeOverlaySchema,
  shortNames: ["overlays"],
  categories: ["karpenter"],
  columns: [
    conditionColumn("Ready"),
    AGE_COLUMN,
    { name: "Weight", type: "integer", jsonPath: ".spec.weight", priority: 1 },
  ],
};
