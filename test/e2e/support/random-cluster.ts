import { pick, randomInteger, seededRandom } from "../../../src/runtime/random.ts";
import { HOST, requirement, times, ZONE } from "../../support/objects.ts";

const ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"];
const APPS = ["web", "db", "cache"];
const DRIVERS = ["ebs.csi.aws.com", "other.csi.example.com"];
const GPU = "nvidia.com/gpu";
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
/** With the taint that the node controller adds. */
const CORDONED = { unschedulable: true, taints: [{ key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" }] };

export const NAMESPACE_LABELS = { red: { team: "red", tier: "prod" }, blue: { team: "blue" } };

/** A few nodes, the pods bound to them, and unbound `probes`, which between them use every scheduling rule. */
export function randomCluster(seed, { nodeCount, probeCount }) {
  const random = seededRandom(seed);
  const one = (...items) => pick(random, items);
  const maybe = (chance, make) => (random() < chance ? make() : undefined);
  const some = (least, most, make) => times(randomInteger(random, least, most), make);
  const distinctBy = (keyOf, items) => [...new Map(items.map((item) => [keyOf(item), item])).values()];
  const nodeNames = times(nodeCount, (index) => `node-${index}`);
  const storage = [];

  function node(name) {
    const labels = {
      [HOST]: name,
      [ZONE]: maybe(0.9, () => one(...ZONES)),
      rack: maybe(0.7, () => one("r1", "r2")),
      disk: maybe(0.7, () => one("ssd", "hdd")),
      generation: maybe(0.8, () => one("3", "5", "7", "new")),
    };
    const taint = () => ({
      key: one("dedicated", "gpu"),
      value: one("a", "b", undefined),
      effect: one("NoSchedule", "NoExecute", "PreferNoSchedule"),
    });
    const allocatable = {
      cpu: one("2", "3920m", "8"),
      memory: one("4Gi", "8G", "16Gi"),
      pods: one("4", "30", "30", "110", "110"),
      "ephemeral-storage": "20Gi",
      "hugepages-2Mi": maybe(0.4, () => "64Mi"),
      [GPU]: maybe(0.4, () => one("1", "2")),
    };
    const taints = maybe(0.3, () => distinctBy(({ key, effect }) => key + effect, some(1, 2, taint)));
    const drivers = DRIVERS.map((driver) => ({
      name: driver,
      nodeID: name,
      allocatable: maybe(0.8, () => ({ count: one(1, 1, 2, 3) })),
    }));
    storage.push({ apiVersion: "storage.k8s.io/v1", kind: "CSINode", metadata: { name }, spec: { drivers } });
    return {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name, labels },
      // Never both: Tenon takes a cordon for a taint, and names only the first that refuses.
      spec: taints ? { taints } : maybe(0.1, () => CORDONED),
      status: { capacity: allocatable, allocatable, conditions: [{ type: "Ready", status: "True" }] },
    };
  }

  function nodeRequirement() {
    const [key, values] = one([ZONE, ZONES], ["disk", ["ssd", "hdd"]], ["rack", ["r1", "r2"]], [HOST, nodeNames]);
    return one(
      requirement(key, "In", one(...values), one(...values)),
      requirement(key, "NotIn", one(...values)),
      requirement(key, one("Exists", "Exists", "DoesNotExist")),
      requirement("generation", one("Gt", "Lt"), one("3", "5", "6")),
    );
  }

  const nodeTerm = () => ({
    matchExpressions: maybe(0.92, () => some(1, 2, nodeRequirement)),
    matchFields: maybe(0.15, () => [requirement("metadata.name", one("In", "NotIn"), one(...nodeNames))]),
  });

  function podSelector(app) {
    return one(
      { matchLabels: { app } },
      { matchLabels: { app } },
      { matchLabels: { app: one(...APPS) } },
      { matchExpressions: [requirement("app", one("In", "NotIn"), one(...APPS), "absent")] },
      { matchExpressions: [requirement("canary", one("Exists", "DoesNotExist"))] },
      one({}, undefined),
    );
  }

  function podTerm(app) {
    const labelSelector = podSelector(app);
    return {
      topologyKey: one(HOST, HOST, ZONE, "rack"),
      labelSelector,
      namespaces: maybe(0.2, () => [one("red", "blue")]),
      namespaceSelector: maybe(0.25, () =>
        one({}, { matchLabels: { tier: "prod" } }, { matchLabels: { team: "blue" } }),
      ),
      ...(labelSelector && maybe(0.2, () => ({ [one("matchLabelKeys", "mismatchLabelKeys")]: ["version"] }))),
    };
  }

  function spread(app) {
    const labelSelector = podSelector(app);
    const whenUnsatisfiable = random() < 0.85 ? "DoNotSchedule" : "ScheduleAnyway";
    return {
      topologyKey: one(HOST, ZONE, ZONE, "rack"),
      maxSkew: one(1, 1, 2),
      whenUnsatisfiable,
      labelSelector,
      minDomains: whenUnsatisfiable === "DoNotSchedule" ? maybe(0.25, () => one(2, 3, 4)) : undefined,
      matchLabelKeys: labelSelector && maybe(0.2, () => ["version"]),
      nodeAffinityPolicy: maybe(0.4, () => one("Honor", "Ignore")),
      nodeTaintsPolicy: maybe(0.4, () => one("Honor", "Ignore")),
    };
  }

  function toleration() {
    const effect = one("NoSchedule", "NoExecute", undefined);
    return one(
      { key: one("dedicated", "gpu"), operator: "Equal", value: one("a", "b", ""), effect },
      { key: one("dedicated", "gpu", "node.kubernetes.io/unschedulable"), operator: "Exists", effect },
      { operator: "Exists", effect },
    );
  }

  function container(name, { large, port }) {
    const amounts = {
      cpu: large ? one("1", "1500m", "1900m", "3") : one("50m", "100m", "0.25"),
      memory: large ? one("1Gi", "3G", "3.5Gi", "7Gi") : one("64Mi", "200M"),
      "ephemeral-storage": maybe(0.1, () => one("5Gi", "12Gi")),
    };
    const whole = { [GPU]: maybe(0.05, () => "1"), "hugepages-2Mi": maybe(0.04, () => one("32Mi", "64Mi")) };
    const resources = random() < 0.2 ? { limits: { ...amounts, ...whole } } : { requests: amounts, limits: whole };
    return { name, image: "pause", resources: maybe(0.93, () => resources), ports: port && [port] };
  }

  function containers(isProbe) {
    const size = () => random() < (isProbe ? 0.2 : 0.05);
    const port = maybe(0.38, () => ({
      containerPort: 80,
      hostPort: one(80, 80, 80, 443),
      protocol: one("TCP", "TCP", "TCP", "UDP"),
      hostIP: one(undefined, undefined, "0.0.0.0", "10.0.0.1", "10.0.0.2"),
    }));
    const portHolder = one("main-0", "main-0", "main-0", "init-0");
    const make = (name) => container(name, { large: size(), port: name === portHolder ? port : undefined });
    if (random() < 0.07) {
      const resources = { [one("requests", "limits")]: { cpu: one("500m", "2"), memory: one("1Gi", "5Gi") } };
      return { resources, containers: [{ name: "main-0", image: "pause" }] };
    }
    return {
      containers: some(1, 2, (index) => make(`main-${index}`)),
      initContainers: maybe(0.3, () =>
        some(1, 3, (index) => ({ ...make(`init-${index}`), restartPolicy: one("Always", undefined) })),
      ),
      ...maybe(0.1, () => ({ runtimeClassName: "sandboxed" })),
    };
  }

  function newClaim(namespace, isBound) {
    const name = `volume-${storage.length}`;
    const driver = one(DRIVERS[0], ...DRIVERS);
    const zones = maybe(0.6, () => [...new Set(some(1, 2, () => one(...ZONES)))]);
    const common = { accessModes: ["ReadWriteMany"], storageClassName: name };
    const annotations = isBound ? { "pv.kubernetes.io/bind-completed": "yes" } : undefined;
    const spec = { ...common, resources: { requests: { storage: "1Gi" } }, volumeName: isBound ? name : undefined };
    storage.push({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name, namespace, annotations }, spec });
    if (isBound) {
      const required = zones && {
        nodeSelectorTerms: [
          one({ matchExpressions: [requirement(ZONE, "In", ...zones)] }, { matchExpressions: [nodeRequirement()] }),
        ],
      };
      const volume = {
        ...common,
        capacity: { storage: "1Gi" },
        csi: { driver, volumeHandle: name },
        claimRef: { name, namespace },
      };
      storage.push({
        apiVersion: "v1",
        kind: "PersistentVolume",
        metadata: { name },
        spec: { ...volume, nodeAffinity: required && { required } },
      });
    } else {
      storage.push({
        apiVersion: "storage.k8s.io/v1",
        kind: "StorageClass",
        metadata: { name },
        provisioner: driver,
        volumeBindingMode: "WaitForFirstConsumer",
        allowedTopologies: zones && [{ matchLabelExpressions: [{ key: ZONE, values: zones }] }],
      });
    }
    return name;
  }

  function volumes(namespace, isProbe) {
    const known = storage.filter(
      ({ kind, metadata }) => kind === "PersistentVolumeClaim" && metadata.namespace === namespace,
    );
    const claimName = () =>
      isProbe && known.length > 0 && random() < 0.25
        ? one(...known).metadata.name
        : newClaim(namespace, !isProbe || random() < 0.6);
    return some(1, 2, (index) => ({ name: `data-${index}`, persistentVolumeClaim: { claimName: claimName() } }));
  }

  function affinity(app, isProbe) {
    const terms = () => ({ [REQUIRED]: some(1, one(1, 1, 2), () => podTerm(app)) });
    const preferred = () => ({
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, podAffinityTerm: podTerm(app) }],
    });
    return {
      nodeAffinity: maybe(isProbe ? 0.2 : 0, () => ({ [REQUIRED]: { nodeSelectorTerms: some(1, 2, nodeTerm) } })),
      podAffinity: maybe(0.18, terms) ?? maybe(0.05, preferred),
      podAntiAffinity: maybe(isProbe ? 0.18 : 0.08, terms) ?? maybe(0.05, preferred),
    };
  }

  function pod(name, nodeName) {
    const isProbe = nodeName === undefined;
    const [app, namespace] = [one(...APPS), one("red", "red", "blue")];
    const labels = { app, version: maybe(0.7, () => one("v1", "v2")), canary: maybe(0.2, () => "yes") };
    const spreads = () =>
      distinctBy(
        (each) => each.topologyKey,
        some(1, 2, () => spread(app)),
      );
    const spec = {
      ...containers(isProbe),
      nodeName,
      nodeSelector: maybe(isProbe ? 0.12 : 0, () => one({ disk: "ssd" }, { [ZONE]: one(...ZONES) })),
      affinity: affinity(app, isProbe),
      tolerations: maybe(0.4, () => some(1, 2, toleration)),
      topologySpreadConstraints: maybe(0.3, spreads),
      volumes: maybe(0.28, () => volumes(namespace, isProbe)),
    };
    return { apiVersion: "v1", kind: "Pod", metadata: { name, namespace, labels }, spec };
  }

  const nodes = nodeNames.map(node);
  const neighbours = nodeNames.flatMap((name) => some(0, 5, (index) => pod(`on-${name}-${index}`, name)));
  const probes = times(probeCount, (index) => pod(`probe-${index}`));
  const terminating = neighbours.filter(() => random() < 0.1);
  const finished = neighbours.filter(() => random() < 0.07);
  return { nodes, storage, neighbours, probes, terminating, finished };
}
