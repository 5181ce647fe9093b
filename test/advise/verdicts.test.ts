import { expect, test } from "vitest";
import {
  byApp,
  CAPACITY,
  daemonSet,
  deployment,
  HOST,
  node,
  pod,
  podBudget,
  podSpec,
  requirement,
  TYPE,
} from "../support/objects.ts";
import { adviceOn, job, requiring, running, verdictOf } from "./support.ts";

const PROTECTED = { annotations: { "karpenter.sh/do-not-disrupt": "true" } };
const app = (spec, replicas = 2) => deployment("app", replicas, "1", spec);
const bare = (more) => pod("app", "1", { ...more, metadata: { ownerReferences: [] } });
const ownedBy = (kind, name) => ({
  metadata: { ownerReferences: [{ apiVersion: "x.example/v1", kind, name, uid: "1", controller: true }] },
});
const claim = (spec = {}) => ({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec });
const MOUNTING = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };
const localVolume = {
  apiVersion: "v1",
  kind: "PersistentVolume",
  metadata: { name: "disk" },
  spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [requirement(HOST, "In", "n1")] }] } } },
};
const beside = (other) => ({
  affinity: {
    podAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOST, labelSelector: byApp(other) }],
    },
  },
});
const cronJob = (name, more) => ({
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name },
  spec: { schedule: "0 2 * * *", jobTemplate: { spec: { template: { spec: podSpec("1") } } }, ...more },
});

test.each([
  ["a plain service", "MoveFirst Stateless", [app()]],
  ["one that is scaled to nothing", "MoveFirst Stateless", [app({}, 0)]],
  ["one with a budget that leaves room", "MoveFirst Stateless", [app(), podBudget("app", { minAvailable: 1 })]],
  ["a schema registry", "MoveFirst Stateless", [app(running("confluentinc/schema-registry:7"))]],
  [
    "a service with an exporter beside it",
    "MoveFirst Stateless",
    [
      app({
        containers: [
          { name: "a", image: "shop:1" },
          { name: "b", image: "prometheus-exporter:1" },
        ],
      }),
    ],
  ],
  [
    "one that reads the node's logs",
    "MoveFirst Stateless",
    [app({ volumes: [{ name: "v", hostPath: { path: "/var/log" } }] })],
  ],
  ["one that needs a GPU", "MoveFirst Stateless", [deployment("app", 1, { "nvidia.com/gpu": 1 })]],
  ["a Job", "MoveFirst Batch", [job("app")]],
  ["a backup Job with a database's image", "MoveFirst Batch", [job("app", running("postgres:17"))]],
  ["a CronJob", "MoveFirst Batch", [cronJob("app")]],
  ["a suspended CronJob", "MoveFirst Batch", [cronJob("app", { suspend: true })]],
  ["a CI agent", "MoveFirst Build", [bare({ labels: { "jenkins/label": "agent" } })]],
  ["a StatefulSet", "OnDemandOnly StatefulSet", [{ ...app(), kind: "StatefulSet" }]],
  ["a volume claim", "OnDemandOnly VolumeClaim", [app(MOUNTING, 1), claim()]],
  ["a claim that the input lacks", "OnDemandOnly VolumeClaim", [app(MOUNTING, 1)]],
  ["a data store", "OnDemandOnly DataStore", [app(running("localhost:5000/library/redis:7@sha256:0"))]],
  ["a long grace period", "OnDemandOnly LongShutdown", [app({ terminationGracePeriodSeconds: 121 })]],
  ["a protected Job", "OnDemandOnly Protected", [job("app", PROTECTED)]],
  ["protection for a time", "OnDemandOnly Protected", [app({ annotations: { "karpenter.sh/do-not-disrupt": "2h" } })]],
  ["a Job that is not retried", "OnDemandOnly NoRetry", [job("app", {}, { backoffLimit: 0 })]],
  ["a wish for on-demand", "OnDemandOnly AsksForOnDemand", [app({ nodeSelector: { [CAPACITY]: "on-demand" } })]],
  ["an operator's own pod", "OnDemandOnly UnknownController", [pod("app-1", "1", ownedBy("Cluster", "app"))]],
  ["ingress", "Stay Ingress", [app({ namespace: "openshift-ingress" })]],
  ["a registry", "Stay Registry", [app(running("registry:2"))]],
  ["monitoring", "Stay Monitoring", [app(running("grafana/grafana:12"))]],
  ["the cluster's own", "Stay Platform", [app({ namespace: "kube-system" })]],
  ["a critical pod", "Stay SystemCritical", [app({ priorityClassName: "system-cluster-critical" })]],
  ["placeholders", "Stay Headroom", [pod("app-1", "1", { priority: -10, metadata: { uid: "1" } })]],
  ["a protected service", "Stay DoNotDisrupt", [app(PROTECTED)]],
  ["a budget that allows nothing", "Stay BlockingBudget", [app(), podBudget("app", { minAvailable: "100%" })]],
  [
    "two budgets",
    "Stay BlockingBudget",
    [app(), podBudget("app", { minAvailable: 1 }), podBudget("app", { minAvailable: 1 }, "too")],
  ],
  ["a bare pod", "Stay BarePod", [bare()]],
  ["a local volume", "Stay LocalVolume", [app(MOUNTING, 1), claim({ volumeName: "disk" }), localVolume]],
  ["data on the node", "Stay LocalVolume", [app({ volumes: [{ name: "v", hostPath: { path: "/mnt/data" } }] })]],
  ["a node's name", "Stay PinnedNode", [app({ nodeSelector: { [HOST]: "n1" } })]],
  ["an instance type", "Stay PinnedShape", [app({ nodeSelector: { [TYPE]: "m5.xlarge" } })]],
  ["a licence", "Stay Licensed", [app({ nodeSelector: { "example.com/licence": "oracle" } })]],
  ["Windows", "Stay Licensed", [app({ nodeSelector: { "kubernetes.io/os": "windows" } })]],
  ["a node group", "Stay MachinePoolLabel", [app({ nodeSelector: { "eks.amazonaws.com/nodegroup": "a" } })]],
  [
    "keeping off NodePools",
    "Stay MachinePoolLabel",
    [app(requiring(requirement("karpenter.sh/nodepool", "DoesNotExist")))],
  ],
  ["what no machine holds", "Stay NoNodePool", [deployment("app", 1, "5000")]],
  ["affinity to what stays", "Stay Companion", [app(beside("grafana")), deployment("grafana", 1, "1")]],
  ["being what a staying pod needs", "Stay Companion", [app(), deployment("grafana", 1, "1", beside("app"))]],
])("%s: %s", (_, expected, objects) => expect(verdictOf(adviceOn(objects), "app")).toBe(expected));

