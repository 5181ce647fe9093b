import { conditionOf } from "../../api/core/meta.ts";
import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { ARCH_LABEL } from "../../api/names.ts";
import type { NodeClaimObject } from "../../api/node-claim.ts";
import type { Platform } from "../../snapshot/platform.ts";
import type { Sizing } from "./allocatable.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { embeddedCatalog } from "./catalog/embedded.ts";
import { EKS } from "./distribution.ts";
import { imageFor } from "./image-choice.ts";
import { instanceTypeSource, type Market } from "./instance-types.ts";
import { LABELS, PROVIDER_KEYS } from "./names.ts";
import { hashNodeClass } from "./node-class-hash.ts";

export interface Ec2PlatformOptions extends Partial<Sizing> {
  /** The embedded one by default. */
  readonly catalog?: Catalog;
  /** By default that of the first zone, else the catalog's. */
  readonly region?: string;
  /** For classes whose status names no subnet. By default the catalog's, else the region's `a`, `b` and `c`. */
  readonly zones?: readonly string[];
}

/** Also for Local Zones, such as `us-west-2-lax-1a`. */
export function regionOfZone(zone: string): string | undefined {
  return /^[a-z]{2,4}(-[a-z]+)+-\d+/.exec(zone)?.[0];
}

export function sizingOf(options: Partial<Sizing>): Sizing {
  const { distribution = EKS, memoryOverheadShare = 0.075, reservedEnis = 0 } = options;
  return { distribution, memoryOverheadShare, reservedEnis };
}

/** Another region's zones and spot prices say nothing of this one. Its on-demand prices serve as estimates. */
function borrowedFor(region: string, { zones: _zones, ...catalog }: Catalog): Catalog {
  const types = catalog.types.map((type) => ({ ...type, zones: undefined, spotPrices: undefined }));
  return { ...catalog, region, pricesAreEstimates: true, types };
}

export function marketOf(options: Ec2PlatformOptions): Market & { readonly region: string } {
  const given = options.catalog ?? embeddedCatalog();
  const region = options.region ?? regionOfZone(options.zones?.[0] ?? "") ?? given.region;
  const catalog = region === given.region ? given : borrowedFor(region, given);
  const usualZones = catalog.zones ? Object.keys(catalog.zones) : ["a", "b", "c"].map((letter) => region + letter);
  return { catalog, region, zones: options.zones?.length ? options.zones : usualZones };
}

function imageDrift({ metadata, status }: NodeClaimObject, nodeClass: Ec2NodeClassObject): string | undefined {
  const { amis = [], conditions } = nodeClass.status ?? {};
  const labels = metadata.labels ?? {};
  if (!status?.imageID || amis.length === 0 || !labels[ARCH_LABEL]) return undefined;
  if ((conditionOf(conditions, "AMIsReady")?.status ?? "True") !== "True") return undefined;
  // Without its type's labels, a node with a GPU would pass for one without.
  if (!labels[LABELS.family]) return amis.some((image) => image.id === status.imageID) ? undefined : "AMIDrift";
  return imageFor(amis, labels)?.id === status.imageID ? undefined : "AMIDrift";
}

/** EC2 as a catalog describes it. It makes no call to AWS, and loads no SDK. */
export function ec2Platform(options: Ec2PlatformOptions = {}): Platform {
  const sizing = sizingOf(options);
  const { distribution } = sizing;
  const market = marketOf(options);
  const typesOf = instanceTypeSource(sizing);
  // Every snapshot asks again, and here neither the market nor a class's object ever changes.
  const known = new WeakMap<Ec2NodeClassObject, ReturnType<typeof typesOf>>();
  return {
    instanceTypes(nodeClass: Ec2NodeClassObject): ReturnType<typeof typesOf> {
      const types = known.get(nodeClass) ?? typesOf(nodeClass, market);
      known.set(nodeClass, types);
      return types;
    },
    nodeClassHash: (nodeClass: Ec2NodeClassObject) => hashNodeClass(nodeClass.spec, distribution),
    defaultNodeClass: distribution.defaultNodeClass,
    providerKeys: PROVIDER_KEYS,
    poolRequirements: distribution.poolRequirements,
    podRequirements: distribution.podRequirements,
    drift: imageDrift,
  };
}
