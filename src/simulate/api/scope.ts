import type { KubeObject } from "../../api/core/meta.ts";
import { ApiError, type Scope } from "../../kube/api-server.ts";
import { type Requirement, selects } from "../../model/requirements.ts";

export type Filter = (object: KubeObject) => boolean;

const SET_TERM = /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/;
const EQUALITY_TERM = /^([\w./-]+)\s*(==|!=|=)\s*(\S*)$/;
const PRESENCE_TERM = /^(!?)\s*([\w./-]+)$/;

export function filterOf({ namespace, labelSelector, fieldSelector }: Scope): Filter {
  const labels = termsOf(labelSelector).map(labelRequirement);
  const fields = termsOf(fieldSelector).map(fieldFilter);
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    selects(labels, object.metadata.labels ?? {}) &&
    fields.every((holds) => holds(object));
}

function termsOf(selector: string | undefined): string[] {
  return selector ? selector.split(/,(?![^(]*\))/).map((term) => term.trim()) : [];
}

function labelRequirement(term: string): Requirement {
  const [, key, relation, values = ""] = SET_TERM.exec(term) ?? EQUALITY_TERM.exec(term) ?? [];
  if (key) {
    const operator = relation === "notin" || relation === "!=" ? "NotIn" : "In";
    return { key, operator, values: values.split(",").map((value) => value.trim()) };
  }
  const [, negated, name] = PRESENCE_TERM.exec(term) ?? [];
  if (!name) throw new ApiError(400, "BadRequest", `unable to parse the label selector ${JSON.stringify(term)}`);
  return { key: name, operator: negated ? "DoesNotExist" : "Exists", values: [] };
}

function fieldFilter(term: string): Filter {
  const [, field, relation, wanted] = EQUALITY_TERM.exec(term) ?? [];
  if (!field) throw new ApiError(400, "BadRequest", `unable to parse the field selector ${JSON.stringify(term)}`);
  const path = field.split(".");
  return (object) => {
    let value: unknown = object;
    for (const step of path) value = (value as Record<string, unknown> | undefined)?.[step];
    return (String(value ?? "") === wanted) !== (relation === "!=");
  };
}
