import type { CreateFleetError } from "@aws-sdk/client-ec2";
import type { SoldOut } from "../../../model/offering.ts";
import type { CloudError } from "../../cloud.ts";
import { briefly, kindOfCode } from "../api/errors.ts";
import type { Option } from "./draft.ts";

const NO_CAPACITY =
  /^(Insufficient\w*Capacity|UnfulfillableCapacity|Unsupported|SpotMaxPriceTooLow|ReservationCapacityExceeded|InvalidCapacityReservationId\.NotFound)$/;
const QUOTA = /^(MaxSpotInstanceCountExceeded|VcpuLimitExceeded|InstanceLimitExceeded|MaxFleetCountExceeded)$/;
const NO_SPOT_ROLE = "AuthFailure.ServiceLinkedRoleCreationNotPermitted";
const FULL_SUBNET = "InsufficientFreeAddressesInSubnet";
const NO_TEMPLATE = /^InvalidLaunchTemplate(Name|Id)\.NotFound/;

/** What a fleet's errors say. They can come beside an instance, from the choices that were tried before it. */
export interface Findings {
  readonly soldOut: readonly SoldOut[];
  readonly fullSubnets: readonly string[];
  readonly templateMissing: boolean;
  /** For a fleet that gave no instance. */
  readonly kind: CloudError["kind"];
  readonly message: string;
}

function lacksCapacity({ ErrorCode = "", ErrorMessage = "" }: CreateFleetError): boolean {
  const notInZone = ErrorCode === "InvalidFleetConfiguration" && /Availability Zone/i.test(ErrorMessage);
  return NO_CAPACITY.test(ErrorCode) || QUOTA.test(ErrorCode) || notInZone;
}

function kindOf(error: CreateFleetError): CloudError["kind"] {
  const { ErrorCode = "", ErrorMessage = "" } = error;
  if (lacksCapacity(error) || ErrorCode === FULL_SUBNET || ErrorCode === NO_SPOT_ROLE) return "SoldOut";
  // EC2 learns of a new instance profile or template some seconds late.
  const lagging =
    NO_TEMPLATE.test(ErrorCode) || (ErrorCode === "InvalidParameterValue" && /instance ?profile/i.test(ErrorMessage));
  return lagging ? "Transient" : kindOfCode(ErrorCode);
}

/** An error that names no override is about them all. */
function optionsIn({ LaunchTemplateAndOverrides }: CreateFleetError, options: readonly Option[]): Option[] {
  const { InstanceType, SubnetId, AvailabilityZone } = LaunchTemplateAndOverrides?.Overrides ?? {};
  return options.filter(
    ({ instanceType, subnetId, offering }) =>
      (InstanceType ?? instanceType.name) === instanceType.name &&
      (SubnetId ? SubnetId === subnetId : (AvailabilityZone ?? offering.zone) === offering.zone),
  );
}

function soldOutOf({ instanceType, offering: { zone, capacityType, reservation } }: Option): SoldOut {
  return { instanceType: instanceType.name, zone, capacityType, ...(reservation && { reservationId: reservation.id }) };
}

function adviceOn(code: string): string {
  if (QUOTA.test(code)) return " (raise the quota in Service Quotas)";
  return code === NO_SPOT_ROLE
    ? " (run: aws iam create-service-linked-role --aws-service-name spot.amazonaws.com)"
    : "";
}

export function readFleetErrors(errors: readonly CreateFleetError[], options: readonly Option[]): Findings {
  const hit = (test: (error: CreateFleetError) => boolean): Option[] => [
    ...new Set(errors.filter(test).flatMap((error) => optionsIn(error, options))),
  ];
  const noSpot: SoldOut[] = errors.some((error) => error.ErrorCode === NO_SPOT_ROLE) ? [{ capacityType: "spot" }] : [];
  const kinds = new Set(errors.map(kindOf));
  const firstOfEach = new Map(errors.toReversed().map((error) => [error.ErrorCode ?? "", error.ErrorMessage ?? ""]));
  const messages = [...firstOfEach].map(([code, message]) => `${code}: ${briefly(message)}${adviceOn(code)}`);
  return {
    soldOut: [...hit(lacksCapacity).map(soldOutOf), ...noSpot],
    fullSubnets: [...new Set(hit((error) => error.ErrorCode === FULL_SUBNET).map(({ subnetId }) => subnetId))],
    templateMissing: errors.some((error) => NO_TEMPLATE.test(error.ErrorCode ?? "")),
    kind: (["Unauthorized", "Transient", "Invalid", "SoldOut"] as const).find((kind) => kinds.has(kind)) ?? "Transient",
    message: `EC2 started no instance: ${messages.sort().join("; ") || "it gave no reason"}`,
  };
}
