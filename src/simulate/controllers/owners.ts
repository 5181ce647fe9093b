import { createHash } from "node:crypto";
import { PODS } from "../../api/core/kinds.ts";
import { controllerOf, isTrue, type KubeObject, type ObjectMeta, type OwnerReference } from "../../api/core/meta.ts";
import type { PodObject, PodTemplate } from "../../api/core/pod.ts";
import type { WorkloadObject } from "../../api/core/workload.ts";
import type { Kind } from "../../api/kind.ts";
import { isSame } from "../../model/equal.ts";
import { selectorOf, selects } from "../../model/requirements.ts";
import { isFinished } from "../../snapshot/read-pod.ts";
import type { Store } from "../api/store.ts";
import type { Mark, Rounds } from "./rounds.ts";

const hashes = new WeakMap<PodTemplate, string>();

export function isActive(pod: PodObject): boolean {
  return !pod.metadata.deletionTimestamp && !isFinished(pod);
}

export function isReady(pod: PodObject): boolean {
  return isActive(pod) && isTrue(pod.status?.conditions, "Ready");
}

export function ownedBy({ apiVersion, kind, metadata }: KubeObject): OwnerReference[] {
  return [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "", controller: true }];
}

export function templateHash(template: PodTemplate): string {
  const hash = hashes.get(template) ?? createHash("sha256").update(JSON.stringify(template)).digest("hex").slice(0, 10);
  hashes.set(template, hash);
  return hash;
}

/** A count, or a percentage of the total. */
export function scaled(amount: number | string, total: number, round: (value: number) => number): number {
  return String(amount).endsWith("%") ? round((Number.parseFloat(String(amount)) * total) / 100) : Number(amount);
}

export function podFrom(
  owner: WorkloadObject,
  metadata: Partial<ObjectMeta> = {},
  spec = owner.spec.template.spec,
): PodObject {
  const { name, namespace } = owner.metadata;
  const { labels, annotations } = owner.spec.template.metadata ?? {};
  const own = { name: "", generateName: `${name}-`, namespace, labels, annotations, ownerReferences: ownedBy(owner) };
  return { apiVersion: "v1", kind: "Pod", metadata: { ...own, ...metadata }, spec, status: { phase: "Pending" } };
}

export function setStatus<T extends KubeObject & { status?: unknown }>(store: Store, object: T, status: unknown): void {
  if (!isSame(object.status, status)) store.update({ ...object, status });
}

interface Controlled<T extends KubeObject, Dependent extends KubeObject> {
  readonly owner: Kind<T>;
  readonly dependent: Kind<Dependent>;
  /** Whether an update of a dependent makes no difference to its owner. */
  readonly ignores?: (after: Dependent, before: Dependent) => boolean;
}

/** Reconciles each object of a kind when its spec changes, or one of the dependents that it controls. */
export function control<T extends KubeObject, Dependent extends KubeObject>(
  store: Store,
  rounds: Rounds,
  kinds: Controlled<T, Dependent>,
  reconcile: (owner: T) => void,
): Mark {
  const mark = rounds.reconciler(store, kinds.owner, reconcile);
  store.listen(kinds.owner, (after, before) => {
    if (after && after.metadata.generation !== before?.metadata.generation)
      mark(after.metadata.namespace, after.metadata.name);
  });
  store.listen(kinds.dependent, (after, before) => {
    const keepsOwner = after?.metadata.ownerReferences === before?.metadata.ownerReferences;
    if (after && before && keepsOwner && kinds.ignores?.(after, before)) return;
    const dependent = (after ?? before) as KubeObject;
    const owner = controllerOf(dependent);
    if (owner?.kind === kinds.owner.kind) mark(dependent.metadata.namespace, owner.name);
  });
  return mark;
}

/** A new workload takes the pods that it selects and whose controller is not there: files often leave those out. */
export function adoptPods(store: Store, owner: WorkloadObject): void {
  const selector = selectorOf(owner.spec.selector);
  for (const pod of store.all(PODS)) {
    const { metadata } = pod;
    if (metadata.namespace !== owner.metadata.namespace || store.hasUid(controllerOf(pod)?.uid)) continue;
    if (!selects(selector, metadata.labels ?? {})) continue;
    store.update({ ...pod, metadata: { ...metadata, ownerReferences: ownedBy(owner) } });
  }
}
