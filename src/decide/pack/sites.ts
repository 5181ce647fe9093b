import { remember, rememberFew } from "../../model/memo.ts";
import { HOSTNAME_LABEL, INITIALIZED_LABEL, REGISTERED_LABEL } from "../../model/names.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { InstanceType } from "../../model/offering.ts";
import type { DaemonSet, Pod, PodShape } from "../../model/pod.ts";
import { allows, describeRequirement, type Labels, labelOf, type Requirement } from "../../model/requirements.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { daemonSetsOn } from "../fit/daemons.ts";
import type { Host } from "../fit/host.ts";
import { type Interests, labelChoicesOf } from "./label-choices.ts";
import { choiceLabel, type Listing, listingsOf, type PoolListings } from "./listings.ts";
import { type Shelf, shelfOf } from "./shelf.ts";
import type { Dimensions } from "./vector.ts";

/**
 * The offers of one NodePool that no rule of the problem can tell apart, other than by their size. Every rule on
 * labels is judged once for a site, on the labels of its first listing, and not for each of thousands of offerings.
 */
export interface Site extends Host, Shelf {
  readonly pool: NodePool;
  readonly chosenLabels: Labels;
  readonly daemonSets: readonly DaemonSet[];
  readonly daemons: readonly Pod[];
  /** Sold-out ones too. Never empty. */
  readonly listings: readonly Listing[];
  /** The first listing's. Capacity type and reservation are the same throughout a site. */
  readonly sample: Choice;
}

/** A label's value or, for a label with many values, the outcome of one requirement on it. */
interface Feature {
  readonly key: string;
  readonly test?: Requirement;
}

interface Group {
  readonly listings: Listing[];
  readonly shelves: Map<string, Shelf>;
}

interface PoolCache {
  readonly daemonSets: readonly DaemonSet[];
  readonly groups: Map<string, Group[]>;
  readonly sites: Map<string, Site[]>;
}

/** Splitting by value serves many problems from one cache entry, but only pays for labels with few values. */
const FEW_VALUES = 4;
const JOINED: Labels = { [HOSTNAME_LABEL]: "(a new node)", [REGISTERED_LABEL]: "true", [INITIALIZED_LABEL]: "true" };

const caches = new WeakMap<PoolListings, PoolCache>();

export function nodeRequirementsOf(shape: PodShape): Requirement[] {
  return [...shape.nodeSelector, ...(shape.nodeTerms ?? []).flatMap((term) => term.labels)];
}

export function launchLabels(pool: NodePool, { instanceType, offering }: Choice, chosenLabels: Labels): Labels {
  return { ...pool.labels, ...instanceType.labels, ...offering.labels, ...chosenLabels };
}

function featuresOf(listings: PoolListings, requirements: Requirement[], keys: Iterable<string>): Map<string, Feature> {
  const { typeValues, offeringKeys } = listings;
  const features = new Map<string, Feature>();
  for (const key of keys) if (offeringKeys.has(key) || typeValues.has(key)) features.set(key, { key });
  for (const test of requirements) {
    const { key } = test;
    const values = offeringKeys.has(key) ? 1 : (typeValues.get(key)?.size ?? 0);
    if (values > FEW_VALUES) features.set(describeRequirement(test), { key, test });
    else if (values > 0) features.set(key, { key });
  }
  return features;
}

function groupBy(listings: PoolListings, features: readonly Feature[]): Group[] {
  const read = ({ test }: Feature, value: string | undefined): unknown => (test ? allows(test, value) : value);
  const onOfferings = features.filter(({ key }) => listings.offeringKeys.has(key));
  const onTypes = features.filter(({ key }) => !listings.offeringKeys.has(key));
  const ofType = new Map<InstanceType, Map<string, Group>>();
  const byTypeFeatures = new Map<string, Map<string, Group>>();
  const groups: Group[] = [];
  for (const listing of listings.listings) {
    const { instanceType: type, offering } = listing.choice;
    const alike = remember(ofType, type, () => {
      const values = onTypes.map((feature) => read(feature, labelOf(type.labels, feature.key)));
      return remember(byTypeFeatures, JSON.stringify([values, type.labelChoices]), () => new Map());
    });
    let key: string = offering.reservation ? `reservation ${offering.reservation.id}` : offering.capacityType;
    for (const feature of onOfferings) key += `,${read(feature, choiceLabel(listing.choice, feature.key))}`;
    const group = remember(alike, key, () => ({ listings: [], shelves: new Map() }));
    if (group.listings.push(listing) === 1) groups.push(group);
  }
  return groups;
}

function cacheOf(listings: PoolListings, daemonSets: readonly DaemonSet[]): PoolCache {
  const known = caches.get(listings);
  const isSame = known?.daemonSets.length === daemonSets.length;
  if (known && isSame && daemonSets.every((each, at) => each === known.daemonSets[at])) return known;
  const cache = { daemonSets, groups: new Map(), sites: new Map() };
  caches.set(listings, cache);
  return cache;
}

/** `limited` names the resources that limits count. */
export function sitesOf(
  snapshot: Snapshot,
  pool: NodePool,
  interests: Interests,
  dimensions: Dimensions,
  limited: readonly string[],
): readonly Site[] {
  const listings = listingsOf(pool, snapshot.settings);
  const cache = cacheOf(listings, snapshot.daemonSets);
  const requirements = interests.selectors.flat();
  const features = featuresOf(listings, requirements, interests.topologyKeys);
  const isChoice = (key: string): boolean => listings.choiceRules.has(key);
  const featureKey = [...features.keys()].sort().join(";");
  const shelfKey = JSON.stringify([dimensions, limited]);
  const choiceKey = JSON.stringify([
    interests.selectors.map((selector) => selector.filter(({ key }) => isChoice(key))).filter((rules) => rules.length),
    [...interests.topologyKeys].filter(isChoice),
  ]);

  const split = (): Group[] => {
    const ofDaemons = snapshot.daemonSets.flatMap(({ pod }) => nodeRequirementsOf(pod.shape));
    return groupBy(listings, [...new Map([...features, ...featuresOf(listings, ofDaemons, [])]).values()]);
  };
  const sitesIn = (group: Group): Site[] => {
    const sample = (group.listings[0] as Listing).choice;
    return labelChoicesOf(listings, sample.instanceType, interests).map((chosenLabels) => {
      const host = { labels: { ...launchLabels(pool, sample, chosenLabels), ...JOINED }, taints: pool.taints };
      const daemonSets = daemonSetsOn(snapshot.daemonSets, host);
      const daemons = daemonSets.map(({ pod }) => pod);
      const shelf = rememberFew(group.shelves, shelfKey + daemonSets.map(({ id }) => id).join(), () =>
        shelfOf(group.listings, daemons, dimensions, limited),
      );
      return { ...host, ...shelf, pool, chosenLabels, daemonSets, daemons, listings: group.listings, sample };
    });
  };
  return rememberFew(cache.sites, featureKey + shelfKey + choiceKey, () =>
    rememberFew(cache.groups, featureKey, split).flatMap(sitesIn),
  );
}
