import type * as z from "zod";
import type { Kind } from "../kind.ts";

export interface PrinterColumn {
  readonly name: string;
  readonly type: "string" | "integer" | "date";
  readonly jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  readonly priority?: 1;
}

/** All that a CustomResourceDefinition is generated from. A schema with a `status` gets that subresource. */
export interface Definition {
  readonly kind: Kind;
  readonly schema: z.ZodType;
  readonly columns: readonly PrinterColumn[];
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly scale?: { readonly specReplicasPath: string; readonly statusReplicasPath: string };
}

export const AGE_COLUMN: PrinterColumn = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

export function conditionColumn(type: string): PrinterColumn {
  return { name: type, type: "string", jsonPath: `.status.conditions[?(@.type=="${type}")].status` };
}

export function labelColumn(name: string, label: string): PrinterColumn {
  return { name, type: "string", jsonPath: `.metadata.labels.${label.replaceAll(".", "\\.")}` };
}
