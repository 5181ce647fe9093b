import { ARCH_LABEL } from "../api/names.ts";
import { closestWord } from "../api/schema/spelling.ts";
import { LABELS, PROVIDER_KEYS } from "../cloud/aws/names.ts";
import { marketOf } from "../cloud/aws/platform.ts";
import { InputError } from "../manifests/input-error.ts";
import type { CapacityType, InstanceType, Offering } from "../model/offering.ts";
import { amountOf, formatResources } from "../model/resources.ts";
import { type Column, formatColumns } from "../report/columns.ts";
import { formatHourly, formatMonthly, plural, printable } from "../report/text.ts";
import { marketFor } from "./market.ts";
import type { OutputOptions, PlatformOptions } from "./options.ts";
import { print, terminalLayout } from "./output.ts";
import { profileOf } from "./profile.ts";

export interface CatalogOptions extends PlatformOptions, OutputOptions {
  readonly arch?: string;
  readonly minCpu?: number;
  /** Bytes. */
  readonly minMemory?: number;
  readonly gpu?: boolean;
  readonly maxPrice?: number;
  /** Keys and values. */
  readonly selector?: readonly (readonly string[])[];
  readonly sort: keyof typeof ORDERS;
}

interface Row {
  readonly type: InstanceType;
  readonly vcpus: number;
  readonly memoryMiB: number;
  readonly onDemand: Offering;
  /** In the cheapest zone. */
  readonly spot?: Offering;
}

const MIB = 1024 ** 2;

const ORDERS = {
  name: (a: Row, b: Row): number => a.type.family.localeCompare(b.type.family, "en") || a.memoryMiB - b.memoryMiB,
  price: (a: Row, b: Row): number => a.onDemand.pricePerHour - b.onDemand.pricePerHour,
  "price-per-cpu": (a: Row, b: Row): number => a.onDemand.pricePerHour / a.vcpus - b.onDemand.pricePerHour / b.vcpus,
  cpu: (a: Row, b: Row): number => a.vcpus - b.vcpus,
  memory: (a: Row, b: Row): number => a.memoryMiB - b.memoryMiB,
};

function gibibytes(bytes: number): string {
  return `${Number((bytes / 1024 ** 3).toFixed(1))}Gi`;
}

function acceleratorsOf({ type: { labels } }: Row): string {
  const name = labels[LABELS.gpuName] ?? labels[LABELS.acceleratorName];
  const count = labels[LABELS.gpuCount] ?? labels[LABELS.acceleratorCount];
  return name ? `${count === "0" ? "part of" : count} ${name}` : "";
}

const figure = (title: string, cell: (row: Row) => string): Column<Row> => ({ title, cell, alignRight: true });
const COLUMNS: readonly Column<Row>[] = [
  { title: "TYPE", cell: ({ type }) => type.name },
  { title: "ARCH", cell: ({ type }) => type.labels[ARCH_LABEL] ?? "" },
  figure("VCPU", ({ vcpus }) => String(vcpus)),
  figure("MEMORY", ({ memoryMiB }) => gibibytes(memoryMiB * MIB)),
  figure("POD CPU", ({ type }) => (amountOf(type.allocatable, "cpu") / 1000).toFixed(2)),
  figure("POD MEMORY", ({ type }) => gibibytes(amountOf(type.allocatable, "memory"))),
  figure("PODS", ({ type }) => String(amountOf(type.allocatable, "pods"))),
  figure("HOUR", ({ onDemand }) => formatHourly(onDemand.pricePerHour, onDemand.priceIsEstimate)),
  figure("MONTH", ({ onDemand }) => formatMonthly(onDemand.pricePerHour, onDemand.priceIsEstimate)),
  figure("SPOT HOUR", ({ spot }) => (spot ? formatHourly(spot.pricePerHour, spot.priceIsEstimate) : "-")),
  { title: "ACCELERATORS", cell: acceleratorsOf },
];

function rowsOf(type: InstanceType): Row[] {
  const cheapest = (capacityType: CapacityType): Offering | undefined =>
    type.offerings
      .filter((each) => each.capacityType === capacityType)
      .sort((a, b) => a.pricePerHour - b.pricePerHour)[0];
  const onDemand = cheapest("on-demand");
  const [vcpus, memoryMiB] = [Number(type.labels[LABELS.cpu]), Number(type.labels[LABELS.memory])];
  return onDemand ? [{ type, vcpus, memoryMiB, onDemand, spot: cheapest("spot") }] : [];
}

function labelKeyOf(given: string): string {
  const keys = [...PROVIDER_KEYS];
  const short = (key: string): string => key.slice(key.indexOf("/") + 1);
  const key = keys.find((each) => each === given || short(each) === given);
  if (key) return key;
  const meant = closestWord(given, [...keys, ...keys.map(short)]);
  const fix = meant ? `Did you mean ${meant}?` : "`tenon catalog m5.large -o yaml` shows a type's labels.";
  throw new InputError({ message: `instance types have no label ${given}`, fix });
}

function matcherOf(names: readonly string[], options: CatalogOptions): (row: Row) => boolean {
  const { arch, minCpu = 0, minMemory = 0, gpu, maxPrice = Number.POSITIVE_INFINITY, selector = [] } = options;
  const patterns = names.map((name) => new RegExp(`^${name.replace(/[^\w*-]/g, "\\$&").replace(/\*+/g, ".*")}$`, "i"));
  const labels = [
    ...selector.map(([key = "", value]) => [labelKeyOf(key), value]),
    ...(arch ? [[ARCH_LABEL, arch]] : []),
  ];
  return ({ type, vcpus, memoryMiB, onDemand }: Row): boolean =>
    (patterns.length === 0 || patterns.some((pattern) => pattern.test(type.name) || pattern.test(type.family))) &&
    labels.every(
      ([key = "", value]) =>
        (type.labels[key] ?? type.offerings.find((each) => each.labels[key] === value)?.labels[key]) === value,
    ) &&
    (!gpu || LABELS.gpuName in type.labels) &&
    vcpus >= minCpu &&
    memoryMiB * MIB >= minMemory &&
    onDemand.pricePerHour <= maxPrice;
}

function dataOf({ type, vcpus, memoryMiB }: Row): object {
  const offerings = type.offerings.map(({ zone, capacityType, pricePerHour, priceIsEstimate }) => ({
    zone,
    capacityType,
    pricePerHour,
    priceIsEstimate,
  }));
  return {
    name: type.name,
    vcpus,
    memoryMiB,
    allocatable: formatResources(type.allocatable),
    labels: type.labels,
    offerings,
  };
}

export async function list(names: readonly string[], options: CatalogOptions): Promise<void> {
  const market = marketFor(options);
  const { platform } = profileOf(options, market);
  const { region, pricesAsOf } = marketOf(market).catalog;
  const all = platform.instanceTypes(platform.defaultNodeClass).flatMap(rowsOf);
  const rows = all.filter(matcherOf(names, options)).sort(ORDERS.name).sort(ORDERS[options.sort]);
  const table = (): string =>
    rows.length === 0 ? "" : `${formatColumns(COLUMNS, rows, terminalLayout().width).join("\n")}\n`;
  await print(options, () => ({ region, pricesAsOf, instanceTypes: rows.map(dataOf) }), table);
  if (options.output !== "table") return;
  const note = `${plural(rows.length, "type")} of ${all.length} in ${region}, at the prices of ${pricesAsOf}. ~ marks an estimate.`;
  process.stderr.write(`${printable(note)}\n`);
}
