import { remember } from "../../model/memo.ts";
import { matchesTerm } from "../fit/node-affinity.ts";
import type { Board } from "./board.ts";
import { topologyRoom } from "./checks.ts";
import { purchaseAs, spannedRules } from "./choices.ts";
import { type Demand, isWaiting } from "./demand.ts";
import type { NodeRules } from "./node-rules.ts";
import type { Bid } from "./pack.ts";
import type { Site } from "./sites.ts";
import { fitsIn } from "./vector.ts";

/** Sites that compete on price alone. A later tier gets only the pods that the earlier ones could not take. */
export interface Tier {
  readonly sites: readonly Site[];
  /** How many of a pod's node affinity terms count. Karpenter's users list them in order of preference. */
  readonly terms: number;
  readonly keepsMinValues: boolean;
}

function isReserved(site: Site): boolean {
  return site.sample.offering.capacityType === "reserved";
}

/** By node affinity term, then by NodePool weight, then reserved capacity before the rest. */
export function tiersOf(board: Board, demands: readonly Demand[]): Tier[] {
  const open = board.sites.filter((site) => site.pool.replicas === undefined && site.offers.length > 0);
  const weights = [...new Set(open.map((site) => site.pool.weight))].sort((a, b) => b - a);
  const mostTerms = demands.reduce((most, { sample }) => Math.max(most, sample.shape.nodeTerms?.length ?? 1), 1);
  const mayLower = board.snapshot.settings.minValuesPolicy === "BestEffort";
  const tiers: Tier[] = [];
  for (let terms = 1; terms <= mostTerms; terms++) {
    for (const weight of weights) {
      const sites = open.filter((site) => site.pool.weight === weight);
      tiers.push({ sites: sites.filter(isReserved), terms, keepsMinValues: true });
      tiers.push({ sites: sites.filter((site) => !isReserved(site)), terms, keepsMinValues: true });
      if (mayLower)
        tiers.push({ sites: sites.filter((site) => spannedRules(site).length > 0), terms, keepsMinValues: false });
    }
  }
  return tiers.filter(({ sites }) => sites.length > 0);
}

/** Whether a node could be bought at a site for one pod of a class, the pods around it aside. */
function holdsOne(board: Board, site: Site, demand: Demand, keepsMinValues: boolean): boolean {
  const offer = site.frontier.find(
    ({ room, choice }) => fitsIn(demand.requests, room) && !board.ledger.shortfall(site, choice),
  );
  if (!offer) return false;
  const bin = board.draft(site, offer, keepsMinValues);
  board.place(bin, demand, 1);
  const purchase = purchaseAs(board, bin, offer);
  board.place(bin, demand, -1);
  return purchase !== undefined;
}

/** Whether some tier could launch a node for one pod of a class now. */
export function canLaunchFor(board: Board, tiers: readonly Tier[], demand: Demand): boolean {
  const canUse = (site: Site, keepsMinValues: boolean): boolean =>
    board.sitesFor(demand).has(site) &&
    topologyRoom(demand.constraints, { host: site, residents: site.daemons, cells: new Map() }, 1) > 0 &&
    holdsOne(board, site, demand, keepsMinValues);
  return tiers.some(({ sites, keepsMinValues }) => sites.some((site) => canUse(site, keepsMinValues)));
}

/** The waiting classes that can use a tier. Those with the same sites share one set. */
export function bidsIn(board: Board, tier: Tier, demands: readonly Demand[]): Bid[] {
  const sets = new Map<string, ReadonlySet<Site>>();
  const setOf = (keep: (site: Site) => boolean): ReadonlySet<Site> => {
    const kept = tier.sites.map(keep);
    return remember(sets, kept.map(Number).join(""), () => new Set(tier.sites.filter((_, at) => kept[at])));
  };
  const narrowing = new Set(tier.keepsMinValues ? tier.sites.filter((site) => spannedRules(site).length > 0) : []);
  const byRules = new Map<NodeRules, ReadonlySet<Site>>();
  return demands.filter(isWaiting).flatMap((demand) => {
    const terms = demand.sample.shape.nodeTerms?.slice(0, tier.terms);
    const suited = remember(byRules, demand.rules, () =>
      setOf((site) => board.sitesFor(demand).has(site) && (terms?.some((term) => matchesTerm(term, site)) ?? true)),
    );
    const sites =
      narrowing.size === 0
        ? suited
        : setOf((site) => suited.has(site) && (!narrowing.has(site) || holdsOne(board, site, demand, true)));
    return sites.size > 0 ? [{ demand, sites }] : [];
  });
}
