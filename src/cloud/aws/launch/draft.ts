import type { CreateFleetRequest, FleetLaunchTemplateOverridesRequest as Override } from "@aws-sdk/client-ec2";
import { NODE_POOL_LABEL } from "../../../api/names.ts";
import type { NodeClaimObject } from "../../../api/node-claim.ts";
import type { InstanceType, Offering } from "../../../model/offering.ts";
import { amountOf, parseResources } from "../../../model/resources.ts";
import type { Choice } from "../../../model/schedule.ts";
import { CloudError, type LaunchRequest } from "../../cloud.ts";
import { digestOf } from "../digest.ts";
import { imageFamilyOf } from "../family.ts";
import { imageFor } from "../image-choice.ts";
import { EFA_RESOURCE, LABELS } from "../names.ts";
import type { Spec } from "../spec.ts";
import { CLAIM_TAG, CLAIM_UID_TAG, ownershipTags, tagList } from "../tags.ts";
import { isDedicated } from "../type-labels.ts";
import { type ClusterIdentity, UserDataError } from "../user-data/boot.ts";
import { type ReservationKind, type Template, templateFor, type Variant } from "./template.ts";

const MOST_TYPES = 60;
/** For one launch. The first choices have theirs; later ones that would need another are left out. */
const MOST_TEMPLATES = 8;

export interface Site {
  readonly cluster: ClusterIdentity;
  /** Whether a type's pod count is the one that follows from its network interfaces alone. */
  readonly usualPodCounts: boolean;
  readonly placementGroupId?: string;
  subnetIn(zone: string): string | undefined;
}

export interface Option extends Choice {
  readonly subnetId: string;
  readonly imageId: string;
}

/** All that one try at a launch sends, but for its client token. */
export interface Draft {
  readonly templates: readonly Template[];
  readonly fleet: CreateFleetRequest;
  /** Best first, and at most one for a type in a zone, which is how a reply names them. */
  readonly options: readonly Option[];
}

export function claimIdOf({ metadata }: NodeClaimObject): string {
  return metadata.uid ?? metadata.name;
}

export function wantsEfa(claim: NodeClaimObject): boolean {
  return amountOf(parseResources(claim.spec.resources?.requests), EFA_RESOURCE) > 0;
}

function kindOf({ reservation, labels }: Offering): ReservationKind | undefined {
  if (!reservation) return undefined;
  if (labels[LABELS.reservationType] === "capacity-block") return "capacity-block";
  return labels[LABELS.reservationInterruptible] === "true" ? "interruptible" : "default";
}

function optionsOf({ choices, nodeClass }: LaunchRequest, site: Site): Option[] {
  const options = new Map<string, Option>();
  const types = new Set<string>();
  let first: Offering | undefined;
  for (const { instanceType, offering } of choices) {
    // A fleet buys in one market, and from only one Capacity Block.
    if (first && (offering.capacityType !== first.capacityType || kindOf(offering) !== kindOf(first))) continue;
    if (first && kindOf(first) === "capacity-block") break;
    const key = `${instanceType.name} ${offering.zone}`;
    if (options.has(key) || (types.size >= MOST_TYPES && !types.has(instanceType.name))) continue;
    const subnetId = site.subnetIn(offering.zone);
    const imageId = imageFor(nodeClass.status?.amis ?? [], instanceType.labels)?.id;
    if (!subnetId || !imageId) continue;
    first ??= offering;
    types.add(instanceType.name);
    options.set(key, { instanceType, offering, subnetId, imageId });
  }
  return [...options.values()];
}

/**
 * AL2023 works out the usual pod count by itself. Leaving it unsaid lets every type share one template, where saying it
 * takes one for each of some forty counts.
 */
function maxPodsOf(spec: Spec, type: InstanceType, { usualPodCounts }: Site): number | undefined {
  const { boot } = imageFamilyOf(spec);
  const adjusted =
    spec.kubelet?.podsPerCore || spec.networkInterfaces?.length || /max-?pods/i.test(spec.userData ?? "");
  if (boot === "Custom" || (boot === "NodeConfig" && usualPodCounts && !adjusted)) return undefined;
  return amountOf(type.capacity, "pods");
}

