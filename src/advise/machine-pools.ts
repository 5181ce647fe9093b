import { EC2_NODE_CLASSES } from "../api/ec2-node-class.ts";
import { isKind } from "../api/kind.ts";
import { CAPACITY_TYPE_LABEL, HOSTNAME_LABEL, INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../api/names.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import { nodeRequirementsOf } from "../decide/pack/sites.ts";
import type { Node } from "../model/node.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { InstanceType } from "../model/offering.ts";
import type { Pod } from "../model/pod.ts";
import { labelOf } from "../model/requirements.ts";
import { groupBy } from "../report/text.ts";
import type { MachinePoolShape } from "../simulate/scenario/scenario.ts";
import { isSpot, POOL_NAME_LABELS } from "../simulate/setups/dump.ts";
import { poolsForDemand, withoutPoolLabels } from "../simulate/setups/pools-for-demand.ts";
import { GENERAL_LANE, lanesOf, nodePoolFor } from "./lanes.ts";
import { lastingTaints } from "./nodes.ts";
import type { Subject } from "./subjects.ts";
import type { Setting } from "./trials.ts";

/** Identical machines. The packer sees them as a NodePool of one type. */
export interface FixedPool extends NodePool {
  /** What people call it. `name` is unique among all pools. */
  readonly title: string;
  readonly instanceTypes: readonly [InstanceType];
  readonly capacityType: string;
  readonly zones: readonly string[];
  /** Its machines in the input. */
  readonly today: readonly Node[];
}

type Shape = Pick<MachinePoolShape, "name" | "capacityType" | "zones" | "labels" | "taints">;

function fixedPool(name: string, shape: Shape, type: InstanceType, today: readonly Node[]): FixedPool {
  const { capacityType, zones, labels, taints } = shape;
  const offerings = type.offerings.filter((each) => each.capacityType === capacityType && zones.includes(each.zone));
  return {
    ...{ name, title: shape.name, capacityType, zones, labels, taints, today },
    instanceTypes: [{ ...type, offerings }],
    weight: 0,
    annotations: {},
    requirements: [],
    providerKeys: new Set(),
    startupTaints: [],
    limits: {},
    consolidationPolicy: "WhenEmpty",
    consolidateAfterMillis: Number.POSITIVE_INFINITY,
    expireAfterMillis: Number.POSITIVE_INFINITY,
    budgets: [],
    hash: "",
    nodeClass: "",
  };
}

export function poolTitleOf({ owner, labels }: Node): string {
  if (owner.kind !== "Foreign") return owner.name;
  return POOL_NAME_LABELS.map((key) => labelOf(labels, key)).find(Boolean) ?? "(unnamed)";
}

export function capacityTypeOf({ labels }: Node): string {
  return isSpot(labels) ? "spot" : (labelOf(labels, CAPACITY_TYPE_LABEL) ?? "on-demand");
}

/** Workers outside NodePools, as pools: alike in name, type, taints and the labels that some pod selects by. */
export function poolsToday(workers: readonly Node[], subjects: readonly Subject[], setting: Setting): FixedPool[] {
  const { platform, snapshot } = setting;
  const types = new Map(platform.instanceTypes(platform.defaultNodeClass).map((type) => [type.name, type]));
  const pods = [...subjects.map(({ sample }) => sample), ...snapshot.daemonSets.map(({ pod }) => pod)];
  const selected = pods.flatMap(({ shape }) => [
    ...nodeRequirementsOf(shape).map(({ key }) => key),
    ...[...shape.spreads, ...shape.affinity, ...shape.antiAffinity].map(({ topologyKey }) => topologyKey),
  ]);
  const keys = [...new Set(selected)].filter((key) => key !== HOSTNAME_LABEL && !platform.providerKeys.has(key)).sort();
  const machines = workers.flatMap((node) => {
    const type = types.get(labelOf(node.labels, INSTANCE_TYPE_LABEL) ?? "");
    if (!type || node.owner.kind === "NodePool") return [];
    const labels = Object.fromEntries(
      Object.entries(node.labels)
        .filter(([key]) => keys.includes(key))
        .sort(),
    );
    const capacityType = isSpot(node.labels) ? ("spot" as const) : ("on-demand" as const);
    return [{ node, type, like: { name: poolTitleOf(node), capacityType, labels, taints: lastingTaints(node) } }];
  });
  return groupBy(machines, ({ type, like }) => JSON.stringify([type.name, like])).map((group, index) => {
    const [{ type, like }] = group;
    const nodes = group.map(({ node }) => node);
    const named = [...new Set(nodes.flatMap(({ labels }) => labelOf(labels, ZONE_LABEL) ?? []))].sort();
    const zones = named.length > 0 ? named : [...new Set(type.offerings.map(({ zone }) => zone))];
    // What a real machine has left for pods beats what the catalog predicts.
    const allocatable = nodes.find(({ phase, allocatable: room }) => phase === "Ready" && room.cpu)?.allocatable;
    return fixedPool(
      `today:${index}`,
      { ...like, zones },
      { ...type, allocatable: allocatable ?? type.allocatable },
      nodes,
    );
  });
}

/** On-demand pools of the few types that suit these pods, as `tenon compare` chooses them. */
export function poolsFor(pods: readonly Pod[], subjects: readonly Subject[], setting: Setting): FixedPool[] {
  const { objects, platform, nodeClass } = setting;
  const ids = new Set(pods.map(({ id }) => id));
  const wanted = lanesOf(
    subjects.filter((subject) => subject.pods.some(({ id }) => ids.has(id))),
    platform,
  );
  const lanes = [...wanted, GENERAL_LANE];
  const models = [...lanes, ...lanes.map((lane) => ({ ...lane, types: "special" as const }))].map((lane) =>
    nodePoolFor(lane, { name: "new", nodeClass, capacityTypes: ["on-demand"], weight: 100 }, platform),
  );
  // The input's NodePools come last, for pods that ask for them by name.
  const usual = objects.flatMap((object) =>
    isKind(NODE_POOLS, object) ? [{ ...object, spec: { ...object.spec, weight: 1 } }] : [object],
  );
  const classes = [
    ...objects.filter((object) => isKind(EC2_NODE_CLASSES, object)),
    { ...platform.defaultNodeClass, metadata: { name: nodeClass } },
  ];
  const needs = groupBy(pods, ({ shape }) => shape.key).map((group) => ({
    shape: group[0].shape,
    counts: Float64Array.of(group.length),
  }));
  return poolsForDemand([...models, ...usual, ...classes], needs, platform).flatMap((shape, index) => {
    const own = classes.find(({ metadata }) => metadata.name === shape.nodeClass) ?? platform.defaultNodeClass;
    const type = platform.instanceTypes(own).find(({ name }) => name === shape.instanceType);
    const labels = shape.name.startsWith("new-") ? withoutPoolLabels(shape.labels) : shape.labels;
    return type ? [fixedPool(`new:${index}`, { ...shape, labels }, type, [])] : [];
  });
}
