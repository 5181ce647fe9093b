import * as z from "zod";
import { clusterLimitDefinition } from "./cluster-limit.ts";
import type { KubeObject } from "./core/meta.ts";
import { ec2NodeClassDefinition } from "./ec2-node-class.ts";
import { groupOf } from "./kind.ts";
import { nodeClaimDefinition } from "./node-claim.ts";
import { nodeOverlayDefinition } from "./node-overlay.ts";
import { nodePoolDefinition } from "./node-pool.ts";
import { openshiftNodeClassDefinition } from "./openshift-node-class.ts";
import type { Definition } from "./schema/definition.ts";

/** Every kind that Tenon defines. Listing one here gives it a CRD, and has files checked against its schema. */
export const DEFINITIONS: readonly Definition[] = [
  nodePoolDefinition,
  nodeClaimDefinition,
  nodeOverlayDefinition,
  ec2NodeClassDefinition,
  clusterLimitDefinition,
];

/** Those that only OpenShift has. */
export const OPENSHIFT_DEFINITIONS: readonly Definition[] = [openshiftNodeClassDefinition];

export interface CustomResourceDefinition extends KubeObject {
  spec: Record<string, unknown>;
}

type JsonSchema = z.core.JSONSchema.BaseSchema;

/** Drops what a structural schema may not have, and the bounds that only say "a safe integer". */
function makeStructural(schema: JsonSchema): void {
  if (schema.properties) delete schema.additionalProperties;
  delete schema.propertyNames;
  if (schema.type === "integer") schema.format = "int64";
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
}

function openApiOf(schema: z.ZodType): JsonSchema {
  const root = z.toJSONSchema(schema, {
    target: "openapi-3.0",
    io: "input",
    unrepresentable: "any",
    override: ({ jsonSchema }) => makeStructural(jsonSchema),
  });
  const required = root.required?.filter((field) => !["apiVersion", "kind", "metadata"].includes(field));
  // The copy shares no part with itself, so YAML shows it without aliases.
  return JSON.parse(JSON.stringify({ ...root, required }));
}

function crdOf({ kind, schema, columns, shortNames, categories, scale }: Definition): CustomResourceDefinition {
  const group = groupOf(kind.apiVersion);
  const openAPIV3Schema = openApiOf(schema);
  const names = { kind: kind.kind, listKind: `${kind.kind}List`, plural: kind.plural };
  const version = {
    name: kind.apiVersion.slice(group.length + 1),
    served: true,
    storage: true,
    additionalPrinterColumns: columns,
    subresources: { ...(openAPIV3Schema.properties?.status && { status: {} }), ...(scale && { scale }) },
    schema: { openAPIV3Schema },
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.plural}.${group}` },
    spec: {
      group,
      names: {
        ...names,
        singular: kind.kind.toLowerCase(),
        ...(shortNames && { shortNames }),
        ...(categories && { categories }),
      },
      scope: kind.namespaced ? "Namespaced" : "Cluster",
      versions: [version],
    },
  };
}

export function customResourceDefinitions(profile: "eks" | "rosa" = "eks"): CustomResourceDefinition[] {
  return [...DEFINITIONS, ...(profile === "rosa" ? OPENSHIFT_DEFINITIONS : [])].map(crdOf);
}
