import { PODS } from "../../api/core/kinds.ts";
import { type KubeObject, keyOf, millisOf, type ObjectRef, timestampOf } from "../../api/core/meta.ts";
import { isKind, type Kind, kindId } from "../../api/kind.ts";
import { ApiError, type DeleteOptions } from "../../kube/api-server.ts";
import type { Listener } from "../../kube/cluster.ts";
import { isSame } from "../../model/equal.ts";
import { extend } from "../../model/extend.ts";
import type { Clock } from "../../runtime/clock.ts";
import { isFinished } from "../../snapshot/read-pod.ts";
import { deepFreeze } from "./json.ts";

type Typed = { readonly apiVersion: string; readonly kind: string };
type WithSpec = KubeObject & { spec?: unknown };

interface Table {
  readonly objects: Map<string, KubeObject>;
  readonly listeners: Set<Listener<KubeObject>>;
}

const NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789";
const NAME_SUFFIXES = NAME_LETTERS.length ** 5;
/** Coprime to the number of suffixes, so that they look random and do not repeat. */
const SUFFIX_STRIDE = 8_867_993;
const LONGEST_NAME_PREFIX = 58;
const DEFAULT_GRACE_SECONDS = 30;

/**
 * The state of an in-memory cluster, with the life cycle that all objects share. It is synchronous and trusts its
 * caller: objects are never changed once given, and are neither copied nor checked.
 */
export class Store {
  readonly #clock: Clock;
  readonly #freezes: boolean;
  readonly #tables = new Map<string, Table>();
  readonly #tablesOfKinds = new WeakMap<Kind, Table>();
  /** By the owner's uid, then by the dependent's. */
  readonly #dependents = new Map<string, Map<string, KubeObject>>();
  readonly #uids = new Set<string>();
  #version = 0;
  #created = 0;

  /** With `freeze`, a reader that changes a shared object throws. */
  constructor(clock: Clock, { freeze = false }: { freeze?: boolean } = {}) {
    this.#clock = clock;
    this.#freezes = freeze;
  }

  get version(): number {
    return this.#version;
  }

