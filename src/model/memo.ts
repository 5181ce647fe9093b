export function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}

/** Repeats its last result while the arguments are the same objects. */
export function memoLast<Args extends readonly unknown[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  let last: { args: Args; result: Result } | undefined;
  return (...args) => {
    if (!last || !sameItems(last.args, args)) last = { args, result: compute(...args) };
    return last.result;
  };
}

/** One value for each owner, made again only when one of its inputs is another object. */
export class Derived<Result> {
  readonly #made = new WeakMap<object, { inputs: readonly unknown[]; result: Result }>();

  of(owner: object, inputs: readonly unknown[], make: () => Result): Result {
    const made = this.#made.get(owner);
    if (made && sameItems(made.inputs, inputs)) return made.result;
    const result = make();
    this.#made.set(owner, { inputs, result });
    return result;
  }
}

/** Gives the list of the call before where the new one holds the same objects. */
export function steadyList<T>(): (list: readonly T[]) => readonly T[] {
  let last: readonly T[] = [];
  return (list) => {
    if (!sameItems(last, list)) last = list;
    return last;
  };
}

interface Store<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** What `store` holds for `key`, made and kept if it holds nothing yet. */
export function remember<Key, Value>(store: Store<Key, Value>, key: Key, make: () => Value): Value {
  let value = store.get(key);
  if (value === undefined) {
    value = make();
    store.set(key, value);
  }
  return value;
}

const MOST_KEPT = 64;

/** As `remember`, for a cache that outlives a decision and whose keys users choose. */
export function rememberFew<Value>(store: Map<string, Value>, key: string, make: () => Value): Value {
  if (store.size >= MOST_KEPT && !store.has(key)) store.delete(store.keys().next().value as string);
  return remember(store, key, make);
}
