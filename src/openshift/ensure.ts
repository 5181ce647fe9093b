import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { update } from "../control/writes.ts";
import type { MergePatch } from "../kube/api-server.ts";
import type { Cluster } from "../kube/cluster.ts";

type Fields = Record<string, unknown>;

function isMap(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The merge patch that gives `before` the fields of `after`. With `exact`, it also removes all others. */
function patchBetween(before: Fields, after: Fields, exact: (field: string) => boolean): MergePatch | undefined {
  const changes = Object.entries(after).flatMap(([field, value]): [string, unknown][] => {
    const old = Object.hasOwn(before, field) ? before[field] : undefined;
    if (!isMap(old) || !isMap(value)) return isDeepStrictEqual(old, value) ? [] : [[field, value ?? null]];
    const unset = exact(field) ? Object.fromEntries(Object.keys(old).map((key) => [key, undefined])) : {};
    const inner = patchBetween(old, { ...unset, ...value }, () => exact(field));
    return inner ? [[field, inner]] : [];
  });
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/**
 * Creates the object, or patches `existing` until it has the wanted fields. Fields that others added stay, except within
 * the top-level field `whole`.
 */
export function ensure<T extends KubeObject>(
  cluster: Cluster,
  kind: Kind<T>,
  existing: T | undefined,
  wanted: Omit<T, "apiVersion" | "kind">,
  whole?: "spec",
): Promise<T | undefined> {
  // Through JSON, as the server will hold it.
  const fields = JSON.parse(JSON.stringify(wanted));
  if (!existing) return cluster.create(kind, { apiVersion: kind.apiVersion, kind: kind.kind, ...fields });
  return update({ cluster }, kind, existing, (current) =>
    patchBetween({ ...(current as object) }, fields, (field) => field === whole),
  );
}
