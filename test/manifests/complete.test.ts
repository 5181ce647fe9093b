import { describe, expect, test } from "vitest";
import { completeManifests } from "../../src/manifests/complete.ts";
import { parseManifests } from "../../src/manifests/read.ts";
import { daemonSet, deployment, nodePool, pod, podBudget, podSpec, pods } from "../support/objects.ts";

const complete = (objects, live = []) =>
  completeManifests(parseManifests([{ file: "in.json", text: JSON.stringify(objects) }]), live);
const podsOf = (objects, live) => complete(objects, live).objects.filter(({ kind }) => kind === "Pod");
const names = (objects) => objects.map(({ metadata }) => metadata.name);
const pendingOf = (objects, live) => names(podsOf(objects, live).filter(({ spec }) => !spec.nodeName));

const object = (apiVersion, kind, name, rest, metadata) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});
const ownedBy = (kind, name) => ({ ownerReferences: [{ apiVersion: "v1", kind, name, uid: name, controller: true }] });
const as = (kind, workload, spec, metadata) => ({
  ...workload,
  kind,
  metadata: { ...workload.metadata, ...metadata },
  spec: { ...workload.spec, ...spec },
});
const jobSpec = (spec) => ({ template: { spec: podSpec("1") }, ...spec });
const job = (spec, status, metadata) => object("batch/v1", "Job", "run", { spec: jobSpec(spec), status }, metadata);
const cronJob = (spec) =>
  object("batch/v1", "CronJob", "nightly", { spec: { jobTemplate: { spec: jobSpec({ parallelism: 2 }) }, ...spec } });
const web = deployment("web", 3, "1");
const running = (name, more) => pod(name, "1", { nodeName: "n1", ...more });

test.each([
  ["one replica by default", [deployment("web", undefined, "1")], ["web-0"]],
  ["none for zero replicas", [deployment("web", 0, "1")], []],
  ["pods in the input count", [web, running("web-0"), running("web-x")], ["web-1"]],
  [
    "a bare pod counts by its labels",
    [web, running("a", { labels: { app: "web" }, metadata: { ownerReferences: [] } })],
    ["web-0", "web-1"],
  ],
  ["pods of another namespace do not", [web, running("web-0", { namespace: "x" })], ["web-0", "web-1", "web-2"]],
  ["nor do finished ones", [deployment("web", 1, "1"), running("web-0", { status: { phase: "Failed" } })], ["web-1"]],
  [
    "nor do terminating ones",
    [deployment("web", 1, "1"), running("web-a", { metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } })],
    ["web-0"],
  ],
  [
    "a dump with ReplicaSets asks for each pod once",
    [
      web,
      as("ReplicaSet", web, {}, { name: "web-abc", ...ownedBy("Deployment", "web") }),
      running("web-a", { metadata: ownedBy("ReplicaSet", "web-abc") }),
    ],
    ["web-0", "web-1"],
  ],
  [
    "a pod counts for its owner where two workloads select it",
    [
      as("Deployment", web, { replicas: 1 }, { name: "canary" }),
      as("Deployment", web, { replicas: 1 }),
      running("web-a", { metadata: ownedBy("ReplicaSet", "web-abc") }),
    ],
    ["canary-0"],
  ],
  ["the same workload twice counts once", [web, web], ["web-0", "web-1", "web-2"]],
  [
    "a StatefulSet fills its gaps",
    [as("StatefulSet", web, { ordinals: { start: 5 } }), running("web-6")],
    ["web-5", "web-7"],
  ],
  [
    "workloads of one name do not collide",
    [deployment("web", 1, "1"), as("StatefulSet", web, { replicas: 1 })],
    ["web-0", "web-1"],
  ],
  ["a Job runs what is left of it", [job({ parallelism: 5, completions: 4 }, { succeeded: 2 })], ["run-0", "run-1"]],
  ["a finished Job runs nothing", [job({}, { conditions: [{ type: "Failed", status: "True" }] })], []],
  ["nor does a suspended one", [job({ suspend: true }), cronJob({ suspend: true })], []],
  ["a CronJob gives one run", [cronJob()], ["nightly-0", "nightly-1"]],
  ["its Job under way is that run", [cronJob(), job({}, undefined, ownedBy("CronJob", "nightly"))], ["run-0"]],
])("%s", (_, objects, pending) => {
  expect(pendingOf(objects)).toEqual(pending);
});

test("pods get their controller's labels and owner, and share the revision of those that run", () => {
  const [fresh] = podsOf([web]);
  const hash = fresh.metadata.labels["pod-template-hash"];
  expect(fresh.metadata.ownerReferences).toMatchObject([{ kind: "ReplicaSet", name: `web-${hash}`, controller: true }]);
  const [, added] = podsOf([web, running("web-a", { labels: { "pod-template-hash": "live" } })]);
  expect(added.metadata.labels).toEqual({ app: "web", "pod-template-hash": "live" });
});

test("a StatefulSet's pods mount claims of their own, and existing claims stay", () => {
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: { storageClassName: "gp3" } }];
  const bound = object("v1", "PersistentVolumeClaim", "data-web-0", { spec: { volumeName: "pv" } });
  const { objects } = complete([as("StatefulSet", web, { replicas: 2, volumeClaimTemplates }), bound]);
  expect(objects.filter(({ kind }) => kind === "PersistentVolumeClaim")).toMatchObject([
    bound,
    { metadata: { name: "data-web-1" }, spec: { storageClassName: "gp3" } },
  ]);
  expect(objects.findLast(({ kind }) => kind === "Pod")).toMatchObject({
    metadata: { labels: { "apps.kubernetes.io/pod-index": "1" } },
    spec: { volumes: [{ persistentVolumeClaim: { claimName: "data-web-1" } }] },
  });
});

