import { HOSTNAME_LABEL, ZONE_LABEL } from "../../api/names.ts";
import { amountOf, type Resources } from "../../model/resources.ts";
import type { Need } from "./demand.ts";

/** An instance type that a machine pool could have. */
export interface Candidate {
  readonly pricePerHour: number;
  readonly zoneCount: number;
  /** Allocatable less DaemonSets. */
  readonly usable: Resources;
  /** The needs whose pods it can run. */
  readonly holds: ReadonlySet<Need>;
}

/** Beyond those without which some pod would have no place. */
const MOST_OPTIONAL_TYPES = 3;
/** One more pool to look after has to be worth it. */
const LEAST_GAIN = 0.03;

/** The few types that a careful administrator would give pools, by an estimate of what they would cost over the run. */
export function chooseTypes<C extends Candidate>(all: readonly C[], needs: readonly Need[]): C[] {
  const candidates = cheapestOfEachSize(all, needs);
  const coverage = (types: readonly C[]): number =>
    needs.filter((need) => types.some(({ holds }) => holds.has(need))).length;
  const best = (sets: C[][]): { types: C[]; cost: number } | undefined => {
    const covered = sets.map(coverage);
    const most = Math.max(...covered);
    const costed = sets
      .filter((_, at) => covered[at] === most)
      .map((types) => ({ types, cost: estimate(types, needs) }));
    return costed.sort((a, b) => a.cost - b.cost)[0];
  };
  const withOneMore = (types: readonly C[]): C[][] => candidates.map((type) => [...new Set([...types, type])]);

  let chosen = { types: [] as C[], cost: 0 };
  while (coverage(chosen.types) < coverage(candidates)) chosen = best(withOneMore(chosen.types)) ?? chosen;
  for (let added = 0; added < MOST_OPTIONAL_TYPES; added++) {
    const larger = best(withOneMore(chosen.types));
    if (!larger || larger.cost >= chosen.cost * (1 - LEAST_GAIN)) break;
    chosen = larger;
  }
  for (const type of chosen.types)
    chosen = best([chosen.types, ...withOneMore(chosen.types.filter((each) => each !== type))]) ?? chosen;
  return chosen.types;
}

function cheapestOfEachSize<C extends Candidate>(all: readonly C[], needs: readonly Need[]): C[] {
  const cheapest = new Map<string, C>();
  const names = [...new Set(needs.flatMap(({ shape }) => Object.keys(shape.requests)))];
  for (const candidate of all.toSorted((a, b) => a.pricePerHour - b.pricePerHour)) {
    const size = names.map((name) => Math.round(4 * Math.log2(amountOf(candidate.usable, name) + 1)));
    const key = `${size} ${candidate.holds.size} ${candidate.zoneCount}`;
    if (candidate.holds.size > 0 && !cheapest.has(key)) cheapest.set(key, candidate);
  }
  return [...cheapest.values()];
}

function shareOf({ shape: { requests } }: Need, { usable }: Candidate): number {
  let share = 0;
  for (const name in requests) share = Math.max(share, amountOf(requests, name) / amountOf(usable, name));
  return share;
}

/** Pods go either to the cheapest machine that holds them or to where their share costs least, whichever does better. */
function estimate(types: readonly Candidate[], needs: readonly Need[]): number {
  const under = (weigh: (need: Need, type: Candidate) => number): number => {
    const served = new Map(types.map((type) => [type, [] as Need[]]));
    for (const need of needs) {
      const [home] = types.filter(({ holds }) => holds.has(need)).sort((a, b) => weigh(need, a) - weigh(need, b));
      if (home) served.get(home)?.push(need);
    }
    return [...served].reduce((sum, [type, own]) => sum + type.pricePerHour * (0.001 + meanMachines(type, own)), 0);
  };
  const byMachine = under((_, type) => type.pricePerHour);
  return types.length === 1
    ? byMachine
    : Math.min(
        byMachine,
        under((need, type) => type.pricePerHour * shareOf(need, type)),
      );
}

function meanMachines(type: Candidate, needs: readonly Need[]): number {
  const moments = needs[0]?.counts.length ?? 1;
  const loads = new Map<string, Float64Array>();
  const least = new Float64Array(moments);
  const charge = (name: string, { counts }: Need, share: number): void => {
    const load = loads.get(name) ?? new Float64Array(moments);
    loads.set(name, load);
    for (let at = 0; at < moments; at++) load[at] = (load[at] ?? 0) + (counts[at] ?? 0) * share;
  };
  for (const need of needs) {
    const { requests, antiAffinity, spreads } = need.shape;
    for (const name in requests) charge(name, need, amountOf(requests, name) / amountOf(type.usable, name));
    const share = shareOf(need, type);
    if (share > 1 / 4) charge("whole pods", need, 1 / Math.floor(1 / share));
    const apart = antiAffinity.some(({ topologyKey }) => topologyKey === HOSTNAME_LABEL);
    if (!apart && !spreads.some(({ topologyKey, required }) => required && topologyKey === ZONE_LABEL)) continue;
    need.counts.forEach((count, at) => {
      least[at] = Math.max(least[at] ?? 0, apart ? count : Math.min(count, type.zoneCount));
    });
  }
  for (const load of loads.values())
    for (let at = 0; at < moments; at++) least[at] = Math.max(least[at] ?? 0, load[at] ?? 0);
  return least.reduce((sum, machines) => sum + Math.ceil(machines - 1e-9), 0) / moments;
}