  timestamp(): string {
    return timestampOf(this.#clock.nowMillis());
  }

  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined {
    return this.#tableOf(kind).objects.get(kind.namespaced ? keyOf(ref) : ref.name) as T | undefined;
  }

  /** The stored object of the same kind and name. */
  current<T extends KubeObject>(object: T): T | undefined {
    return this.#table(object).objects.get(keyOf(object.metadata)) as T | undefined;
  }

  all<T extends KubeObject>(kind: Kind<T>): T[] {
    return [...this.#tableOf(kind).objects.values()] as T[];
  }

  count(kind: Kind): number {
    return this.#tableOf(kind).objects.size;
  }

  hasUid(uid: string | undefined): boolean {
    return uid !== undefined && this.#uids.has(uid);
  }

  dependentsOf<T extends KubeObject>(owner: KubeObject, kind: Kind<T>): T[] {
    const dependents = this.#dependents.get(owner.metadata.uid ?? "")?.values() ?? [];
    return [...dependents].filter((dependent): dependent is T => dependent.kind === kind.kind);
  }

  /** Hears of what is there, then of each write while it is made, so it must not write itself. */
  listen<T extends KubeObject>(kind: Kind<T>, listener: Listener<T>): () => void {
    const { objects, listeners } = this.#tableOf(kind);
    for (const object of objects.values()) listener(object as T, undefined);
    listeners.add(listener as Listener<KubeObject>);
    return () => listeners.delete(listener as Listener<KubeObject>);
  }

  /** Keeps a uid and a creation time that the object brings along, as those of a dump do. */
  create<T extends KubeObject>(object: T): T {
    const serial = ++this.#created;
    const name = object.metadata.name || generatedName(object.metadata.generateName ?? "", serial);
    const metadata = extend(object.metadata, { name, resourceVersion: String(this.#version + 1) });
    metadata.uid ??= `00000000-0000-4000-8000-${serial.toString(16).padStart(12, "0")}`;
    metadata.creationTimestamp ??= this.timestamp();
    metadata.generation ??= 1;
    const created = { ...object, metadata };
    if (this.current(created)) throw new ApiError(409, "AlreadyExists", `${object.kind} "${name}" already exists`);
    this.#commit(created, undefined);
    return created;
  }

  /** Replaces the stored object. It goes if it was only waiting for a finalizer that it no longer has. */
  update<T extends KubeObject>(object: T): T {
    const before = this.current(object);
    if (!before) throw new ApiError(404, "NotFound", `${object.kind} "${object.metadata.name}" not found`);
    const respecified = !isSame((object as WithSpec).spec, (before as WithSpec).spec);
    const generation = (before.metadata.generation ?? 1) + Number(respecified);
    const metadata = { ...object.metadata, generation, resourceVersion: String(this.#version + 1) };
    const after = { ...object, metadata };
    if (metadata.deletionTimestamp && !metadata.deletionGracePeriodSeconds && !metadata.finalizers?.length) {
      this.#remove(before);
    } else this.#commit(after, before);
    return after;
  }

  /** Gives the object where it lingers. */
  delete<T extends KubeObject>(given: T, options: DeleteOptions = {}): T | undefined {
    const object = this.current(given);
    if (!object) return undefined;
    const { metadata } = object;
    const grace = graceSecondsOf(object, options);
    if (grace === 0 && !metadata.finalizers?.length) {
      this.#remove(object);
      return undefined;
    }
    const graceBefore = metadata.deletionGracePeriodSeconds ?? 0;
    const deadline = millisOf(metadata.deletionTimestamp);
    if (deadline !== undefined && grace >= graceBefore) return object;
    const askedAt = deadline === undefined ? this.#clock.nowMillis() : deadline - graceBefore * 1000;
    const deletion = { deletionTimestamp: timestampOf(askedAt + grace * 1000), deletionGracePeriodSeconds: grace };
    return this.update({ ...object, metadata: extend(metadata, deletion) });
  }

  #remove(object: KubeObject): void {
    this.#commit(undefined, object);
    for (const dependent of [...(this.#dependents.get(object.metadata.uid ?? "")?.values() ?? [])]) {
      if (!dependent.metadata.ownerReferences?.some(({ uid }) => this.#uids.has(uid))) this.delete(dependent);
    }
  }

  #commit(after: KubeObject | undefined, before: KubeObject | undefined): void {
    const object = (after ?? before) as KubeObject;
    const { objects, listeners } = this.#table(object);
    const uid = object.metadata.uid ?? "";
    this.#version++;
    if (after) {
      if (this.#freezes) deepFreeze(after);
      objects.set(keyOf(object.metadata), after);
      this.#uids.add(uid);
    } else {
      objects.delete(keyOf(object.metadata));
      this.#uids.delete(uid);
    }
    this.#indexOwners(uid, after, before);
    for (const listener of listeners) listener(after, before);
  }

  #indexOwners(uid: string, after: KubeObject | undefined, before: KubeObject | undefined): void {
    if (after?.metadata.ownerReferences !== before?.metadata.ownerReferences) {
      for (const owner of before?.metadata.ownerReferences ?? []) {
        const dependents = this.#dependents.get(owner.uid);
        if (dependents?.delete(uid) && dependents.size === 0) this.#dependents.delete(owner.uid);
      }
    }
    for (const owner of after?.metadata.ownerReferences ?? []) {
      const dependents = this.#dependents.get(owner.uid) ?? new Map();
      this.#dependents.set(owner.uid, dependents.set(uid, after));
    }
  }

  #tableOf(kind: Kind): Table {
    let table = this.#tablesOfKinds.get(kind);
    if (!table) {
      table = this.#table(kind);
      this.#tablesOfKinds.set(kind, table);
    }
    return table;
  }

  #table(typed: Typed): Table {
    const id = kindId(typed);
    let table = this.#tables.get(id);
    if (!table) {
      table = { objects: new Map(), listeners: new Set() };
      this.#tables.set(id, table);
    }
    return table;
  }
}

/** Only a pod that a kubelet may be running is given time. */
function graceSecondsOf(object: KubeObject, { gracePeriodSeconds }: DeleteOptions): number {
  if (!isKind(PODS, object) || !object.spec.nodeName || isFinished(object)) return 0;
  return gracePeriodSeconds ?? object.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
}

function generatedName(prefix: string, serial: number): string {
  let name = prefix.slice(0, LONGEST_NAME_PREFIX);
  let rest = (serial * SUFFIX_STRIDE) % NAME_SUFFIXES;
  for (let letters = 0; letters < 5; letters++) {
    name += NAME_LETTERS[rest % NAME_LETTERS.length];
    rest = Math.floor(rest / NAME_LETTERS.length);
  }
  return name;
}
