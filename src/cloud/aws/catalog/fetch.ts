import { systemClock } from "../../../runtime/clock.ts";
import { messageOf, silentLog } from "../../../runtime/log.ts";
import { connect } from "../api/client.ts";
import { marketOf } from "../platform.ts";
import type { Catalog } from "./catalog.ts";
import { describeZones, reachableParts, refreshCatalog } from "./refresh.ts";

/** For a file that is to be trusted later: it fails where the controller would go on with what it had. */
export async function fetchCatalog(
  region: string,
  isolated: boolean,
): Promise<{ catalog: Catalog; warnings: string[] }> {
  const aws = connect({ region, clock: systemClock, log: silentLog, signal: new AbortController().signal });
  const parts = reachableParts(region, isolated);
  const { catalog, failures } = await refreshCatalog(aws, marketOf({ region }).catalog, parts);
  const warnings: string[] = [];
  for (const part of parts) {
    const failure = failures.get(part);
    if (failure && part !== "spot prices") throw new Error(`could not fetch the ${part} of ${region}: ${failure}`);
    if (failure) warnings.push(`Spot prices stay estimates: ${failure}`);
  }
  if (!parts.includes("on-demand prices"))
    warnings.push(`On-demand prices are those of us-east-1 on ${catalog.pricesAsOf}.`);
  const types = catalog.types.filter((type) => type.zones?.length);
  const ids = await describeZones(aws).catch((error): Record<string, string> => {
    warnings.push(`The catalog has no zone IDs: ${messageOf(error)}`);
    return {};
  });
  // Local Zones are sold at other prices, and are used only where a node class names them.
  const names = [...new Set(types.flatMap((type) => type.zones ?? []))].filter(
    (zone) => zone.length === region.length + 1,
  );
  return {
    catalog: { ...catalog, zones: Object.fromEntries(names.sort().map((name) => [name, ids[name] ?? ""])), types },
    warnings,
  };
}
