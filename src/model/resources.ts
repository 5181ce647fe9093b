import type { Quantity, ResourceList } from "../api/core/meta.ts";
import { scaledQuantity } from "../api/quantity.ts";
import { remember } from "./memo.ts";

/** Whole numbers: `cpu` in millicores, memory, storage and huge pages in bytes, the rest as counts. Absent means 0. */
export type Resources = Readonly<Record<string, number>>;

const BINARY_UNITS = ["Ti", "Gi", "Mi", "Ki"] as const;

export function amountOf(resources: Resources, name: string): number {
  const amount = resources[name];
  return typeof amount === "number" ? amount : 0;
}

export function parseAmount(name: string, quantity: Quantity): number {
  const amount = scaledQuantity(quantity, name === "cpu" ? 3 : 0);
  if (amount === undefined) throw new RangeError(`${name}: ${JSON.stringify(quantity)} is not a quantity`);
  return amount;
}

export function parseResources(list: ResourceList | undefined): Resources {
  const resources: Record<string, number> = {};
  for (const [name, quantity] of Object.entries(list ?? {})) resources[name] = parseAmount(name, quantity);
  return resources;
}

const parsedLists = new WeakMap<ResourceList, Resources>();

/** As `parseResources`, for a list that many versions of an object share, or that is read again and again. */
export function resourcesIn(list: ResourceList | undefined): Resources {
  return list ? remember(parsedLists, list, () => parseResources(list)) : {};
}

function isMeasuredInBytes(name: string): boolean {
  return name === "memory" || name === "ephemeral-storage" || name.startsWith("hugepages-");
}

/** The exact quantity, in the largest unit that needs no fraction. */
export function formatAmount(name: string, amount: number): string {
  if (name === "cpu") return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
  if (amount !== 0 && isMeasuredInBytes(name)) {
    for (const [index, unit] of BINARY_UNITS.entries()) {
      const size = 1024 ** (BINARY_UNITS.length - index);
      if (amount % size === 0) return `${amount / size}${unit}`;
    }
  }
  return String(amount);
}

export function formatResources(resources: Resources): Record<string, string> {
  return Object.fromEntries(Object.entries(resources).map(([name, amount]) => [name, formatAmount(name, amount)]));
}

export function sumResources(all: Iterable<Resources>): Resources {
  const total: Record<string, number> = {};
  for (const each of all) for (const name in each) total[name] = amountOf(total, name) + amountOf(each, name);
  return total;
}

export function subtractResources(from: Resources, taken: Resources): Resources {
  const left: Record<string, number> = { ...from };
  for (const name in taken) left[name] = amountOf(left, name) - amountOf(taken, name);
  return left;
}

export function maxResources(a: Resources, b: Resources): Resources {
  const most: Record<string, number> = { ...a };
  for (const name in b) most[name] = Math.max(amountOf(most, name), amountOf(b, name));
  return most;
}

export function minResources(a: Resources, b: Resources): Resources {
  return Object.fromEntries(Object.entries(a).map(([name, amount]) => [name, Math.min(amount, amountOf(b, name))]));
}
