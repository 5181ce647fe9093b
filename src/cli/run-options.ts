import { type Command, InvalidArgumentError, Option } from "commander";
import type { ObjectRef } from "../api/core/meta.ts";
import type { LogLevel } from "../operate/logger.ts";
import { type AwsFlags, addAwsOptions, switchOption } from "./aws-options.ts";
import {
  addClusterOptions,
  addPlatformOptions,
  addSettingsOptions,
  type ClusterOptions,
  type PlatformOptions,
  parseCount,
  parseDuration,
  type SettingsOptions,
} from "./options.ts";

export interface HostedOptions extends ClusterOptions {
  readonly hostedCluster?: Required<ObjectRef>;
  readonly managementKubeconfig?: string;
}

export interface RunOptions extends AwsFlags, HostedOptions, PlatformOptions, SettingsOptions {
  readonly cloud: "aws" | "simulated";
  readonly dryRun?: boolean;
  readonly limitFile?: string;
  readonly limitConfigmap?: Required<ObjectRef>;
  readonly batchIdleDuration: number;
  readonly batchMaxDuration: number;
  readonly leaderElectionNamespace: string;
  readonly disableLeaderElection?: boolean;
  readonly karpenterLease: string;
  readonly kubeClientQps: number;
  readonly kubeClientBurst: number;
  readonly bindAddress?: string;
  readonly metricsPort: number;
  readonly healthProbePort: number;
  readonly disableClusterStateObservability?: boolean;
  readonly logLevel: LogLevel;
  readonly simulatedBoot: number;
}

const NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;
const LOG_LEVELS: readonly LogLevel[] = ["debug", "info", "warn", "error"];

function parseName(text: string): string {
  if (!NAME.test(text)) throw new InvalidArgumentError("Give a name of lower-case letters, digits and dashes.");
  return text;
}

function parseRef(text: string): Required<ObjectRef> {
  const [namespace, name, more] = text.split("/");
  if (!namespace || !name || more !== undefined) throw new InvalidArgumentError("Give NAMESPACE/NAME.");
  return { namespace: parseName(namespace), name: parseName(name) };
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a port up to 65535, or 0.");
  return Number(text);
}

function parseRate(text: string): number {
  if (!/^0*[1-9]/.test(text)) throw new InvalidArgumentError("Give a whole number of 1 or more.");
  return parseCount(text);
}

function parseWait(text: string): number {
  if (text === "Never") throw new InvalidArgumentError("Give a duration such as 1s.");
  return parseDuration(text);
}

/** An empty value is the default, as charts set variables whether they are used or not. */
function valued<T>(
  flag: string,
  description: string,
  variable: string,
  parse: (text: string) => T,
  usual: string,
): Option {
  return new Option(flag, description)
    .env(variable)
    .argParser((text) => parse(text || usual))
    .default(parse(usual), usual);
}

export function karpenterLeaseOption(): Option {
  const description = "the Lease that shows Karpenter to be running";
  return valued(
    "--karpenter-lease <name>",
    description,
    "LEADER_ELECTION_NAME",
    parseName,
    "karpenter-leader-election",
  );
}

export function addHostedOptions(command: Command): Command {
  const options = [
    new Option(
      "--hosted-cluster <namespace/name>",
      "the HostedCluster whose guest --kubeconfig names; implies --profile rosa",
    )
      .argParser(parseRef)
      .implies({ profile: "rosa" }),
    new Option(
      "--management-kubeconfig <file>",
      "its management cluster (default: $KUBECONFIG, ~/.kube/config or in-cluster)",
    ),
  ];
  for (const option of options) command.addOption(option.helpGroup("Hosted mode:"));
  return command;
}

function processOptions(): Option[] {
  return [
    valued(
      "--batch-idle-duration <duration>",
      "a batch of pods closes after this long without a new one",
      "BATCH_IDLE_DURATION",
      parseWait,
      "1s",
    ),
    valued(
      "--batch-max-duration <duration>",
      "a batch closes after this long in any case",
      "BATCH_MAX_DURATION",
      parseWait,
      "10s",
    ),
    valued(
      "--leader-election-namespace <name>",
      "where Tenon keeps its Lease and its ledger of slots",
      "LEADER_ELECTION_NAMESPACE",
      parseName,
      "kube-system",
    ),
    switchOption("--disable-leader-election", "act at once, as the only replica", "DISABLE_LEADER_ELECTION"),
    karpenterLeaseOption(),
    valued("--kube-client-qps <count>", "requests a second to the API server", "KUBE_CLIENT_QPS", parseRate, "200"),
    valued("--kube-client-burst <count>", "requests that may go at once", "KUBE_CLIENT_BURST", parseRate, "300"),
    new Option(
      "--bind-address <address>",
      "where metrics and probes listen (default: everywhere in a pod, else 127.0.0.1)",
    ),
    valued("--metrics-port <port>", "serves /metrics; 0 turns it off", "METRICS_PORT", parsePort, "8080"),
    valued(
      "--health-probe-port <port>",
      "serves /healthz and /readyz; 0 turns them off",
      "HEALTH_PROBE_PORT",
      parsePort,
      "8081",
    ),
    switchOption(
      "--disable-cluster-state-observability",
      "leave out the metrics of single nodes",
      "DISABLE_CLUSTER_STATE_OBSERVABILITY",
    ),
    new Option("--log-level <level>", "the least that is logged").env("LOG_LEVEL").choices(LOG_LEVELS).default("info"),
  ];
}

export function addRunOptions(command: Command): Command {
  const cloud = new Option("--cloud <name>", "where nodes come from").choices(["aws", "simulated"]);
  addClusterOptions(command.addOption(cloud.makeOptionMandatory()))
    .option("--dry-run", "log what would be done and saved, and change nothing; runs beside Karpenter")
    .option("--limit-file <file>", "a file with a ClusterLimit, read again whenever it changes")
    .option("--limit-configmap <namespace/name>", "a ConfigMap with a ClusterLimit under limit.yaml", parseRef)
    .addOption(
      new Option("--simulated-boot <duration>", "how long a simulated node takes to join")
        .argParser(parseWait)
        .default(2000, "2s"),
    );
  for (const option of processOptions()) command.addOption(option.helpGroup("Process:"));
  return addSettingsOptions(addPlatformOptions(addAwsOptions(addHostedOptions(command))));
}
