import { type KubeObject, timestampOf } from "../../src/api/core/meta.ts";
import type { NodeObject } from "../../src/api/core/node.ts";
import type { PodObject, PodSpec } from "../../src/api/core/pod.ts";
import * as names from "../../src/api/names.ts";

/** Every node has one pod of each of these sizes, in millicores, and two DaemonSet pods. That fills it to 98%. */
const SIZES = [2000, 2000, 1500, 1500, 1000, 1000, 1000, 750, 750, 750, 500, 500, 500, 500, 400, 300, 250, 250];
const DAEMON_SETS = ["aws-node", "kube-proxy"];
const REPLICAS = 30;
const NAMESPACES = 200;
const TYPE = "m5.4xlarge";
const NODE_CLASS_REF = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
const LONG_AGO = timestampOf(Date.now() - 86_400_000);
const CAPACITY = { cpu: "16", memory: "60620Mi", "ephemeral-storage": "20Gi", pods: "234" };
const ALLOCATABLE = { cpu: "15890m", memory: "57691Mi", "ephemeral-storage": "17Gi", pods: "234" };

export const WORKLOADS_PER_NODE = SIZES.length;

const zoneOf = (node: number): string => `us-east-1${"abc"[node % 3]}`;
const addressOf = (node: number): string => `10.0.${node >> 8}.${node & 255}`;
export const nodeName = (node: number): string => `ip-${addressOf(node).replaceAll(".", "-")}.ec2.internal`;
const holds = (...types: string[]): { type: string; status: string; reason: string; lastTransitionTime: string }[] =>
  types.map((type) => ({ type, status: "True", reason: type, lastTransitionTime: LONG_AGO }));

function object<T extends object>(apiVersion: string, kind: string, metadata: object, rest?: T): KubeObject & T {
  return { apiVersion, kind, metadata: { creationTimestamp: LONG_AGO, ...metadata }, ...rest } as KubeObject & T;
}

