import type { KubeObject } from "./core/meta.ts";

/** Where a kind of object lives in the API, and what its objects look like. */
export interface Kind<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Never set: it only carries the type. */
  readonly object?: T;
}

export function clusterKind<T extends KubeObject>(apiVersion: string, kind: string, plural: string): Kind<T> {
  return { apiVersion, kind, plural, namespaced: false };
}

export function namespacedKind<T extends KubeObject>(apiVersion: string, kind: string, plural: string): Kind<T> {
  return { apiVersion, kind, plural, namespaced: true };
}

export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf("/");
  return slash < 0 ? "" : apiVersion.slice(0, slash);
}

/** Every change to an object looks its kind up several times, and a string that was made before is found faster. */
const lastIds = new Map<string, { apiVersion: string; id: string }>();

/** `Kind.group`. The kind alone is ambiguous: Karpenter and HyperShift both have a NodePool. */
export function kindId({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const last = lastIds.get(kind);
  if (last && last.apiVersion === apiVersion) return last.id;
  const group = groupOf(apiVersion);
  const id = group ? `${kind}.${group}` : kind;
  lastIds.set(kind, { apiVersion, id });
  return id;
}

export function isKind<T extends KubeObject>(kind: Kind<T>, object: KubeObject): object is T {
  return object.kind === kind.kind && groupOf(object.apiVersion) === groupOf(kind.apiVersion);
}
