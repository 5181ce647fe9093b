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

export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  if (!isFields(a) || !isFields(b)) return false;
  for (const key in a) if (!isSame(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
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
