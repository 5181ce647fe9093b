import { type Command, InvalidArgumentError } from "commander";
import {
  addPlatformOptions,
  addSettingsOptions,
  type OutputOptions,
  outputOption,
  type PlatformOptions,
  parseCount,
  parseTime,
  type SettingsOptions,
} from "./options.ts";

export interface ScenarioOptions extends OutputOptions, PlatformOptions, SettingsOptions {
  readonly filename?: readonly string[];
  readonly seed?: number;
  readonly now?: number;
  /** As written. */
  readonly duration?: string;
  readonly all?: boolean;
}

/** The arguments that `simulate` and `compare` share. */
export function addScenarioOptions(command: Command): Command {
  command
    .argument("[path...]", "a scenario, manifests or a cluster dump (default: a built-in day in a shop's cluster)")
    .option("-f, --filename <path...>", "the same: a file, a folder, or - for standard input")
    .option("--seed <number>", "for all that is left to chance (default: the scenario's, or 1)", parseCount)
    .option("--duration <time>", "how long to simulate, such as 6h or 7d (default: the scenario's, or a day)")
    .option("--now <time>", "when the scenario starts, in RFC 3339", parseTime)
    .option("--all", "list every decision, workload and warning")
    .addOption(outputOption());
  return addSettingsOptions(addPlatformOptions(command));
}

export function parseChoices<T extends string>(text: string, choices: readonly T[]): T[] {
  const names = text.split(",").map((name) => name.trim() as T);
  if (names.every((name) => choices.includes(name))) return [...new Set(names)];
  throw new InvalidArgumentError(`Give some of ${choices.join(", ")}, with commas between.`);
}
