import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { groupOf } from "../api/kind.ts";
import { ARCH_LABEL, CAPACITY_TYPE_LABEL, OS_LABEL, REGION_LABEL, ZONE_LABEL } from "../api/names.ts";
import { NODE_POOLS, type NodePoolObject } from "../api/node-pool.ts";
import { reservedKeyRules } from "../api/schema/requirements.ts";
import { LABELS } from "../cloud/aws/names.ts";
import { allows, type Labels, labelOf, type Requirement, selects } from "../model/requirements.ts";
import { type Taint, tolerates } from "../model/taints.ts";
import { groupBy, sumOf } from "../report/text.ts";
import type { Platform } from "../snapshot/platform.ts";
import { alternativesOf, lastingTaints } from "./nodes.ts";
import type { Subject } from "./subjects.ts";

/** What some workloads need of a node. Each lane gets pools of its own. */
export interface Lane {
  readonly arch: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** `general` is c, m and r; `special` is whatever its pods ask for. */
  readonly types: "general" | "gpu" | "special";
}

export const GENERAL_LANE: Lane = { arch: "amd64", labels: {}, taints: [], types: "general" };

const GPU = "nvidia.com/gpu";
const USUAL_RESOURCES = ["cpu", "memory", "pods", "ephemeral-storage"];
const USUAL_KEYS = [ARCH_LABEL, OS_LABEL, ZONE_LABEL, REGION_LABEL, CAPACITY_TYPE_LABEL, LABELS.zoneId];
const RESERVED_KEYS = reservedKeyRules("x", false);

const TYPE_RULES: Record<Lane["types"], Requirement[]> = {
  general: [
    { key: LABELS.category, operator: "In", values: ["c", "m", "r"] },
    { key: LABELS.generation, operator: "Gt", values: ["4"] },
  ],
  gpu: [{ key: LABELS.gpuManufacturer, operator: "In", values: ["nvidia"] }],
  special: [],
};

/** Nodes that are set aside for some pods stay so: by the taints of today's nodes, else by those that the pods expect. */
function taintsOf({ sample, nodes }: Subject, keys: readonly string[]): Taint[] {
  const { tolerations } = sample.shape;
  const [node] = nodes;
  if (node) return keys.length > 0 ? lastingTaints(node).filter((taint) => tolerates(tolerations, taint)) : [];
  const expected = tolerations.flatMap(({ key, value, effect = "" }) =>
    key && keys.includes(key) && ["", "NoSchedule"].includes(effect)
      ? [{ key, value, effect: "NoSchedule" as const }]
      : [],
  );
  return groupBy(expected, ({ key }) => key).map(([taint]) => taint);
}

function laneOf(subject: Subject, { providerKeys }: Platform): Lane {
  const { sample, nodes } = subject;
  const today = nodes[0]?.labels ?? {};
  const alternatives = alternativesOf(sample);
  const rules = alternatives.find((each) => nodes.length > 0 && selects(each, today)) ?? alternatives[0] ?? [];
  const pick = (key: string, fallbacks: readonly string[]): string | undefined => {
    const own = rules.filter((rule) => rule.key === key);
    const values = [labelOf(today, key) ?? [], fallbacks, own.flatMap((rule) => rule.values)].flat();
    return values.find((value) => own.every((rule) => allows(rule, value)));
  };
  const custom = rules
    .filter((rule) => !allows(rule, undefined) && !providerKeys.has(rule.key))
    .map(({ key }) => key)
    .filter((key) => RESERVED_KEYS.every(({ holds }) => holds(key)))
    .sort();
  const labels = Object.fromEntries(custom.map((key) => [key, pick(key, ["true"]) ?? "true"]));
  const devices = Object.keys(sample.shape.requests).filter((name) => !USUAL_RESOURCES.includes(name));
  const choosy = rules.some(({ key }) => providerKeys.has(key) && !USUAL_KEYS.includes(key));
  const types = devices.includes(GPU) ? "gpu" : devices.length > 0 || choosy ? "special" : "general";
  // An image may exist for one architecture only, so a workload keeps the one that it runs on.
  const arch = pick(ARCH_LABEL, ["amd64", "arm64"]) === "arm64" ? "arm64" : "amd64";
  return { arch, labels, taints: taintsOf(subject, [...custom, ...devices]), types };
}

const oddnessOf = ({ labels, taints, types }: Lane): number =>
  Object.keys(labels).length + taints.length + (types === "general" ? 0 : 100);

/** The plainest first, since a pod that asks for nothing should end there; then the one with the most pods. */
export function lanesOf(subjects: readonly Subject[], platform: Platform): Lane[] {
  const each = subjects.map((subject) => ({ lane: laneOf(subject, platform), pods: subject.pods.length }));
  return groupBy(each, ({ lane }) => JSON.stringify(lane))
    .map((group) => ({ lane: group[0].lane, pods: sumOf(group, ({ pods }) => pods) }))
    .sort((a, b) => oddnessOf(a.lane) - oddnessOf(b.lane) || b.pods - a.pods)
    .map(({ lane }) => lane);
}

/** A DNS label that says what sets the lane apart; empty for the general one. */
export function laneName({ arch, labels, types }: Lane): string {
  const telling = Object.entries(labels).map(([key, value]) =>
    ["", "true"].includes(value) ? key.split("/").at(-1) : value,
  );
  const parts = [...telling, types !== "general" && types, arch !== "amd64" && arch];
  const words = new Set(
    parts
      .filter(Boolean)
      .join("-")
      .toLowerCase()
      .match(/[a-z0-9]+/g),
  );
  return [...words].join("-").slice(0, 40).replace(/-$/, "");
}

export interface PoolSettings {
  readonly name: string;
  readonly nodeClass: string;
  readonly capacityTypes: readonly string[];
  readonly weight?: number;
}

export function nodePoolFor(lane: Lane, settings: PoolSettings, platform: Platform): NodePoolObject {
  const { name, nodeClass, capacityTypes, weight } = settings;
  const requirements = [
    { key: CAPACITY_TYPE_LABEL, operator: "In", values: capacityTypes },
    { key: ARCH_LABEL, operator: "In", values: [lane.arch] },
    { key: OS_LABEL, operator: "In", values: ["linux"] },
    ...TYPE_RULES[lane.types],
    ...platform.poolRequirements,
  ].map(({ key, operator, values }) => ({ key, operator, values: [...values] }));
  const taints = lane.taints.map(({ key, value, effect }) => ({ key, ...(value && { value }), effect }));
  return {
    apiVersion: NODE_POOLS.apiVersion,
    kind: NODE_POOLS.kind,
    metadata: { name },
    spec: {
      ...(weight && { weight }),
      template: {
        ...(Object.keys(lane.labels).length > 0 && { metadata: { labels: lane.labels } }),
        spec: {
          nodeClassRef: { group: groupOf(EC2_NODE_CLASSES.apiVersion), kind: EC2_NODE_CLASSES.kind, name: nodeClass },
          requirements,
          ...(taints.length > 0 && { taints }),
          expireAfter: "720h",
        },
      },
      disruption: {
        consolidationPolicy: "WhenEmptyOrUnderutilized",
        consolidateAfter: "5m",
        budgets: [{ nodes: "10%" }],
      },
    },
  } as NodePoolObject;
}
