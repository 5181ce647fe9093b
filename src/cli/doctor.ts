import type { Command } from "commander";
import { addAwsOptions } from "./aws-options.ts";
import type { DoctorOptions } from "./doctor-checks.ts";
import { addClusterOptions, outputOption } from "./options.ts";

export function register(program: Command): void {
  const command = program
    .command("doctor")
    .description("check AWS credentials, permissions, selectors, the queue and the CRDs, changing nothing")
    .option("-f, --filename <path...>", "check the EC2NodeClasses of these files in place of the cluster's")
    .addOption(outputOption());
  addAwsOptions(addClusterOptions(command))
    .addHelpText("after", "\nExample:\n  tenon doctor --cluster-name prod --interruption-queue prod-interruptions")
    .action(async (options: DoctorOptions) => (await import("./doctor-checks.ts")).doctor(options));
}
