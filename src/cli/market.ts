import { readCatalog } from "../cloud/aws/catalog/file.ts";
import { type Ec2PlatformOptions, marketOf, regionOfZone } from "../cloud/aws/platform.ts";
import { InputError } from "../manifests/input-error.ts";
import { ROSA } from "../openshift/rosa.ts";
import { groupBy } from "../report/text.ts";
import type { PlatformOptions } from "./options.ts";

function regionsOf(zones: readonly string[]): string[] {
  const regions = zones.flatMap((zone) => regionOfZone(zone) ?? []);
  const mostNamedFirst = groupBy(regions, (region) => region).sort((a, b) => b.length - a.length);
  return mostNamedFirst.map(([region]) => region);
}

/** The catalog, distribution, region and zones that the flags ask for. `named` are the zones that the input names. */
export function marketFor(
  options: PlatformOptions,
  named: readonly string[] = [],
  warnings: string[] = [],
): Ec2PlatformOptions {
  const catalog = options.catalog === undefined ? undefined : readCatalog(options.catalog);
  const [given, another] = regionsOf(options.zones ?? []);
  if (another) throw new InputError({ message: `--zones names both ${given} and ${another}: give one region's zones` });
  const found = regionsOf(named);
  const usual = marketOf({ catalog, region: given ?? found[0] });
  const { region } = usual;
  const others = found.filter((each) => each !== region);
  if (others.length > 0)
    warnings.push(`The plan is for ${region}, though the input names zones of ${others.join(", ")}.`);
  const asked = options.zones?.map((zone) => (zone.length === 1 ? region + zone : zone));
  const zones =
    asked ?? [...new Set([...usual.zones, ...named.filter((zone) => regionOfZone(zone) === region)])].sort();
  const { vmMemoryOverheadPercent: memoryOverheadShare, reservedEnis } = options;
  const distribution = options.profile === "rosa" ? ROSA : undefined;
  return { catalog, region, zones, memoryOverheadShare, reservedEnis, distribution };
}
