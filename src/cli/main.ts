#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { InputError } from "../manifests/input-error.ts";
import { printableLines } from "../report/text.ts";
import { messageOf } from "../runtime/log.ts";
import * as advise from "./advise.ts";
import * as catalog from "./catalog.ts";
import * as cleanup from "./cleanup.ts";
import * as compare from "./compare.ts";
import * as completion from "./completion.ts";
import * as crds from "./crds.ts";
import * as doctor from "./doctor.ts";
import * as explain from "./explain.ts";
import { EXIT } from "./output.ts";
import * as plan from "./plan.ts";
import { followLauncher, gainsByRelaunch, relaunch } from "./relaunch.ts";
import * as render from "./render.ts";
import * as run from "./run.ts";
import * as simulate from "./simulate.ts";

/** In the order of the help. Each loads what is heavy only once it runs, so that all of them start quickly. */
const COMMANDS = [plan, explain, run, simulate, compare, advise, catalog, render, doctor, crds, cleanup, completion];

function createProgram(): Command {
  const { description, version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command("tenon")
    .description(description)
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
    .showHelpAfterError("Add --help for usage.");
  for (const command of COMMANDS) command.register(program);
  return program;
}

async function isBadInput(error: unknown): Promise<boolean> {
  if (error instanceof InputError) return true;
  const { CatalogError } = await import("../cloud/aws/catalog/file.ts");
  const { KubeconfigError } = await import("../kube/http/kubeconfig.ts");
  return error instanceof CatalogError || error instanceof KubeconfigError;
}

async function report(error: unknown): Promise<number> {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  const text = process.env.TENON_DEBUG && error instanceof Error ? `${error.stack}` : messageOf(error);
  // A message about a file starts with its name and line, where editors look for them.
  const prefix = error instanceof InputError && error.problems[0]?.file ? "" : "error: ";
  process.stderr.write(`${prefix}${printableLines(text)}\n`);
  return (await isBadInput(error)) ? EXIT.badInput : EXIT.failed;
}

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The reader has had enough, as `head` does.
  if (error.code === "EPIPE") process.exit();
  process.stderr.write(`error: cannot write the output: ${error.message}\n`);
  process.exit(EXIT.failed);
});

// Nobody is left to read a warning, which is no reason to fail.
process.stderr.on("error", () => undefined);

try {
  followLauncher();
  await (gainsByRelaunch() ? relaunch() : createProgram().parseAsync());
} catch (error) {
  process.exitCode = await report(error);
}
