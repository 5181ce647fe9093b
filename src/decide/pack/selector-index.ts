import { remember } from "../../model/memo.ts";
import type { Labels, Requirement, Selector } from "../../model/requirements.ts";

/** The requirement by which a selector's matches can be looked up, if it has one. */
export function indexedRequirement(selector: Selector | undefined): Requirement | undefined {
  return selector?.find(({ operator }) => operator === "In");
}

/** Finds, among many selectors, the few that may select a pod. */
export class SelectorIndex<Item> {
  readonly #byLabel = new Map<string, Map<string, Item[]>>();
  readonly #others: Item[] = [];

  add(selector: Selector | undefined, item: Item): void {
    if (!selector) return;
    const indexed = indexedRequirement(selector);
    if (!indexed) {
      this.#others.push(item);
      return;
    }
    const byValue = remember(this.#byLabel, indexed.key, () => new Map<string, Item[]>());
    for (const value of new Set(indexed.values)) remember(byValue, value, () => []).push(item);
  }

  candidates(labels: Labels): Item[] {
    const found = [...this.#others];
    for (const [key, byValue] of this.#byLabel) found.push(...(byValue.get(labels[key] as string) ?? []));
    return found;
  }
}
