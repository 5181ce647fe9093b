import { type Command, InvalidArgumentError, Option } from "commander";
import type { AwsCloudOptions } from "../cloud/aws/cloud.ts";
import type { Cloud } from "../cloud/cloud.ts";
import { InputError } from "../manifests/input-error.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Log } from "../runtime/log.ts";
import type { Platform } from "../snapshot/platform.ts";
import type { PlatformOptions } from "./options.ts";

export interface ClusterIdentityOptions {
  readonly clusterName?: string;
  readonly clusterEndpoint?: string;
  readonly clusterCaBundle?: string;
  readonly clusterCidr?: string;
}

export interface AwsFlags extends ClusterIdentityOptions {
  readonly kubernetesVersion?: string;
  readonly interruptionQueue?: string;
  readonly isolatedVpc?: boolean;
  readonly disableDryRun?: boolean;
}

export interface AwsRuntime {
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Why this process may change nothing in AWS now. */
  readonly objection?: () => string | undefined;
  /** The address of the cluster's DNS Service. */
  readonly clusterDns?: string;
}

/** An empty value is none, since Karpenter's chart sets its variables whether they are used or not. */
function valued(flags: string, description: string, variable: string, form: RegExp, example: string): Option {
  const parse = (text: string): string => {
    if (text !== "" && !form.test(text)) throw new InvalidArgumentError(`Give ${example}.`);
    return text;
  };
  return new Option(flags, description).env(variable).argParser(parse).helpGroup("AWS:");
}

/** Commander takes a plain switch for on whenever its variable is set, even to `false`. */
export function switchOption(flag: string, description: string, variable: string): Option {
  const parse = (text: string): boolean => {
    if (!/^(true|false|1|0|)$/i.test(text)) throw new InvalidArgumentError("Give true or false.");
    return /^(true|1)$/i.test(text);
  };
  return new Option(`${flag} [boolean]`, description).env(variable).preset("true").argParser(parse);
}

export function addClusterIdentityOptions(command: Command): Command {
  return command
    .addOption(
      valued(
        "--cluster-name <name>",
        "names the cluster in tags and user data",
        "CLUSTER_NAME",
        /^[\w.-]{1,100}$/,
        "letters, digits, dots and dashes",
      ),
    )
    .addOption(
      valued(
        "--cluster-endpoint <url>",
        "the API server, as nodes reach it (default: from EKS)",
        "CLUSTER_ENDPOINT",
        /^https:\/\/\S+$/,
        "a URL that starts with https://",
      ),
    )
    .addOption(
      valued(
        "--cluster-ca-bundle <base64>",
        "its certificate authority (default: from EKS)",
        "CLUSTER_CA_BUNDLE",
        /^[\w+/]+=*$/,
        "a PEM file in base64, on one line",
      ),
    )
    .addOption(
      valued(
        "--cluster-cidr <range>",
        "its Services' address range (default: from EKS)",
        "CLUSTER_CIDR",
        /^[\da-f.:]+\/\d+$/i,
        "a range such as 10.100.0.0/16",
      ),
    );
}

export function isolatedVpcOption(): Option {
  return switchOption("--isolated-vpc", "do not call the Price List API", "ISOLATED_VPC").helpGroup("AWS:");
}

export function addAwsOptions(command: Command): Command {
  return addClusterIdentityOptions(command)
    .addOption(
      valued(
        "--kubernetes-version <version>",
        "picks the images of an alias (default: from EKS)",
        "CLUSTER_KUBERNETES_VERSION",
        /^1\.\d+$/,
        "a version such as 1.34",
      ),
    )
    .addOption(
      valued(
        "--interruption-queue <name>",
        "the SQS queue of spot warnings and maintenance",
        "INTERRUPTION_QUEUE",
        /^([\w-]{1,80}|https?:\/\/\S+)$/,
        "a queue's name or URL",
      ),
    )
    .addOption(isolatedVpcOption())
    .addOption(
      switchOption(
        "--disable-dry-run",
        "do not check a node class's permissions with EC2 dry runs",
        "DISABLE_DRY_RUN",
      ).helpGroup("AWS:"),
    );
}

/** Throws for bad flags, and calls nothing. */
export function awsSettingsOf(
  options: AwsFlags,
): Pick<AwsCloudOptions, "cluster" | "interruptionQueue" | "isolatedVpc" | "disableDryRun"> {
  const { clusterName: name, isolatedVpc, disableDryRun } = options;
  if (!name)
    throw new InputError({ message: "the cluster has no name", fix: "Give --cluster-name, or set CLUSTER_NAME." });
  const cluster = {
    name,
    endpoint: options.clusterEndpoint || undefined,
    caBundle: options.clusterCaBundle || undefined,
    serviceCidr: options.clusterCidr || undefined,
    kubernetesVersion: options.kubernetesVersion || undefined,
  };
  return { cluster, interruptionQueue: options.interruptionQueue || undefined, isolatedVpc, disableDryRun };
}

/** This is where the SDK is first loaded. */
export async function awsRegion(): Promise<string> {
  const region = await (await import("../cloud/aws/api/client.ts")).configuredRegion();
  if (!region) throw new InputError({ message: "no AWS region is set", fix: "Set AWS_REGION." });
  return region;
}

/** The platform that it gives has the cloud's live types and prices. */
export async function connectAws(
  options: AwsFlags & PlatformOptions,
  { clusterDns, ...runtime }: AwsRuntime,
): Promise<{ cloud: Cloud; platform: Platform }> {
  const settings = awsSettingsOf(options);
  const { marketFor } = await import("./market.ts");
  const { profileOf } = await import("./profile.ts");
  const { createAwsCloud } = await import("../cloud/aws/cloud.ts");
  const market = marketFor(options);
  const cluster = { ...settings.cluster, dnsAddress: clusterDns };
  const cloud = await createAwsCloud({ ...market, ...settings, ...runtime, cluster, region: await awsRegion() });
  return { cloud, platform: { ...profileOf(options, market).platform, instanceTypes: cloud.instanceTypes } };
}