test("a budget that is used up only while a pod is ill blocks nothing", () => {
  const status = { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2 };
  const pods = [pod("app-a", "1", { nodeName: "n1" }), pod("app-b", "1")];
  const advice = adviceOn([node("n1", "m5.large"), pods, { ...podBudget("app", { minAvailable: 1 }), status }]);
  expect(verdictOf(advice, "app")).toBe("MoveFirst Stateless");
});

test("a dump's pods count once, under the workload at the top, and the control plane's not at all", () => {
  const revision = (hash) => ({ ...ownedBy("ReplicaSet", `web-${hash}`), labels: { "pod-template-hash": hash } });
  const master = node("m", "m5.large", { pool: null, labels: { "node-role.kubernetes.io/master": "" } });
  const advice = adviceOn([
    [master, pod("etcd-guard", "1", { nodeName: "m" }), daemonSet("agent", "100m")],
    [pod("web-a", "1", revision("abc")), pod("web-b", "1", revision("def"))],
    [pod("report-a", "1", ownedBy("Job", "report-29000000")), pod("report-b", "1", ownedBy("Job", "report-29000060"))],
    pod("done-a", "1", { status: { phase: "Succeeded" } }),
  ]);
  expect(
    advice.workloads.map(({ kind, workload, pods, cpuMillicores }) => `${kind} ${workload} ${pods} ${cpuMillicores}`),
  ).toEqual(["CronJob default/report 2 2000", "Deployment default/web 2 2000"]);
});

const prometheus = (spec) => ({
  apiVersion: "monitoring.coreos.com/v1",
  kind: "Prometheus",
  metadata: { name: "main" },
  spec,
});

test("a Prometheus resource counts as the pods that its operator makes, unless they are there", () => {
  const declared = prometheus({ replicas: 2, shards: 2, resources: { requests: { memory: "1Gi" } } });
  expect(adviceOn([declared]).workloads).toMatchObject([
    { workload: "default/prometheus-main", verdict: "Stay", pods: 4, memoryBytes: 4 * 2 ** 30 },
  ]);
  const made = pod("prometheus-main-0", "1", ownedBy("StatefulSet", "prometheus-main"));
  expect(adviceOn([declared, made]).workloads).toMatchObject([{ pods: 1 }]);
});

test("one that cannot be read is left out with a warning", () => {
  const advice = adviceOn([prometheus({ resources: { requests: { memory: "lots" } } }), app()]);
  expect(advice.workloads).toHaveLength(1);
  expect(advice.warnings.join()).toMatch(/Prometheus\/main is left out.*memory.*"lots"/);
});
