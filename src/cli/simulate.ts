import { type Command, Option } from "commander";
import { simulationTable } from "../report/simulation-table.ts";
import { SETUP_NAMES, type SetupName } from "../simulate/result.ts";
import { type HtmlOptions, htmlOption, writeHtml } from "./html.ts";
import { print, terminalLayout, warn } from "./output.ts";
import { addScenarioOptions, type ScenarioOptions } from "./scenario-options.ts";

interface SimulateOptions extends ScenarioOptions, HtmlOptions {
  readonly setup: SetupName;
}

export function register(program: Command): void {
  const setup = new Option("--setup <name>", "what provides the nodes")
    .choices(["as-given", ...SETUP_NAMES])
    .default("as-given");
  const command = program
    .command("simulate")
    .description("replay demand over time against the real control loops, with no cluster");
  addScenarioOptions(command.addOption(setup)).addOption(htmlOption()).action(run);
}

async function run(paths: string[], options: SimulateOptions): Promise<void> {
  const [{ runScenario }, { simulateOne }] = await Promise.all([
    import("./scenario-run.ts"),
    import("../simulate/compare.ts"),
  ]);
  const result = await runScenario(paths, options, (scenario, given) => simulateOne(scenario, given, options.setup));
  warn(result.warnings, options.all);
  await writeHtml(options, async () => (await import("../report/html/simulation-page.ts")).simulationPage(result));
  await print(
    options,
    () => result,
    () => simulationTable(result, terminalLayout(options.all)),
  );
}
