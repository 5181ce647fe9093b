import type { InstanceTypeInfo } from "@aws-sdk/client-ec2";
import { messageOf } from "../../../runtime/log.ts";
import { type Aws, listAll } from "../api/client.ts";
import { digestOf } from "../digest.ts";
import type { Catalog, MachineType } from "./catalog.ts";
import { machineTypeOf } from "./describe-types.ts";
import { onDemandPrices, spotPrices } from "./prices.ts";

const CATALOG_PARTS = ["types", "zones", "on-demand prices", "spot prices"] as const;
export type CatalogPart = (typeof CATALOG_PARTS)[number];

export interface Refreshed {
  /** The same object where nothing changed. */
  readonly catalog: Catalog;
  /** Why a part is as it was. */
  readonly failures: ReadonlyMap<CatalogPart, string>;
}

/** GovCloud has no Price List API, and a VPC without a way out cannot reach it. */
export function reachableParts(region: string, isolated: boolean): CatalogPart[] {
  return CATALOG_PARTS.filter((part) => part !== "on-demand prices" || !(isolated || region.startsWith("us-gov-")));
}

async function describeTypes(aws: Aws): Promise<Map<string, InstanceTypeInfo>> {
  const infos = await listAll(aws, "ec2:DescribeInstanceTypes", { MaxResults: 100 }, (page) => page.InstanceTypes);
  return new Map(infos.map((info) => [info.InstanceType ?? "", info]));
}

async function zonesByType(aws: Aws): Promise<Map<string, string[]>> {
  const input = { LocationType: "availability-zone", MaxResults: 1000 } as const;
  const offerings = await listAll(
    aws,
    "ec2:DescribeInstanceTypeOfferings",
    input,
    (page) => page.InstanceTypeOfferings,
  );
  const zones = new Map<string, string[]>();
  for (const { InstanceType = "", Location = "" } of offerings) {
    zones.set(InstanceType, [...(zones.get(InstanceType) ?? []), Location].sort());
  }
  return zones;
}

/** `before` must be for this region. Each part that fails, or comes back empty, keeps what `before` says. */
export async function refreshCatalog(aws: Aws, before: Catalog, parts: readonly CatalogPart[]): Promise<Refreshed> {
  const failures = new Map<CatalogPart, string>();
  async function attempt<V>(
    part: CatalogPart,
    fetch: (aws: Aws) => Promise<Map<string, V>>,
  ): Promise<Map<string, V> | undefined> {
    if (!parts.includes(part)) return undefined;
    try {
      const found = await fetch(aws);
      if (found.size > 0) return found;
      failures.set(part, "AWS listed none");
    } catch (error) {
      failures.set(part, messageOf(error));
    }
    return undefined;
  }
  const [infos, zones, onDemand, spot] = await Promise.all([
    attempt("types", describeTypes),
    attempt("zones", zonesByType),
    attempt("on-demand prices", onDemandPrices),
    attempt("spot prices", spotPrices),
  ]);
  const known = new Map(before.types.map((type) => [type.name, type]));
  const types = [...(infos ?? known).keys()].sort().flatMap((name): MachineType[] => {
    const [old, info] = [known.get(name), infos?.get(name)];
    const facts = info ? machineTypeOf(info, old) : old;
    // Among real prices, an estimate from another region could pass for a bargain.
    const onDemandPrice =
      onDemand?.get(name) ?? (onDemand && before.pricesAreEstimates ? undefined : old?.onDemandPrice);
    if (!facts || !onDemandPrice) return [];
    const sold = {
      zones: zones ? (zones.get(name) ?? []) : old?.zones,
      spotPrices: spot ? (spot.get(name) ?? {}) : old?.spotPrices,
    };
    return [{ ...facts, onDemandPrice, ...sold }];
  });
  const today = new Date(aws.clock.nowMillis()).toISOString().slice(0, 10);
  const priced = onDemand && {
    pricesAsOf: today,
    pricesAreEstimates: undefined,
    source: "The EC2 and Price List APIs",
  };
  const catalog = { ...before, ...priced, types };
  const changed = types.length > 0 && digestOf(catalog, 32) !== digestOf(before, 32);
  return { catalog: changed ? catalog : before, failures };
}

/** With their IDs, for a saved catalog. A running controller reads those from its subnets. */
export async function describeZones(aws: Aws): Promise<Record<string, string>> {
  const { AvailabilityZones = [] } = await aws.call("ec2:DescribeAvailabilityZones", {});
  return Object.fromEntries(AvailabilityZones.map(({ ZoneName = "", ZoneId = "" }) => [ZoneName, ZoneId]).sort());
}
