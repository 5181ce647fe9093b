import { type KubeObject, keyOf, refOf } from "../../api/core/meta.ts";
import type { Kind } from "../../api/kind.ts";
import type { Store } from "../api/store.ts";
import type { VirtualClock } from "../virtual-clock.ts";

/**
 * Runs the cluster's own controllers after each burst of writes, in order, until none has work. No other process gets
 * a turn in between, so a replacement pod is bound before an autoscaler hears of it, as in a real cluster.
 */
export class Rounds {
  readonly #clock: VirtualClock;
  readonly #steps: (() => void)[] = [];
  #due = false;
  #running = false;

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  add(step: () => void): void {
    this.#steps.push(step);
  }

  request(): void {
    if (!this.#due && !this.#running) this.#clock.at(this.#clock.nowMillis(), () => this.#run());
    this.#due = true;
  }

  /** Gives a function that has the object of that name reconciled in the next round, if it still exists. */
  reconciler<T extends KubeObject>(store: Store, kind: Kind<T>, reconcile: (object: T) => void): Mark {
    const marked = new Set<string>();
    this.add(() => {
      const keys = [...marked];
      marked.clear();
      for (const key of keys) {
        const object = store.get(kind, refOf(key));
        if (object && !object.metadata.deletionTimestamp) reconcile(object);
      }
    });
    return (namespace, name) => {
      marked.add(keyOf({ namespace, name }));
      this.request();
    };
  }

  #run(): void {
    this.#running = true;
    while (this.#due) {
      this.#due = false;
      for (const step of this.#steps) step();
    }
    this.#running = false;
  }
}

export type Mark = (namespace: string | undefined, name: string) => void;
