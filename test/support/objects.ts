// Builders of Kubernetes objects. They fill in the rest, so that a test shows only what causes its outcome.

export const ZONE = "topology.kubernetes.io/zone";
export const HOST = "kubernetes.io/hostname";
export const TYPE = "node.kubernetes.io/instance-type";
export const CAPACITY = "karpenter.sh/capacity-type";
export const [ZONE_A, ZONE_B, ZONE_C] = ["us-east-1a", "us-east-1b", "us-east-1c"];
export const YESTERDAY = "2026-03-01T00:00:00Z";
export const NOW = "2026-03-02T00:00:00Z";
export const NOW_MILLIS = Date.parse(NOW);

/** vCPUs, capacity in MiB, then allocatable millicores, MiB and pods under the default node class. */
const M5_SIZES = {
  "m5.large": [2, 7577, 1930, 6903, 29],
  "m5.xlarge": [4, 15155, 3920, 14162, 58],
  "m5.2xlarge": [8, 30310, 7910, 29317, 58],
  "m5.4xlarge": [16, 60620, 15890, 57691, 234],
};
export const M5_TYPES = Object.keys(M5_SIZES);
const NODE_CLASS_REF = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };

export const requirement = (key, operator, ...values) => ({ key, operator, ...(values.length > 0 && { values }) });
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const byApp = (app) => ({ matchLabels: { app } });

export function nodeClass(spec = {}, name = "default") {
  const discovered = [{ tags: { "karpenter.sh/discovery": "test" } }];
  const selectors = { subnetSelectorTerms: discovered, securityGroupSelectorTerms: discovered };
  return {
    apiVersion: "karpenter.k8s.aws/v1",
    kind: "EC2NodeClass",
    metadata: { name },
    spec: { role: "test-node", amiSelectorTerms: [{ alias: "al2023@latest" }], ...selectors, ...spec },
  };
}

/** On-demand m5 types unless told otherwise; `null` leaves that requirement out. */
export function nodePool(options = {}) {
  const { name = "default", types = M5_TYPES, capacityTypes = ["on-demand"], ...more } = options;
  const { requirements = [], labels, template, ...spec } = more;
  const all = [...requirements];
  if (types) all.push(requirement(TYPE, "In", ...types));
  if (capacityTypes) all.push(requirement(CAPACITY, "In", ...capacityTypes));
  const claimSpec = { nodeClassRef: NODE_CLASS_REF, requirements: all, ...template };
  return {
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name },
    spec: { template: { ...(labels && { metadata: { labels } }), spec: claimSpec }, ...spec },
  };
}

/** `requests` is a CPU quantity or a whole resource list. */
export function podSpec(requests, spec = {}) {
  const resources = { requests: typeof requests === "object" ? requests : { cpu: requests, memory: "64Mi" } };
  return { containers: [{ name: "app", image: "pause", resources }], ...spec };
}

/** A ReplicaSet's pod, labelled with its name up to the last dash: running if it has a `nodeName`, else pending. */
export function pod(name, requests, { labels, annotations, namespace = "default", metadata, status, ...spec } = {}) {
  const app = name.replace(/-[^-]*$/, "");
  const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: app, uid: `uid-${app}`, controller: true };
  const running = { phase: "Running", startTime: YESTERDAY, conditions: [{ type: "Ready", status: "True" }] };
  const stuck = { phase: "Pending", conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name,
      namespace,
      labels: { app, ...labels },
      annotations,
      ownerReferences: [owner],
      creationTimestamp: YESTERDAY,
      ...metadata,
    },
    spec: podSpec(requests, spec),
    status: { ...(spec.nodeName ? running : stuck), ...status },
  };
}

export const pods = (app, count, requests, spec) => times(count, (index) => pod(`${app}-${index}`, requests, spec));

function workload(kind, name, requests, { namespace = "default", annotations, ...spec } = {}, rest = {}) {
  const template = { metadata: { labels: { app: name }, annotations }, spec: podSpec(requests, spec) };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name, namespace },
    spec: { selector: byApp(name), template, ...rest },
  };
}

export const deployment = (name, replicas, requests, spec) =>
  workload("Deployment", name, requests, spec, { replicas });
export const daemonSet = (name, requests, spec) => workload("DaemonSet", name, requests, spec);

function machine(type, zone, pool) {
  const [cpus, capacityMiB, millicores, allocatableMiB, maxPods] = M5_SIZES[type];
  const labels = { [TYPE]: type, [ZONE]: zone, "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux" };
  if (pool) Object.assign(labels, { "karpenter.sh/nodepool": pool, [CAPACITY]: "on-demand" });
  const capacity = { cpu: `${cpus}`, memory: `${capacityMiB}Mi`, "ephemeral-storage": "20Gi", pods: `${maxPods}` };
  const allocatable = {
    ...capacity,
    cpu: `${millicores}m`,
    memory: `${allocatableMiB}Mi`,
    "ephemeral-storage": "17Gi",
  };
  return { labels, capacity, allocatable };
}

/** A ready m5 node of a NodePool; with `pool: null`, somebody else's. */
export function node(name, type, { zone = ZONE_A, pool = "default", labels, metadata, status, ...spec } = {}) {
  const { labels: own, ...resources } = machine(type, zone, pool);
  const joined = pool && { "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true" };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      name,
      labels: { ...own, ...joined, [HOST]: name, ...labels },
      creationTimestamp: YESTERDAY,
      ...metadata,
    },
    spec: { providerID: `aws:///${zone}/i-${name}`, ...spec },
    status: { ...resources, conditions: [{ type: "Ready", status: "True", lastTransitionTime: YESTERDAY }], ...status },
  };
}

/** A launched NodeClaim. It belongs to the `node` of the same name, if there is one. */
export function nodeClaim(name, type, { zone = ZONE_A, pool = "default", labels, metadata, status, ...spec } = {}) {
  const { labels: own, ...resources } = machine(type, zone, pool);
  const conditions = [{ type: "Launched", status: "True", reason: "Launched", message: "", lastTransitionTime: NOW }];
  return {
    apiVersion: "karpenter.sh/v1",
    kind: "NodeClaim",
    metadata: { name, labels: { ...own, ...labels }, creationTimestamp: NOW, ...metadata },
    spec: { nodeClassRef: NODE_CLASS_REF, requirements: [requirement(TYPE, "In", type)], ...spec },
    status: { providerID: `aws:///${zone}/i-${name}`, ...resources, conditions, ...status },
  };
}

export function podBudget(app, spec, name = app) {
  const metadata = { name, namespace: "default" };
  return { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec: { selector: byApp(app), ...spec } };
}

export function clusterLimit(maxNodes, spec = {}, name = "default") {
  return { apiVersion: "tenon.sh/v1alpha1", kind: "ClusterLimit", metadata: { name }, spec: { maxNodes, ...spec } };
}

export function apart(app, topologyKey = HOST) {
  const terms = [{ topologyKey, labelSelector: byApp(app) }];
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
}

export function spread(app, topologyKey, rest = {}) {
  const constraint = {
    topologyKey,
    maxSkew: 1,
    whenUnsatisfiable: "DoNotSchedule",
    labelSelector: byApp(app),
    ...rest,
  };
  return { topologySpreadConstraints: [constraint] };
}
