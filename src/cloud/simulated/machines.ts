import { LEASES, NODES } from "../../api/core/kinds.ts";
import { type Condition, conditionOf, timestampOf } from "../../api/core/meta.ts";
import type { NodeObject } from "../../api/core/node.ts";
import { HOSTNAME_LABEL, LABEL_ALIASES, REGISTERED_LABEL, UNREGISTERED_TAINT } from "../../api/names.ts";
import { hasStatus } from "../../kube/api-server.ts";
import { formatResources } from "../../model/resources.ts";
import { createWorkQueue } from "../../runtime/work-queue.ts";
import type { Environment } from "./environment.ts";
import { type InstanceRecord, recordIdOf } from "./records.ts";

/** As long as EC2 shows a terminated instance. */
const ENDED_RECORD_MILLIS = 3_600_000;
/** The node controller waits 40 s or more. A real kubelet renews twice as often. */
const HEARTBEAT_MILLIS = 20_000;
const LEASE_NAMESPACE = "kube-node-lease";
const CONCURRENCY = 16;
const NEVER = Number.POSITIVE_INFINITY;

/** Boots and ends instances, and does for their Nodes what the kubelet and the cloud controller would. */
export async function runMachines(environment: Environment, signal: AbortSignal): Promise<void> {
  const { cluster, clock, log, records, inMemory } = environment;
  const nodes = cluster.cache(NODES);
  const registeredAt = new Map<string, number>();

  async function reconcile(id: string): Promise<number | undefined> {
    await Promise.all([nodes.synced, records.synced]);
    const record = records.cached(id);
    if (!record) return undefined;
    const now = clock.nowMillis();
    const endsAt = Math.min(record.endsAtMillis ?? NEVER, record.reclaimAtMillis ?? NEVER);
    if (record.ended || now >= endsAt) {
      registeredAt.delete(id);
      return bury(environment, record, endsAt);
    }
    if (record.interruption && record.interruption !== "Rebalance" && record.reclaimAtMillis === undefined) {
      await records.update(id, { reclaimAtMillis: now + environment.behaviour.noticeMillis });
    }
    return Math.min(endsAt, record.joined ? await tend(record) : await boot(environment, record));
  }

  async function tend(record: InstanceRecord): Promise<number> {
    const node = nodeOf(environment, record);
    if (!node) return NEVER;
    if (!inMemory) await reportIn(environment, node);
    const taints = node.spec?.taints ?? [];
    const lasting = taints.filter(({ key }) => !record.startupTaints.some((taint) => taint.key === key));
    // Registration copies the start-up taints again, so removing them earlier would not last.
    if (lasting.length === taints.length || !node.metadata.labels?.[REGISTERED_LABEL]) return NEVER;
    if (!registeredAt.has(record.id)) registeredAt.set(record.id, clock.nowMillis());
    const due = (registeredAt.get(record.id) ?? 0) + environment.behaviour.startupTaintMillis;
    if (clock.nowMillis() < due) return due;
    const { resourceVersion } = node.metadata;
    await cluster.patch(NODES, node.metadata, { metadata: { resourceVersion }, spec: { taints: lasting } });
    return NEVER;
  }

  const shared = { clock, log, signal, concurrency: CONCURRENCY };
  const queue = createWorkQueue({ ...shared, name: "simulated-machines", reconcile });
  const heartbeats = createWorkQueue({ ...shared, name: "simulated-leases", reconcile: (id) => beat(environment, id) });
  const stops = [
    records.listen(({ id, joined }) => {
      queue.add(id);
      if (joined && !inMemory) heartbeats.add(id);
    }),
    nodes.listen((node) => node?.spec?.providerID && queue.add(recordIdOf(node.spec.providerID))),
  ];
  await Promise.all([queue.done, heartbeats.done]);
  for (const stop of stops) stop();
}

