import type { KubeObject } from "../../api/core/meta.ts";
import type { Kind } from "../../api/kind.ts";
import { ApiError, type WatchEvent } from "../../kube/api-server.ts";
import type { Store } from "./store.ts";

type Filter = (object: KubeObject) => boolean;

interface Change {
  readonly version: number;
  readonly after: KubeObject | undefined;
  readonly before: KubeObject | undefined;
}

/** The recent changes to one kind, from which watches are served. */
export class Journal {
  readonly #changes: Change[] = [];
  readonly #watchers = new Set<(change: Change) => void>();
  #completeSince: number;

  constructor(store: Store, kind: Kind, length: number) {
    this.#completeSince = store.version;
    store.listen(kind, (after, before) => {
      if (store.version === this.#completeSince) return;
      const change = { version: store.version, after, before };
      if (this.#changes.push(change) >= 2 * length)
        this.#completeSince = this.#changes.splice(0, length).at(-1)?.version ?? 0;
      for (const watcher of this.#watchers) watcher(change);
    });
  }

  /** Forgets all so far, as etcd's compaction does. */
  compact(): void {
    this.#completeSince = this.#changes.splice(0).at(-1)?.version ?? this.#completeSince;
  }

  /** Events arrive in order, and never during the write that caused them. */
  watch(
    since: number,
    filter: Filter,
    onEvent: (event: WatchEvent<KubeObject>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    if (since < this.#completeSince) throw new ApiError(410, "Expired", `too old resource version: ${since}`);
    return new Promise((resolve, reject) => {
      const queue: WatchEvent<KubeObject>[] = [];
      const end = (): void => {
        this.#watchers.delete(watcher);
        signal.removeEventListener("abort", end);
        resolve();
      };
      const flush = (): void => {
        try {
          for (const event of queue.splice(0)) if (this.#watchers.has(watcher)) onEvent(event);
        } catch (error) {
          reject(error);
          end();
        }
      };
      const watcher = (change: Change): void => {
        const event = eventOf(change, filter);
        if (event && queue.push(event) === 1) void Promise.resolve().then(flush);
      };
      this.#watchers.add(watcher);
      signal.addEventListener("abort", end);
      if (signal.aborted) end();
      for (const change of this.#changes) if (change.version > since) watcher(change);
    });
  }
}

/** An object that enters or leaves a watch's scope is added or deleted, as far as that watch knows. */
function eventOf({ version, after, before }: Change, filter: Filter): WatchEvent<KubeObject> | undefined {
  const wasIn = before !== undefined && filter(before);
  if (after && filter(after)) return { type: wasIn ? "MODIFIED" : "ADDED", object: after };
  if (!wasIn) return undefined;
  return { type: "DELETED", object: { ...before, metadata: { ...before.metadata, resourceVersion: String(version) } } };
}