function podSpec(app: string, millicores: number): PodSpec {
  const container = (name: string, cpu: number): PodSpec["containers"][number] => ({
    name,
    image: `123456789012.dkr.ecr.us-east-1.amazonaws.com/${name === "app" ? app : name}:2026.03.01-4f9c2d7`,
    resources: { requests: { cpu: `${cpu}m`, memory: `${3 * cpu}Mi` }, limits: { memory: `${4 * cpu}Mi` } },
    ports: [{ containerPort: 8080, protocol: "TCP" }],
  });
  const tolerations = ["not-ready", "unreachable"].map((name) => ({
    key: `node.kubernetes.io/${name}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 300,
  }));
  const containers =
    millicores >= 1000 ? [container("app", millicores - 100), container("proxy", 100)] : [container("app", millicores)];
  return {
    containers,
    tolerations,
    priority: 0,
    schedulerName: "default-scheduler",
    terminationGracePeriodSeconds: 30,
  };
}

/** The Deployment that has the pod in this slot of this node. A third spread over zones, and a sixth keep apart. */
function workloadAt(node: number, slot: number): { name: string; namespace: string; spec: PodSpec } {
  const index = Math.floor(node / REPLICAS) * SIZES.length + slot;
  const name = `service-${index}`;
  const labelSelector = { matchLabels: { app: name } };
  const spec = podSpec(name, SIZES[slot] ?? 0);
  if (slot % 3 === 0) {
    spec.topologySpreadConstraints = [
      { topologyKey: names.ZONE_LABEL, maxSkew: 2, whenUnsatisfiable: "DoNotSchedule", labelSelector },
    ];
  } else if (slot % 6 === 1) {
    const term = { topologyKey: names.HOSTNAME_LABEL, labelSelector };
    spec.affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  }
  return { name, namespace: `team-${index % NAMESPACES}`, spec };
}

function runningPod(metadata: object, spec: PodSpec, node: number): PodObject {
  const conditions = holds("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled");
  const containerStatuses = spec.containers.map(({ name, resources }) => ({
    name,
    resources,
    allocatedResources: resources?.requests,
  }));
  const status = { phase: "Running", startTime: LONG_AGO, conditions, containerStatuses };
  return object("v1", "Pod", metadata, { spec: { ...spec, nodeName: nodeName(node) }, status });
}

function ownedBy(kind: string, name: string): object {
  const uid = `00000000-0000-4000-8000-${name.padStart(12, "0")}`;
  return {
    generateName: `${name}-`,
    ownerReferences: [{ apiVersion: "apps/v1", kind, name, uid, controller: true, blockOwnerDeletion: true }],
  };
}

/** Each revision is a ReplicaSet of its own, as after a rollout. */
export function workloadPod(node: number, slot: number, revision: number): PodObject {
  const { name, namespace, spec } = workloadAt(node, slot);
  const hash = `7d9f8b${String(revision).padStart(4, "0")}`;
  const labels = {
    app: name,
    "app.kubernetes.io/name": name,
    "app.kubernetes.io/part-of": namespace,
    "pod-template-hash": hash,
  };
  const annotations = {
    "prometheus.io/scrape": "true",
    "prometheus.io/port": "8080",
    "checksum/config": hash.repeat(6),
  };
  const metadata = {
    name: `${name}-${hash}-n${node}`,
    namespace,
    labels,
    annotations,
    ...ownedBy("ReplicaSet", `${name}-${hash}`),
  };
  return runningPod(metadata, spec, node);
}

function daemonPod(name: string, node: number): PodObject {
  const term = { matchFields: [{ key: "metadata.name", operator: "In", values: [nodeName(node)] }] };
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } };
  const metadata = {
    name: `${name}-n${node}`,
    namespace: "kube-system",
    labels: { app: name },
    ...ownedBy("DaemonSet", name),
  };
  return runningPod(metadata, { ...podSpec(name, 50), affinity }, node);
}

function* machine(node: number): Iterable<KubeObject> {
  const labels = {
    [names.INSTANCE_TYPE_LABEL]: TYPE,
    [names.ZONE_LABEL]: zoneOf(node),
    [names.REGION_LABEL]: "us-east-1",
    [names.ARCH_LABEL]: "amd64",
    [names.OS_LABEL]: "linux",
    [names.NODE_POOL_LABEL]: "default",
    [names.NODE_CLASS_LABEL]: "default",
    [names.CAPACITY_TYPE_LABEL]: "on-demand",
    ...Object.fromEntries(
      Array.from({ length: 20 }, (_, index) => [`example.com/instance-fact-${index}`, `value-${index}`]),
    ),
  };
  const [name, finalizers] = [nodeName(node), [names.TERMINATION_FINALIZER]];
  const providerID = `aws:///${zoneOf(node)}/i-${node.toString(16).padStart(17, "0")}`;
  const sizes = { capacity: CAPACITY, allocatable: ALLOCATABLE };
  const joined = { [names.HOSTNAME_LABEL]: name, [names.REGISTERED_LABEL]: "true", [names.INITIALIZED_LABEL]: "true" };
  const pressures = holds("MemoryPressure", "DiskPressure", "PIDPressure").map((each) => ({
    ...each,
    status: "False",
  }));
  const status: NodeObject["status"] = {
    ...sizes,
    conditions: [...pressures, ...holds("Ready")],
    addresses: [
      { type: "InternalIP", address: addressOf(node) },
      { type: "Hostname", address: name },
    ],
  };
  yield object("v1", "Node", { name, finalizers, labels: { ...labels, ...joined } }, { spec: { providerID }, status });
  const drivers = [{ name: "ebs.csi.aws.com", allocatable: { count: 25 } }];
  yield object("storage.k8s.io/v1", "CSINode", { name }, { spec: { drivers } });
  yield object(
    "karpenter.sh/v1",
    "NodeClaim",
    { name: `default-${node}`, finalizers, labels },
    {
      spec: {
        nodeClassRef: NODE_CLASS_REF,
        expireAfter: "720h",
        requirements: [{ key: names.INSTANCE_TYPE_LABEL, operator: "In", values: [TYPE] }],
      },
      status: {
        ...sizes,
        providerID,
        nodeName: name,
        conditions: holds("Launched", "Registered", "Initialized", "Ready"),
      },
    },
  );
}

function* workloads(node: number, replicas: number): Iterable<KubeObject> {
  for (let slot = 0; slot < SIZES.length; slot++) {
    const { name, namespace, spec } = workloadAt(node, slot);
    const selector = { matchLabels: { app: name } };
    const template = { metadata: { labels: selector.matchLabels }, spec };
    const status = {
      observedGeneration: 1,
      replicas,
      readyReplicas: replicas,
      updatedReplicas: replicas,
      availableReplicas: replicas,
    };
    yield object("apps/v1", "Deployment", { name, namespace }, { spec: { replicas, selector, template }, status });
    if (slot % 3 !== 0) continue;
    const health = {
      observedGeneration: 1,
      disruptionsAllowed: 1,
      currentHealthy: replicas,
      desiredHealthy: replicas - 1,
      expectedPods: replicas,
    };
    yield object(
      "policy/v1",
      "PodDisruptionBudget",
      { name, namespace },
      { spec: { selector, maxUnavailable: 1 }, status: health },
    );
  }
}

/** A cluster with 20 pods a node, in which consolidation is on but has nothing to gain. */
export function* fullCluster(nodes: number): Iterable<KubeObject> {
  const selectors = [{ tags: { "karpenter.sh/discovery": "bench" } }];
  const nodeClass = {
    role: "node",
    amiSelectorTerms: [{ alias: "al2023@latest" }],
    subnetSelectorTerms: selectors,
    securityGroupSelectorTerms: selectors,
  };
  yield object("karpenter.k8s.aws/v1", "EC2NodeClass", { name: "default" }, { spec: nodeClass });
  const requirements = [
    { key: names.INSTANCE_TYPE_LABEL, operator: "In", values: [TYPE] },
    { key: names.CAPACITY_TYPE_LABEL, operator: "In", values: ["on-demand"] },
  ];
  const disruption = { consolidateAfter: "30s" };
  yield object(
    "karpenter.sh/v1",
    "NodePool",
    { name: "default" },
    { spec: { template: { spec: { nodeClassRef: NODE_CLASS_REF, requirements } }, disruption } },
  );
  for (let index = 0; index < NAMESPACES; index++) yield object("v1", "Namespace", { name: `team-${index}` });
  for (const name of DAEMON_SETS) {
    const template = { metadata: { labels: { app: name } }, spec: podSpec(name, 50) };
    yield object(
      "apps/v1",
      "DaemonSet",
      { name, namespace: "kube-system" },
      { spec: { selector: { matchLabels: { app: name } }, template } },
    );
  }
  for (let node = 0; node < nodes; node++) {
    yield* machine(node);
    if (node % REPLICAS === 0) yield* workloads(node, Math.min(REPLICAS, nodes - node));
    for (const name of DAEMON_SETS) yield daemonPod(name, node);
    for (let slot = 0; slot < SIZES.length; slot++) yield workloadPod(node, slot, 0);
  }
}
