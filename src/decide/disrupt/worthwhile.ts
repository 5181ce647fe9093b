// Whether a plan saves enough to be worth its evictions.
import { CAPACITY_TYPE_LABEL } from "../../model/names.ts";
import type { Node } from "../../model/node.ts";
import type { NodePool } from "../../model/node-pool.ts";
import { labelOf } from "../../model/requirements.ts";
import { amountOf } from "../../model/resources.ts";
import type { Choice, Launch, Schedule } from "../../model/schedule.ts";
import type { Settings } from "../../model/settings.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { choiceCost } from "../pack/cost.ts";
import { poolOf } from "./eligibility.ts";
import { type Hold, perMonth, timeText } from "./hold.ts";
import { podBudgetHold } from "./pod-budgets.ts";
import { grouped, podsToMove, restartWeightOf, sumOf } from "./pods.ts";
import { costOfLaunches, costOfNodes, homelessHold, savingOf } from "./rehome.ts";

/**
 * What the threshold is a share of: a multiple of the node's cost, and dollars an hour for each restart. At 5%, a
 * restart must save 7 cents a month. A young node's pods have just been through one, and the demand that it was bought
 * for is likely to change again before a small saving adds up to anything.
 */
const STAKES = { settled: { cost: 1, restart: 0.002 }, young: { cost: 3, restart: 0.02 } };
export const YOUTH_MILLIS = 2 * 3_600_000;
/** `Balanced`: a move must save at least this share of the pool's cost for each share of the pool that it disturbs. */
const BALANCED_SCORE = 0.5;
/** A spot node is traded for a cheaper one of its size only among this many types, or it would chase the scarcest. */
const FLEXIBLE_SPOT_TYPES = 15;
const EPSILON = 1e-9;

export const isYoung = ({ nowMillis }: Snapshot, node: Node): boolean =>
  nowMillis < node.createdAtMillis + YOUTH_MILLIS;

/** What a move with launches must save more than, in dollars an hour. */
export function requiredSaving(snapshot: Snapshot, victims: readonly Node[]): number {
  const { settings } = snapshot;
  const stake = sumOf(victims, (node) => {
    const { cost, restart } = isYoung(snapshot, node) ? STAKES.young : STAKES.settled;
    return cost * costOfNodes(settings, [node]) + restart * restartWeightOf(node);
  });
  return settings.minSavingShare * stake + EPSILON;
}

export function noSavingHold(snapshot: Snapshot, victims: readonly Node[]): Hold {
  const enough = perMonth(requiredSaving(snapshot, victims));
  const problem = `its pods do not all fit on other nodes, and no new nodes were found that save more than ${enough}`;
  const grownMillis = victims.reduce((last, node) => Math.max(last, node.createdAtMillis + YOUTH_MILLIS), 0);
  const fix =
    snapshot.nowMillis < grownMillis
      ? `It is new: from ${timeText(grownMillis)} a smaller saving will do.`
      : "Allow more instance types, or lower its pods' requests.";
  return { reason: "NoSaving", problem, fix };
}

function balanceHold(snapshot: Snapshot, victims: readonly Node[], saving: number): Hold | undefined {
  const { settings } = snapshot;
  const disturbance = (nodes: readonly Node[]): number => sumOf(nodes, (node) => 1 + restartWeightOf(node));
  for (const [pool, own] of grouped(victims, (node) => poolOf(snapshot, node))) {
    if (pool?.consolidationPolicy !== "Balanced") continue;
    const members = snapshot.nodes.filter((node) => poolOf(snapshot, node) === pool);
    const ownSaving = (saving * costOfNodes(settings, own)) / costOfNodes(settings, victims);
    const score = ownSaving / costOfNodes(settings, members) / (disturbance(own) / disturbance(members));
    if (!(score < BALANCED_SCORE)) continue;
    const problem = `moving its pods would save too little for consolidationPolicy: Balanced of NodePool/${pool.name}`;
    return { reason: "ConsolidationPolicy", problem, fix: "Set WhenEmptyOrUnderutilized to take smaller savings." };
  }
  return undefined;
}

