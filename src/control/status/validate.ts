import type * as z from "zod";
import type { KubeObject } from "../../api/core/meta.ts";
import type { Context } from "../context.ts";
import type { ConditionChange } from "../writes.ts";

const VALIDATION = "ValidationSucceeded";
const verdicts = new WeakMap<object, string | undefined>();

/** What is wrong with an object. A field that Tenon does not know is not: a newer CRD may have it. */
export function problemWith(schema: z.ZodType, object: { spec?: object }): string | undefined {
  const key = object.spec ?? object;
  if (!verdicts.has(key)) verdicts.set(key, judge(schema, object));
  return verdicts.get(key);
}

function judge(schema: z.ZodType, object: object): string | undefined {
  const issues = schema.safeParse(object).error?.issues ?? [];
  const problems = issues.filter(({ code, path }) => code !== "unrecognized_keys" && path[0] === "spec");
  return problems.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ") || undefined;
}

export function validation(problem: string | undefined, reason: string): ConditionChange {
  if (problem === undefined) return { type: VALIDATION, status: "True" };
  return { type: VALIDATION, status: "False", reason, message: problem };
}

/** True when all of these are. Otherwise it repeats the first that is not, so that `kubectl get` users see why. */
export function readiness(parts: readonly ConditionChange[]): ConditionChange {
  const worst = parts.find(({ status }) => status === "False") ?? parts.find(({ status }) => status !== "True");
  return { ...(worst ?? { status: "True" }), type: "Ready" };
}

/** Why decisions pass the object over. Taken from the snapshot, so that status and decisions cannot disagree. */
export function warningAbout({ view, clock }: Context, { kind, metadata }: KubeObject): string | undefined {
  const { warnings } = view.store.setup(clock.nowMillis());
  return warnings.find((warning) => warning.split(/[: ]/, 1)[0] === `${kind}/${metadata.name}`);
}
