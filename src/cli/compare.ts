import type { Command } from "commander";
import { comparisonTable } from "../report/simulation-table.ts";
import { SETUP_NAMES } from "../simulate/result.ts";
import { type HtmlOptions, htmlOption, writeHtml } from "./html.ts";
import { print, terminalLayout, warn } from "./output.ts";
import { addScenarioOptions, parseChoices, type ScenarioOptions } from "./scenario-options.ts";

interface CompareOptions extends ScenarioOptions, HtmlOptions {
  readonly setups?: (typeof SETUP_NAMES)[number][];
}

export function register(program: Command): void {
  const command = program
    .command("compare")
    .description("replay the same demand under machine pools, Cluster Autoscaler and NodePools")
    .option("--setups <names>", `which to run (default: ${SETUP_NAMES.join(",")})`, (text) =>
      parseChoices(text, SETUP_NAMES),
    );
  addScenarioOptions(command).addOption(htmlOption()).action(run);
}

async function run(paths: string[], options: CompareOptions): Promise<void> {
  const [{ runScenario }, { compare }] = await Promise.all([
    import("./scenario-run.ts"),
    import("../simulate/compare.ts"),
  ]);
  const comparison = await runScenario(paths, options, (scenario, given) => compare(scenario, given, options.setups));
  warn(comparison.warnings, options.all);
  await writeHtml(options, async () => (await import("../report/html/comparison-page.ts")).comparisonPage(comparison));
  await print(
    options,
    () => comparison,
    () => comparisonTable(comparison, terminalLayout(options.all)),
  );
}
