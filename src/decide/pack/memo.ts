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
