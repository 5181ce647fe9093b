import { CAPACITY_QUOTAS, type CapacityQuotaObject } from "../api/capacity-quota.ts";
import { CLUSTER_LIMITS, type ClusterLimitObject, LIMIT_MIRROR_ANNOTATION } from "../api/cluster-limit.ts";
import * as core from "../api/core/kinds.ts";
import type { KubeObject } from "../api/core/meta.ts";
import type { NodeObject } from "../api/core/node.ts";
import type * as storage from "../api/core/storage.ts";
import type { PodDisruptionBudgetObject, WorkloadObject } from "../api/core/workload.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import type { Kind } from "../api/kind.ts";
import { PAUSE_ANNOTATION } from "../api/names.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../api/node-claim.ts";
import { NODE_OVERLAYS, type NodeOverlayObject } from "../api/node-overlay.ts";
import { NODE_POOLS, type NodePoolObject } from "../api/node-pool.ts";
import type { CapacityQuota, ClusterLimit } from "../model/limit.ts";
import type { DaemonSet } from "../model/pod.ts";
import type { Labels } from "../model/requirements.ts";
import type { Resources } from "../model/resources.ts";
import type { PodBudget, Workload } from "../model/workload.ts";
import { type Overlay, readOverlay } from "./overlays.ts";
import { closedLimit, readCapacityQuota, readClusterLimit } from "./read-limits.ts";
import { type ClaimFacts, type NodeFacts, readAttachLimits, readClaim, readNode } from "./read-machines.ts";
import { type PoolFacts, readNodePool } from "./read-node-pool.ts";
import { readDaemonSet, readPodBudget, readWorkload, strictestPodBudget } from "./read-workloads.ts";
import { Table } from "./table.ts";

export interface NamespaceFacts {
  readonly name: string;
  readonly labels: Labels;
  readonly pausedUntil: string | undefined;
}

/** How each kind but pods is read. */
export interface Tables {
  readonly nodes: Table<NodeObject, NodeFacts>;
  readonly claims: Table<NodeClaimObject, ClaimFacts>;
  readonly csiNodes: Table<storage.CsiNodeObject, readonly [string, Resources]>;
  readonly pools: Table<NodePoolObject, PoolFacts>;
  readonly classes: Table<Ec2NodeClassObject, Ec2NodeClassObject>;
  readonly overlays: Table<NodeOverlayObject, Overlay>;
  readonly namespaces: Table<KubeObject, NamespaceFacts>;
  readonly daemonSets: Table<WorkloadObject, DaemonSet>;
  readonly deployments: Table<WorkloadObject, Workload>;
  readonly statefulSets: Table<WorkloadObject, Workload>;
  readonly podBudgets: Table<PodDisruptionBudgetObject, PodBudget>;
  readonly volumeClaims: Table<storage.PersistentVolumeClaimObject, KubeObject>;
  readonly volumes: Table<storage.PersistentVolumeObject, KubeObject>;
  readonly storageClasses: Table<storage.StorageClassObject, KubeObject>;
  readonly clusterLimits: Table<ClusterLimitObject, ClusterLimit>;
  readonly capacityQuotas: Table<CapacityQuotaObject, CapacityQuota>;
}

/** Without the one field that changes on every write, so that an idle write counts as no change. */
function unversioned<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
}

export function wholeObjects<T extends KubeObject>(kind: Kind<T>): Table<T, T> {
  return new Table(kind, { read: unversioned });
}

export function createTables(): Tables {
  const limitSource = ({ metadata }: KubeObject): string => `ClusterLimit/${metadata.name}`;
  return {
    // A machine whose figures cannot be read still holds a slot. With nothing allocatable it takes no pods.
    nodes: new Table(core.NODES, { read: readNode, fallback: (node) => readNode({ ...node, status: {} }) }),
    claims: new Table(NODE_CLAIMS, {
      read: (claim) => readClaim(unversioned(claim)),
      fallback: (claim) =>
        readClaim({
          ...claim,
          spec: { ...claim.spec, requirements: [] },
          status: { providerID: claim.status?.providerID },
        }),
    }),
    csiNodes: new Table(core.CSI_NODES, { read: (node) => [node.metadata.name, readAttachLimits(node)] as const }),
    pools: new Table(NODE_POOLS, { read: readNodePool }),
    classes: wholeObjects(EC2_NODE_CLASSES),
    overlays: new Table(NODE_OVERLAYS, { read: readOverlay }),
    namespaces: new Table(core.NAMESPACES, {
      read: ({ metadata: { name, labels, annotations } }) => ({
        name,
        labels: { ...labels, "kubernetes.io/metadata.name": name },
        pausedUntil: annotations?.[PAUSE_ANNOTATION],
      }),
    }),
    daemonSets: new Table(core.DAEMON_SETS, { read: readDaemonSet }),
    deployments: new Table(core.DEPLOYMENTS, { read: readWorkload }),
    statefulSets: new Table(core.STATEFUL_SETS, { read: readWorkload }),
    podBudgets: new Table(core.DISRUPTION_BUDGETS, { read: readPodBudget, fallback: strictestPodBudget }),
    volumeClaims: wholeObjects(core.VOLUME_CLAIMS),
    volumes: wholeObjects(core.VOLUMES),
    storageClasses: wholeObjects(core.STORAGE_CLASSES),
    clusterLimits: new Table<ClusterLimitObject, ClusterLimit>(CLUSTER_LIMITS, {
      read: (limit) =>
        limit.metadata.annotations?.[LIMIT_MIRROR_ANNOTATION] ? undefined : readClusterLimit(limit, limitSource(limit)),
      fallback: (limit, problem, before) => before ?? closedLimit(limitSource(limit), problem),
    }),
    capacityQuotas: new Table<CapacityQuotaObject, CapacityQuota>(CAPACITY_QUOTAS, {
      read: readCapacityQuota,
      fallback: (_quota, _problem, before) => before,
    }),
  };
}
