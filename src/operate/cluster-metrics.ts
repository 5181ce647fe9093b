import { Gauge, type Registry } from "prom-client";
import { ARCH_LABEL, CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../api/names.ts";
import { budgetRoom } from "../decide/disrupt/node-budgets.ts";
import type { Node } from "../model/node.ts";
import { type Resources, sumResources } from "../model/resources.ts";
import type { Snapshot } from "../model/snapshot.ts";

type LabelValues = Record<string, string>;
/** Samples with the same labels are added up. */
type Sample = readonly [LabelValues, number];

interface SnapshotGauge {
  readonly name: string;
  readonly help: string;
  readonly labels: readonly string[];
  samples(snapshot: Snapshot): Iterable<Sample>;
}

const BUDGETED = ["Empty", "Underutilized", "Drifted"] as const;

function poolOf({ owner }: Node): string {
  return owner.kind === "NodePool" ? owner.name : "";
}

function purchaseOf(node: Node): LabelValues {
  return { nodepool: poolOf(node), capacity_type: node.labels[CAPACITY_TYPE_LABEL] ?? "" };
}

/** In Karpenter's units and spelling: cores, and `ephemeral_storage`. */
function byResource(labels: LabelValues, resources: Resources): Sample[] {
  const amounts = new Map<string, number>();
  for (const [name, amount] of Object.entries(resources)) {
    const type = name.replaceAll("-", "_");
    amounts.set(type, (amounts.get(type) ?? 0) + (name === "cpu" ? amount / 1000 : amount));
  }
  return Array.from(amounts, ([type, amount]) => [{ ...labels, resource_type: type }, amount]);
}

function single(name: string, help: string, value: (snapshot: Snapshot) => number): SnapshotGauge {
  return { name, help, labels: [], samples: (snapshot) => [[{}, value(snapshot)]] };
}

const CLUSTER_GAUGES: readonly SnapshotGauge[] = [
  single(
    "karpenter_cluster_state_node_count",
    "Machines in the cluster, whoever owns them.",
    ({ nodes }) => nodes.length,
  ),
  single("karpenter_scheduler_queue_depth", "Pods that need a place.", ({ pending }) => pending.length),
  single(
    "tenon_pods_longest_pending_seconds",
    "The age of the oldest pod that waits for a node.",
    longestPendingSeconds,
  ),
  single("tenon_warnings", "Objects that were passed over or guessed at.", ({ warnings }) => warnings.length),
  {
    name: "tenon_nodes",
    help: "Machines by phase. The NodePool is empty for those of others.",
    labels: ["nodepool", "capacity_type", "phase"],
    samples: ({ nodes }) => nodes.map((node) => [{ ...purchaseOf(node), phase: node.phase }, 1]),
  },
  {
    name: "tenon_cost_dollars_per_hour",
    help: "What the instances cost, without their disks.",
    labels: ["nodepool", "capacity_type"],
    samples: ({ nodes }) => nodes.map((node) => [purchaseOf(node), node.pricePerHour ?? 0]),
  },
  {
    name: "tenon_nodepools_usable",
    help: "1 where the NodePool can launch nodes, else 0.",
    labels: ["nodepool"],
    samples: ({ nodePools }) => nodePools.map(({ name, unusable }) => [{ nodepool: name }, unusable ? 0 : 1]),
  },
  {
    name: "karpenter_nodepools_limit",
    help: "The NodePool's limits.",
    labels: ["nodepool", "resource_type"],
    samples: ({ nodePools }) => nodePools.flatMap(({ name, limits }) => byResource({ nodepool: name }, limits)),
  },
  {
    name: "karpenter_nodepools_usage",
    help: "The capacity that counts toward the NodePool's limits.",
    labels: ["nodepool", "resource_type"],
    samples: ({ nodePools, nodes }) =>
      nodePools.flatMap(({ name }) => {
        const own = nodes.filter((node) => poolOf(node) === name);
        const usage = { cpu: 0, memory: 0, ...sumResources(own.map((node) => node.capacity)), nodes: own.length };
        return byResource({ nodepool: name }, usage);
      }),
  },
  {
    name: "karpenter_nodepools_allowed_disruptions",
    help: "How many more nodes the NodePool's budgets let leave now.",
    labels: ["nodepool", "reason"],
    samples: (snapshot) =>
      snapshot.nodePools.flatMap((pool) =>
        BUDGETED.map((reason): Sample => [{ nodepool: pool.name, reason }, budgetRoom(snapshot, pool, reason).nodes]),
      ),
  },
  {
    name: "karpenter_pods_state",
    help: "Unfinished pods, counted rather than listed.",
    labels: ["nodepool", "capacity_type", "phase"],
    *samples({ nodes, pending }): Iterable<Sample> {
      const waiting = nodes.reduce((sum, node) => sum + node.expectedPods.length, pending.length);
      yield [{ nodepool: "", capacity_type: "", phase: "Pending" }, waiting];
      for (const node of nodes) yield [{ ...purchaseOf(node), phase: "Running" }, node.pods.length];
    },
  },
];

/** A pod that no node could help, such as a gated one, does not wait for one. */
function longestPendingSeconds({ pending, nodes, nowMillis }: Snapshot): number {
  const waiting = [...pending, ...nodes.flatMap((node) => node.expectedPods)].filter((pod) => !pod.obstacle);
  return (nowMillis - waiting.reduce((oldest, pod) => Math.min(oldest, pod.createdAtMillis), nowMillis)) / 1000;
}

function perNode(name: string, help: string, resourcesOf: (node: Node) => Resources): SnapshotGauge {
  return {
    name,
    help,
    labels: ["node_name", "nodepool", "capacity_type", "instance_type", "zone", "arch", "resource_type"],
    *samples({ nodes }): Iterable<Sample> {
      for (const node of nodes) {
        if (!node.registered) continue;
        const { [INSTANCE_TYPE_LABEL]: type = "", [ZONE_LABEL]: zone = "", [ARCH_LABEL]: arch = "" } = node.labels;
        const labels = { node_name: node.name, ...purchaseOf(node), instance_type: type, zone, arch };
        yield* byResource(labels, resourcesOf(node)).filter(([, amount]) => amount > 0);
      }
    },
  };
}

function requestsOf(node: Node, daemons: boolean): Resources {
  return sumResources(node.pods.filter((pod) => (pod.role === "Daemon") === daemons).map((pod) => pod.shape.requests));
}

const NODE_GAUGES: readonly SnapshotGauge[] = [
  perNode("karpenter_nodes_allocatable", "What the node offers to pods.", (node) => node.allocatable),
  perNode("karpenter_nodes_total_pod_requests", "Requests of its pods, without DaemonSets.", (node) =>
    requestsOf(node, false),
  ),
  perNode("karpenter_nodes_total_daemon_requests", "Requests of its DaemonSet pods.", (node) => requestsOf(node, true)),
];

/**
 * Gauges that are worked out at each scrape. They have no series while there is no snapshot, as on a standby, so a
 * sum over the replicas counts everything once.
 */
export function registerClusterMetrics(
  registry: Registry,
  snapshot: () => Snapshot | undefined,
  perNodeToo: boolean,
): void {
  for (const { name, help, labels, samples } of CLUSTER_GAUGES) {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames: labels,
      registers: [registry],
      collect(): void {
        gauge.reset();
        gauge.remove({});
        const current = snapshot();
        if (current) for (const [values, amount] of samples(current)) add(gauge, values, amount);
      },
    });
  }
  for (const each of perNodeToo ? NODE_GAUGES : []) registerUnsummed(registry, each, snapshot);
}

/** For samples whose labels all differ. Storing tens of thousands in the Gauge would double the cost of a scrape. */
function registerUnsummed(registry: Registry, spec: SnapshotGauge, snapshot: () => Snapshot | undefined): void {
  const { name, help, labels: labelNames, samples } = spec;
  const gauge = new Gauge({ name, help, labelNames, registers: [registry] });
  const withoutValues = gauge.get.bind(gauge);
  gauge.get = async () => {
    const current = snapshot();
    const values = current ? Array.from(samples(current), ([labels, value]) => ({ labels, value })) : [];
    return { ...(await withoutValues()), values };
  };
}

/** `inc` takes no infinity. */
function add(gauge: Gauge, labels: LabelValues, amount: number): void {
  if (Number.isFinite(amount)) gauge.inc(labels, amount);
  else gauge.set(labels, amount);
}
