import type { Command } from "commander";
import { addRunOptions, type RunOptions } from "./run-options.ts";

const EXAMPLES = `
Examples:
  tenon run --cloud aws --cluster-name prod --dry-run
  tenon run --cloud aws --hosted-cluster clusters/prod --kubeconfig guest.kubeconfig`;

export function register(program: Command): void {
  addRunOptions(program.command("run").description("run the controller"))
    .addHelpText("after", EXAMPLES)
    .action(async (options: RunOptions) => (await import("./run-controller.ts")).run(options, program.version() ?? ""));
}
