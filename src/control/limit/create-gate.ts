import type { Cluster } from "../../kube/cluster.ts";
import type { Gate } from "./gate.ts";
import { Ledger } from "./ledger.ts";
import { SlotBook, type Surroundings } from "./slot-book.ts";
import { SlotGate } from "./slot-gate.ts";
import { LimitSources, type SourceOptions } from "./sources.ts";
import { reportLimits } from "./status.ts";

export interface GateOptions extends SourceOptions {
  /** Holds the ledger of slots. */
  readonly namespace: string;
  /** Where the ledger and the limit's ConfigMap are, if not in the cluster that is scaled. */
  readonly cluster?: Cluster;
  /** Reads the sources and writes nothing. The gate then grants no slot. */
  readonly dryRun?: boolean;
}

const SHUT: Gate = {
  reserve: async () => new Set(),
  release: async () => undefined,
  admit: async () => false,
  ended: () => undefined,
};

/** Call it once the caches are in sync. Resolves when every source of limits has been tried; `done` after the abort. */
export async function createGate(
  context: Surroundings,
  options: GateOptions,
): Promise<{ gate: Gate; done: Promise<void> }> {
  const { namespace, cluster = context.cluster, dryRun = false } = options;
  const sources = new LimitSources(context);
  const following = await sources.start(options, cluster);
  const gate = dryRun ? undefined : new SlotGate(context, new SlotBook(context, new Ledger(cluster, namespace)));
  const all = Promise.all([following.done, gate?.done, reportLimits(context, sources.problems, !dryRun)]);
  return { gate: gate ?? SHUT, done: all.then(() => undefined) };
}
