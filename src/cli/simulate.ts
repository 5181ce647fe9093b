import { type Command, Option } from "commander";
import { simulationTable } from "../report/simulation-table.ts";
import { SETUP_NAMES, type SetupName } from "../simulate/result.ts";
import { print, terminalLayout, warn } from "./output.ts";
import { addScenarioOptions, type ScenarioOptions } from "./scenario-options.ts";

interface SimulateOptions extends ScenarioOptions {
  readonly setup: SetupName;
}

export function register(program: Command): void {
  const setup = new Option("--setup <name>", "what provides the nodes")
    .choices(["as-given", ...SETUP_NAMES])
    .default("as-given");
  const command = program
    .command("simulate")
    .description("replay demand over time against the real control loops, with no cluster");
  addScenarioOptions(command.addOption(setup)).action(run);
}

async function run(paths: string[], options: SimulateOptions): Promise<void> {
  const [{ runScenario }, { simulateOne }] = await Promise.all([
    import("./scenario-run.ts"),
    import("../simulate/compare.ts"),
  ]);
  const result = await runScenario(paths, options, (scenario, given) => simulateOne(scenario, given, options.setup));
  warn(result.warnings, options.all);
  await print(
    options,
    () => result,
    () => simulationTable(result, terminalLayout(options.all)),
  );
}
