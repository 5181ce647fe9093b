import { describe, expect, test } from "vitest";
import { readPod } from "../../src/snapshot/read-pod.ts";
import { podRequests } from "../../src/snapshot/requests.ts";
import { byApp, daemonSet, node, pod, spread, ZONE, ZONE_A, ZONE_B } from "../support/objects.ts";
import { snapshotOf, storeOf } from "../support/snapshot.ts";

const asking = (cpu, rest = {}) => ({ name: "app", resources: { requests: { cpu } }, ...rest });
const sidecar = (cpu) => asking(cpu, { restartPolicy: "Always" });
const resized = { containerStatuses: [{ name: "app", resources: { requests: { cpu: "2" } } }] };
const infeasible = { ...resized, conditions: [{ type: "PodResizePending", status: "True", reason: "Infeasible" }] };

test.each([
  ["containers add up", { containers: [asking("1"), asking("500m")] }, undefined, 1500],
  [
    "an init container is a peak",
    { containers: [asking("1")], initContainers: [asking("3"), asking("2")] },
    undefined,
    3000,
  ],
  [
    "a sidecar runs beside later init containers",
    { containers: [asking("200m")], initContainers: [sidecar("1"), asking("3")] },
    undefined,
    4000,
  ],
  [
    "but not beside earlier ones",
    { containers: [asking("200m")], initContainers: [asking("3"), sidecar("1")] },
    undefined,
    3000,
  ],
  [
    "a limit stands in for a request",
    { containers: [{ name: "app", resources: { limits: { cpu: 2 } } }] },
    undefined,
    2000,
  ],
  ["overhead is added", { containers: [asking("1")], overhead: { cpu: "250m" } }, undefined, 1250],
  [
    "a pod-level request replaces the sum",
    { containers: [asking("1")], resources: { requests: { cpu: "4" } } },
    undefined,
    4000,
  ],
  [
    "a pod-level limit yields to containers",
    { containers: [asking("1")], resources: { limits: { cpu: "4" } } },
    undefined,
    1000,
  ],
  [
    "a pod-level limit alone is the request",
    { containers: [{ name: "app" }], resources: { limits: { cpu: "4" } } },
    undefined,
    4000,
  ],
  ["a shrinking container still holds the old size", { containers: [asking("1")] }, resized, 2000],
  ["an infeasible resize holds nothing more", { containers: [asking("64")] }, infeasible, 2000],
])("requests: %s", (_story, spec, status, cpu) => {
  expect(podRequests(spec, status)).toEqual({ cpu, pods: 1 });
});

test("pods that ask the same share a shape, whatever steering added", () => {
  const steered = pod("web-1", "1", { tolerations: [{ key: "tenon.sh/planned", value: "x", effect: "NoSchedule" }] });
  expect(readPod(steered).shape).toBe(readPod(pod("web-0", "1000m")).shape);
  expect(readPod(pod("web-2", "2")).shape.key).not.toBe(readPod(steered).shape.key);
});

test("a template and the pod that the API server made of it have one spread selector", () => {
  const labels = { revision: "b" };
  const merged = { ...byApp("web"), matchExpressions: [{ key: "revision", operator: "In", values: ["b"] }] };
  const template = readPod(pod("web-0", "1", { labels, ...spread("web", ZONE, { matchLabelKeys: ["revision"] }) }));
  const live = pod("web-1", "1", {
    labels,
    ...spread("web", ZONE, { matchLabelKeys: ["revision"], labelSelector: merged }),
  });
  expect(template.shape.spreads[0].selector).toHaveLength(2);
  expect(readPod(live).shape).toBe(template.shape);
});

test("a pod on the host's network holds its container ports", () => {
  const containers = [{ name: "app", ports: [{ containerPort: 53, protocol: "UDP" }] }];
  expect(readPod(pod("dns-0", "1", { containers, hostNetwork: true })).shape.hostPorts).toEqual([
    { ip: "0.0.0.0", port: 53, protocol: "UDP" },
  ]);
  expect(readPod(pod("dns-0", "1", { containers })).shape.hostPorts).toEqual([]);
});

