import * as z from "zod";
import type { Condition, ObjectMeta, Quantity, ResourceList } from "../core/meta.ts";
import type { Kind } from "../kind.ts";
import { isQuantity } from "../quantity.ts";

const DNS_NAME = "[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
const NAME_PART = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const NUMBER = "([0-9]+(\\.[0-9]*)?|\\.[0-9]+)";
const QUANTITY = `^[+-]?${NUMBER}([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`;

export const QUALIFIED_NAME = new RegExp(`^(${DNS_NAME}/)?${NAME_PART}$`);
export const LABEL_VALUE = new RegExp(`^(${NAME_PART})?$`);
export const NOT_A_LABEL_KEY = "is not a label key, such as team or example.com/team";
export const NOT_A_LABEL_VALUE = "is not a label value: use letters and digits, with -, _ or . between them";
export const NOT_A_QUANTITY = "is not a quantity";

export const labelKey = z.string().max(316).regex(QUALIFIED_NAME, NOT_A_LABEL_KEY);
export const labelValue = z.string().max(63).regex(LABEL_VALUE, NOT_A_LABEL_VALUE);
export const stringMap = z.record(z.string(), z.string());
export const nonEmptyString = z.string().min(1);

export const timestamp = z
  .string()
  .refine((text) => /^\d{4}-\d\d-\d\dT/i.test(text) && !Number.isNaN(Date.parse(text)), {
    message: "is not a time such as 2026-01-02T15:04:05Z",
  })
  .meta({ format: "date-time" });

export const quantity = z
  .custom<Quantity>(isQuantity, NOT_A_QUANTITY)
  .refine((value) => !/^\s*-.*[1-9]/.test(String(value).replace(/[eE].*/, "")), "must not be negative")
  .meta({ anyOf: [{ type: "integer" }, { type: "string" }], pattern: QUANTITY, "x-kubernetes-int-or-string": true });

export const resourceList: z.ZodType<ResourceList, ResourceList> = z.record(z.string(), quantity);

export const duration = z.string().regex(/^([0-9]+[smh])+$/, "is not a duration in s, m and h, such as 90s or 1h30m");
export const durationOrNever = z
  .string()
  .regex(/^(([0-9]+[smh])+|Never)$/, "is neither Never nor a duration in s, m and h, such as 90s or 720h");

export const conditions: z.ZodType<Condition[], Condition[]> = z
  .array(
    z.object({
      type: labelKey,
      status: z.enum(["True", "False", "Unknown"]),
      reason: z.string().max(1024).optional(),
      message: z.string().max(32_768).optional(),
      lastTransitionTime: timestamp.optional(),
      observedGeneration: z.int().min(0).optional(),
    }),
  )
  .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] });

/** The API server has its own schema for metadata, and so has the reader of files. */
const metadata = z.custom<ObjectMeta>((value) => typeof value === "object" && value !== null).meta({ type: "object" });

/** The fields that every object has, to spread into its schema. */
export function objectFields(kind: Kind): {
  apiVersion: z.ZodType<string, string>;
  kind: z.ZodString;
  metadata: typeof metadata;
} {
  const served = z.string().refine((given) => given === kind.apiVersion, `is not served: use ${kind.apiVersion}`);
  return { apiVersion: served, kind: z.string(), metadata };
}