describe("admission", () => {
  const specOf = (spec, ...others) => podsOf([deployment("web", 1, "1", spec), ...others])[0].spec;
  const limitRange = (item) => object("v1", "LimitRange", "a", { spec: { limits: [{ type: "Container", ...item }] } });
  const priorityClass = (name, value, globalDefault) =>
    object("scheduling.k8s.io/v1", "PriorityClass", name, { value, globalDefault });

  test("a container's own limit comes before a LimitRange, whose request falls back to its limit", () => {
    const containers = [{ name: "a", resources: { limits: { cpu: "2" } } }];
    const range = limitRange({ defaultRequest: { cpu: "1" }, default: { memory: "1Gi" }, max: { memory: "9Gi" } });
    const spec = specOf({ containers, initContainers: [{ name: "b" }] }, range);
    expect(spec.containers[0].resources.requests).toEqual({ cpu: "2", memory: "1Gi" });
    expect(spec.initContainers[0].resources.requests).toEqual({ cpu: "1", memory: "1Gi" });
  });

  test("a LimitRange leaves running pods alone", () => {
    const [{ spec }] = podsOf([running("a", { containers: [{ name: "a" }] }), limitRange({ default: { cpu: "1" } })]);
    expect(spec.containers[0].resources).toBeUndefined();
  });

  test("priority comes from the named, the default or a system class", () => {
    const classes = [priorityClass("high", 100), priorityClass("usual", 5, true)];
    const named = ["high", undefined, "system-node-critical"];
    expect(named.map((priorityClassName) => specOf({ priorityClassName }, ...classes).priority)).toEqual([
      100, 5, 2_000_001_000,
    ]);
  });

  test("a RuntimeClass adds overhead and scheduling rules", () => {
    const scheduling = { nodeSelector: { kata: "true" }, tolerations: [{ key: "kata", operator: "Exists" }] };
    const runtime = object("node.k8s.io/v1", "RuntimeClass", "kata", {
      overhead: { podFixed: { cpu: "250m" } },
      scheduling,
    });
    expect(specOf({ runtimeClassName: "kata" }, runtime)).toMatchObject({ overhead: { cpu: "250m" }, ...scheduling });
  });

  test("on the host's network, container ports are host ports", () => {
    const containers = [{ name: "a", ports: [{ containerPort: 80 }] }];
    expect(specOf({ hostNetwork: true, containers }).containers[0].ports).toEqual([
      { containerPort: 80, hostPort: 80 },
    ]);
  });
});

const scaler = { spec: { minReplicas: 5, scaleTargetRef: { kind: "Deployment", name: "web" } } };

test.each([
  [
    "a missing class",
    [deployment("web", 2, "1", { priorityClassName: "gone" })],
    /PriorityClass gone, which Deployment/,
  ],
  ["an unknown workload", [{ ...web, apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" }], /Rollout.*not planned/],
  ["an autoscaler's minimum", [web, object("autoscaling/v2", "HorizontalPodAutoscaler", "a", scaler)], /at least 5/],
  ["two versions of an object", [nodePool(), nodePool({ weight: 1 })], /NodePool\/default is given more than once/],
])("warns of %s", (_, objects, warning) => {
  expect(complete(objects).warnings).toEqual([expect.stringMatching(warning)]);
});

describe("files laid over a cluster", () => {
  const live = [web, ...pods("web", 3, "1", { nodeName: "n1" })];

  test("a live workload yields nothing, and one without replicas keeps its count", () => {
    expect(pendingOf([], [web])).toEqual([]);
    expect(podsOf([deployment("web", undefined, "1")], live)).toEqual(live.slice(1));
  });

  test("scaling adds or ends only the difference", () => {
    expect(pendingOf([deployment("web", 4, "1")], live)).toEqual(["web-3"]);
    expect(names(podsOf([deployment("web", 1, "1")], live))).toEqual(["web-0"]);
  });

  test("new requests replace every pod", () => {
    const after = podsOf([deployment("web", 3, "2")], live);
    expect(after.map(({ spec }) => [spec.nodeName, spec.containers[0].resources.requests.cpu])).toEqual(
      Array(3).fill([undefined, "2"]),
    );
  });

  test("a changed DaemonSet no longer counts by its old pods", () => {
    const before = [daemonSet("agent", "1"), running("agent-a", { metadata: ownedBy("DaemonSet", "agent") })];
    expect(podsOf([daemonSet("agent", "1")], before)).toHaveLength(1);
    expect(podsOf([daemonSet("agent", "2")], before)).toHaveLength(0);
  });

  test("an object keeps its identity and status, but a changed budget is worked out anew", () => {
    const pool = { ...nodePool(), metadata: { name: "default", uid: "u" }, status: { nodes: 2 } };
    const budget = { ...podBudget("web", { minAvailable: 3 }), status: { disruptionsAllowed: 0 } };
    const { objects } = complete([nodePool({ weight: 5 }), podBudget("web", { minAvailable: 1 })], [pool, budget]);
    expect(objects[0]).toMatchObject({ metadata: { uid: "u" }, spec: { weight: 5 }, status: { nodes: 2 } });
    expect(objects[1].status).toBeUndefined();
  });
});
