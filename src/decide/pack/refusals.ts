import { remember } from "../../model/memo.ts";
import type { NodePool } from "../../model/node-pool.ts";
import type { Pod } from "../../model/pod.ts";
import { describeRequirement, type Requirement } from "../../model/requirements.ts";
import { formatAmount, formatResources } from "../../model/resources.ts";
import type { Refusal } from "../../model/schedule.ts";
import { describeTaint } from "../../model/taints.ts";
import { hostPortMisfit } from "../fit/host-ports.ts";
import { describeMisfit, describeUnmet, type Misfit } from "../fit/misfit.ts";
import type { Board } from "./board.ts";
import type { Budget } from "./budget.ts";
import { type Check, talliesOf, topologyRoom } from "./checks.ts";
import { supportFor } from "./choices.ts";
import type { Demand } from "./demand.ts";
import { hostMisfit } from "./node-rules.ts";
import { type Offer, shelfOf } from "./shelf.ts";
import type { Site } from "./sites.ts";
import { fitsIn, PODS } from "./vector.ts";

type Reason = Omit<Refusal, "nodePool">;

/** From the rule that is met first to the one that is met last. The later a refusal, the nearer the pod came. */
const RULES = [
  "StaticNodePool",
  "NodePoolNotReady",
  "NoInstanceTypes",
  "Taint",
  "NodeSelector",
  "NodeAffinity",
  "VolumeTopology",
  "Platform",
  "HostPort",
  "Resources",
  "AttachLimit",
  "SoldOut",
  "PodAntiAffinity",
  "PodAffinity",
  "TopologySpread",
  "MinValues",
  "NodePoolLimit",
  "CapacityQuota",
  "ClusterLimit",
];

export function mostTelling<Each extends Reason>(reasons: readonly Each[]): Each | undefined {
  return reasons.toSorted((a, b) => RULES.indexOf(b.rule) - RULES.indexOf(a.rule))[0];
}

function poolReason(pool: NodePool, hasSites: boolean): Reason | undefined {
  if (pool.unusable !== undefined) {
    return { rule: "NodePoolNotReady", problem: pool.unusable, fix: "Mend the NodePool or its node class." };
  }
  if (pool.replicas !== undefined) {
    const problem = `it is static, with ${pool.replicas} replicas, and does not grow for pods`;
    return { rule: "StaticNodePool", problem, fix: "Raise spec.replicas, or add a NodePool without it." };
  }
  if (hasSites) return undefined;
  if (pool.instanceTypes.length === 0) {
    const problem = `its node class ${pool.nodeClass} can boot no instance type`;
    return { rule: "NoInstanceTypes", problem, fix: "Check the node class's images, subnets and status." };
  }
  const problem = `no instance type meets all its requirements (${pool.requirements.map(describeRequirement).join("; ")})`;
  return { rule: "NoInstanceTypes", problem, fix: "Widen spec.template.spec.requirements." };
}

function misfitReason(misfit: Misfit): Reason {
  const reason = {
    rule: misfit.rule,
    problem: describeMisfit(misfit).replace(/^it(s?) /, (_, s) => (s ? "the pod's " : "the pod ")),
  };
  if (misfit.rule === "Taint") {
    return { ...reason, fix: `Give the pod a toleration for ${describeTaint(misfit.taint)}, or use another NodePool.` };
  }
  if (misfit.rule === "HostPort") {
    return { ...reason, fix: "Change the pod's hostPort, or keep that DaemonSet off these nodes." };
  }
  const wanted = "unmet" in misfit ? describeUnmet(misfit.unmet) : "it";
  const other = misfit.rule === "NodeSelector" || misfit.rule === "NodeAffinity" ? ", or change the pod" : "";
  const problem = `${reason.problem}, which no node that it could launch for the pod has`;
  return { ...reason, problem, fix: `Allow ${wanted} in the NodePool's requirements or labels${other}.` };
}

function resourceReason(board: Board, { requests, sample }: Demand, offers: readonly Offer[]): Reason {
  const { resources, drivers } = board.dimensions;
  const most = (at: number): number => offers.reduce((a, { room }) => Math.max(a, room[at] as number), 0);
  const short = requests.findIndex((amount, at) => amount > most(at));
  const fix = "Allow larger instance types in the NodePool, or lower the pod's requests.";
  if (offers.length === 0 || short === PODS) {
    const problem = "its DaemonSets leave no room for a pod on any of its instance types";
    return { rule: "Resources", problem, fix: "Allow larger instance types, or raise kubelet.maxPods." };
  }
  if (short < 0) {
    const { pods: _, ...asked } = formatResources(sample.shape.requests);
    const list = Object.entries(asked).map(([name, amount]) => `${amount} ${name}`);
    return { rule: "Resources", problem: `none of its instance types has ${list.join(" and ")} together`, fix };
  }
  const name = resources[short];
  if (name === undefined) {
    const problem = `the pod attaches ${requests[short]} volumes of ${drivers[short - resources.length]}, and its instance types take at most ${most(short)}`;
    return { rule: "AttachLimit", problem, fix: "Allow instance types that attach more, or mount fewer volumes." };
  }
  const wanted = `the pod requests ${formatAmount(name, requests[short] as number)} ${name}`;
  if (most(short) === 0) {
    const cure = `Allow instance types that have ${name}, or declare it with a NodeOverlay.`;
    return { rule: "Resources", problem: `${wanted}, and none of its instance types has any`, fix: cure };
  }
  const problem = `${wanted}, and its instance types have at most ${formatAmount(name, most(short))} free after DaemonSets`;
  const disk = "Give the node class a larger disk in blockDeviceMappings, or lower the pod's request.";
  return { rule: "Resources", problem, fix: name === "ephemeral-storage" ? disk : fix };
}

