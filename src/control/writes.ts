import { isDeepStrictEqual } from "node:util";
import { NODES } from "../api/core/kinds.ts";
import { type Condition, conditionOf, type KubeObject, timestampOf } from "../api/core/meta.ts";
import type { NodeObject, Taint } from "../api/core/node.ts";
import type { Kind } from "../api/kind.ts";
import { hasStatus, type MergePatch, type Subresource } from "../kube/api-server.ts";
import { extend } from "../model/extend.ts";
import type { Context } from "./context.ts";

type Writer = Pick<Context, "cluster" | "clock">;
type WithConditions = KubeObject & { status?: { conditions?: Condition[] } };
export type ConditionChange = Pick<Condition, "type" | "status" | "reason" | "message">;

const CONFLICT_ATTEMPTS = 5;
/** Well within what the CRDs allow. */
const LONGEST_MESSAGE = 4096;

/**
 * Writes the patch that `change` makes for the object, on condition that nobody wrote in between; if somebody did, reads
 * it again and asks again. Gives the result, or `undefined` where the object is gone or another has taken its name.
 */
export async function update<T extends KubeObject>(
  { cluster }: Pick<Context, "cluster">,
  kind: Kind<T>,
  object: T,
  change: (current: T) => MergePatch | undefined,
  subresource?: Subresource,
): Promise<T | undefined> {
  const { name, namespace, uid } = object.metadata;
  let current: T | undefined = object;
  for (let attempt = 1; current && current.metadata.uid === uid; attempt++) {
    const patch = change(current);
    if (!patch) return current;
    const metadata = { ...(patch.metadata as object | undefined), resourceVersion: current.metadata.resourceVersion };
    try {
      return await cluster.patch(kind, { name, namespace }, extend(patch, { metadata }), subresource);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      if (!hasStatus(error, 409) || attempt === CONFLICT_ATTEMPTS) throw error;
    }
    current = await cluster.get(kind, { name, namespace });
  }
  return undefined;
}

/** The cache's copy of an object that was read a while ago. A write from the old copy would meet a conflict first. */
export function latest<T extends KubeObject>({ cluster }: Pick<Context, "cluster">, kind: Kind<T>, object: T): T {
  const cached = cluster.cache(kind).get(object.metadata);
  return cached && cached.metadata.uid === object.metadata.uid ? cached : object;
}

/** The merge patch that turns one map into the other, or `undefined` where they are equal. */
export function mapPatch<V>(
  before: Readonly<Record<string, V>> | undefined,
  after: Readonly<Record<string, V>>,
): Record<string, V | null> | undefined {
  const gone = Object.keys(before ?? {}).filter((key) => !Object.hasOwn(after, key));
  const changed = Object.entries(after).filter(([key, value]) => !isDeepStrictEqual(before?.[key], value));
  if (gone.length + changed.length === 0) return undefined;
  return Object.fromEntries([...gone.map((key) => [key, null]), ...changed]);
}

/** The object's conditions after the changes. One whose status stays the same keeps its time. */
export function withConditions(
  object: WithConditions,
  changes: readonly ConditionChange[],
  nowMillis: number,
): Condition[] {
  const conditions = [...(object.status?.conditions ?? [])];
  const { generation } = object.metadata;
  for (const { type, status, reason, message = "" } of changes) {
    const old = conditionOf(conditions, type);
    const next: Condition = {
      type,
      status,
      reason: reason || type,
      message: message.slice(0, LONGEST_MESSAGE),
      lastTransitionTime: (old?.status === status && old.lastTransitionTime) || timestampOf(nowMillis),
      ...(generation !== undefined && { observedGeneration: generation }),
    };
    conditions[old ? conditions.indexOf(old) : conditions.length] = next;
  }
  return conditions;
}

export function setConditions<T extends WithConditions>(
  writer: Writer,
  kind: Kind<T>,
  object: T,
  changes: readonly ConditionChange[],
  removedTypes: readonly string[] = [],
): Promise<T | undefined> {
  const change = (current: T): MergePatch | undefined => {
    const all = withConditions(current, changes, writer.clock.nowMillis());
    const conditions = all.filter(({ type }) => !removedTypes.includes(type));
    return isDeepStrictEqual(conditions, current.status?.conditions ?? []) ? undefined : { status: { conditions } };
  };
  return update(writer, kind, object, change, "status");
}

export function setTaints(
  writer: Writer,
  node: NodeObject,
  change: (taints: readonly Taint[]) => readonly Taint[],
): Promise<NodeObject | undefined> {
  return update(writer, NODES, node, (current) => {
    const before = current.spec?.taints ?? [];
    const taints = change(before);
    return isDeepStrictEqual(taints, before) ? undefined : { spec: { taints } };
  });
}

/** Does nothing to an object that is being deleted, since the API server takes no new finalizer then. */
export function addFinalizer<T extends KubeObject>(
  writer: Writer,
  kind: Kind<T>,
  object: T,
  finalizer: string,
): Promise<T | undefined> {
  return update(writer, kind, object, ({ metadata: { finalizers = [], deletionTimestamp } }) =>
    deletionTimestamp || finalizers.includes(finalizer)
      ? undefined
      : { metadata: { finalizers: [...finalizers, finalizer] } },
  );
}

export function removeFinalizer<T extends KubeObject>(
  writer: Writer,
  kind: Kind<T>,
  object: T,
  finalizer: string,
): Promise<T | undefined> {
  return update(writer, kind, object, ({ metadata: { finalizers = [] } }) =>
    finalizers.includes(finalizer)
      ? { metadata: { finalizers: finalizers.filter((each) => each !== finalizer) } }
      : undefined,
  );
}

/** Sets annotations; `null` removes one. */
export function annotate<T extends KubeObject>(
  writer: Writer,
  kind: Kind<T>,
  object: T,
  annotations: Readonly<Record<string, string | null>>,
): Promise<T | undefined> {
  return update(writer, kind, object, ({ metadata }) =>
    Object.entries(annotations).every(([key, value]) => (metadata.annotations?.[key] ?? null) === value)
      ? undefined
      : { metadata: { annotations } },
  );
}
