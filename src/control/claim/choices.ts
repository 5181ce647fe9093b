import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import {
  CAPACITY_TYPE_LABEL,
  INSTANCE_TYPE_LABEL,
  LABEL_ALIASES,
  PLANNED_PODS_ANNOTATION,
  ZONE_LABEL,
} from "../../api/names.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import { type InstanceType, typesListedIn } from "../../model/offering.ts";
import { allows, labelOf, type Requirement, requirementOf } from "../../model/requirements.ts";
import { amountOf, parseResources } from "../../model/resources.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Context } from "../context.ts";
import { poolNameOf } from "../ownership.ts";

const CAPACITY_TYPES: readonly string[] = ["reserved", "spot", "on-demand"];

/**
 * What a NodeClaim may be launched as, in one list for each capacity type: the planned choice first, then by price.
 * It needs nothing but the NodeClaim, so it also serves one that a former leader, Karpenter or a person made.
 */
export function choicesFor(context: Context, claim: NodeClaimObject, nodeClass: Ec2NodeClassObject): Choice[][] {
  const requirements = claim.spec.requirements.map((each) =>
    requirementOf({ ...each, key: LABEL_ALIASES.get(each.key) ?? each.key }),
  );
  const requests = Object.entries(parseResources(claim.spec.resources?.requests));
  const others = requirements.filter(({ key }) => key !== INSTANCE_TYPE_LABEL);
  const choices = typesListedIn(instanceTypesFor(context, claim, nodeClass), requirements)
    .filter(({ allocatable }) => requests.every(([name, amount]) => amount <= amountOf(allocatable, name)))
    .flatMap((instanceType) => instanceType.offerings.map((offering) => ({ instanceType, offering })))
    .filter((choice) => choice.offering.available && others.every((each) => meets(context, choice, each)));

  // Only Tenon gives the order of values a meaning.
  const isPlanned = claim.metadata.annotations?.[PLANNED_PODS_ANNOTATION] !== undefined;
  const listed = (key: string): readonly string[] =>
    (isPlanned && requirements.find((each) => each.key === key && each.operator === "In")?.values) || [];
  const [[plannedType], [plannedZone]] = [listed(INSTANCE_TYPE_LABEL), listed(ZONE_LABEL)];
  const offZone = ({ offering }: Choice): number => Number(offering.zone !== plannedZone);
  const offPlan = (choice: Choice): number => offZone(choice) || Number(choice.instanceType.name !== plannedType);
  choices.sort(
    (a, b) => offPlan(a) - offPlan(b) || a.offering.pricePerHour - b.offering.pricePerHour || offZone(a) - offZone(b),
  );
  return [...new Set([...listed(CAPACITY_TYPE_LABEL), ...CAPACITY_TYPES])]
    .map((capacityType) => choices.filter(({ offering }) => offering.capacityType === capacityType))
    .filter((group) => group.length > 0);
}

/** The pool's have NodeOverlays, learned sizes and sold-out offerings applied. */
function instanceTypesFor(
  { view, cloud }: Context,
  claim: NodeClaimObject,
  nodeClass: Ec2NodeClassObject,
): readonly InstanceType[] {
  const pool = view.setup().nodePools.find(({ name }) => name === poolNameOf(claim));
  const usable = pool?.nodeClass === nodeClass.metadata.name && pool.instanceTypes.length > 0;
  return usable ? pool.instanceTypes : cloud.instanceTypes(nodeClass);
}

function meets({ platform }: Context, { instanceType, offering }: Choice, requirement: Requirement): boolean {
  const { key } = requirement;
  const options = instanceType.labelChoices?.[key];
  if (Array.isArray(options)) return options.some((option) => allows(requirement, option));
  const value = labelOf(offering.labels, key) ?? labelOf(instanceType.labels, key);
  // A label that the cloud does not set comes from the NodeClaim itself, whatever is launched.
  return value === undefined && !platform.providerKeys.has(key) ? true : allows(requirement, value);
}