function topologyReason(check: Check): Reason {
  const keys = [...new Set(talliesOf(check).map(({ topologyKey }) => topologyKey))].join(" and ");
  const { rule } = check;
  if (check.kind === "Near") {
    const problem = `no ${keys} that it can launch into holds a pod that the pod's affinity selects`;
    return { rule, problem, fix: "Start those pods where there is room beside them, or make the affinity preferred." };
  }
  if (check.kind === "Apart") {
    const problem = `anti-affinity, the pod's or another's, rules out every ${keys} that it can launch into`;
    return { rule, problem, fix: `Let the NodePool span more values of ${keys}, or make the anti-affinity preferred.` };
  }
  const domains = check.minDomains > 1 ? ` with minDomains ${check.minDomains}` : "";
  const problem = `it can launch into no ${keys} that keeps the pod's spread within maxSkew ${check.maxSkew}${domains}`;
  const fix = `Let the NodePool launch into the emptiest ${keys}, raise maxSkew, or use ScheduleAnyway.`;
  return { rule, problem, fix };
}

function budgetReason({ allowance, resource, left }: Budget): Reason {
  if (!allowance) {
    const fix = "Reserve more capacity, or allow on-demand or spot in the NodePool.";
    return { rule: "SoldOut", problem: "the capacity reservations that hold the pod are full", fix };
  }
  const limit = `${formatAmount(resource, allowance.limit[resource] ?? 0)} ${resource}`;
  const state = left > 0 ? `only ${formatAmount(resource, left)} is left` : "none is left";
  return { rule: allowance.reason, problem: `${allowance.source} allows ${limit}, and ${state}`, fix: allowance.fix };
}

function minValuesReason({ key, minValues }: Requirement): Reason {
  const problem = `the offerings that suit the pod span fewer than minValues ${minValues} of ${key}`;
  return { rule: "MinValues", problem, fix: `Lower minValues of ${key}, or let the pod and the NodePool allow more.` };
}

const everOffered = new WeakMap<Site, readonly Offer[]>();

/** What a site would offer if nothing were sold out. */
function allOffersAt(board: Board, site: Site): readonly Offer[] {
  return remember(everOffered, site, () => {
    const listings = site.listings.map(({ weight, choice }) => {
      return { weight, choice: { ...choice, offering: { ...choice.offering, available: true } } };
    });
    return shelfOf(listings, site.daemons, board.dimensions, []).frontier;
  });
}

/** Why a site whose labels, taints and size suit a pod still gave it no node. */
function siteReason(board: Board, demand: Demand, site: Site): Reason | undefined {
  const holders = site.frontier.filter(({ room }) => fitsIn(demand.requests, room));
  const [cheapest] = holders;
  if (!cheapest) {
    const fix = "Allow more instance types, zones or capacity types. Sold-out ones are tried again in a few minutes.";
    return { rule: "SoldOut", problem: "every offering that holds the pod is sold out", fix };
  }
  const offer = holders.find(({ choice }) => !board.ledger.shortfall(site, choice));
  const bin = board.draft(site, offer ?? cheapest, true);
  const blocking = demand.required.find((constraint) => topologyRoom([constraint], bin, 1) === 0);
  if (blocking) return topologyReason(blocking.check);
  if (!offer) return budgetReason(board.ledger.shortfall(site, cheapest.choice) as Budget);
  board.place(bin, demand, 1);
  const support = supportFor(board, bin, offer);
  board.place(bin, demand, -1);
  return Array.isArray(support) ? undefined : minValuesReason(support);
}

function reasonIn(board: Board, demand: Demand, sites: readonly Site[]): Reason {
  const misfitAt = (site: Site): Misfit | undefined =>
    hostMisfit(demand.sample, site, true) ?? hostPortMisfit(demand.sample, site.daemons);
  const suited = sites.filter((site) => !misfitAt(site));
  if (suited.length === 0) return mostTelling(sites.map((site) => misfitReason(misfitAt(site) as Misfit))) as Reason;
  const holds = ({ room }: Offer): boolean => fitsIn(demand.requests, room);
  const roomy = suited.filter((site) => site.frontier.some(holds) || allOffersAt(board, site).some(holds));
  if (roomy.length === 0)
    return resourceReason(
      board,
      demand,
      suited.flatMap((site) => allOffersAt(board, site)),
    );
  // A node could be launched for this pod alone, but a spread let go of it for want of room in other domains.
  const spread = demand.required.find(({ check }) => check.kind === "Spread") ?? demand.required[0];
  const fallback = spread ? topologyReason(spread.check) : resourceReason(board, demand, []);
  return mostTelling(roomy.flatMap((site) => siteReason(board, demand, site) ?? [])) ?? fallback;
}

/** Why each NodePool gave a class of pods no node. */
export function refusalsFor(board: Board, demand: Demand): Refusal[] {
  return board.snapshot.nodePools.map((pool) => {
    const sites = board.sites.filter((site) => site.pool === pool);
    return { nodePool: pool.name, ...(poolReason(pool, sites.length > 0) ?? reasonIn(board, demand, sites)) };
  });
}

export function explainRefusal(pod: Pod, refusal: Refusal | undefined): string {
  if (!refusal) return `${pod.id} fits on no node, and there is no NodePool to launch one. Create a NodePool.`;
  return `${pod.id} gets no node from NodePool/${refusal.nodePool}: ${refusal.problem}. ${refusal.fix}`;
}
