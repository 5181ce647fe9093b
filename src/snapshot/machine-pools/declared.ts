import { controllerOf, type KubeObject, keyOf } from "../../api/core/meta.ts";
import type { Taint } from "../../api/core/node.ts";
import type { Kind } from "../../api/kind.ts";
import * as api from "../../api/machine-pools.ts";
import type { PoolBounds } from "../../model/machine-pool.ts";
import type { Labels } from "../../model/requirements.ts";
import type { SnapshotStore } from "../store.ts";

export type Objects = Pick<SnapshotStore, "get" | "objects">;

/** A pool of any of the three APIs, as its objects declare it. */
export interface DeclaredPool {
  readonly object: KubeObject;
  readonly kind: Kind;
  readonly machineKind: Kind<api.MachineObject>;
  /** Set for Cluster API and HyperShift, whose objects may describe some other cluster. */
  readonly clusterName?: string;
  readonly replicas: number;
  /** Those that Cluster Autoscaler would go by. */
  readonly bounds?: { readonly min: unknown; readonly max: unknown };
  readonly paused?: boolean;
  readonly instanceType?: string;
  readonly zone?: string;
  readonly spot?: boolean;
  readonly diskGiB?: number;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Where sizes for scaling from zero are written. */
  readonly annotations: Labels;
  owns(machine: api.MachineObject): boolean;
  /** For a Node whose Machine is not known. */
  ownsNode(labels: Labels, annotations: Labels): boolean;
}

const HOSTED_POOL_KEY = "hypershift.openshift.io/nodePool";
const MACHINE_NAME_SUFFIX = /-[a-z0-9]+$/;

export function idOf({ metadata: { name, namespace = "default" } }: KubeObject): string {
  return keyOf({ name, namespace });
}

export function declaredPools(objects: Objects): DeclaredPool[] {
  const capiSets = [...objects.objects(api.CAPI_MACHINE_SETS)].filter(
    (set) => controllerOf(set)?.kind !== "MachineDeployment",
  );
  const capi = [...objects.objects(api.CAPI_MACHINE_DEPLOYMENTS), ...capiSets];
  const backing = new Map(capi.map((each) => [each.metadata.annotations?.[HOSTED_POOL_KEY], each]));
  const hosted = [...objects.objects(api.HOSTED_NODE_POOLS)];
  const backs = new Set(hosted.map((pool) => backing.get(idOf(pool))));
  return [
    ...[...objects.objects(api.MACHINE_SETS)].map((set) => machineApiPool(set, objects)),
    ...capi.filter((each) => !backs.has(each)).map((each) => clusterApiPool(each, objects)),
    ...hosted.map((pool) => hostedPool(pool, backing.get(idOf(pool)))),
  ];
}

function annotatedBounds({ metadata: { annotations = {} } }: KubeObject, group: string): DeclaredPool["bounds"] {
  const [min, max] = ["min", "max"].map((end) => annotations[`${group}/cluster-api-autoscaler-node-group-${end}-size`]);
  return min === undefined || max === undefined || max === "0" ? undefined : { min, max };
}

function isOwnedBy(machine: KubeObject, pool: KubeObject, label: string): boolean {
  const { name, namespace } = pool.metadata;
  const owner = controllerOf(machine);
  const named = machine.metadata.labels?.[label] === name || (owner?.kind === pool.kind && owner.name === name);
  return named && machine.metadata.namespace === namespace;
}

function machineApiPool(set: api.MachineSetObject, objects: Objects): DeclaredPool {
  const { metadata, spec } = set;
  const machine = spec?.template?.spec;
  const aws = machine?.providerSpec?.value;
  const autoscaler = [...objects.objects(api.MACHINE_AUTOSCALERS)].find(
    (each) => each.metadata.namespace === metadata.namespace && each.spec?.scaleTargetRef?.name === metadata.name,
  );
  return {
    object: set,
    kind: api.MACHINE_SETS,
    machineKind: api.MACHINES,
    replicas: spec?.replicas ?? 1,
    bounds: autoscaler
      ? { min: autoscaler.spec.minReplicas, max: autoscaler.spec.maxReplicas }
      : annotatedBounds(set, "machine.openshift.io"),
    instanceType: aws?.instanceType,
    zone: aws?.placement?.availabilityZone,
    spot: Boolean(aws?.spotMarketOptions),
    diskGiB: aws?.blockDevices?.find(({ deviceName }) => !deviceName)?.ebs?.volumeSize,
    labels: { "node-role.kubernetes.io/worker": "", ...machine?.metadata?.labels },
    taints: machine?.taints ?? [],
    annotations: metadata.annotations ?? {},
    owns: (each) => isOwnedBy(each, set, "machine.openshift.io/cluster-api-machineset"),
    ownsNode: (_labels, annotations) =>
      annotations["machine.openshift.io/machine"]?.replace(MACHINE_NAME_SUFFIX, "") === idOf(set),
  };
}

