import { Registry } from "prom-client";
import { EVENTS, PODS } from "../../api/core/kinds.ts";
import { conditionOf, keyOf } from "../../api/core/meta.ts";
import type { EventObject } from "../../api/core/misc.ts";
import { isKind } from "../../api/kind.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../api/node-claim.ts";
import type { InstanceRecord } from "../../cloud/simulated/records.ts";
import { runController } from "../../control/controller.ts";
import { plannedPodsOf } from "../../control/steer/planned-pods.ts";
import type { ApiServer } from "../../kube/api-server.ts";
import { connectCluster } from "../../kube/connect.ts";
import { movePartOf } from "../../model/move-record.ts";
import type { Settings } from "../../model/settings.ts";
import { plural } from "../../report/text.ts";
import type { Clock } from "../../runtime/clock.ts";
import { type Log, silentLog } from "../../runtime/log.ts";
import { seededRandom } from "../../runtime/random.ts";
import type { Meter, Why } from "../measure/meter.ts";
import type { Scenario } from "../scenario/scenario.ts";
import { DAY_MILLIS } from "../scenario/schema.ts";
import type { SimulatedCluster } from "../simulated-cluster.ts";

export interface RunningTenon {
  /** Rejects if the controller fails. */
  readonly done: Promise<void>;
  /** What it last said about each pod that it could not place, by `namespace/name`. */
  readonly explanations: ReadonlyMap<string, string>;
  /** The errors that it logged, each once. */
  readonly errors: ReadonlySet<string>;
}

/** Starts the controller that `tenon run` starts, and shows the meter its instances and decisions. */
export function startTenon(
  simulated: SimulatedCluster,
  meter: Meter,
  settings: Settings,
  scenario: Scenario,
): RunningTenon {
  const { clock, cloud, platform } = simulated;
  const explanations = new Map<string, string>();
  const errors = new Set<string>();
  const log: Log = { ...silentLog, error: ({ error }, message) => errors.add(`${message}: ${error}`) };
  const onEvent = ({ reason, involvedObject, message }: EventObject): void => {
    if (reason === "FailedScheduling") explanations.set(keyOf(involvedObject), message);
  };
  meterInstances(simulated, meter);
  // The run ends by stopping the clock.
  const { signal } = new AbortController();
  const cluster = connectCluster(observed(simulated, meter, onEvent), { clock, log, signal, whole: true });
  const random = seededRandom(`tenon ${scenario.seed}`);
  const done = runController({
    cluster,
    cloud,
    clock,
    log,
    platform,
    settings,
    random,
    signal,
    metrics: new Registry(),
    cloudQuietUntil: quietUntil(clock, scenario),
  });
  return { done, explanations, errors };
}

/** Of all that a scenario can do, only a new image is found by polling. Months of idle polls would outweigh the rest. */
function quietUntil(clock: Clock, { changes, startMillis }: Scenario): () => number {
  const upgrades = changes.flatMap(({ kind, atMillis }) => (kind === "Upgrade" ? startMillis + atMillis : []));
  return () => Math.min(clock.nowMillis() + DAY_MILLIS, ...upgrades.filter((millis) => millis >= clock.nowMillis()));
}

/** Events are read and dropped: nothing would expire them. A pod that Tenon deletes counts as evicted. */
function observed({ api }: SimulatedCluster, meter: Meter, onEvent: (event: EventObject) => void): ApiServer {
  return {
    serves: (kind) => api.serves(kind),
    get: (kind, ref) => api.get(kind, ref),
    listPage: (kind, scope, continueToken) => api.listPage(kind, scope, continueToken),
    watch: (...call) => api.watch(...call),
    patch: (...call) => api.patch(...call),
    evict: (pod) => api.evict(pod),
    create: async (kind, object) => {
      if (!isKind(EVENTS, object)) return api.create(kind, object);
      onEvent(object);
      return object;
    },
    delete: (kind, ref, options) => {
      const pod = kind.kind === PODS.kind && api.store.get(PODS, ref);
      if (pod) meter.disrupted(pod);
      return api.delete(kind, ref, options);
    },
  };
}

function meterInstances({ api: { store }, cloud }: SimulatedCluster, meter: Meter): void {
  const nodeNames = new Map<string | undefined, string>();
  const started = ({ instance, pricePerHour, joined }: InstanceRecord, name: string): void => {
    const { instanceType, zone, capacityType, providerId, claimName = "" } = instance;
    const interrupt = (): void => void cloud.interrupt(providerId);
    const machine = { name, pool: `NodePool/${instance.nodePool}`, instanceType, zone, capacityType, pricePerHour };
    const why = joined ? undefined : whyLaunched(store.get(NODE_CLAIMS, { name: claimName }));
    nodeNames.set(claimName, name);
    meter.started({ ...machine, priceIsEstimate: capacityType === "spot", interrupt }, why);
  };
  cloud.listen((record) => {
    const [name = record.id] = record.instance.addresses;
    if (record.ended) meter.ended(name);
    else if (!meter.machines.has(name)) started(record, name);
  });
  store.listen(NODE_CLAIMS, (after, before) => {
    const node = nodeNames.get(before?.metadata.name);
    if (!node || !after?.metadata.deletionTimestamp) return;
    nodeNames.delete(after.metadata.name);
    const why = conditionOf(after.status?.conditions, "DisruptionReason");
    meter.decided({
      action: "Remove",
      node,
      reason: why?.reason ?? "Deleted",
      // The log knows machines by their Nodes' names, and the controller by their NodeClaims'.
      message:
        why?.message?.replace(/[\w.-]+\w/g, (word) => nodeNames.get(word) ?? word) ?? "Its NodeClaim was deleted.",
    });
  });
}

function whyLaunched(claim: NodeClaimObject | undefined): Why {
  const move = claim && movePartOf(claim.metadata);
  const pods = plural(plannedPodsOf(claim).length, "pod");
  if (!move) return { reason: "PendingPods", message: `It is for ${pods} without a place.` };
  const saving = move.savingPerHour > 0 ? ` The move saves $${move.savingPerHour.toFixed(4)} an hour.` : "";
  return { reason: move.reason, message: `It takes ${pods} from nodes that are to leave.${saving}` };
}
