import { formatSpan } from "../report/span.ts";
import { type Comparison, SETUP_NAMES, type SetupName, type SimulationResult } from "./result.ts";
import type { Scenario } from "./scenario/scenario.ts";
import { asGiven, Rivals, type Usage } from "./setups/derive.ts";
import type { Setup } from "./setups/setup.ts";
import { type RunOptions, simulate } from "./simulate.ts";

type Rival = (typeof SETUP_NAMES)[number];

/** Plays one scenario under several set-ups, in the order given. */
export async function compare(
  scenario: Scenario,
  options: RunOptions,
  names: readonly Rival[] = SETUP_NAMES,
): Promise<Comparison> {
  const rivals = new Rivals(scenario, options.platform);
  let autoscaled: ReturnType<typeof simulate> | undefined;
  const underAutoscaler = (): ReturnType<typeof simulate> => {
    autoscaled ??= simulate(scenario, rivals.clusterAutoscaler(), options);
    return autoscaled;
  };
  const usage = async (): Promise<Usage> => (await underAutoscaler()).usage;
  const run = (setup: Setup): ReturnType<typeof simulate> => simulate(scenario, setup, options);
  const runners: Record<Rival, () => ReturnType<typeof simulate>> = {
    "fixed-pools": async () => run(rivals.fixedPools(await usage())),
    "cluster-autoscaler": underAutoscaler,
    "node-pools": async () => run(rivals.nodePools(rivals.kept.length > 0 ? await usage() : new Map())),
    "floor-and-node-pools": async () => run(rivals.floorAndNodePools(await usage())),
  };
  const setups: SimulationResult[] = [];
  for (const name of names) setups.push((await runners[name]()).result);
  const assumptions = [...assumptionsOf(scenario), ...rivals.assumptions];
  const warnings = [...new Set([...scenario.warnings, ...setups.flatMap((result) => result.warnings)])];
  return { version: 1, scenario: scenario.name, assumptions, setups, warnings };
}

/** One set-up alone, with all that was assumed for it. */
export async function simulateOne(
  scenario: Scenario,
  options: RunOptions,
  name: SetupName = "as-given",
): Promise<SimulationResult> {
  if (name !== "as-given") {
    const { setups, assumptions, warnings } = await compare(scenario, options, [name]);
    const result = setups[0] as SimulationResult;
    return { ...result, assumptions: [...assumptions, ...result.assumptions], warnings };
  }
  const { result } = await simulate(scenario, asGiven(scenario, options.platform), options);
  const assumptions = [...assumptionsOf(scenario), ...result.assumptions];
  return { ...result, assumptions, warnings: [...scenario.warnings, ...result.warnings] };
}

function assumptionsOf({ cloud, warmUpMillis, spotLifetimeMillis }: Scenario): string[] {
  const span = (millis = 0): string => formatSpan(millis / 1000);
  const spot = Number.isFinite(spotLifetimeMillis)
    ? `A spot instance lasts ${span(spotLifetimeMillis)} on average.`
    : "Spot instances are taken back only by the scenario's events.";
  return [
    `A machine boots in ${span(cloud.bootMillis)} and ends in ${span(cloud.terminationMillis)}; a pod is ready ${span(cloud.podStartMillis)} after it is bound. ${spot}`,
    `Costs are list prices of the instances alone; ~ marks an estimate. A warm-up of ${span(warmUpMillis)} is not counted.`,
  ];
}
