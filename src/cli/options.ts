import { type Command, InvalidArgumentError, Option } from "commander";
import { durationMillis } from "../api/duration.ts";
import { DEFAULT_SETTINGS, type Settings } from "../model/settings.ts";

// Flags that several commands share. Those with an environment variable take the name that Karpenter gives it.

const PROFILES = ["eks", "rosa"] as const;
export type OutputFormat = "table" | "json" | "yaml";

export interface OutputOptions {
  readonly output: OutputFormat;
}

export interface PlatformOptions {
  readonly profile?: (typeof PROFILES)[number];
  readonly zones?: readonly string[];
  /** A path. */
  readonly catalog?: string;
  readonly vmMemoryOverheadPercent?: number;
  readonly reservedEnis?: number;
}

export interface SettingsOptions {
  readonly nodeCostPerHour?: number;
  readonly preferencePolicy?: Settings["preferencePolicy"];
  readonly minValuesPolicy?: Settings["minValuesPolicy"];
  readonly steering?: boolean;
  readonly minSaving?: number;
  readonly featureGates?: ReadonlyMap<string, boolean>;
  readonly pauseUntil?: number;
  readonly machinePools?: Settings["machinePools"];
  readonly clusterAutoscalerWait?: number;
}

export interface ClusterOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

export function parseTime(text: string): number {
  const day = RFC_3339.exec(text)?.[1];
  const millis = day ? Date.parse(text) : Number.NaN;
  // `Date.parse` rolls 30 February over into March.
  if (Number.isNaN(millis) || !new Date(`${day}`).toISOString().startsWith(`${day}`)) {
    throw new InvalidArgumentError("Give a time such as 2026-01-02T15:04:05Z.");
  }
  return millis;
}

export function parseDuration(text: string): number {
  const millis = durationMillis(text);
  if (millis === undefined) throw new InvalidArgumentError("Give a duration such as 90s or 1h30m.");
  return millis;
}

export function parseCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number of 0 or more.");
  return Number(text);
}

export function parseDecimal(text: string): number {
  if (!/^(\d{1,15}|\d{0,15}\.\d+)$/.test(text))
    throw new InvalidArgumentError("Give a number of 0 or more, such as 0.05.");
  return Number(text);
}

/** `5%` or `0.05`. */
function parseShare(text: string): number {
  const share = text.endsWith("%") ? parseDecimal(text.slice(0, -1)) / 100 : parseDecimal(text);
  if (share >= 1) throw new InvalidArgumentError("Give a share below 100%, such as 5% or 0.05.");
  return share;
}

function parseZones(text: string): string[] {
  const zones = text.split(",").map((zone) => zone.trim());
  if (!zones.every((zone) => /^([a-z]|[a-z]+(-[a-z]+)+-\d[a-z0-9-]+)$/.test(zone))) {
    throw new InvalidArgumentError("Give zones such as eu-west-1a,eu-west-1b.");
  }
  return [...new Set(zones)];
}

function parseGates(text: string): Map<string, boolean> {
  const gates = new Map<string, boolean>();
  for (const entry of text.split(",").filter((each) => each.trim())) {
    const [, name, value] = /^\s*(\w+)\s*=\s*(true|false)\s*$/i.exec(entry) ?? [];
    if (!name) throw new InvalidArgumentError("Give gates such as NodeRepair=false,SpotToSpotConsolidation=true.");
    gates.set(name, value?.toLowerCase() === "true");
  }
  return gates;
}

function addGroup(command: Command, heading: string, options: readonly Option[]): Command {
  for (const option of options) command.addOption(option.helpGroup(heading));
  return command;
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "how to print").choices(["table", "json", "yaml"]).default("table");
}

function nowOption(): Option {
  return new Option("--now <time>", "the time to decide at, in RFC 3339 (default: the clock's)").argParser(parseTime);
}

export function profileOption(): Option {
  return new Option("--profile <name>", "the Kubernetes distribution").choices(PROFILES).default("eks");
}

export function addClusterOptions(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "the cluster's kubeconfig (default: $KUBECONFIG, ~/.kube/config or in-cluster)")
    .option("--context <name>", "the context of the kubeconfig to use");
}

