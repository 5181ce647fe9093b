import type { Filter } from "@aws-sdk/client-ec2";
import type { StringMap } from "../../../api/core/meta.ts";
import { filter } from "../tags.ts";

export function tagFilters(tags: StringMap | undefined): Filter[] {
  return Object.entries(tags ?? {}).map(([key, value]) =>
    value === "*" ? filter("tag-key", key) : filter(`tag:${key}`, value),
  );
}

export function optionalFilter(name: string, value: string | undefined): Filter[] {
  return value ? [filter(name, value)] : [];
}

/** What any one term finds, each thing once and in the order of the ids. */
export async function findAny<Term, Found>(
  terms: readonly Term[] | undefined,
  find: (term: Term) => Promise<Found[]>,
  idOf: (found: Found) => string | undefined,
): Promise<Found[]> {
  const found = (await Promise.all((terms ?? []).map(find))).flat();
  const byId = new Map(found.map((each) => [idOf(each) ?? "", each]));
  return [...byId].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each);
}
