import { type Command, Option } from "commander";
import { type PlatformOptions, profileOption } from "./options.ts";
import { formatData } from "./output.ts";

async function crds({ output, profile }: { output: "yaml" | "json" } & PlatformOptions): Promise<void> {
  const items = (await import("../api/crds.ts")).customResourceDefinitions(profile);
  const documents = output === "json" ? [{ apiVersion: "v1", kind: "List", items }] : items;
  const texts = await Promise.all(documents.map((document) => formatData(document, output)));
  process.stdout.write(texts.join("---\n"));
}

export function register(program: Command): void {
  program
    .command("crds")
    .description("print the CustomResourceDefinitions")
    .addOption(new Option("-o, --output <format>", "how to print").choices(["yaml", "json"]).default("yaml"))
    .addOption(profileOption())
    .addHelpText("after", "\nExample:\n  tenon crds | kubectl apply --server-side -f -")
    .action(crds);
}
