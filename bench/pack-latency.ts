// Times small decisions on a large cluster, through the snapshot store, as the controller makes them.
import type { KubeObject } from "../src/api/core/meta.ts";
import type { Node } from "../src/model/node.ts";
import type { Snapshot } from "../src/model/snapshot.ts";

/** The built code: tsx wraps every closure, which slows the solver severalfold. */
const built = (path: string): Promise<unknown> => import(new URL(`../dist/${path}.js`, import.meta.url).href);
const { ec2Platform } = (await built("cloud/aws/platform")) as typeof import("../src/cloud/aws/platform.ts");
const { decideProvisioning } = (await built("decide/decide")) as typeof import("../src/decide/decide.ts");
const { schedule } = (await built("decide/schedule")) as typeof import("../src/decide/schedule.ts");
const { DEFAULT_SETTINGS } = (await built("model/settings")) as typeof import("../src/model/settings.ts");
const { createSnapshotStore } = (await built(
  "snapshot/create-store",
)) as typeof import("../src/snapshot/create-store.ts");

const NODES = 5000;
const PODS_PER_NODE = 20;
const APPS = 1000;
const ZONE = "topology.kubernetes.io/zone";

const object = (apiVersion: string, kind: string, metadata: KubeObject["metadata"], rest: object): KubeObject => ({
  apiVersion,
  kind,
  metadata,
  ...rest,
});

function nodePool(): KubeObject {
  const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
  const spec = { template: { spec: { nodeClassRef, requirements: [] } } };
  return object("karpenter.sh/v1", "NodePool", { name: "default" }, { spec });
}

function node(index: number): KubeObject {
  const room = { cpu: "8", memory: "30Gi", pods: "58" };
  const labels = { [ZONE]: `us-east-1${"abc"[index % 3]}`, "node.kubernetes.io/instance-type": "m5.2xlarge" };
  return object("v1", "Node", { name: `node-${index}`, labels }, { status: { capacity: room, allocatable: room } });
}

/** A third of the apps spread over zones, and a third keep their pods on separate nodes. */
function pod(name: string, appIndex: number, cpu: string, nodeName?: string): KubeObject {
  const labels = { app: `app-${appIndex}` };
  const labelSelector = { matchLabels: labels };
  const apart = [{ topologyKey: "kubernetes.io/hostname", labelSelector }];
  const rules = [
    {},
    {
      topologySpreadConstraints: [{ topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", labelSelector }],
    },
    { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } } },
  ];
  const containers = [{ name: "main", resources: { requests: { cpu, memory: "1Gi" } } }];
  return object(
    "v1",
    "Pod",
    { name, namespace: "default", labels },
    { spec: { containers, nodeName, ...rules[appIndex % 3] } },
  );
}

/** Prints the median and the slowest tenth, after as many runs again to warm up. */
function time(title: string, runs: number, act: (run: number) => void): void {
  const millis = Array.from({ length: runs * 2 }, (_, run) => {
    const start = performance.now();
    act(run);
    return performance.now() - start;
  });
  const sorted = millis.slice(runs).sort((a, b) => a - b);
  const at = (share: number): string => (sorted[Math.floor(runs * share)] as number).toFixed(2).padStart(7);
  console.log(`${title.padEnd(58)}median ${at(0.5)} ms   90th percentile ${at(0.9)} ms`);
}

export function benchLatency(): string[] {
  const store = createSnapshotStore({ platform: ec2Platform({}), settings: DEFAULT_SETTINGS, pending: "Unbound" });
  const faults = new Set<string>();
  store.put(nodePool());
  store.put(pod("first", 0, "1"));
  const empty = store.snapshot(0);
  time("one pod, no nodes, every type on offer", 500, () => decideProvisioning(empty));
  store.delete(pod("first", 0, "1"));

  for (let index = 0; index < NODES; index++) store.put(node(index));
  for (let index = 0; index < NODES * PODS_PER_NODE; index++) {
    store.put(pod(`pod-${index}`, index % APPS, "350m", `node-${Math.floor(index / PODS_PER_NODE)}`));
  }
  for (const [kind, title] of ["plain", "spread", "anti-affine"].entries()) {
    time(`a pod is bound, and a new ${title} one needs a node`, 20, (run) => {
      const pending = pod("new", kind, "2");
      store.put(pod(`bound-${kind}-${run}`, 0, "1m", `node-${run}`));
      store.put(pending);
      if (decideProvisioning(store.snapshot(0)).launches.length !== 1) faults.add(`a ${title} pod got no node`);
      store.delete(pending);
    });
  }
  const snapshot: Snapshot = store.snapshot(0);
  time(`could one node's ${PODS_PER_NODE} pods move?`, 500, (run) => {
    const { name, pods } = snapshot.nodes[run] as Node;
    const moved = schedule(snapshot, { pods, allowances: [], without: new Set([name]), effort: "Quick" });
    if (moved.unschedulable.length > 0) faults.add("a moved pod got no place");
  });
  return [...faults];
}