const choicesOf = (launch: Launch): Choice[] => [launch, ...launch.alternatives];

function spotHold(settings: Settings, victims: readonly Node[], launches: readonly Launch[]): Hold | undefined {
  const [launch] = launches.filter(({ offering }) => offering.capacityType === "spot");
  if (!launch || victims.some(({ labels }) => labelOf(labels, CAPACITY_TYPE_LABEL) !== "spot")) return undefined;
  if (!settings.spotToSpot) {
    const problem = "only another spot node would be cheaper, and spot-to-spot consolidation is off";
    return { reason: "SpotToSpot", problem, fix: "Turn it on to take the saving." };
  }
  const [victim] = victims;
  if (!victim || victims.length > 1 || launches.length > 1) return undefined;
  // Types of one size differ a little in memory.
  const shrinks = (name: string): boolean =>
    amountOf(launch.instanceType.capacity, name) < 0.9 * amountOf(victim.capacity, name);
  const types = new Set(choicesOf(launch).map(({ instanceType }) => instanceType.name)).size;
  if (shrinks("cpu") || shrinks("memory") || types >= FLEXIBLE_SPOT_TYPES) return undefined;
  const problem = `fewer than ${FLEXIBLE_SPOT_TYPES} spot types are cheaper, and a narrow choice is interrupted more often`;
  return { reason: "SpotToSpot", problem, fix: "Allow more instance types." };
}

function minValuesHold(pool: NodePool | undefined, launch: Launch): Hold | undefined {
  for (const requirement of pool?.requirements ?? []) {
    const { key } = requirement;
    const least = (launch.relaxedMinValues.find((each) => each.key === key) ?? requirement).minValues ?? 0;
    const values = choicesOf(launch).map(
      ({ instanceType, offering }) => labelOf(offering.labels, key) ?? labelOf(instanceType.labels, key),
    );
    if (values.includes(undefined) || new Set(values).size >= least) continue;
    const problem = `the cheaper choices span fewer values of ${key} than minValues of NodePool/${launch.nodePool} asks`;
    return { reason: "MinValues", problem, fix: "Lower minValues, or allow more instance types." };
  }
  return undefined;
}

/** Whichever choices the cloud takes, the launches together cost less than `most`. */
function within(settings: Settings, launches: readonly Launch[], most: number): Launch[] {
  const stretch = most / costOfLaunches(settings, launches);
  return launches.map((launch) => {
    const ceiling = choiceCost(settings, launch) * stretch;
    return { ...launch, alternatives: launch.alternatives.filter((each) => choiceCost(settings, each) < ceiling) };
  });
}

export interface Saving extends Pick<Schedule, "launches" | "placements"> {
  readonly savingPerHour: number;
}

export function judge(snapshot: Snapshot, victims: readonly Node[], plan: Schedule): Saving | Hold {
  const { settings, nodePools } = snapshot;
  const [homeless] = plan.unschedulable;
  if (homeless) return homelessHold(homeless);
  const savingPerHour = savingOf(settings, victims, plan.launches);
  const required = requiredSaving(snapshot, victims);
  if (plan.launches.length > 0 && savingPerHour <= required) return noSavingHold(snapshot, victims);
  const launches = within(settings, plan.launches, costOfNodes(settings, victims) - required);
  const hold =
    spotHold(settings, victims, launches) ??
    launches
      .map((launch) =>
        minValuesHold(
          nodePools.find(({ name }) => name === launch.nodePool),
          launch,
        ),
      )
      .find(Boolean) ??
    balanceHold(snapshot, victims, savingPerHour) ??
    podBudgetHold(snapshot, victims.flatMap(podsToMove));
  return hold ?? { launches, placements: plan.placements, savingPerHour };
}