function fleetFor(
  request: LaunchRequest,
  site: Site,
  first: Offering,
  overrides: Map<Template, Override[]>,
): CreateFleetRequest {
  const { claim, nodeClass } = request;
  const kind = kindOf(first);
  const Tags = tagList({
    ...ownershipTags(site.cluster.name, nodeClass, claim.metadata.labels?.[NODE_POOL_LABEL] ?? ""),
    [CLAIM_TAG]: claim.metadata.name,
    [CLAIM_UID_TAG]: claimIdOf(claim),
  });
  const markets = {
    default: "on-demand",
    "capacity-block": "capacity-block",
    interruptible: "reserved-capacity",
  } as const;
  const market = first.capacityType === "spot" ? "spot" : markets[kind ?? "default"];
  return {
    Type: "instant",
    Context: nodeClass.spec.context,
    TargetCapacitySpecification: { TotalTargetCapacity: 1, DefaultTargetCapacityType: market },
    ...(market === "spot" && { SpotOptions: { AllocationStrategy: "price-capacity-optimized" } }),
    // The plan's order also weighs overlays and disks, which EC2's lowest price does not.
    ...(market === "on-demand" && { OnDemandOptions: { AllocationStrategy: "prioritized" } }),
    ...(market === "reserved-capacity" && {
      ReservedCapacityOptions: { ReservationTypes: ["interruptible-capacity-reservation"] },
    }),
    LaunchTemplateConfigs: [...overrides].map(([{ LaunchTemplateName }, Overrides]) => ({
      LaunchTemplateSpecification: { LaunchTemplateName, Version: "$Latest" },
      Overrides,
    })),
    TagSpecifications: (["instance", "volume", "fleet"] as const).map((ResourceType) => ({ ResourceType, Tags })),
  };
}

function templateMaker({ claim, nodeClass }: LaunchRequest, site: Site): (choice: Choice) => Template {
  const labels = claim.metadata.labels ?? {};
  const taints = [...(claim.spec.taints ?? []), ...(claim.spec.startupTaints ?? [])];
  const ofClaim = { labels, taints, nodePool: labels[NODE_POOL_LABEL] ?? "", dedicated: isDedicated(labels) };
  const efa = wantsEfa(claim);
  const made = new Map<string, Template>();
  return ({ instanceType, offering }: Choice): Template => {
    const kind = kindOf(offering);
    const ofChoice = {
      capacityType: offering.capacityType,
      maxPods: maxPodsOf(nodeClass.spec, instanceType, site),
      efas: efa ? amountOf(instanceType.capacity, EFA_RESOURCE) : 0,
      placementGroupId: site.placementGroupId,
      reservation: kind && offering.reservation && { id: offering.reservation.id, kind },
    } satisfies Partial<Variant>;
    const key = JSON.stringify(ofChoice);
    try {
      const template = made.get(key) ?? templateFor(site.cluster, nodeClass, { ...ofClaim, ...ofChoice });
      made.set(key, template);
      return template;
    } catch (cause) {
      if (!(cause instanceof UserDataError)) throw cause;
      throw new CloudError("Invalid", `EC2NodeClass ${nodeClass.metadata.name}: spec.userData ${cause.message}`, {
        cause,
      });
    }
  };
}

/** Pure: `tenon render` prints what the controller would send. `undefined` where no choice has a subnet and an image. */
export function draftLaunch(request: LaunchRequest, site: Site): Draft | undefined {
  const templateOf = templateMaker(request, site);
  const byName = new Map<string, Template>();
  const overrides = new Map<Template, Override[]>();
  const options: Option[] = [];
  for (const option of optionsOf(request, site)) {
    const made = templateOf(option);
    const template = byName.get(made.LaunchTemplateName) ?? made;
    if (!overrides.has(template) && overrides.size >= MOST_TEMPLATES) continue;
    const override: Override = {
      InstanceType: option.instanceType.name as Override["InstanceType"],
      AvailabilityZone: option.offering.zone,
      SubnetId: option.subnetId,
      ImageId: option.imageId,
      Priority: option.offering.capacityType === "spot" ? undefined : options.length,
    };
    byName.set(template.LaunchTemplateName, template);
    overrides.set(template, [...(overrides.get(template) ?? []), override]);
    options.push(option);
  }
  const [first] = options;
  return (
    first && { templates: [...overrides.keys()], fleet: fleetFor(request, site, first.offering, overrides), options }
  );
}

/** The same for every process. A change would let a new version of Tenon launch again for an old one's NodeClaim. */
export function clientToken(clusterName: string, claim: NodeClaimObject, attempt: number): string {
  return `tenon-${digestOf([clusterName, claimIdOf(claim)], 48)}-${attempt}`;
}