function nodeOf({ cluster }: Environment, { instance }: InstanceRecord): NodeObject | undefined {
  const node = cluster.cache(NODES).get({ name: instance.addresses[0] ?? "" });
  return node?.spec?.providerID === instance.providerId ? node : undefined;
}

async function boot({ cluster, clock, records }: Environment, record: InstanceRecord): Promise<number> {
  const joinsAt = record.endsAtMillis === undefined ? (record.joinsAtMillis ?? NEVER) : NEVER;
  if (clock.nowMillis() < joinsAt) return joinsAt;
  await cluster.create(NODES, nodeObjectOf(record, clock.nowMillis())).catch((error) => {
    if (!hasStatus(error, 409)) throw error;
  });
  await records.update(record.id, { joined: true });
  return NEVER;
}

async function bury(environment: Environment, record: InstanceRecord, endedAt: number): Promise<number | undefined> {
  const { cluster, clock, records } = environment;
  if (!record.ended) await records.end(record.id);
  const node = nodeOf(environment, record);
  if (node && conditionOf(node.status?.conditions, "Ready")?.status !== "Unknown") {
    const conditions = [readyCondition("Unknown", "NodeStatusUnknown", clock.nowMillis())];
    await cluster.patch(NODES, node.metadata, { status: { conditions } }, "status").catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
  if (node && !node.metadata.deletionTimestamp) await cluster.delete(NODES, node.metadata, { uid: node.metadata.uid });
  if (clock.nowMillis() < endedAt + ENDED_RECORD_MILLIS) return endedAt + ENDED_RECORD_MILLIS;
  await records.forget(record.id);
  return undefined;
}

/** The node controller gives up on these nodes while Tenon, which plays their kubelet, is down. */
async function reportIn({ cluster, clock }: Environment, node: NodeObject): Promise<void> {
  if (conditionOf(node.status?.conditions, "Ready")?.status !== "Unknown") return;
  const conditions = [readyCondition("True", "KubeletReady", clock.nowMillis())];
  await cluster.patch(NODES, node.metadata, { status: { conditions } }, "status");
}

async function beat(environment: Environment, id: string): Promise<number | undefined> {
  const { cluster, clock, records } = environment;
  const record = records.cached(id);
  if (!record || record.ended) return undefined;
  const node = nodeOf(environment, record);
  if (node) {
    const { name, uid = "" } = node.metadata;
    const renewTime = new Date(clock.nowMillis()).toISOString().replace("Z", "000Z");
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime };
    const ownerReferences = [{ apiVersion: "v1", kind: "Node", name, uid }];
    const metadata = { namespace: LEASE_NAMESPACE, name, ownerReferences };
    await cluster.patch(LEASES, metadata, { spec }).catch(async (error) => {
      if (!hasStatus(error, 404)) throw error;
      await cluster.create(LEASES, { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata, spec });
    });
  }
  return clock.nowMillis() + HEARTBEAT_MILLIS;
}

function readyCondition(status: string, reason: string, nowMillis: number): Condition & { lastHeartbeatTime: string } {
  const now = timestampOf(nowMillis);
  return { type: "Ready", status, reason, lastTransitionTime: now, lastHeartbeatTime: now };
}

function nodeObjectOf(record: InstanceRecord, nowMillis: number): NodeObject {
  const name = record.instance.addresses[0] ?? record.id;
  const labels: Record<string, string> = { ...record.claimLabels, ...record.labels, [HOSTNAME_LABEL]: name };
  for (const [alias, key] of LABEL_ALIASES) if (labels[key]) labels[alias] = labels[key];
  const taints = [...record.taints, ...record.startupTaints, { key: UNREGISTERED_TAINT, effect: "NoExecute" }];
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels },
    spec: { providerID: record.instance.providerId, taints },
    status: {
      capacity: formatResources(record.capacity),
      allocatable: formatResources(record.allocatable),
      conditions: [readyCondition("True", "KubeletReady", nowMillis)],
      // The API server dials a node's address for logs and exec.
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    },
  };
}
