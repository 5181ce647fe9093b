import * as z from "zod";
import { NOT_A_QUANTITY } from "../../api/schema/fields.ts";
import { AWS_LABEL_KEYS, NOT_AN_AWS_LABEL } from "../../api/schema/requirements.ts";
import { closestWord } from "../../api/schema/spelling.ts";
import { describeField, type FieldPath, type FieldProblem } from "../input-error.ts";

type Issue = z.core.$ZodIssue;
type JsonSchema = z.core.JSONSchema.BaseSchema;
type Wording = Omit<FieldProblem, "path">;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

const fieldsBySchema = new WeakMap<z.ZodType, readonly FieldPath[]>();

/** The path of every declared field, with 0 for any index of a list. */
function declaredFields(schema: z.ZodType): readonly FieldPath[] {
  const within = ({ properties = {}, items }: JsonSchema, path: FieldPath): FieldPath[] => {
    if (typeof items === "object") return within(items as JsonSchema, [...path, 0]);
    const declared = Object.entries(properties as Record<string, JsonSchema>).filter(([, field]) => !field.not);
    return declared.flatMap(([name, field]) => [[...path, name], ...within(field, [...path, name])]);
  };
  const fields =
    fieldsBySchema.get(schema) ?? within(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }), []);
  fieldsBySchema.set(schema, fields);
  return fields;
}

function valueAt(object: unknown, path: FieldPath): unknown {
  return path.reduce((value, step) => (value as Record<string, unknown> | undefined)?.[step], object);
}

function show(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (typeof value === "object") return value === null ? "an empty item" : "a map";
  if (typeof value !== "string") return String(value);
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
}

function didYouMean(word: unknown, known: readonly string[]): string | undefined {
  const meant = typeof word === "string" ? closestWord(word, known) : undefined;
  return meant && `Did you mean ${meant}?`;
}

function unknownField(schema: z.ZodType, path: FieldPath, key: string): FieldProblem {
  const parent = describeField(path.map((step) => (typeof step === "number" ? 0 : step)));
  const fields = declaredFields(schema);
  const siblings = fields.filter((field) => describeField(field.slice(0, -1)) === parent).map((f) => `${f.at(-1)}`);
  const [home, another] = fields.filter((field) => field.at(-1) === key && field[0] !== "status");
  const moved = home && !another ? `It belongs at ${describeField(home).replaceAll("[0]", "[]")}.` : undefined;
  const fix = didYouMean(key, siblings) ?? moved ?? `The fields here are ${siblings.join(", ")}.`;
  return { path: [...path, key], message: "unknown field", fix };
}

function quantityFix(value: unknown): string {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([KMGTP])i?B?$/i.exec(typeof value === "string" ? value : "") ?? [];
  if (!unit) return "Write a number, with a suffix if needed: 2, 500m, 512Mi or 4Gi.";
  const prefix = unit.toUpperCase();
  return `Write ${amount}${prefix}i (powers of 1024) or ${amount}${prefix === "K" ? "k" : prefix} (powers of 1000).`;
}

function wrongType(expected: string, value: unknown): Wording {
  const message = `expected ${TYPE_NAMES[expected] ?? expected}, found ${show(value)}`;
  if (expected === "string" && typeof value === "boolean") {
    return { message, fix: "Put it in quotes: YAML reads true, false, yes, no, on, off, y and n as booleans." };
  }
  if (expected === "string" && typeof value === "number") return { message, fix: "Put it in quotes." };
  const isQuoted = typeof value === "string" && (expected === "boolean" ? /^(true|false)$/ : /^-?\d+$/).test(value);
  return { message, fix: isQuoted && ["boolean", "number"].includes(expected) ? "Leave out the quotes." : undefined };
}

function outOfBounds(origin: string, side: "least" | "most", bound: number | bigint, value: unknown): string {
  if (origin !== "array" && origin !== "string") return `must be at ${side} ${bound}, found ${show(value)}`;
  if (side === "least" && bound === 1) return "must not be empty";
  return `must have at ${side} ${bound} ${origin === "array" ? "items" : "characters"}`;
}

/** The message of a rule on a single value reads on from that value: `"64GB" is not a quantity`. */
function brokenRule({ message }: Issue, value: unknown): Wording {
  if (message === NOT_A_QUANTITY) return { message: `${show(value)} ${message}`, fix: quantityFix(value) };
  const fix = message === NOT_AN_AWS_LABEL ? didYouMean(value, AWS_LABEL_KEYS) : undefined;
  return { message: typeof value === "object" ? message : `${show(value)} ${message}`, fix };
}

function wordingOf(issue: Issue, value: unknown): Wording {
  if (value === undefined) return { message: "is required" };
  switch (issue.code) {
    case "invalid_type":
      return issue.expected === "never" ? { message: issue.message } : wrongType(issue.expected, value);
    case "invalid_value": {
      const allowed = issue.values.map(String).filter(Boolean);
      return { message: `${show(value)} is not one of ${allowed.join(", ")}`, fix: didYouMean(value, allowed) };
    }
    case "too_small":
      return { message: outOfBounds(issue.origin, "least", issue.minimum, value) };
    case "too_big":
      return { message: outOfBounds(issue.origin, "most", issue.maximum, value) };
    case "invalid_key":
      return wordingOf(issue.issues[0] ?? { ...issue, code: "custom" }, issue.path.at(-1));
    case "custom": {
      const wording = brokenRule(issue, issue.params?.aboutKey ? issue.path.at(-1) : value);
      return { ...wording, fix: issue.params?.fix ?? wording.fix };
    }
    default:
      return brokenRule(issue, value);
  }
}

/** Words a schema's complaints about `object` for the person who wrote it. */
export function problemsOf(schema: z.ZodType, object: unknown, issues: readonly Issue[]): FieldProblem[] {
  const problems = issues.flatMap((issue): FieldProblem[] => {
    const path = issue.path as FieldPath;
    if (issue.code === "unrecognized_keys")
      return issue.keys.slice(0, 50).map((key) => unknownField(schema, path, key));
    return [{ path, ...wordingOf(issue, valueAt(object, path)) }];
  });
  // A misspelt field is also a missing one, which need not be said twice.
  const fixes = new Set(problems.map(({ fix }) => fix));
  return problems.filter(
    ({ path, message }) => message !== "is required" || !fixes.has(`Did you mean ${path.at(-1)}?`),
  );
}
