/** A list comes sorted by name, so a workload's pods are neighbours, and a short memory is enough. */
const GENERATION_SIZE = 10_000;

let recent = new Map<string, unknown>();
let older = new Map<string, unknown>();

/** Gives an equal value that it saw lately, else this one. Nobody may change either afterwards. */
export function share<T>(value: T): T {
  const key = JSON.stringify(value);
  const known = recent.get(key);
  if (known !== undefined) return known as T;
  const kept = (older.get(key) ?? value) as T;
  if (recent.size >= GENERATION_SIZE) [older, recent] = [recent, new Map()];
  recent.set(key, kept);
  return kept;
}
