import { DAEMON_SETS } from "../../api/core/kinds.ts";
import type { KubeObject } from "../../api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { NODE_CLASS_LABEL, NODE_POOL_LABEL } from "../../api/names.ts";
import { NODE_POOLS } from "../../api/node-pool.ts";
import { LABELS } from "../../cloud/aws/names.ts";
import { ofKind } from "../../manifests/kinds.ts";
import type { InstanceType } from "../../model/offering.ts";
import type { PodShape } from "../../model/pod.ts";
import { allows, type Labels, selects } from "../../model/requirements.ts";
import { amountOf, subtractResources, sumResources } from "../../model/resources.ts";
import { blockingTaint } from "../../model/taints.ts";
import type { Platform } from "../../snapshot/platform.ts";
import { type PoolFacts, readNodePool } from "../../snapshot/read-node-pool.ts";
import type { MachinePoolShape } from "../scenario/scenario.ts";
import { matchesNodeAffinity } from "../scheduler/filters.ts";
import { type Candidate, chooseTypes } from "./choose-types.ts";
import { type Need, shapeOf } from "./demand.ts";

type CapacityType = MachinePoolShape["capacityType"];

/** Machines of one NodePool that could share a machine pool's settings. */
interface Family {
  readonly pool: PoolFacts;
  readonly capacityType: CapacityType;
  readonly labels: Labels;
  readonly types: readonly InstanceType[];
}

interface Shaped extends Candidate {
  readonly type: InstanceType;
  readonly zones: readonly string[];
}

/**
 * Machine pools with the same freedom as the NodePools: their labels and taints, the types that they allow, and spot
 * where they allow it. Otherwise a comparison would show only who was allowed the cheaper instances.
 */
export function poolsForDemand(
  objects: readonly KubeObject[],
  needs: readonly Need[],
  platform: Platform,
): MachinePoolShape[] {
  const daemons = ofKind(DAEMON_SETS, objects).map(({ metadata, spec }) => shapeOf(spec.template, metadata.namespace));
  const shapes: MachinePoolShape[] = [];
  let unserved = needs;
  for (const family of familiesOf(objects, platform)) {
    const candidates =
      unserved.length === 0 ? [] : family.types.flatMap((type) => candidateOf(family, type, unserved, daemons) ?? []);
    const served = unserved.filter((need) => candidates.some(({ holds }) => holds.has(need)));
    unserved = unserved.filter((need) => !served.includes(need));
    const { pool, capacityType, labels } = family;
    for (const { type, zones } of chooseTypes(candidates, served)) {
      const stem = `${pool.name.slice(0, 30)}-${type.name}${capacityType === "spot" ? "-spot" : ""}`.replaceAll(
        ".",
        "-",
      );
      const name = shapes.some((shape) => shape.name === stem) ? `${stem}-${shapes.length}` : stem;
      const bounds = { min: 0, max: Number.POSITIVE_INFINITY };
      shapes.push({
        name,
        instanceType: type.name,
        capacityType,
        zones,
        labels,
        taints: pool.taints,
        nodeClass: pool.nodeClass,
        ...bounds,
      });
    }
  }
  return shapes;
}

/** The needs whose pods no NodePool among the objects could run. */
export function needsWithoutNodePool(
  objects: readonly KubeObject[],
  needs: readonly Need[],
  platform: Platform,
): readonly Need[] {
  let unserved = needs;
  for (const family of familiesOf(objects, platform).filter(({ labels }) => NODE_POOL_LABEL in labels)) {
    for (const type of family.types) {
      const holds = unserved.length > 0 ? candidateOf(family, type, unserved, [])?.holds : undefined;
      if (holds?.size) unserved = unserved.filter((need) => !holds.has(need));
    }
  }
  return unserved;
}

export function withoutPoolLabels(labels: Labels): Labels {
  const { [NODE_POOL_LABEL]: _, [NODE_CLASS_LABEL]: __, ...others } = labels;
  return others;
}

/** In the order in which a pod is offered to them. Burstable and accelerated types come last. */
function familiesOf(objects: readonly KubeObject[], platform: Platform): Family[] {
  const pools = ofKind(NODE_POOLS, objects).flatMap((object) => readNodePool(object) ?? []);
  const isOrdinary = ({ special, labels }: InstanceType): boolean => !special && labels[LABELS.category] !== "t";
  return pools
    .sort((a, b) => b.weight - a.weight)
    .map((pool) => ({ ...pool, requirements: [...pool.requirements, ...platform.poolRequirements] }))
    .flatMap((pool) => {
      const nodeClass = ofKind(EC2_NODE_CLASSES, objects).find(({ metadata }) => metadata.name === pool.nodeClass);
      const all = nodeClass ? platform.instanceTypes(nodeClass) : [];
      return [all.filter(isOrdinary), all].flatMap((types) =>
        (["spot", "on-demand"] as const).flatMap((capacityType) =>
          labelSetsOf(pool, platform)
            // The second serves pods that keep off NodePools.
            .flatMap((labels) => [labels, withoutPoolLabels(labels)])
            .map((labels) => ({ pool, capacityType, labels, types })),
        ),
      );
    });
}

/** A requirement on a key of the user's own offers a choice of labels, and a machine pool has to take one. */
function labelSetsOf({ labels, requirements }: PoolFacts, { providerKeys }: Platform): Labels[] {
  const choices = requirements.filter(
    ({ key, operator }) => operator === "In" && !providerKeys.has(key) && !(key in labels),
  );
  return choices.reduce<Labels[]>(
    (sets, { key, values }) => sets.flatMap((set) => values.map((value) => ({ ...set, [key]: value }))).slice(0, 32),
    [labels],
  );
}

function candidateOf(
  family: Family,
  type: InstanceType,
  needs: readonly Need[],
  daemons: readonly PodShape[],
): Shaped | undefined {
  const { pool, capacityType } = family;
  if (!pool.requirements.every((rule) => !(rule.key in type.labels) || allows(rule, type.labels[rule.key])))
    return undefined;
  const offers = type.offerings
    .filter((offering) => offering.capacityType === capacityType)
    .map((offering) => ({ offering, labels: { ...type.labels, ...offering.labels, ...family.labels } }))
    .filter(({ labels }) => selects(pool.requirements, labels));
  if (offers.length === 0) return undefined;
  const admits = (shape: PodShape): boolean =>
    !blockingTaint(shape.tolerations, pool.taints) &&
    offers.some(({ labels }) => matchesNodeAffinity(shape, "", labels));
  const usable = subtractResources(
    type.allocatable,
    sumResources(daemons.filter(admits).map(({ requests }) => requests)),
  );
  const fits = ({ requests }: PodShape): boolean =>
    Object.keys(requests).every((name) => amountOf(requests, name) <= amountOf(usable, name));
  return {
    type,
    usable,
    zones: offers.map(({ offering }) => offering.zone),
    zoneCount: offers.length,
    pricePerHour: offers.reduce((sum, { offering }) => sum + offering.pricePerHour, 0) / offers.length,
    holds: new Set(needs.filter(({ shape }) => fits(shape) && admits(shape))),
  };
}
