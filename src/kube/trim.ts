import type { Condition, KubeObject, ObjectMeta, StringMap } from "../api/core/meta.ts";
import type { NodeObject } from "../api/core/node.ts";
import type { Container, ContainerStatus, PodObject, PodSpec } from "../api/core/pod.ts";
import type { WorkloadObject } from "../api/core/workload.ts";
import { kindId } from "../api/kind.ts";
import { share } from "./share.ts";

/** The fields to keep. `true` keeps one whole, and a list's shape is that of its items. */
type Shape<T> = {
  readonly [Field in keyof T]?: true | ((value: NonNullable<T[Field]>) => unknown) | Shape<Item<NonNullable<T[Field]>>>;
};
type Item<T> = T extends readonly (infer Element)[] ? Element : T;

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const LONGEST_FOREIGN_ANNOTATION = 256;
/** Prefixes whose annotations are read, however long they are. */
const READ_ANNOTATION = /^[^/]*(karpenter|tenon\.sh|autoscaler|cluster\.x-k8s\.io|machine\.openshift\.io)[^/]*\//;

function withoutLargeAnnotations(annotations: StringMap): StringMap {
  const entries = Object.entries(annotations);
  const kept = entries.filter(
    ([key, value]) => value.length <= LONGEST_FOREIGN_ANNOTATION || READ_ANNOTATION.test(key),
  );
  return kept.length === entries.length ? annotations : Object.fromEntries(kept);
}

function withoutLastApplied(annotations: StringMap): StringMap {
  const { [LAST_APPLIED]: _, ...others } = annotations;
  return others;
}

/** For a part that the replicas of a workload have in common. */
function shared<T>(shape: Shape<T>): (value: T | readonly T[]) => unknown {
  return (value) => share(keep(value, shape));
}

const METADATA: Shape<ObjectMeta> = {
  name: true,
  generateName: true,
  namespace: true,
  uid: true,
  resourceVersion: true,
  generation: true,
  creationTimestamp: true,
  deletionTimestamp: true,
  deletionGracePeriodSeconds: true,
  labels: true,
  annotations: withoutLargeAnnotations,
  ownerReferences: true,
  finalizers: true,
};

const OBJECT = { apiVersion: true, kind: true, metadata: METADATA } as const;

const CONDITION: Shape<Condition> = {
  type: true,
  status: true,
  reason: true,
  message: true,
  lastTransitionTime: true,
  observedGeneration: true,
};

const CONTAINER: Shape<Container> = {
  name: true,
  image: true,
  resources: true,
  ports: { containerPort: true, hostPort: true, hostIP: true, protocol: true },
  restartPolicy: true,
};

const CONTAINER_STATUS: Shape<ContainerStatus> = { name: true, resources: true, allocatedResources: true };

const POD_SPEC: Shape<PodSpec> = {
  containers: shared(CONTAINER),
  initContainers: shared(CONTAINER),
  resources: true,
  overhead: true,
  nodeName: true,
  nodeSelector: share,
  affinity: share,
  // Whole, since a patch that adds one must repeat the others exactly.
  tolerations: share,
  topologySpreadConstraints: share,
  volumes: {
    name: true,
    persistentVolumeClaim: true,
    ephemeral: true,
    awsElasticBlockStore: true,
    emptyDir: true,
    hostPath: true,
  },
  hostNetwork: true,
  priority: true,
  priorityClassName: true,
  runtimeClassName: true,
  schedulerName: true,
  schedulingGates: true,
  resourceClaims: true,
  terminationGracePeriodSeconds: true,
};

const POD: Shape<PodObject> = {
  ...OBJECT,
  metadata: {
    ...METADATA,
    labels: share,
    annotations: (annotations) => share(withoutLargeAnnotations(annotations)),
    ownerReferences: share,
  },
  spec: POD_SPEC,
  status: {
    phase: true,
    conditions: (conditions) => conditions.map(shared(CONDITION)),
    startTime: true,
    nominatedNodeName: true,
    containerStatuses: shared(CONTAINER_STATUS),
    initContainerStatuses: shared(CONTAINER_STATUS),
  },
};

const NODE: Shape<NodeObject> = {
  ...OBJECT,
  spec: { providerID: true, taints: true, unschedulable: true },
  status: { capacity: true, allocatable: true, conditions: CONDITION, addresses: true },
};

const WORKLOAD: Shape<WorkloadObject> = {
  ...OBJECT,
  spec: {
    replicas: true,
    selector: true,
    template: { metadata: { labels: true, annotations: withoutLargeAnnotations }, spec: POD_SPEC },
    paused: true,
    strategy: true,
    updateStrategy: true,
  },
  status: true,
};

/** The kinds that are numerous and large. The others lose only what the API server and kubectl add to metadata. */
const SHAPES: ReadonlyMap<string, object> = new Map<string, object>([
  ["Pod", POD],
  ["Node", NODE],
  ["Deployment.apps", WORKLOAD],
  ["ReplicaSet.apps", WORKLOAD],
  ["StatefulSet.apps", WORKLOAD],
  ["DaemonSet.apps", WORKLOAD],
]);
const OTHER_METADATA: Shape<ObjectMeta> = { ...METADATA, annotations: withoutLastApplied };

/** A copy with only the fields that `api/` declares. It may share parts with the original, and with other copies. */
export function trim<T extends KubeObject>(object: T): T {
  const shape = SHAPES.get(kindId(object));
  return (shape ? keep(object, shape) : { ...object, metadata: keep(object.metadata, OTHER_METADATA) }) as T;
}

function keep(value: unknown, shape: object): unknown {
  if (Array.isArray(value)) return value.map((item) => keep(item, shape));
  const kept: Record<string, unknown> = {};
  for (const field in shape) {
    const part = (value as Record<string, unknown>)[field];
    if (part === undefined || part === null) continue;
    const rule = (shape as Record<string, true | object>)[field] as true | object;
    kept[field] = rule === true ? part : typeof rule === "function" ? rule(part) : keep(part, rule);
  }
  return kept;
}
