import type { Allowance } from "../../model/limit.ts";
import { remember } from "../../model/memo.ts";
import { selects } from "../../model/requirements.ts";
import { amountOf } from "../../model/resources.ts";
import type { Choice } from "../../model/schedule.ts";
import type { Site } from "./sites.ts";

/** One resource of an allowance, or the free instances of a reservation. */
export interface Budget {
  readonly allowance?: Allowance;
  readonly resource: string;
  left: number;
}

/** What a launch holds of each budget: the most that any of its choices would take. */
export type Charges = ReadonlyMap<Budget, number>;

export const NO_CHARGES: Charges = new Map();

export function limitedResources(allowances: readonly Allowance[]): string[] {
  const names = new Set(allowances.flatMap(({ remaining }) => Object.keys(remaining)));
  names.delete("nodes");
  return [...names].sort();
}

export function chargeOf({ resource }: Budget, { instanceType }: Choice): number {
  return resource === "nodes" ? 1 : amountOf(instanceType.capacity, resource);
}

/** What is left of the allowances and reservations while a plan is made. */
export class Ledger {
  readonly #bySite = new Map<Site, Budget[]>();
  readonly #limits: readonly (Budget & { readonly allowance: Allowance })[];

  constructor(allowances: readonly Allowance[], sites: readonly Site[]) {
    const limits = allowances.flatMap((allowance) =>
      Object.entries(allowance.remaining).map(([resource, left]) => ({ allowance, resource, left })),
    );
    this.#limits = limits;
    const reservations = new Map<string, Budget>();
    for (const site of sites) {
      const budgets: Budget[] = limits.filter(({ allowance }) => selects(allowance.selector, site.labels));
      const { reservation } = site.sample.offering;
      if (reservation) {
        const shared = remember(reservations, reservation.id, () => ({
          resource: "nodes",
          left: reservation.available,
        }));
        shared.left = Math.min(shared.left, reservation.available);
        budgets.push(shared);
      }
      this.#bySite.set(site, budgets);
    }
  }

  /** Runs `spend` under wider allowances from the same limits. */
  widenedTo(allowances: readonly Allowance[], spend: () => void): void {
    const extras = new Map<Budget, number>();
    for (const budget of this.#limits) {
      const { allowance, resource } = budget;
      const wider = allowances.find(({ source }) => source === allowance.source) ?? allowance;
      extras.set(budget, amountOf(wider.remaining, resource) - amountOf(allowance.remaining, resource));
    }
    this.exchange(extras, NO_CHARGES);
    spend();
    this.exchange(NO_CHARGES, extras);
  }

  budgetsOf(site: Site): readonly Budget[] {
    return this.#bySite.get(site) ?? [];
  }

  /** The first budget that cannot pay for a choice, given what the launch holds already. */
  shortfall(site: Site, choice: Choice, held: Charges = NO_CHARGES): Budget | undefined {
    for (const budget of this.budgetsOf(site)) {
      const extra = chargeOf(budget, choice) - (held.get(budget) ?? 0);
      if (extra > 0 && extra > budget.left) return budget;
    }
    return undefined;
  }

  affords(charges: Charges, held: Charges): boolean {
    return [...charges].every(([budget, amount]) => amount - (held.get(budget) ?? 0) <= Math.max(0, budget.left));
  }

  /** `charges`, raised to cover one more choice. */
  covering(charges: Charges, site: Site, choice: Choice): Charges {
    let raised = charges;
    for (const budget of this.budgetsOf(site)) {
      const charge = chargeOf(budget, choice);
      if (charge > (raised.get(budget) ?? 0)) raised = new Map(raised).set(budget, charge);
    }
    return raised;
  }

  /** Gives `before` back and takes `after`. */
  exchange(before: Charges, after: Charges): void {
    for (const [budget, amount] of before) budget.left += amount;
    for (const [budget, amount] of after) budget.left -= amount;
  }
}
