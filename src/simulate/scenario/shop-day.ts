import type { KubeObject } from "../../api/core/meta.ts";
import { CAPACITY_TYPE_LABEL, HOSTNAME_LABEL, ZONE_LABEL } from "../../api/names.ts";
import type { Source } from "../../manifests/files.ts";
import { SCENARIO_API_VERSION, SCENARIO_KIND } from "./schema.ts";

type Manifest = KubeObject & { spec: object };

const namespace = "shop";
/** Traffic every two hours from midnight, as a share of the evening's peak. */
const TRAFFIC = [0.3, 0.2, 0.2, 0.3, 0.5, 0.7, 0.8, 0.7, 0.7, 0.9, 1, 0.6];

function template(app: string, cpu: string, memory: string, rules: object = {}): object {
  const containers = [{ name: app, image: app, resources: { requests: { cpu, memory } } }];
  return { metadata: { labels: { app } }, spec: { containers, ...rules } };
}

function workload(kind: string, name: string, size: [string, string], replicas?: number, rules?: object): Manifest {
  const spec = { replicas, selector: { matchLabels: { app: name } }, template: template(name, ...size, rules) };
  return { apiVersion: "apps/v1", kind, metadata: { name, namespace }, spec };
}

function acrossZones(app: string): object {
  const labelSelector = { matchLabels: { app } };
  return {
    topologySpreadConstraints: [
      { topologyKey: ZONE_LABEL, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", labelSelector },
    ],
  };
}

function apart(app: string): object {
  const terms = [{ topologyKey: HOSTNAME_LABEL, labelSelector: { matchLabels: { app } } }];
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
}

function budget(name: string, maxUnavailable: number | string): Manifest {
  const spec = { maxUnavailable, selector: { matchLabels: { app: name } } };
  return { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name, namespace }, spec };
}

function nodePool(name: string, capacityType: string, rest: object = {}): Manifest {
  const requirements = [
    { key: CAPACITY_TYPE_LABEL, operator: "In", values: [capacityType] },
    { key: "kubernetes.io/arch", operator: "In", values: ["amd64"] },
    { key: "karpenter.k8s.aws/instance-category", operator: "In", values: ["c", "m", "r"] },
    { key: "karpenter.k8s.aws/instance-generation", operator: "Gt", values: ["4"] },
  ];
  const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
  const spec = { template: { spec: { nodeClassRef, requirements, ...rest } }, disruption: { consolidateAfter: "5m" } };
  return { apiVersion: "karpenter.sh/v1", kind: "NodePool", metadata: { name }, spec };
}

function curve(name: string, peak: number): object {
  return {
    workload: `${namespace}/${name}`,
    replicas: TRAFFIC.map((share) => Math.ceil(share * peak)),
    step: "30m",
    noise: 0.05,
  };
}

const discovered = [{ tags: { "karpenter.sh/discovery": "shop" } }];
const onSpot = { nodeSelector: { [CAPACITY_TYPE_LABEL]: "spot" }, tolerations: [{ key: "batch", operator: "Exists" }] };
const everywhere = { tolerations: [{ operator: "Exists" }] };

const MANIFESTS: readonly Manifest[] = [
  {
    apiVersion: SCENARIO_API_VERSION,
    kind: SCENARIO_KIND,
    metadata: { name: "shop-day" },
    spec: {
      duration: "24h",
      curves: [curve("storefront", 48), curve("catalog", 24), curve("search", 12), curve("checkout", 16)],
      jobs: [{ workload: "shop/recommendations", runsFor: "25m" }],
      events: [
        { at: "2h20m", interruptSpot: { percent: 50 } },
        { at: "4h", upgrade: true },
        { at: "11h45m", soldOut: { instanceType: "c5a.xlarge", for: "2h" } },
        { at: "12h10m", scale: { workload: "shop/flash-sale", replicas: 30 } },
        { at: "13h10m", scale: { workload: "shop/flash-sale", replicas: 0 } },
        { at: "15h10m", rollout: { workload: "shop/storefront" } },
      ],
    },
  },
  {
    apiVersion: "karpenter.k8s.aws/v1",
    kind: "EC2NodeClass",
    metadata: { name: "default" },
    spec: {
      role: "shop-node",
      amiSelectorTerms: [{ alias: "al2023@latest" }],
      subnetSelectorTerms: discovered,
      securityGroupSelectorTerms: discovered,
    },
  },
  nodePool("services", "on-demand"),
  nodePool("batch", "spot", { taints: [{ key: "batch", effect: "NoSchedule" }] }),
  { apiVersion: SCENARIO_API_VERSION, kind: "ClusterLimit", metadata: { name: "default" }, spec: { maxNodes: 40 } },
  workload("Deployment", "storefront", ["500m", "1Gi"], 15, acrossZones("storefront")),
  workload("Deployment", "catalog", ["1", "2Gi"], 8),
  workload("Deployment", "search", ["2", "12Gi"], 4),
  workload("Deployment", "checkout", ["500m", "1536Mi"], 5, acrossZones("checkout")),
  workload("Deployment", "flash-sale", ["1", "1Gi"], 0),
  workload("StatefulSet", "cache", ["500m", "6Gi"], 3, apart("cache")),
  workload("DaemonSet", "log-agent", ["100m", "256Mi"], undefined, everywhere),
  workload("DaemonSet", "network-agent", ["100m", "128Mi"], undefined, everywhere),
  budget("storefront", "20%"),
  budget("checkout", 1),
  budget("cache", 1),
  {
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata: { name: "recommendations", namespace },
    spec: {
      schedule: "0 2 * * *",
      jobTemplate: {
        spec: { parallelism: 12, completions: 36, template: template("recommendations", "3500m", "12Gi", onSpot) },
      },
    },
  },
];

/** What `simulate` and `compare` run without arguments. It goes through the same reader as a user's file. */
export const SHOP_DAY: Source = {
  file: "the built-in scenario",
  text: MANIFESTS.map((manifest) => JSON.stringify(manifest)).join("\n"),
};