test("a pod with a rule that cannot be read is reported, and still holds its room", () => {
  const odd = spread("web", ZONE, { labelSelector: { matchExpressions: [{ key: "a", operator: "Near" }] } });
  const { nodes, pending } = snapshotOf([
    node("a", "m5.large"),
    pod("web-0", "1", { ...odd, nodeName: "a" }),
    pod("web-1", "1", odd),
  ]);
  expect(nodes[0].requested.cpu).toBe(1000);
  expect(pending[0].obstacle).toMatchObject({ reason: "Unreadable", message: expect.stringContaining("Near") });
});

test("the controller waits for the scheduler's refusal, and finished or deleted pods need nothing", () => {
  const objects = [
    pod("refused-0", "1"),
    pod("new-0", "1", { status: { conditions: [] } }),
    pod("done-0", "1", { status: { phase: "Failed" } }),
    pod("deleted-0", "1", { metadata: { deletionTimestamp: "2026-03-01T00:00:00Z" } }),
  ];
  expect(snapshotOf(objects).pending.map(({ name }) => name)).toEqual(["new-0", "refused-0"]);
  expect(snapshotOf(objects, { pending: "Unschedulable" }).pending.map(({ name }) => name)).toEqual(["refused-0"]);
});

test("a DaemonSet is as large as its template or its newest pod, whichever is more", () => {
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "DaemonSet", name: "agent", uid: "x", controller: true }];
  const injected = pod("agent-a", { cpu: "300m", memory: "1Mi" }, { nodeName: "a", metadata: { ownerReferences } });
  const [{ pod: agent }] = snapshotOf([daemonSet("agent", { cpu: "100m", memory: "2Mi" }), injected]).daemonSets;
  expect(agent.shape.requests).toEqual({ cpu: 300, memory: 2 * 2 ** 20, pods: 1 });
});

describe("volumes", () => {
  const user = pod("db-0", "1", { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] });
  const claim = (spec, status) => ({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "data", namespace: "default" },
    spec,
    status,
  });
  const storageClass = (rest) => ({
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: "gp3" },
    provisioner: "ebs.csi.aws.com",
    ...rest,
  });
  const inZone = (zone) => [{ labels: [{ key: ZONE, operator: "In", values: [zone] }], names: [] }];
  const waiting = claim({ storageClassName: "gp3" }, { phase: "Pending" });

  test("follow their claim as it is bound", () => {
    const allowedTopologies = [{ matchLabelExpressions: [{ key: "topology.ebs.csi.aws.com/zone", values: [ZONE_A] }] }];
    const store = storeOf([
      user,
      waiting,
      storageClass({ volumeBindingMode: "WaitForFirstConsumer", allowedTopologies }),
    ]);
    expect(store.snapshot(0).pending[0].volumes).toMatchObject([
      { nodeTerms: inZone(ZONE_A), driver: "ebs.csi.aws.com" },
    ]);
    store.put({
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: "pv", labels: { [ZONE]: ZONE_B } },
      spec: {},
    });
    store.put(claim({ volumeName: "pv" }, { phase: "Bound" }));
    expect(store.snapshot(0).pending[0].volumes[0].nodeTerms).toEqual(inZone(ZONE_B));
  });

  test.each([
    ["a missing claim", [], /does not exist/],
    ["a missing volume", [claim({ volumeName: "pv" })], /PersistentVolume pv/],
    ["a missing class", [waiting], /StorageClass gp3/],
    ["a class that binds first", [waiting, storageClass({})], /WaitForFirstConsumer/],
    ["a lost claim", [claim({ volumeName: "pv" }, { phase: "Lost" })], /lost/],
  ])("%s is an obstacle", (_story, objects, message) => {
    expect(snapshotOf([user, ...objects]).pending[0].obstacle?.message).toMatch(message);
  });

  test("a claim from a manifest needs no StorageClass in the input", () => {
    expect(snapshotOf([user, claim({ storageClassName: "gp3" })]).pending[0].obstacle).toBeUndefined();
  });
});
