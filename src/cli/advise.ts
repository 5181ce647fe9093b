import { realpath, writeFile } from "node:fs/promises";
import { sep } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ClassRequest } from "../advise/node-class.ts";
import { InputError } from "../manifests/input-error.ts";
import { messageOf } from "../runtime/log.ts";
import { type HtmlOptions, htmlOption, writeHtml } from "./html.ts";
import { addInputOptions, type InputOptions, type OutputOptions, outputOption } from "./options.ts";
import { print, terminalLayout, warn } from "./output.ts";

interface AdviseOptions extends InputOptions, OutputOptions, HtmlOptions, Partial<ClassRequest> {
  readonly manifests?: string;
  readonly all?: boolean;
}

const EXAMPLES = `
Examples:
  tenon advise -f examples/shop                        verdicts, floor, cost and risks for manifests
  tenon advise --from-cluster --manifests pools.yaml   the same for a cluster, with the NodePools to apply
  tenon plan --from-cluster -f pools.yaml              what applying them would do`;

function matching(pattern: RegExp, wanted: string): (text: string) => string {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(`Give ${wanted}.`);
    return text;
  };
}

function classRequestOf({ clusterName, nodeRole, imageAlias, profile }: AdviseOptions): ClassRequest | undefined {
  if ((clusterName ?? nodeRole ?? imageAlias) === undefined) return undefined;
  if (profile !== "eks") {
    const message = "--cluster-name, --node-role and --image-alias are for EKS";
    throw new InputError({ message, fix: "Leave them out: ROSA provides the node class." });
  }
  if (!clusterName || !nodeRole)
    throw new InputError({ message: "an EC2NodeClass needs both --cluster-name and --node-role" });
  return { clusterName, nodeRole, imageAlias: imageAlias ?? "al2023@latest" };
}

/** NodePools that the input has are not written again, so writing over the input would lose them. */
async function refuseToOverwriteInput({ manifests, filename = [] }: AdviseOptions): Promise<void> {
  if (manifests === undefined || manifests === "-") return;
  const [target, ...inputs] = await Promise.all(
    [manifests, ...filename].map((path) => realpath(path).catch(() => undefined)),
  );
  if (target && inputs.some((input) => input && (target === input || target.startsWith(input + sep)))) {
    throw new InputError({ file: manifests, message: "is part of the input", fix: "Give --manifests another file." });
  }
}

async function save(file: string, text: string): Promise<void> {
  await writeFile(file, text).catch((error) => {
    throw new InputError({ file, message: `cannot be written: ${messageOf(error)}` });
  });
}

async function run(paths: string[], given: AdviseOptions): Promise<void> {
  const options = paths.length > 0 ? { ...given, filename: [...paths, ...(given.filename ?? [])] } : given;
  const newClass = classRequestOf(options);
  await refuseToOverwriteInput(options);
  const [{ readInputs }, { CRON_JOBS, JOBS }, { advise }, { manifestText }, { adviceTable }] = await Promise.all([
    import("./inputs.ts"),
    import("../manifests/kinds.ts"),
    import("../advise/advise.ts"),
    import("../advise/manifest-text.ts"),
    import("../report/advice-table.ts"),
  ]);
  const inputs = await readInputs(options, { withoutStandIns: true, moreKinds: [CRON_JOBS, JOBS] });
  const advice = advise({ ...inputs, newClass, providesClass: options.profile !== "eks" });
  warn(advice.warnings, options.all);
  if (options.manifests !== undefined && advice.manifests.length === 0) {
    warn(["No NodePool has to be added, so no manifests are written."]);
  } else if (options.manifests === "-") process.stdout.write(manifestText(advice.manifests));
  else if (options.manifests !== undefined) await save(options.manifests, manifestText(advice.manifests));
  await writeHtml(options, async () =>
    (await import("../report/html/advice-page.ts")).advicePage(advice, manifestText(advice.manifests)),
  );
  if (options.manifests !== "-") {
    await print(
      options,
      () => advice,
      () => adviceTable(advice, terminalLayout(options.all)),
    );
  }
}

export function register(program: Command): void {
  const command = program
    .command("advise")
    .description("sort workloads into those to move to NodePools and those to keep on machine pools")
    .argument("[path...]", "the same as -f")
    .option("--manifests <file>", "write the NodePools to apply; - prints them in place of the report")
    .option("--all", "list every workload, risk and warning")
    .addOption(outputOption())
    .addOption(htmlOption());
  const classOptions = [
    new Option(
      "--cluster-name <name>",
      "the value of the karpenter.sh/discovery tag on subnets and security groups",
    ).argParser(matching(/^[\w.-]{1,100}$/, "the name of an EKS cluster")),
    new Option("--node-role <name>", "the nodes' IAM role").argParser(
      matching(/^[\w+=,.@-]{1,64}$/, "the name of a role, not its ARN"),
    ),
    new Option("--image-alias <alias>", "the node image (default: al2023@latest)").argParser(
      matching(/^(al2|al2023|bottlerocket)@[\w.-]{1,17}$/, "an alias such as al2023@v20260101"),
    ),
  ];
  for (const option of classOptions) command.addOption(option.helpGroup("To write an EC2NodeClass too, on EKS:"));
  addInputOptions(command).addHelpText("after", EXAMPLES).action(run);
}
