import type { Clock } from "../../../runtime/clock.ts";

/** A map that forgets an entry some time after it was last set. */
export class Memory<V> {
  readonly #entries = new Map<string, { value: V; untilMillis: number }>();
  readonly #clock: Clock;
  readonly #lifeMillis: number;

  constructor(clock: Clock, lifeMillis: number) {
    this.#clock = clock;
    this.#lifeMillis = lifeMillis;
  }

  get(key: string): V | undefined {
    this.#forget();
    return this.#entries.get(key)?.value;
  }

  set(key: string, value: V): V {
    this.#forget();
    this.#entries.delete(key);
    this.#entries.set(key, { value, untilMillis: this.#clock.nowMillis() + this.#lifeMillis });
    return value;
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }

  values(): V[] {
    this.#forget();
    return [...this.#entries.values()].map(({ value }) => value);
  }

  /** Entries are in the order in which they end. */
  #forget(): void {
    for (const [key, { untilMillis }] of this.#entries) {
      if (untilMillis > this.#clock.nowMillis()) return;
      this.#entries.delete(key);
    }
  }
}

/** Callers share one fetch for as long as the memory keeps it. A failure is not kept. */
export function recall<V>(memory: Memory<Promise<V>>, key: string, fetch: () => Promise<V>): Promise<V> {
  const known = memory.get(key);
  if (known) return known;
  const fetched = memory.set(key, fetch());
  fetched.catch(() => memory.get(key) === fetched && memory.delete(key));
  return fetched;
}
