import type { Allowance, ClusterLimit } from "../../model/limit.ts";
import { NODE_POOL_LABEL } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import { equalTo, type Labels, type Selector, selects } from "../../model/requirements.ts";
import { amountOf, type Resources } from "../../model/resources.ts";
import type { Snapshot } from "../../model/snapshot.ts";

export interface AllowanceOptions {
  /** The launches replace nodes, so they may use the slots that are kept for that. */
  readonly replacement?: boolean;
  /** Nodes to leave out of the count, by name: only for launches that wait until these are gone. */
  readonly without?: ReadonlySet<string>;
}

/** A machine as limits see it. */
export interface Charge {
  readonly labels: Labels;
  readonly capacity: Resources;
}

const usageCache = new WeakMap<readonly Node[], Map<string, Resources>>();

/** What each limit still allows. Every machine counts until it is gone, also one that is being deleted. */
export function allowancesOf(snapshot: Snapshot, { replacement, without }: AllowanceOptions = {}): Allowance[] {
  const leftOut = without?.size ? snapshot.nodes.filter(({ name }) => without.has(name)) : [];
  const allowance = (given: Omit<Allowance, "remaining">): Allowance[] => {
    const names = Object.keys(given.limit);
    if (names.length === 0) return [];
    const used = usageOf(snapshot.nodes, given.selector, names);
    const freed = sumOver(leftOut, given.selector, names);
    const left = names.map((name) => [
      name,
      amountOf(given.limit, name) - amountOf(used, name) + amountOf(freed, name),
    ]);
    return [{ ...given, remaining: Object.fromEntries(left) }];
  };
  return [
    ...snapshot.clusterLimits.flatMap((limit) => {
      const nodes = limit.maxNodes - (replacement ? 0 : limit.replacementSlots);
      const all = { ...limit.resources, nodes };
      return allowance({
        reason: "ClusterLimit",
        source: limit.source,
        selector: [],
        limit: all,
        fix: fixFor(limit, replacement),
      });
    }),
    ...snapshot.capacityQuotas.flatMap(({ name, selector, limits }) => {
      const source = `CapacityQuota/${name}`;
      return allowance({
        reason: "CapacityQuota",
        source,
        selector,
        limit: limits,
        fix: `Raise spec.limits of ${source}.`,
      });
    }),
    ...snapshot.nodePools.flatMap(({ name, limits }) => {
      const source = `NodePool/${name}`;
      const selector = equalTo({ [NODE_POOL_LABEL]: name });
      return allowance({
        reason: "NodePoolLimit",
        source,
        selector,
        limit: limits,
        fix: `Raise spec.limits of ${source}.`,
      });
    }),
  ];
}

function fixFor({ source, unreadable, replacementSlots }: ClusterLimit, replacement: boolean | undefined): string {
  if (unreadable)
    return `The ClusterLimit in ${source} cannot be read, so nothing is launched. Correct it: ${unreadable}`;
  const kept =
    replacementSlots > 0 && !replacement
      ? ` (${replacementSlots} more ${replacementSlots === 1 ? "slot is" : "slots are"} kept for replacements)`
      : "";
  const where = source.startsWith("ClusterLimit/") ? source : `the ClusterLimit in ${source}`;
  return `Raise ${where}${kept}, or remove nodes.`;
}

/** The first allowance that has no room for the machine. */
export function exceededBy(allowances: readonly Allowance[], charge: Charge): Allowance | undefined {
  return allowances.find(
    ({ selector, remaining }) =>
      selects(selector, charge.labels) &&
      Object.entries(remaining).some(([name, left]) => chargeFor(charge, name) > Math.max(left, 0)),
  );
}

export function afterCharging(allowances: readonly Allowance[], charge: Charge): Allowance[] {
  return allowances.map((allowance) => {
    if (!selects(allowance.selector, charge.labels)) return allowance;
    const left = Object.entries(allowance.remaining).map(([name, amount]) => [name, amount - chargeFor(charge, name)]);
    return { ...allowance, remaining: Object.fromEntries(left) };
  });
}

function chargeFor({ capacity }: Charge, resource: string): number {
  return resource === "nodes" ? 1 : amountOf(capacity, resource);
}

function usageOf(nodes: readonly Node[], selector: Selector, names: readonly string[]): Resources {
  const known = usageCache.get(nodes) ?? new Map<string, Resources>();
  usageCache.set(nodes, known);
  const key = JSON.stringify([selector, names]);
  const used = known.get(key) ?? sumOver(nodes, selector, names);
  known.set(key, used);
  return used;
}

function sumOver(nodes: readonly Node[], selector: Selector, names: readonly string[]): Resources {
  const counted = nodes.filter(({ labels }) => selects(selector, labels));
  return Object.fromEntries(names.map((name) => [name, counted.reduce((sum, node) => sum + chargeFor(node, name), 0)]));
}
