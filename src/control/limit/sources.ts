import { loadAll } from "js-yaml";
import { CLUSTER_LIMITS } from "../../api/cluster-limit.ts";
import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import { keyOf, type ObjectRef } from "../../api/core/meta.ts";
import { KUBERNETES_SCHEMA } from "../../api/yaml-schema.ts";
import type { Cluster } from "../../kube/cluster.ts";
import type { ClusterLimit } from "../../model/limit.ts";
import { sleep } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";
import { closedLimit, readClusterLimit } from "../../snapshot/read-limits.ts";
import type { Surroundings } from "./slot-book.ts";

export interface SourceOptions {
  /** Read again every second, which also follows the way Kubernetes swaps a mounted file. */
  readonly limitFile?: { readonly path: string; read(): Promise<string> };
  readonly limitConfigMap?: Required<ObjectRef>;
}

const CONFIG_MAP_KEY = "limit.yaml";
const FILE_POLL_MILLIS = 1000;
const FIRST_READ_MILLIS = 10_000;

/** The limits from outside the cluster's own objects. One that turns unreadable keeps its last good value. */
export class LimitSources {
  /** What is wrong with each source that cannot be read now. */
  readonly problems = new Map<string, string>();
  readonly #context: Surroundings;
  readonly #limits = new Map<string, readonly ClusterLimit[]>();
  readonly #lastText = new Map<string, string>();

  constructor(context: Surroundings) {
    this.#context = context;
  }

  /** Resolves once each source has been tried. `done` resolves after the abort. */
  async start({ limitFile, limitConfigMap }: SourceOptions, cluster: Cluster): Promise<{ done: Promise<void> }> {
    if (limitConfigMap) await this.#followConfigMap(limitConfigMap, cluster);
    if (!limitFile) return { done: Promise.resolve() };
    const source = `file ${limitFile.path}`;
    const poll = (): Promise<void> =>
      limitFile.read().then(
        (text) => this.#accept(source, text),
        (error) => this.#fail(source, messageOf(error)),
      );
    const { clock, signal } = this.#context;
    const follow = async (): Promise<void> => {
      for (await sleep(clock, FILE_POLL_MILLIS, signal); !signal.aborted; await sleep(clock, FILE_POLL_MILLIS, signal))
        await poll();
    };
    await poll();
    return { done: follow() };
  }

  async #followConfigMap(ref: Required<ObjectRef>, cluster: Cluster): Promise<void> {
    const { clock, signal } = this.#context;
    const source = `ConfigMap ${keyOf(ref)}`;
    const cache = cluster.cache(CONFIG_MAPS, { namespace: ref.namespace, fieldSelector: `metadata.name=${ref.name}` });
    await Promise.race([cache.synced, sleep(clock, FIRST_READ_MILLIS, signal)]);
    const read = (): void => {
      const configMap = cache.get(ref);
      const text = configMap?.data?.[CONFIG_MAP_KEY];
      if (text !== undefined) this.#accept(source, text);
      else
        this.#fail(
          source,
          configMap ? `it has no key ${CONFIG_MAP_KEY}` : "it does not exist, or Tenon may not read it",
        );
    };
    read();
    signal.addEventListener("abort", cache.listen(read), { once: true });
  }

  #accept(source: string, text: string): void {
    if (this.#lastText.get(source) === text) return;
    try {
      const limits = parseLimits(text, source);
      this.problems.delete(source);
      this.#context.log.info({ source, maxNodes: Math.min(...limits.map(({ maxNodes }) => maxNodes)) }, "read a limit");
      this.#set(source, limits);
    } catch (error) {
      this.#fail(source, messageOf(error));
    }
    this.#lastText.set(source, text);
  }

  #fail(source: string, problem: string): void {
    this.#lastText.delete(source);
    if (this.problems.get(source) === problem) return;
    this.problems.set(source, problem);
    const lastGood = this.#limits.get(source)?.filter(({ unreadable }) => !unreadable) ?? [];
    const outcome = lastGood.length > 0 ? "keeps its last good value" : "launches nothing";
    this.#context.log.error({ source, problem }, `cannot read a limit, and ${outcome}`);
    this.#set(source, lastGood.length > 0 ? lastGood : [closedLimit(source, problem)]);
  }

  #set(source: string, limits: readonly ClusterLimit[]): void {
    this.#limits.set(source, limits);
    this.#context.view.store.observe({ outsideLimits: [...this.#limits.values()].flat() });
  }
}

function parseLimits(text: string, source: string): ClusterLimit[] {
  const documents = loadAll(text, { schema: KUBERNETES_SCHEMA }).filter(
    (document) => document !== null && document !== undefined,
  );
  if (documents.length === 0) throw new RangeError("it is empty");
  return documents.map((document) => {
    const { kind } = document as { kind?: unknown };
    if (kind !== CLUSTER_LIMITS.kind) throw new RangeError(`kind: must be ${CLUSTER_LIMITS.kind}`);
    return readClusterLimit(document, source);
  });
}
