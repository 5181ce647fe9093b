import type { Command } from "commander";
import { addRunOptions, type RunOptions } from "./run-options.ts";

export function register(program: Command): void {
  addRunOptions(program.command("run").description("run the controller"))
    .addHelpText("after", "\nExample:\n  tenon run --cloud aws --cluster-name prod --dry-run")
    .action(async (options: RunOptions) => (await import("./run-controller.ts")).run(options, program.version() ?? ""));
}
