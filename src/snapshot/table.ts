import { type KubeObject, keyOf, type ObjectRef } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { isSame } from "../model/equal.ts";
import { compareText } from "../model/order.ts";

/** The objects of one kind. `put` and `delete` tell whether a decision could change. */
export interface Shelf<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  put(object: T): boolean;
  delete(ref: ObjectRef): boolean;
  get(ref: ObjectRef): T | undefined;
  objects(): Iterable<T>;
  /** A warning for each object that could not be read. */
  readonly problems: ReadonlyMap<string, string>;
}

interface Reader<T, Facts> {
  /** Throws for an object that makes no sense; gives `undefined` for one of no use. */
  read(object: T): Facts | undefined;
  /** What to go by when `read` throws. Without it, the object is passed over. */
  fallback?(object: T, problem: string, before: Facts | undefined): Facts | undefined;
}

export function keyIn(kind: Kind, { name, namespace }: ObjectRef): string {
  return keyOf({ name, namespace: kind.namespaced ? (namespace ?? "default") : undefined });
}

export function problemOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Keeps objects beside the facts read from them. Facts stay the same object while they stay equal. */
export class Table<T extends KubeObject, Facts> implements Shelf<T> {
  readonly kind: Kind<T>;
  readonly problems = new Map<string, string>();
  readonly #reader: Reader<T, Facts>;
  readonly #objects = new Map<string, T>();
  readonly #facts = new Map<string, Facts>();
  #sortedKeys: string[] | undefined;
  #list: readonly Facts[] | undefined;

  constructor(kind: Kind<T>, reader: Reader<T, Facts>) {
    this.kind = kind;
    this.#reader = reader;
  }

  put(object: T): boolean {
    const key = keyIn(this.kind, object.metadata);
    this.#objects.set(key, object);
    this.problems.delete(key);
    try {
      return this.#setFacts(key, this.#reader.read(object));
    } catch (error) {
      this.problems.set(key, `${this.kind.kind}/${key} cannot be read: ${problemOf(error)}`);
      this.#setFacts(key, this.#reader.fallback?.(object, problemOf(error), this.#facts.get(key)));
      return true;
    }
  }

  delete(ref: ObjectRef): boolean {
    const key = keyIn(this.kind, ref);
    this.#objects.delete(key);
    const wasUnreadable = this.problems.delete(key);
    return this.#setFacts(key, undefined) || wasUnreadable;
  }

  get(ref: ObjectRef): T | undefined {
    return this.#objects.get(keyIn(this.kind, ref));
  }

  objects(): Iterable<T> {
    return this.#objects.values();
  }

  facts(key: string): Facts | undefined {
    return this.#facts.get(key);
  }

  /** Sorted by key, and the same array until some facts change. */
  list(): readonly Facts[] {
    this.#sortedKeys ??= [...this.#facts.keys()].sort(compareText);
    this.#list ??= this.#sortedKeys.map((key) => this.#facts.get(key) as Facts);
    return this.#list;
  }

  #setFacts(key: string, facts: Facts | undefined): boolean {
    const before = this.#facts.get(key);
    if (isSame(before, facts)) return false;
    if (facts === undefined) this.#facts.delete(key);
    else this.#facts.set(key, facts);
    if (before === undefined || facts === undefined) this.#sortedKeys = undefined;
    this.#list = undefined;
    return true;
  }
}
