import type { Command } from "commander";
import { type HtmlOptions, htmlOption, writeHtml } from "./html.ts";
import { addInputOptions, type InputOptions, type OutputOptions, outputOption } from "./options.ts";
import { EXIT, print, terminalLayout, warn } from "./output.ts";

export interface PlanOptions extends InputOptions, OutputOptions {
  readonly settle?: boolean;
  readonly all?: boolean;
}

const EXAMPLES = `
Examples:
  tenon plan -f examples/shop                    nodes and cost for a folder of manifests
  helm template ./my-chart | tenon plan -f -     the same for a chart
  tenon plan --from-cluster --settle             where consolidation would end
  tenon plan --from-cluster -f pool.yaml --settle   what applying a change would replace

Exit codes: 0 done, 3 some pods have no place, 2 bad input or usage, 1 any other failure.`;

/** The flags that `explain` shares, so that it can be asked about any plan. */
export function addPlanOptions(command: Command): Command {
  return addInputOptions(command)
    .option("--settle", "repeat the controller's step until nothing more would change")
    .addOption(outputOption())
    .option("--all", "list every row, where a long table would be grouped");
}

async function plan(paths: string[], given: PlanOptions & HtmlOptions): Promise<void> {
  const options = paths.length > 0 ? { ...given, filename: [...paths, ...(given.filename ?? [])] } : given;
  const [{ planOn, readInputs }, { planView }, { planJson }, { planTable }] = await Promise.all([
    import("./inputs.ts"),
    import("../report/plan-view.ts"),
    import("../report/plan-json.ts"),
    import("../report/plan-table.ts"),
  ]);
  const planned = planOn(await readInputs(options), options.settle);
  const view = planView(planned);
  warn(view.warnings, options.all);
  process.exitCode = view.unschedulable.length > 0 ? EXIT.podsWithoutPlace : EXIT.done;
  await writeHtml(options, async () => (await import("../report/html/plan-page.ts")).planPage(planned, options.settle));
  await print(
    options,
    () => planJson(view),
    () => planTable(view, terminalLayout(options.all)),
  );
}

export function register(program: Command): void {
  const command = program
    .command("plan")
    .description("show what the controller would do now, and what it would cost")
    .argument("[path...]", "the same as -f");
  addPlanOptions(command).addOption(htmlOption()).addHelpText("after", EXAMPLES).action(plan);
}