function clusterApiPool(pool: api.MachineSetObject, objects: Objects): DeclaredPool {
  const { metadata, spec } = pool;
  const isSet = pool.kind === api.CAPI_MACHINE_SETS.kind;
  const ref = { name: spec?.template?.spec?.infrastructureRef?.name ?? "", namespace: metadata.namespace };
  const aws = objects.get(api.AWS_MACHINE_TEMPLATES, ref)?.spec?.template?.spec;
  // Cluster API passes only labels of these domains from a Machine to its Node.
  const passed = Object.entries(spec?.template?.metadata?.labels ?? {}).filter(([key]) =>
    /(^|\.)(node-role\.kubernetes\.io|node-restriction\.kubernetes\.io|node\.cluster\.x-k8s\.io)\//.test(key),
  );
  return {
    object: pool,
    kind: isSet ? api.CAPI_MACHINE_SETS : api.CAPI_MACHINE_DEPLOYMENTS,
    machineKind: api.CAPI_MACHINES,
    clusterName: spec?.clusterName ?? "",
    replicas: spec?.replicas ?? 1,
    bounds: annotatedBounds(pool, "cluster.x-k8s.io"),
    // HyperShift overwrites the replicas of what backs one of its NodePools.
    paused: ["cluster.x-k8s.io/paused", HOSTED_POOL_KEY].some((key) => metadata.annotations?.[key] !== undefined),
    instanceType: aws?.instanceType,
    zone: spec?.template?.spec?.failureDomain,
    spot: Boolean(aws?.spotMarketOptions),
    diskGiB: aws?.rootVolume?.size,
    labels: Object.fromEntries(passed),
    taints: spec?.template?.spec?.taints?.map(({ key, value, effect }) => ({ key, value, effect })) ?? [],
    annotations: metadata.annotations ?? {},
    owns: (each) => isOwnedBy(each, pool, isSet ? "cluster.x-k8s.io/set-name" : "cluster.x-k8s.io/deployment-name"),
    ownsNode: (_labels, annotations) => {
      const set = annotations["cluster.x-k8s.io/owner-name"];
      return (isSet ? set : set?.replace(MACHINE_NAME_SUFFIX, "")) === metadata.name;
    },
  };
}

function hostedPool(pool: api.HostedNodePoolObject, backing: api.MachineSetObject | undefined): DeclaredPool {
  const { metadata, spec = {} } = pool;
  const { autoScaling } = spec;
  return {
    object: pool,
    kind: api.HOSTED_NODE_POOLS,
    machineKind: api.CAPI_MACHINES,
    clusterName: backing?.spec?.clusterName ?? spec.clusterName ?? "",
    // With autoScaling, the count that Cluster Autoscaler moves is that of the object behind it.
    replicas: autoScaling ? (backing?.spec?.replicas ?? autoScaling.min ?? 0) : (spec.replicas ?? 0),
    bounds: autoScaling && { min: autoScaling.min ?? 0, max: autoScaling.max },
    paused: spec.pausedUntil === "true",
    instanceType: spec.platform?.aws?.instanceType,
    zone: backing?.spec?.template?.spec?.failureDomain,
    spot: spec.platform?.aws?.placement?.marketType === "Spot",
    diskGiB: spec.platform?.aws?.rootVolume?.size,
    labels: { "node-role.kubernetes.io/worker": "", ...spec.nodeLabels, [HOSTED_POOL_KEY]: metadata.name },
    taints: spec.taints ?? [],
    annotations: backing?.metadata.annotations ?? {},
    owns: (each) => each.metadata.annotations?.[HOSTED_POOL_KEY] === idOf(pool),
    ownsNode: (labels) => labels[HOSTED_POOL_KEY] === metadata.name,
  };
}

/** Throws where they are no whole numbers or the wrong way round. */
export function boundsOf({ object, bounds, paused }: DeclaredPool): PoolBounds | undefined {
  const { [api.MIN_REPLICAS_ANNOTATION]: ownMin, [api.MAX_REPLICAS_ANNOTATION]: ownMax } =
    object.metadata.annotations ?? {};
  const given = bounds ?? (ownMin === undefined && ownMax === undefined ? undefined : { min: ownMin, max: ownMax });
  if (!given || paused || object.metadata.deletionTimestamp) return undefined;
  const [min, max] = [given.min, given.max].map((end) => (/^\d+$/.test(`${end}`) ? Number(end) : Number.NaN)) as [
    number,
    number,
  ];
  if (!(min <= max)) {
    throw new RangeError(`its bounds are ${given.min} and ${given.max}; they must be whole numbers, the minimum first`);
  }
  return { min, max, forClusterAutoscaler: bounds !== undefined };
}
