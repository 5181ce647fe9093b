import * as z from "zod";
import { CONFIG_MAPS } from "../../api/core/kinds.ts";
import type { ObjectRef } from "../../api/core/meta.ts";
import type { Cluster } from "../../kube/cluster.ts";
import type { HeldSlot } from "../../snapshot/store.ts";
import type { SlotRequest } from "./gate.ts";

export type Slot = SlotRequest & HeldSlot;

export const LEDGER_NAME = "tenon-slots";
const KEY = "slots.json";

const ledgerSchema = z.object({
  version: z.literal(1),
  /** A burst holds many slots that differ only in name, and a ConfigMap holds 1 MiB. */
  groups: z.array(
    z.object({
      names: z.array(z.string()),
      labels: z.record(z.string(), z.string()),
      capacity: z.record(z.string(), z.number()),
      replacement: z.boolean(),
      replaces: z.string().optional(),
      providerId: z.string().optional(),
    }),
  ),
});

/**
 * The slots that objects may not show yet, in a ConfigMap. A write succeeds only if nobody wrote since this process
 * last read or wrote, so two processes can never both spend one slot.
 */
export class Ledger {
  readonly #cluster: Cluster;
  readonly #ref: Required<ObjectRef>;
  #resourceVersion: string | undefined;

  constructor(cluster: Cluster, namespace: string) {
    this.#cluster = cluster;
    this.#ref = { namespace, name: LEDGER_NAME };
  }

  async read(): Promise<Slot[]> {
    const stored = await this.#cluster.get(CONFIG_MAPS, this.#ref);
    const slots = this.#parse(stored?.data?.[KEY]);
    this.#resourceVersion = stored?.metadata.resourceVersion;
    return slots;
  }

  /** Keeps only the labels that limits select by. */
  async write(slots: Iterable<Slot>, labelKeys: ReadonlySet<string>): Promise<void> {
    const data = { [KEY]: JSON.stringify({ version: 1, groups: grouped(slots, labelKeys) }) };
    const resourceVersion = this.#resourceVersion;
    const { apiVersion, kind } = CONFIG_MAPS;
    const stored = await (resourceVersion === undefined
      ? this.#cluster.create(CONFIG_MAPS, { apiVersion, kind, metadata: { ...this.#ref }, data })
      : this.#cluster.patch(CONFIG_MAPS, this.#ref, { metadata: { resourceVersion }, data }));
    this.#resourceVersion = stored.metadata.resourceVersion;
  }

  #parse(text: string | undefined): Slot[] {
    if (text === undefined) return [];
    try {
      const { groups } = ledgerSchema.parse(JSON.parse(text));
      return groups.flatMap(({ names, ...slot }) => names.map((name) => ({ ...slot, name })));
    } catch (cause) {
      const { namespace, name } = this.#ref;
      throw new Error(`ConfigMap ${namespace}/${name} cannot be read, so nothing is launched. Delete it.`, { cause });
    }
  }
}

function grouped(slots: Iterable<Slot>, labelKeys: ReadonlySet<string>): z.input<typeof ledgerSchema>["groups"] {
  const groups = new Map<string, z.input<typeof ledgerSchema>["groups"][number]>();
  for (const { name, labels, ...rest } of slots) {
    const shared = {
      ...rest,
      labels: Object.fromEntries(Object.entries(labels).filter(([key]) => labelKeys.has(key))),
    };
    const key = JSON.stringify(shared);
    if (!groups.get(key)?.names.push(name)) groups.set(key, { ...shared, names: [name] });
  }
  return [...groups.values()];
}
