import type { KubeObject } from "../api/core/meta.ts";
import { ApiError, type Scope } from "./api-server.ts";

type Test = (object: KubeObject) => boolean;

/** Judges objects as the API server does for a list or a watch. Throws status 400 for a selector it cannot read. */
export function scopeMatcher({ namespace, labelSelector, fieldSelector }: Scope): Test {
  const tests = [...termsOf(labelSelector).map(labelTest), ...termsOf(fieldSelector).map(fieldTest)];
  if (namespace) tests.push(({ metadata }) => metadata.namespace === undefined || metadata.namespace === namespace);
  return (object: KubeObject): boolean => tests.every((test) => test(object));
}

function termsOf(selector: string | undefined): string[] {
  return selector?.trim() ? selector.split(/,(?![^(]*\))/).map((term) => term.trim()) : [];
}

function labelTest(term: string): Test {
  const [, not, onlyKey] = /^(!?)\s*([\w./-]+)$/.exec(term) ?? [];
  if (onlyKey) return ({ metadata }) => Object.hasOwn(metadata.labels ?? {}, onlyKey) !== (not === "!");

  const [, key, operator, list = ""] =
    /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/.exec(term) ?? /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ?? [];
  if (!key) throw unreadable("label", term);
  const values = new Set<string | undefined>(list.split(",").map((value) => value.trim()));
  const wanted = operator !== "!=" && operator !== "notin";
  return ({ metadata }) => values.has(metadata.labels?.[key]) === wanted;
}

function fieldTest(term: string): Test {
  const [, path, operator, value] = /^([\w.]+)(==?|!=)(.*)$/.exec(term) ?? [];
  if (!path) throw unreadable("field", term);
  const steps = path.split(".");
  return (object) => {
    const found = steps.reduce<unknown>((part, step) => (part as Record<string, unknown> | undefined)?.[step], object);
    return (String(found ?? "") === value) === (operator !== "!=");
  };
}

function unreadable(sort: string, term: string): ApiError {
  return new ApiError(400, "BadRequest", `cannot read the ${sort} selector "${term}"`);
}
