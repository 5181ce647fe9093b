import { type Command, InvalidArgumentError, Option } from "commander";
import { scaledQuantity } from "../api/quantity.ts";
import { awsRegion, isolatedVpcOption } from "./aws-options.ts";
import type { CatalogOptions } from "./catalog-list.ts";
import { addPlatformOptions, outputOption, parseCount, parseDecimal } from "./options.ts";
import { warn } from "./output.ts";

const EXAMPLES = `
Examples:
  tenon catalog m7g 'c7*.xlarge'
  tenon catalog --arch arm64 --min-cpu 8 --min-memory 32Gi --sort price
  tenon catalog -l instance-gpu-name=l4 -o json
  tenon catalog refresh --region eu-west-1 > eu-west-1.json`;

function parseMemory(text: string): number {
  const bytes = /^[\d.]+[MGT]i?$/.test(text) ? scaledQuantity(text, 0) : undefined;
  if (bytes === undefined) throw new InvalidArgumentError("Give a size such as 16Gi.");
  return bytes;
}

function parseLabels(text: string, earlier: readonly string[][] = []): string[][] {
  const pairs = text.split(",").map((pair) => pair.split("="));
  if (pairs.some((pair) => pair.length !== 2 || !pair[0])) throw new InvalidArgumentError("Give KEY=VALUE.");
  return [...earlier, ...pairs];
}

function parseRegion(text: string): string {
  if (!/^[a-z]{2,4}(-[a-z]+)+-\d+$/.test(text)) throw new InvalidArgumentError("Give a region such as eu-west-1.");
  return text;
}

async function refresh(options: { region?: string; isolatedVpc?: boolean }): Promise<void> {
  const region = options.region ?? (await awsRegion());
  const { fetchCatalog } = await import("../cloud/aws/catalog/fetch.ts");
  const { encodeCatalog } = await import("../cloud/aws/catalog/catalog.ts");
  const { catalog, warnings } = await fetchCatalog(region, options.isolatedVpc ?? false);
  warn(warnings);
  process.stdout.write(encodeCatalog(catalog));
}

export function register(program: Command): void {
  const command = program
    .command("catalog")
    .description("list, filter and refresh instance types and prices")
    .argument("[types...]", "names, families or patterns with *")
    .addOption(new Option("--arch <name>", "only this architecture").choices(["amd64", "arm64"]))
    .option("--min-cpu <count>", "at least this many vCPUs", parseCount)
    .option("--min-memory <size>", "at least this much memory", parseMemory)
    .option("--gpu", "only types with a GPU")
    .option("--max-price <dollars>", "at most this much an hour, on demand", parseDecimal)
    .option("-l, --selector <key=value>", "only types with this label; karpenter.k8s.aws/ may be left out", parseLabels)
    .addOption(
      new Option("--sort <by>", "the order")
        .choices(["name", "price", "price-per-cpu", "cpu", "memory"])
        .default("name"),
    )
    .addOption(outputOption());
  addPlatformOptions(command)
    .addHelpText("after", EXAMPLES)
    .action(async (names: string[], options: CatalogOptions) =>
      (await import("./catalog-list.ts")).list(names, options),
    );
  command
    .command("refresh")
    .description("print a region's real types, zones and prices from AWS, as a file for --catalog")
    .option("--region <name>", "the region (default: $AWS_REGION)", parseRegion)
    .addOption(isolatedVpcOption())
    .action(refresh);
}
