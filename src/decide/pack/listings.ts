import { remember } from "../../model/memo.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { InstanceType } from "../../model/offering.ts";
import { allows, equalTo, type Labels, labelOf, type Requirement } from "../../model/requirements.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Settings } from "../../model/settings.ts";
import { choiceWeight } from "./cost.ts";

export interface Listing {
  readonly choice: Choice;
  readonly weight: number;
}

/** All that a NodePool's requirements allow it to buy. */
export interface PoolListings {
  readonly pool: NodePool;
  /** Lightest first; sold-out ones too. */
  readonly listings: readonly Listing[];
  /** The values of each label that types carry. */
  readonly typeValues: ReadonlyMap<string, ReadonlySet<string>>;
  readonly offeringKeys: ReadonlySet<string>;
  /** The pool's requirements on each label whose value the launch picks. */
  readonly choiceRules: ReadonlyMap<string, readonly Requirement[]>;
  /** Those of the `choiceRules` keys that the pool's author made up. */
  readonly customKeys: readonly string[];
}

const byPool = new WeakMap<NodePool, { nodeCostPerHour: number; listings: PoolListings }>();

export function listingsOf(pool: NodePool, settings: Settings): PoolListings {
  const known = byPool.get(pool);
  if (known?.nodeCostPerHour === settings.nodeCostPerHour) return known.listings;
  const listings = list(pool, settings);
  byPool.set(pool, { nodeCostPerHour: settings.nodeCostPerHour, listings });
  return listings;
}

export function choiceLabel({ instanceType, offering }: Choice, key: string): string | undefined {
  return labelOf(offering.labels, key) ?? labelOf(instanceType.labels, key);
}

interface LabelKeys {
  readonly typeValues: Map<string, Set<string>>;
  readonly offeringKeys: Set<string>;
  readonly choiceKeys: Set<string>;
}

const keysByTypes = new WeakMap<readonly InstanceType[], LabelKeys>();

function labelKeysOf(types: readonly InstanceType[]): LabelKeys {
  const keys: LabelKeys = { typeValues: new Map(), offeringKeys: new Set(), choiceKeys: new Set() };
  const offeringLabels = new Set<Labels>();
  for (const type of types) {
    for (const key in type.labels) remember(keys.typeValues, key, () => new Set()).add(type.labels[key] as string);
    for (const key in type.labelChoices) keys.choiceKeys.add(key);
    for (const offering of type.offerings) offeringLabels.add(offering.labels);
  }
  for (const labels of offeringLabels) for (const key in labels) keys.offeringKeys.add(key);
  return keys;
}

function list(pool: NodePool, settings: Settings): PoolListings {
  const { instanceTypes } = pool;
  const { typeValues, offeringKeys, choiceKeys } = remember(keysByTypes, instanceTypes, () =>
    labelKeysOf(instanceTypes),
  );
  const cloudSets = (key: string): boolean => typeValues.has(key) || offeringKeys.has(key) || choiceKeys.has(key);
  const isCustom = (key: string): boolean =>
    !cloudSets(key) && !pool.providerKeys.has(key) && labelOf(pool.labels, key) === undefined;
  // A template label on a key that the cloud sets narrows the types, as a requirement would.
  const rules = [...pool.requirements, ...equalTo(pool.labels).filter(({ key }) => cloudSets(key))];
  const customKeys = [...new Set(rules.map(({ key }) => key))].filter(isCustom);
  const choiceRules = new Map(
    [...choiceKeys, ...customKeys].map((key) => [key, rules.filter((rule) => rule.key === key)]),
  );
  const fixed = rules.filter(({ key }) => !choiceRules.has(key));
  const onTypes = fixed.filter(({ key }) => !offeringKeys.has(key));
  const onOfferings = fixed.filter(({ key }) => offeringKeys.has(key));

  const listings: Listing[] = [];
  for (const instanceType of instanceTypes) {
    const labelFor = (key: string): string | undefined =>
      labelOf(instanceType.labels, key) ?? labelOf(pool.labels, key);
    if (!onTypes.every((rule) => allows(rule, labelFor(rule.key)))) continue;
    for (const offering of instanceType.offerings) {
      const choice = { instanceType, offering };
      if (!onOfferings.every((rule) => allows(rule, choiceLabel(choice, rule.key)))) continue;
      listings.push({ choice, weight: choiceWeight(settings, choice) });
    }
  }
  listings.sort((a, b) => a.weight - b.weight);
  return { pool, listings, typeValues, offeringKeys, choiceRules, customKeys };
}
