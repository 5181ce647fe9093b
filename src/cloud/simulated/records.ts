import { createHash } from "node:crypto";
import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import type { StringMap } from "../../api/core/meta.ts";
import type { ConfigMapObject } from "../../api/core/misc.ts";
import type { Taint } from "../../api/core/node.ts";
import { hasStatus } from "../../kube/api-server.ts";
import type { Cache, Cluster } from "../../kube/cluster.ts";
import type { Resources } from "../../model/resources.ts";
import type { Instance, Interruption } from "../cloud.ts";

/** `live` or `ended`. An ended record stays for a while, so that a repeated launch starts nothing. */
const RECORD_LABEL = "tenon.sh/simulated-instance";
const FORMAT_VERSION = "1";

/** All that is settled at the launch. */
export interface Machine {
  readonly instance: Instance;
  readonly pricePerHour: number;
  /** Those of its type and offering. */
  readonly labels: StringMap;
  readonly claimLabels: StringMap;
  readonly taints: readonly Taint[];
  readonly startupTaints: readonly Taint[];
  readonly capacity: Resources;
  readonly predictedAllocatable: Resources;
  readonly allocatable: Resources;
  /** Unset for one that never joins. */
  readonly joinsAtMillis?: number;
}

/** What changes afterwards. Each is a key of its own, so that writers do not conflict. */
export interface Progress {
  readonly joined?: boolean;
  readonly interruption?: Interruption["kind"];
  readonly noticeHandled?: boolean;
  readonly reclaimAtMillis?: number;
  readonly endsAtMillis?: number;
}

export interface InstanceRecord extends Machine, Progress {
  readonly id: string;
  readonly ended: boolean;
}

export function hexOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 17);
}

/** Any provider ID has a record's name, also one that another cloud made. */
export function recordIdOf(providerId: string): string {
  return /^simulated:\/\/\/[^/]*\/(i-\w+)$/.exec(providerId)?.[1] ?? `i-${hexOf(providerId)}`;
}

export function instanceOf({ instance, joined, endsAtMillis }: InstanceRecord): Instance {
  return { ...instance, state: endsAtMillis !== undefined ? "Terminating" : joined ? "Running" : "Pending" };
}

/** Instances, one ConfigMap each: the cluster is the only thing that outlives Tenon. */
export class Records {
  readonly #cluster: Cluster;
  readonly #namespace: string;
  readonly #parsed = new WeakMap<ConfigMapObject, InstanceRecord | undefined>();
  #started: Cache<ConfigMapObject> | undefined;

  constructor(cluster: Cluster, namespace: string) {
    this.#cluster = cluster;
    this.#namespace = namespace;
  }

  get #cache(): Cache<ConfigMapObject> {
    this.#started ??= this.#cluster.cache(CONFIG_MAPS, { namespace: this.#namespace, labelSelector: RECORD_LABEL });
    return this.#started;
  }

  get synced(): Promise<void> {
    return this.#cache.synced;
  }

  cached(id: string): InstanceRecord | undefined {
    return this.#read(this.#cache.get({ namespace: this.#namespace, name: id }));
  }

  /** Asks the server before saying that there is none. */
  async find(id: string): Promise<InstanceRecord | undefined> {
    return this.cached(id) ?? this.#fetch(id);
  }

  live(): InstanceRecord[] {
    const records = [...this.#cache.all()].map((object) => this.#read(object));
    return records.filter((record): record is InstanceRecord => record?.ended === false);
  }

  listen(listener: (record: InstanceRecord) => void): () => void {
    return this.#cache.listen((after, before) => {
      const record = this.#read(after ?? before);
      if (record && (after || !record.ended)) listener(after ? record : { ...record, ended: true });
    });
  }

  /** Where another call was first, gives what that one stored. */
  async create(machine: Machine, progress: Progress = {}): Promise<InstanceRecord | undefined> {
    const name = recordIdOf(machine.instance.providerId);
    const metadata = { name, namespace: this.#namespace, labels: { [RECORD_LABEL]: "live" } };
    const data = { version: FORMAT_VERSION, machine: JSON.stringify(machine), ...dataOf(progress) };
    try {
      return this.#read(
        await this.#cluster.create(CONFIG_MAPS, { apiVersion: "v1", kind: "ConfigMap", metadata, data }),
      );
    } catch (error) {
      if (hasStatus(error, 409)) return this.#fetch(name);
      throw error;
    }
  }

  async update(id: string, progress: Progress): Promise<void> {
    await this.#cluster.patch(CONFIG_MAPS, { namespace: this.#namespace, name: id }, { data: dataOf(progress) });
  }

  async end(id: string): Promise<void> {
    const patch = { metadata: { labels: { [RECORD_LABEL]: "ended" } } };
    await this.#cluster.patch(CONFIG_MAPS, { namespace: this.#namespace, name: id }, patch);
  }

  async forget(id: string): Promise<void> {
    await this.#cluster.delete(CONFIG_MAPS, { namespace: this.#namespace, name: id });
  }

  async #fetch(id: string): Promise<InstanceRecord | undefined> {
    return this.#read(await this.#cluster.get(CONFIG_MAPS, { namespace: this.#namespace, name: id }));
  }

  #read(object: ConfigMapObject | undefined): InstanceRecord | undefined {
    if (!object) return undefined;
    if (!this.#parsed.has(object)) this.#parsed.set(object, parse(object));
    return this.#parsed.get(object);
  }
}

function dataOf(progress: Progress): StringMap {
  return Object.fromEntries(Object.entries(progress).map(([key, value]) => [key, String(value)]));
}

/** A ConfigMap that is no record of this version is somebody else's. */
function parse({ metadata, data }: ConfigMapObject): InstanceRecord | undefined {
  if (data?.version !== FORMAT_VERSION) return undefined;
  let machine: Machine | null;
  try {
    machine = JSON.parse(data.machine ?? "");
  } catch {
    return undefined;
  }
  if (!machine?.instance) return undefined;
  return {
    ...machine,
    id: metadata.name,
    ended: metadata.labels?.[RECORD_LABEL] === "ended",
    joined: data.joined === "true",
    noticeHandled: data.noticeHandled === "true",
    interruption: data.interruption as Progress["interruption"],
    reclaimAtMillis: data.reclaimAtMillis ? Number(data.reclaimAtMillis) : undefined,
    endsAtMillis: data.endsAtMillis ? Number(data.endsAtMillis) : undefined,
  };
}
