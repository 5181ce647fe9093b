import type { Command } from "commander";
import { addClusterIdentityOptions } from "./aws-options.ts";
import { addPlatformOptions, outputOption } from "./options.ts";
import type { RenderOptions } from "./render-launch.ts";

export function register(program: Command): void {
  const command = program
    .command("render")
    .description("print the user data and the launch request for a NodePool, without calling AWS")
    .requiredOption("-f, --filename <path...>", "manifests: a file, a folder, or - for standard input")
    .option("--node-pool <name>", "which NodePool, where there are several")
    .option("--instance-type <name>", "the type to launch (default: the pool's three cheapest)")
    .option("--user-data", "print the user data alone, exactly as the instance gets it")
    .addOption(outputOption());
  addPlatformOptions(addClusterIdentityOptions(command))
    .addHelpText("after", "\nExample:\n  tenon render -f pools.yaml --node-pool batch --user-data")
    .action(async (options: RenderOptions) => (await import("./render-launch.ts")).render(options));
}
