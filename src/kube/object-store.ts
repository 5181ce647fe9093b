import { type KubeObject, keyOf, type ObjectRef } from "../api/core/meta.ts";
import type { WatchEvent } from "./api-server.ts";
import type { Listener } from "./cluster.ts";

/** Marks an object that a reply showed to be gone, until the watch has said so too. */
interface Tombstone {
  readonly version: number;
  /** Absent where the object only left the scope, and so may come back. */
  readonly uid?: string;
}

/** The versions of one kind are ordered as numbers. */
function versionOf(object: KubeObject): number {
  return Number(object.metadata.resourceVersion ?? 0);
}

/** Merges lists, watch events and the replies to writes, in whatever order they arrive, and never goes back. */
export class ObjectStore<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  readonly #tombstones = new Map<string, Tombstone>();
  readonly #onChange: Listener<T>;
  /** Every change up to this version has been seen. */
  #position = 0;

  constructor(onChange: Listener<T>) {
    this.#onChange = onChange;
  }

  get(ref: ObjectRef): T | undefined {
    return this.#objects.get(keyOf(ref));
  }

  all(): Iterable<T> {
    return this.#objects.values();
  }

  /** Takes a whole list. Listeners hear only of the differences, and only once all of them are in place. */
  listed(items: readonly T[], resourceVersion: string): void {
    const version = Number(resourceVersion);
    // Versions go back only when etcd is restored from a backup. What we hold is then void.
    const restored = version < this.#position;
    this.#position = version;
    const listed = new Map(items.map((item) => [keyOf(item.metadata), item]));
    for (const [key, tombstone] of this.#tombstones) {
      const stillListed = tombstone.uid !== undefined && listed.get(key)?.metadata.uid === tombstone.uid;
      if (restored || (tombstone.version <= version && !stillListed)) this.#tombstones.delete(key);
    }

    const changes: [T | undefined, T | undefined][] = [];
    for (const [key, held] of this.#objects) {
      if (listed.has(key) || (!restored && versionOf(held) > version)) continue;
      this.#objects.delete(key);
      changes.push([undefined, held]);
    }
    for (const [key, item] of listed) {
      if (!restored && !this.#isNews(key, item)) continue;
      changes.push([item, this.#objects.get(key)]);
      this.#objects.set(key, item);
    }
    for (const [after, before] of changes) this.#announce(after, before);
  }

  /** The kind is not served, so it has no objects. */
  cleared(): void {
    this.#tombstones.clear();
    for (const [key, held] of this.#objects) this.#remove(key, held);
  }

  watched({ type, object }: WatchEvent<T>): void {
    const version = versionOf(object);
    this.#position = Math.max(this.#position, version);
    if (type === "BOOKMARK") return;
    if (type !== "DELETED") {
      this.#put(object);
      return;
    }
    const key = keyOf(object.metadata);
    if (version >= (this.#tombstones.get(key)?.version ?? 0)) this.#tombstones.delete(key);
    const held = this.#objects.get(key);
    if (held && versionOf(held) <= version) this.#remove(key, held);
  }

  written(object: T): void {
    // A slow reply must not bring back what the watch has since seen deleted.
    if (versionOf(object) > this.#position) this.#put(object);
  }

  /** A write took the object out of this store's scope. */
  leftScope(object: T): void {
    const key = keyOf(object.metadata);
    const held = this.#objects.get(key);
    if (!held || versionOf(held) >= versionOf(object)) return;
    this.#tombstones.set(key, { version: versionOf(object) });
    this.#remove(key, held);
  }

  /** A write ended the object with this UID. */
  deleted(ref: ObjectRef, uid: string | undefined): void {
    const key = keyOf(ref);
    const held = this.#objects.get(key);
    if (!held || held.metadata.uid !== uid) return;
    this.#tombstones.set(key, { version: versionOf(held), uid });
    this.#remove(key, held);
  }

  #isNews(key: string, object: T): boolean {
    const version = versionOf(object);
    const tombstone = this.#tombstones.get(key);
    if (tombstone && (version <= tombstone.version || (tombstone.uid && tombstone.uid === object.metadata.uid))) {
      return false;
    }
    const held = this.#objects.get(key);
    return !held || version > versionOf(held);
  }

  #put(object: T): void {
    const key = keyOf(object.metadata);
    if (!this.#isNews(key, object)) return;
    const before = this.#objects.get(key);
    this.#objects.set(key, object);
    this.#announce(object, before);
  }

  #remove(key: string, held: T): void {
    this.#objects.delete(key);
    this.#onChange(undefined, held);
  }

  /** An object that took another's name is one that went and one that came. */
  #announce(after: T | undefined, before: T | undefined): void {
    if (after && before && after.metadata.uid !== before.metadata.uid) {
      this.#onChange(undefined, before);
      this.#onChange(after, undefined);
    } else {
      this.#onChange(after, before);
    }
  }
}
