import { isDeepStrictEqual } from "node:util";
import { CLUSTER_LIMITS, type ClusterLimitObject, LIMIT_MIRROR_ANNOTATION } from "../../api/cluster-limit.ts";
import { allowancesOf } from "../../decide/limit/allowances.ts";
import { censusOf, strictestLimit } from "../../decide/limit/census.ts";
import { hasStatus, type MergePatch } from "../../kube/api-server.ts";
import type { ClusterLimit } from "../../model/limit.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { createWorkQueue } from "../../runtime/work-queue.ts";
import { gauge } from "../metrics.ts";
import { type ConditionChange, update, withConditions } from "../writes.ts";
import type { Surroundings } from "./slot-book.ts";

const PAUSE_MILLIS = 1000;
/** Without a limit, the count is only a metric. */
const UNLIMITED_PAUSE_MILLIS = 15_000;
const MIRROR_NAME = "effective";

type Problems = ReadonlyMap<string, string>;

/** Shows the limit that binds and the count, as metrics and on every ClusterLimit. Resolves after the abort. */
export function reportLimits(context: Surroundings, problems: Problems, writes: boolean): Promise<void> {
  const { clock, log, signal, view } = context;
  let restsUntilMillis = 0;
  const reconcile = async (): Promise<number | undefined> => {
    const isUnlimited = view.setup().clusterLimits.length === 0;
    if (isUnlimited && clock.nowMillis() < restsUntilMillis) return restsUntilMillis;
    const snapshot = view.snapshot();
    setGauges(context, snapshot, problems);
    if (writes) await writeStatuses(context, snapshot, problems);
    restsUntilMillis = snapshot.clusterLimits.length === 0 ? clock.nowMillis() + UNLIMITED_PAUSE_MILLIS : 0;
    return undefined;
  };
  const queue = createWorkQueue({ name: "limit-status", clock, log, signal, reconcile });
  const soon = (): void => queue.addAt("status", clock.nowMillis() + PAUSE_MILLIS);
  view.onChange(soon);
  // Deleting the mirror changes no decision, so the view does not tell of it.
  signal.addEventListener("abort", context.cluster.cache(CLUSTER_LIMITS).listen(soon), { once: true });
  queue.add("status");
  return queue.done;
}

function setGauges({ metrics }: Surroundings, snapshot: Snapshot, problems: Problems): void {
  const counted = gauge(metrics, "tenon_cluster_limit_nodes", "Machines that count toward a ClusterLimit.", ["kind"]);
  for (const [kind, count] of Object.entries(censusOf(snapshot.nodes))) counted.set({ kind }, count);
  const most = gauge(metrics, "tenon_cluster_limit_max_nodes", "The maxNodes of each source.", ["source"]);
  const readable = gauge(metrics, "tenon_cluster_limit_source_readable", "0 while a source cannot be read.", [
    "source",
  ]);
  most.reset();
  readable.reset();
  for (const { source, maxNodes, unreadable } of snapshot.clusterLimits.toSorted((a, b) => b.maxNodes - a.maxNodes)) {
    most.set({ source }, maxNodes);
    readable.set({ source }, unreadable || problems.has(source) ? 0 : 1);
  }
}

async function writeStatuses(context: Surroundings, snapshot: Snapshot, problems: Problems): Promise<void> {
  const binding = strictestLimit(snapshot.clusterLimits);
  await keepMirror(context, binding);
  if (!binding) return;
  const figures = {
    maxNodes: binding.maxNodes,
    source: binding.source,
    nodes: snapshot.nodes.length,
    ...censusOf(snapshot.nodes),
  };
  const changes = conditionsOf(snapshot, binding, problems);
  const change = (current: ClusterLimitObject): MergePatch | undefined => {
    const status = { ...figures, conditions: withConditions(current, changes, snapshot.nowMillis) };
    return isDeepStrictEqual(status, current.status) ? undefined : { status };
  };
  for (const object of [...context.cluster.cache(CLUSTER_LIMITS).all()]) {
    await update(context, CLUSTER_LIMITS, object, change, "status");
  }
}

/** Without an object, `kubectl get clusterlimits` would show nothing of a limit from a file or ConfigMap. */
async function keepMirror({ cluster }: Surroundings, binding: ClusterLimit | undefined): Promise<void> {
  const all = [...cluster.cache(CLUSTER_LIMITS).all()];
  const mirror = all.find(
    ({ metadata }) => metadata.name === MIRROR_NAME && metadata.annotations?.[LIMIT_MIRROR_ANNOTATION],
  );
  if (!binding || all.some((object) => object !== mirror)) {
    if (mirror) await cluster.delete(CLUSTER_LIMITS, mirror.metadata, { uid: mirror.metadata.uid });
    return;
  }
  const { maxNodes, replacementSlots, whenFull, source } = binding;
  const wanted = {
    metadata: { name: MIRROR_NAME, annotations: { [LIMIT_MIRROR_ANNOTATION]: source } },
    spec: { maxNodes, replacementSlots, whenFull },
  };
  try {
    if (!mirror)
      await cluster.create(CLUSTER_LIMITS, {
        apiVersion: CLUSTER_LIMITS.apiVersion,
        kind: CLUSTER_LIMITS.kind,
        ...wanted,
      });
    else if (Object.entries(wanted.spec).some(([field, value]) => Reflect.get(mirror.spec, field) !== value)) {
      await cluster.patch(CLUSTER_LIMITS, mirror.metadata, wanted);
    }
  } catch (error) {
    // The limit binds all the same where the CRD is not installed.
    if (!hasStatus(error, 404)) throw error;
  }
}

function conditionsOf(snapshot: Snapshot, binding: ClusterLimit, problems: Problems): ConditionChange[] {
  const count = snapshot.nodes.length;
  const tally = `${count} of ${binding.maxNodes} nodes, by ${binding.source}.`;
  const [spent] = allowancesOf(snapshot).flatMap(({ reason, source, remaining }) =>
    Object.entries(remaining).flatMap(([name, left]) =>
      reason === "ClusterLimit" && left <= 0 ? [{ name, source }] : [],
    ),
  );
  const unreadable = [
    ...problems,
    ...snapshot.clusterLimits.flatMap(({ source, unreadable }) =>
      unreadable && !problems.has(source) ? [[source, unreadable]] : [],
    ),
  ].map(([source, problem]) => `${source}: ${problem}`);
  return [
    spent
      ? {
          type: "Reached",
          status: "True",
          reason: "NoRoom",
          message: `${spent.source} allows no more ${spent.name} for pending pods.`,
        }
      : { type: "Reached", status: "False", reason: "HasRoom", message: tally },
    count > binding.maxNodes
      ? {
          type: "Exceeded",
          status: "True",
          reason: "AboveLimit",
          message: `${tally} Nothing is launched, and nothing is evicted for that.`,
        }
      : { type: "Exceeded", status: "False", reason: "WithinLimit", message: tally },
    unreadable.length > 0
      ? { type: "SourcesReadable", status: "False", reason: "Unreadable", message: unreadable.join("; ") }
      : { type: "SourcesReadable", status: "True", reason: "Read" },
  ];
}
