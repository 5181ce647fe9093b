import type { CreateFleetInstance } from "@aws-sdk/client-ec2";
import { CAPACITY_TYPE_LABEL, INSTANCE_TYPE_LABEL, NODE_POOL_LABEL, ZONE_LABEL } from "../../../api/names.ts";
import type { InstanceType, SoldOut } from "../../../model/offering.ts";
import type { Resources } from "../../../model/resources.ts";
import type { Instance, Launched, LaunchRequest } from "../../cloud.ts";
import { providerIdOf } from "../instances.ts";
import { EFA_RESOURCE, LABELS } from "../names.ts";
import { isDedicated } from "../type-labels.ts";
import { type Draft, wantsEfa } from "./draft.ts";

const PROFILE_ANNOTATION = "karpenter.k8s.aws/instance-profile-name";

/** `undefined` where the reply does not say which of the options it is. */
export function startedInstance(
  started: CreateFleetInstance,
  draft: Draft,
  { claim }: LaunchRequest,
  nowMillis: number,
): Instance | undefined {
  const override = started.LaunchTemplateAndOverrides?.Overrides;
  const type = started.InstanceType ?? override?.InstanceType;
  const zone = started.AvailabilityZone ?? override?.AvailabilityZone;
  const subnet = started.SubnetId ?? override?.SubnetId;
  const option = draft.options.find(
    ({ instanceType, offering, subnetId }) =>
      instanceType.name === type && (subnetId === subnet || offering.zone === zone),
  );
  if (!option) return undefined;
  const { instanceType, offering, imageId } = option;
  return {
    providerId: providerIdOf(offering.zone, started.InstanceIds?.[0] ?? ""),
    claimName: claim.metadata.name,
    nodePool: claim.metadata.labels?.[NODE_POOL_LABEL] ?? "",
    state: "Pending",
    launchedAtMillis: nowMillis,
    instanceType: instanceType.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    imageId,
    reservationId: offering.reservation?.id,
    addresses: [],
  };
}

/** An instance from an earlier call may be of a type that is no longer among the choices; `types` has them all. */
export function launchedOf(
  instance: Instance,
  { claim, nodeClass, choices }: LaunchRequest,
  types: readonly InstanceType[],
  soldOut: readonly SoldOut[],
): Launched {
  const { instanceType: name, zone, capacityType, reservationId } = instance;
  const type = [...choices.map((choice) => choice.instanceType), ...types].find((each) => each.name === name);
  const offering = [...choices.map((choice) => choice.offering), ...(type?.offerings ?? [])].find(
    (each) => each.zone === zone && each.capacityType === capacityType && each.reservation?.id === reservationId,
  );
  // An instance gets its fabric adapters only if a pod asked for them.
  const hasEfa = wantsEfa(claim) || Boolean(nodeClass.spec.networkInterfaces?.length);
  const real = (resources: Resources = {}): Resources =>
    Object.fromEntries(Object.entries(resources).filter(([resource]) => hasEfa || resource !== EFA_RESOURCE));
  const profile = nodeClass.status?.instanceProfile;
  return {
    instance,
    labels: {
      ...types.find((each) => each.name === name)?.labels,
      ...type?.labels,
      ...offering?.labels,
      [INSTANCE_TYPE_LABEL]: name,
      [ZONE_LABEL]: zone,
      [CAPACITY_TYPE_LABEL]: capacityType,
      [LABELS.tenancy]: isDedicated(claim.metadata.labels) ? "dedicated" : "default",
    },
    annotations: profile ? { [PROFILE_ANNOTATION]: profile } : {},
    capacity: real(type?.capacity),
    allocatable: real(type?.allocatable),
    soldOut,
  };
}
