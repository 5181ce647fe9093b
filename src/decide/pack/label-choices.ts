import type { InstanceType } from "../../model/offering.ts";
import { allows, type Labels, labelOf, type Requirement, type Selector } from "../../model/requirements.ts";
import type { PoolListings } from "./listings.ts";

/** What a problem's pods and limits read of a node's labels. */
export interface Interests {
  /** Each is one way for some pod to be satisfied, or a limit's selector. */
  readonly selectors: readonly Selector[];
  readonly topologyKeys: ReadonlySet<string>;
}

type Value = string | undefined;

/** For a label that has to exist while nothing names a value. */
const ANY_VALUE = "any";
/** Beyond this, only the combinations that some pod asks for are offered. */
const MOST_COMBINATIONS = 32;

function valuesNamedBy({ operator, values }: Requirement): string[] {
  if (operator === "In") return [...values];
  if (operator === "DoesNotExist") return [];
  if (operator === "Exists" || operator === "NotIn") return [ANY_VALUE];
  const step = operator === "Gt" ? 1 : operator === "Lt" ? -1 : 0;
  const nearest = Number(values[0]) + step;
  return nearest >= 0 ? [String(nearest)] : [];
}

/** The values worth telling apart for one key, the default first. */
function candidatesFor(key: string, listings: PoolListings, type: InstanceType, interests: Interests): Value[] {
  const rules = listings.choiceRules.get(key) ?? [];
  const asked = interests.selectors.flatMap((selector) => selector.filter((rule) => rule.key === key));
  const own = listings.customKeys.includes(key)
    ? [undefined, ...[...rules, ...asked].flatMap(valuesNamedBy)]
    : (type.labelChoices?.[key] ?? [labelOf(type.labels, key)]);
  const allowed = [...new Set(own)].filter((value) => rules.every((rule) => allows(rule, value)));
  return asked.length > 0 || interests.topologyKeys.has(key) ? allowed : allowed.slice(0, 1);
}

function combinations(candidates: readonly (readonly [string, readonly Value[]])[]): Labels[] {
  return candidates.reduce<Labels[]>(
    (all, [key, values]) =>
      all.flatMap((labels) => values.map((value) => (value === undefined ? labels : { ...labels, [key]: value }))),
    [{}],
  );
}

/** The ways to settle the labels that a NodePool or a type leaves open. None where its requirements allow no value. */
export function labelChoicesOf(listings: PoolListings, type: InstanceType, interests: Interests): Labels[] {
  const candidates = [...listings.choiceRules.keys()].map(
    (key) => [key, candidatesFor(key, listings, type, interests)] as const,
  );
  if (candidates.reduce((count, [, values]) => count * values.length, 1) <= MOST_COMBINATIONS) {
    return combinations(candidates);
  }
  const asked = [[], ...interests.selectors].flatMap((selector: Selector) =>
    combinations(
      candidates.map(([key, values]) => {
        const fitting = values.filter((value) => selector.every((rule) => rule.key !== key || allows(rule, value)));
        return [key, interests.topologyKeys.has(key) ? fitting : fitting.slice(0, 1)];
      }),
    ),
  );
  return [...new Map(asked.map((labels) => [JSON.stringify(labels), labels])).values()];
}
