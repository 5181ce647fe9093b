import type { LabelSelector, SelectorRequirement, StringMap } from "../api/core/meta.ts";

export type Labels = StringMap;
export type Operator = "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt" | "Gte" | "Lte";

export interface Requirement {
  readonly key: string;
  readonly operator: Operator;
  readonly values: readonly string[];
  /** NodePools only: a launch's choices must span this many distinct values of the key. */
  readonly minValues?: number;
}

/** All must hold. An empty list selects everything; where the API selects nothing, the selector is `undefined`. */
export type Selector = readonly Requirement[];

const OPERATORS: ReadonlySet<string> = new Set(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"]);
const INTEGER = /^[+-]?\d+$/;

/** Use this, not indexing: `constructor` is a valid label key. */
export function labelOf(labels: Labels, key: string): string | undefined {
  const value = labels[key];
  return typeof value === "string" ? value : undefined;
}

export function allows({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "In") return values.includes(value);
  if (operator === "NotIn") return !values.includes(value);
  if (operator === "Exists" || operator === "DoesNotExist") return operator === "Exists";
  const bound = values[0] ?? "";
  if (values.length !== 1 || !INTEGER.test(value) || !INTEGER.test(bound)) return false;
  // Kubernetes compares 64-bit integers, and long ones that differ can round to the same float.
  const excess = Number(value) - Number(bound) || Number(BigInt(value) - BigInt(bound));
  if (excess === 0) return operator === "Gte" || operator === "Lte";
  return excess > 0 === (operator === "Gt" || operator === "Gte");
}

export function satisfies(labels: Labels, requirement: Requirement): boolean {
  return allows(requirement, labelOf(labels, requirement.key));
}

export function selects(selector: Selector | undefined, labels: Labels): boolean {
  return selector?.every((requirement) => satisfies(labels, requirement)) ?? false;
}

export function requirementOf(given: SelectorRequirement & { minValues?: number }): Requirement {
  const { key, operator, values, minValues } = given;
  if (!OPERATORS.has(operator)) throw new RangeError(`${key}: ${JSON.stringify(operator)} is not an operator`);
  return { key, operator: operator as Operator, values: values ?? [], ...(minValues ? { minValues } : {}) };
}

export function equalTo(labels: Labels | undefined): Requirement[] {
  return Object.entries(labels ?? {}).map(([key, value]) => ({ key, operator: "In", values: [value] }));
}

export function selectorOf(selector: LabelSelector | undefined): Selector | undefined {
  if (!selector) return undefined;
  return [...equalTo(selector.matchLabels), ...(selector.matchExpressions ?? []).map(requirementOf)];
}

export function describeRequirement({ key, operator, values }: Requirement): string {
  return values.length === 0
    ? `${key} ${operator}`
    : `${key} ${operator} [${values.map((value) => value || '""').join(", ")}]`;
}
