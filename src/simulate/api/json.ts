import { isSame } from "../../model/equal.ts";
import { extend } from "../../model/extend.ts";

type Fields = Record<string, unknown>;

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A copy as it would arrive over the wire: without the fields that are `undefined` or `null`. */
export function copyOf<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isFields(value)) return value;
  const copy: Fields = {};
  for (const key in value) if (value[key] != null && key !== "__proto__") copy[key] = copyOf(value[key]);
  return copy as T;
}

/** RFC 7386. What the patch does not change stays the same object, the target itself included. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return isSame(target, patch) ? target : copyOf(patch);
  const base = isFields(target) ? target : {};
  let merged = base;
  for (const key in patch) {
    if (patch[key] === undefined || key === "__proto__") continue;
    const old = Object.hasOwn(base, key) ? base[key] : undefined;
    const value = patch[key] === null ? undefined : mergePatch(old, patch[key]);
    if (value === old) continue;
    if (merged === base) merged = extend(base, {});
    if (value === undefined) delete merged[key];
    else merged[key] = value;
  }
  return merged;
}

export function deepFreeze(value: unknown): void {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return;
  Object.freeze(value);
  for (const child of Object.values(value)) deepFreeze(child);
}
