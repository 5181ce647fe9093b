import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, ZONE_LABEL } from "../api/names.ts";
import type { NodePool } from "../model/node-pool.ts";
import { type InstanceType, type Offering, type SoldOut, typeNamed } from "../model/offering.ts";
import { type Labels, labelOf } from "../model/requirements.ts";
import type { Resources } from "../model/resources.ts";

export function typeInAnyPool(pools: readonly NodePool[], name: string): InstanceType | undefined {
  return pools.map((pool) => typeNamed(pool.instanceTypes, name)).find((found) => found);
}

/** What a node with these labels was bought as. In a zone that is not on offer, another zone's price stands in. */
export function boughtAs(types: readonly InstanceType[], labels: Labels): { type?: InstanceType; offering?: Offering } {
  const type = typeNamed(types, labelOf(labels, INSTANCE_TYPE_LABEL));
  const sold = (capacityType: string): Offering[] =>
    type?.offerings.filter((each) => each.capacityType === capacityType) ?? [];
  const own = sold(capacityTypeOf(labels));
  return { type, offering: own.find(({ zone }) => zone === labels[ZONE_LABEL]) ?? own[0] ?? sold("on-demand")[0] };
}

/** EKS node groups and OpenShift machine pools mark their spot nodes in ways of their own. */
function capacityTypeOf(labels: Labels): string {
  const foreignSpot =
    labels["eks.amazonaws.com/capacityType"] === "SPOT" || "machine.openshift.io/interruptible-instance" in labels;
  return labels[CAPACITY_TYPE_LABEL] ?? (foreignSpot ? "spot" : "on-demand");
}

export function withSoldOut(types: readonly InstanceType[], soldOut: readonly SoldOut[]): readonly InstanceType[] {
  if (soldOut.length === 0) return types;
  return types.map((type) => {
    const marks = soldOut.filter(({ instanceType }) => (instanceType ?? type.name) === type.name);
    if (marks.length === 0) return type;
    const isOut = ({ zone, capacityType, reservation }: Offering): boolean =>
      marks.some(
        (mark) =>
          (mark.zone ?? zone) === zone &&
          (mark.capacityType ?? capacityType) === capacityType &&
          (mark.reservationId ?? reservation?.id) === reservation?.id,
      );
    return { ...type, offerings: type.offerings.map((each) => (isOut(each) ? { ...each, available: false } : each)) };
  });
}

/** Lowers predictions to what real nodes reported. It never raises one. */
export function withLearned(
  types: readonly InstanceType[],
  nodeClass: string,
  learned: ReadonlyMap<string, Resources>,
): readonly InstanceType[] {
  if (learned.size === 0) return types;
  return types.map((type) => {
    const real = learned.get(`${nodeClass}/${type.name}`);
    if (!real) return type;
    const lowered = Object.entries(type.allocatable).map(([name, amount]) => [
      name,
      Math.min(amount, real[name] ?? amount),
    ]);
    return { ...type, allocatable: Object.fromEntries(lowered) };
  });
}
