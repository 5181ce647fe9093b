import { createHash } from "node:crypto";

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Hex digits that depend on a JSON value, but not on the order of its keys. */
export function digestOf(value: unknown, length: number): string {
  return createHash("sha256").update(JSON.stringify(value, sortKeys)).digest("hex").slice(0, length);
}