export function addPlatformOptions(command: Command): Command {
  return addGroup(command, "Platform:", [
    profileOption(),
    new Option("--zones <zones>", "the zones to launch in, with commas between").argParser(parseZones),
    new Option("--catalog <file>", "instance types and prices, as saved by `tenon catalog refresh`"),
    new Option("--vm-memory-overhead-percent <share>", "memory that a machine loses to its host (default: 0.075)")
      .env("VM_MEMORY_OVERHEAD_PERCENT")
      .argParser(parseShare),
    new Option("--reserved-enis <count>", "network interfaces that carry no pods (default: 0)")
      .env("RESERVED_ENIS")
      .argParser(parseCount),
  ]);
}

export function addSettingsOptions(command: Command): Command {
  const usual = DEFAULT_SETTINGS;
  return addGroup(command, "Decisions:", [
    new Option("--node-cost-per-hour <dollars>", "what each node costs in agents and licences").argParser(parseDecimal),
    new Option("--min-saving <share>", "what a replacement must save of the removed nodes' cost")
      .argParser(parseShare)
      .default(usual.minSavingShare, `${usual.minSavingShare * 100}%`),
    new Option("--pause-until <time>", "start no voluntary disruption before this time").argParser(parseTime),
    new Option("--preference-policy <policy>", "whether pods' preferences count")
      .choices(["Respect", "Ignore"])
      .env("PREFERENCE_POLICY")
      .default(usual.preferencePolicy),
    new Option("--min-values-policy <policy>", "whether a NodePool's minValues may be lowered")
      .choices(["Strict", "BestEffort"])
      .env("MIN_VALUES_POLICY")
      .default(usual.minValuesPolicy),
    new Option("--feature-gates <gates>", "NodeRepair=false or SpotToSpotConsolidation=false turns that off")
      .env("FEATURE_GATES")
      .argParser(parseGates),
    new Option("--no-steering", "do not keep new nodes for their planned pods; plans then leave slack"),
    new Option("--machine-pools <mode>", "whether Tenon may scale machine pools")
      .choices(["coexist", "scale"])
      .default(usual.machinePools),
    new Option("--cluster-autoscaler-wait <duration>", "how long a pod that a machine pool could hold is left to it")
      .argParser(parseDuration)
      .default(usual.clusterAutoscalerWaitMillis, `${usual.clusterAutoscalerWaitMillis / 1000}s`),
  ]);
}

export function settingsOf(options: SettingsOptions): Settings {
  const usual = DEFAULT_SETTINGS;
  return {
    ...usual,
    nodeCostPerHour: options.nodeCostPerHour ?? usual.nodeCostPerHour,
    preferencePolicy: options.preferencePolicy ?? usual.preferencePolicy,
    minValuesPolicy: options.minValuesPolicy ?? usual.minValuesPolicy,
    steering: options.steering ?? usual.steering,
    minSavingShare: options.minSaving ?? usual.minSavingShare,
    spotToSpot: options.featureGates?.get("SpotToSpotConsolidation") ?? usual.spotToSpot,
    nodeRepair: options.featureGates?.get("NodeRepair") ?? usual.nodeRepair,
    pausedUntilMillis: options.pauseUntil ?? usual.pausedUntilMillis,
    machinePools: options.machinePools ?? usual.machinePools,
    clusterAutoscalerWaitMillis: options.clusterAutoscalerWait ?? usual.clusterAutoscalerWaitMillis,
  };
}

export interface InputOptions extends PlatformOptions, SettingsOptions, ClusterOptions {
  readonly filename?: readonly string[];
  readonly fromCluster?: boolean;
  readonly limitFile?: string;
  readonly now?: number;
}

/** The flags of a command that works on files or a cluster as `plan` does. `cli/inputs.ts` reads what they name. */
export function addInputOptions(command: Command): Command {
  command
    .option("-f, --filename <path...>", "manifests: a file, a folder, or - for standard input")
    .option("--from-cluster", "read a live cluster, changing nothing; files are laid over it")
    .option("--limit-file <file>", "a file with a ClusterLimit, as `tenon run` takes it")
    .addOption(nowOption());
  return addSettingsOptions(addPlatformOptions(addClusterOptions(command)));
}
