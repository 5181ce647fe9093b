import * as z from "zod";
import { labelKey, labelValue, stringMap, timestamp } from "../../api/schema/fields.ts";
import { openObject } from "../../api/schema/spelling.ts";

// The schemas of Kubernetes' own kinds declare only the fields that Tenon reads. They check, and their output is unused.

export const text = z.string().optional();
export const flag = z.boolean().optional();
export const texts = z.array(z.string()).optional();
export const count = z.int32().min(0).optional();
export const labels = z.record(labelKey, labelValue).optional();
export const annotations = stringMap.optional();

export function listOf<Item extends z.ZodType>(item: Item): z.ZodOptional<z.ZodArray<Item>> {
  return z.array(item).optional();
}

/** The API server reads an empty string as a field that is left out. */
export function oneOf(...values: [string, ...string[]]): z.ZodType<string | undefined> {
  return z.enum([...values, ""]).optional();
}

const NOT_A_NAME = "is not a name: it may have no spaces, control characters, / or %";
const name = z
  .string()
  .max(253)
  .regex(/^[^\s\p{Cc}/%]*$/u, NOT_A_NAME);

export const metadata = openObject({
  name: name.min(1),
  generateName: text,
  namespace: name.optional(),
  uid: text,
  generation: z.int().optional(),
  creationTimestamp: timestamp.optional(),
  deletionTimestamp: timestamp.optional(),
  labels,
  annotations,
  finalizers: texts,
  ownerReferences: listOf(z.object({ kind: z.string(), name: z.string(), controller: flag })),
});

export const conditions = listOf(
  z.object({ type: z.string(), status: z.string(), reason: text, lastTransitionTime: timestamp.optional() }),
);

function requirement(...comparisons: string[]): z.ZodType {
  const operator = z.enum(["In", "NotIn", "Exists", "DoesNotExist", ...comparisons]);
  return z
    .strictObject({ key: labelKey, operator, values: texts })
    .superRefine(({ operator, values = [] }, context) => {
      const refuse = (message: string): void => context.addIssue({ code: "custom", message });
      if (operator.endsWith("In") && values.length === 0) refuse(`operator ${operator} needs at least one value`);
      if (operator.includes("Exist") && values.length > 0) refuse(`operator ${operator} takes no values`);
      if (comparisons.includes(operator) && (values.length !== 1 || !/^[+-]?\d+$/.test(values[0] ?? ""))) {
        refuse(`operator ${operator} needs exactly one value, a whole number`);
      }
    });
}

export const labelSelector = z
  .strictObject({ matchLabels: labels, matchExpressions: listOf(requirement()) })
  .optional();

const nodeRequirements = listOf(requirement("Gt", "Lt", "Gte", "Lte"));
export const nodeSelectorTerm = z.strictObject({ matchExpressions: nodeRequirements, matchFields: nodeRequirements });
export const nodeSelector = z.strictObject({ nodeSelectorTerms: z.array(nodeSelectorTerm) }).optional();

export const TAINT_EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"] as const;

export const tolerations = listOf(
  z.strictObject({
    key: text,
    operator: oneOf("Equal", "Exists", "Gt", "Lt"),
    value: text,
    effect: oneOf(...TAINT_EFFECTS),
    tolerationSeconds: z.int().optional(),
  }),
);

export function objectWith(fields: z.ZodRawShape): z.ZodType {
  return openObject({ metadata, ...fields });
}
