import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import type { InstanceType } from "../../model/offering.ts";
import { type Sizing, sizerFor } from "./allocatable.ts";
import { type Catalog, familyOf, type MachineType, sizeOf } from "./catalog/catalog.ts";
import { diskCostPerHour, ebsAttachLimit } from "./disks.ts";
import { disksOf, type ImageFamily, imageFamilyOf } from "./family.ts";
import { imageFor } from "./image-choice.ts";
import { LABELS } from "./names.ts";
import { offererFor, withReservations, type Zone } from "./offerings.ts";
import type { ImageStatus, Spec } from "./spec.ts";
import { TENANCY_CHOICE, typeLabels } from "./type-labels.ts";

const EBS_DRIVER = "ebs.csi.aws.com";
/** More than the distinct node classes of any real cluster. */
const CACHED_LISTS = 128;

export interface PlacementGroup {
  readonly id: string;
  readonly strategy: string;
}

/** What is known beside the node class. */
export interface Market {
  readonly catalog: Catalog;
  /** For a class whose status names no subnet. */
  readonly zones: readonly string[];
  /** Free places by reservation id, where they are known better than the status knows them. */
  readonly reservationRoom?: (id: string) => number | undefined;
  readonly placementGroup?: PlacementGroup;
}

/** All that a list of types depends on, but for the catalog and reservations. Its JSON keys the cache. */
interface Recipe {
  readonly spec: Spec;
  readonly zones: readonly Zone[];
  /** Without ids: a new release of the same images changes no type. */
  readonly images: readonly ImageStatus[];
  readonly placementGroup?: PlacementGroup;
}

function recipeOf(nodeClass: Ec2NodeClassObject, { catalog, zones, placementGroup }: Market): Recipe {
  const { subnets = [], amis = [] } = nodeClass.status ?? {};
  const names = [...new Set(subnets.length > 0 ? subnets.map((subnet) => subnet.zone) : zones)].sort();
  const idOf = (name: string): string | undefined =>
    subnets.find((subnet) => subnet.zone === name && subnet.zoneID)?.zoneID ?? catalog.zones?.[name];
  const suited = [...new Set(amis.map((image) => JSON.stringify(image.requirements)))].sort();
  const { spec } = nodeClass;
  const { blockDeviceMappings, instanceStorePolicy, kubelet, networkInterfaces } = spec;
  const { connectionTracking, cpuOptions, ipPrefixCount } = spec;
  return {
    spec: {
      amiFamily: imageFamilyOf(spec).name as Spec["amiFamily"],
      ...{ blockDeviceMappings, instanceStorePolicy, kubelet, networkInterfaces },
      ...{ connectionTracking, cpuOptions, ipPrefixCount },
    },
    zones: names.map((name) => ({ name, id: idOf(name) })),
    images: suited.map((requirements) => ({ id: "", requirements: JSON.parse(requirements) })),
    placementGroup,
  };
}

function hasInterfacesFor(type: MachineType, { networkInterfaces = [], ipPrefixCount = 0 }: Spec): boolean {
  if (ipPrefixCount > 0 && (type.hypervisor === "xen" || ipPrefixCount >= type.ipv4PerEni)) return false;
  const cards = type.networkCards ?? Math.max(type.efas ?? 1, 1);
  const efas = networkInterfaces.filter((each) => each.interfaceType === "efa-only").length;
  const fit = networkInterfaces.every((each) => each.networkCardIndex < cards && each.deviceIndex < type.maxEnis);
  return fit && efas <= (type.efas ?? 0);
}

function canBoot(type: MachineType, family: ImageFamily, { spec, placementGroup }: Recipe): boolean {
  if (family.windowsBuild && type.arch !== "amd64") return false;
  if (family.name === "AL2023" && familyOf(type.name) === "a1") return false;
  if (spec.connectionTracking && type.hypervisor !== "nitro") return false;
  if (spec.cpuOptions?.nestedVirtualization === "enabled") {
    if (!(type.nestedVirtualization ?? /^[cmr]8i(-flex)?\.(?!metal)/.test(type.name))) return false;
  }
  if (placementGroup && type.placementStrategies?.includes(placementGroup.strategy) === false) return false;
  return hasInterfacesFor(type, spec);
}

function buildTypes(recipe: Recipe, catalog: Catalog, sizing: Sizing): InstanceType[] {
  const { spec, zones, images, placementGroup } = recipe;
  const family = imageFamilyOf(spec);
  const size = sizerFor(spec, sizing);
  const offer = offererFor(zones, catalog.pricesAreEstimates ?? false, family.windowsBuild !== undefined);
  const diskCost = diskCostPerHour(spec);
  const ownVolumes = disksOf(spec).length;
  return catalog.types.flatMap((type): InstanceType[] => {
    if (!canBoot(type, family, recipe)) return [];
    const labels = typeLabels(type, family, catalog.region);
    if (placementGroup) labels[LABELS.placementGroupId] = placementGroup.id;
    const offerings = offer(type);
    if (offerings.length === 0 || (images.length > 0 && !imageFor(images, labels))) return [];
    const { capacity, allocatable } = size(type);
    return [
      {
        name: type.name,
        family: familyOf(type.name),
        labels,
        labelChoices: TENANCY_CHOICE,
        capacity,
        allocatable,
        attachLimits: { [EBS_DRIVER]: ebsAttachLimit(type, ownVolumes) },
        diskCostPerHour: diskCost,
        special: sizeOf(type.name).startsWith("metal") || Boolean(type.gpuName ?? type.acceleratorName),
        offerings,
      },
    ];
  });
}

type Lists = Map<string, readonly InstanceType[]>;

/** Keeps the lists that were used last. */
function remembered(lists: Lists, key: string, make: () => readonly InstanceType[]): readonly InstanceType[] {
  const list = lists.get(key) ?? make();
  lists.delete(key);
  lists.set(key, list);
  for (const oldest of lists.keys()) if (lists.size > CACHED_LISTS) lists.delete(oldest);
  return list;
}

export type InstanceTypeSource = (nodeClass: Ec2NodeClassObject, market: Market) => readonly InstanceType[];

/** Gives the same array while nothing in it would differ, and the same types but for those whose reservation changed. */
export function instanceTypeSource(sizing: Sizing): InstanceTypeSource {
  const byCatalog = new WeakMap<Catalog, Lists>();
  const byPlainList = new WeakMap<readonly InstanceType[], Lists>();
  return (nodeClass: Ec2NodeClassObject, market: Market): readonly InstanceType[] => {
    const recipe = recipeOf(nodeClass, market);
    const lists = byCatalog.get(market.catalog) ?? new Map();
    byCatalog.set(market.catalog, lists);
    const plain = remembered(lists, JSON.stringify(recipe), () => buildTypes(recipe, market.catalog, sizing));
    const reservations = (nodeClass.status?.capacityReservations ?? []).map((each) => ({
      ...each,
      availableInstanceCount: undefined,
      room: market.reservationRoom?.(each.id) ?? each.availableInstanceCount ?? 0,
    }));
    if (reservations.length === 0) return plain;
    const reserved = byPlainList.get(plain) ?? new Map();
    byPlainList.set(plain, reserved);
    return remembered(reserved, JSON.stringify(reservations), () =>
      plain.map((type) => withReservations(type, reservations)),
    );
  };
}
