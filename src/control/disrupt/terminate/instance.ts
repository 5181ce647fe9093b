import { millisOf } from "../../../api/core/meta.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../../../api/node-claim.ts";
import type { Cloud, Instance } from "../../../cloud/cloud.ts";
import { formatResources } from "../../../model/resources.ts";
import { typeInAnyPool } from "../../../snapshot/supply.ts";
import { refusalOf } from "../../claim/conditions.ts";
import type { Context } from "../../context.ts";
import { update } from "../../writes.ts";

/** How long a launch that was under way at the deletion may take to show in a listing. */
const LAUNCH_SHOWS_WITHIN_MILLIS = 120_000;
const LISTING_LASTS_MILLIS = 5000;

interface Listing {
  readonly atMillis: number;
  readonly instances: Promise<Instance[]>;
}

const listings = new WeakMap<Cloud, Listing>();

/** One listing serves all the NodeClaims of a burst that failed. */
function recentListing({ cloud, clock }: Context): Listing {
  const last = listings.get(cloud);
  if (last && clock.nowMillis() < last.atMillis + LISTING_LASTS_MILLIS) return last;
  const listing = { atMillis: clock.nowMillis(), instances: cloud.list() };
  listings.set(cloud, listing);
  listing.instances.catch(() => listings.delete(cloud));
  return listing;
}

/**
 * Looks for the instance of a deleted NodeClaim that holds no provider ID: the launch may be in flight, or its reply
 * may have been lost. `Unknown` until a listing is late enough to be believed.
 */
export async function findUnrecordedInstance(
  context: Context,
  claim: NodeClaimObject,
): Promise<Instance | "None" | "Unknown"> {
  const { atMillis, instances } = recentListing(context);
  const found = (await instances).find(({ claimName }) => claimName === claim.metadata.name);
  if (found) return found;
  if (refusalOf(claim)) return "None";
  const deletedAt = millisOf(claim.metadata.deletionTimestamp) ?? atMillis;
  return atMillis >= deletedAt + LAUNCH_SHOWS_WITHIN_MILLIS ? "None" : "Unknown";
}

/** With its capacity, since it counts toward the limits until it is gone. */
export function recordInstance(
  context: Context,
  claim: NodeClaimObject,
  { providerId, instanceType }: Instance,
): Promise<NodeClaimObject | undefined> {
  const type = typeInAnyPool(context.view.setup().nodePools, instanceType);
  const status = { providerID: providerId, ...(type && { capacity: formatResources(type.capacity) }) };
  return update(context, NODE_CLAIMS, claim, () => ({ status }), "status");
}
