/** What EC2 says of an instance type, whatever boots on it. */
export interface MachineType {
  readonly name: string;
  readonly arch: "amd64" | "arm64";
  readonly vcpus: number;
  readonly memoryMiB: number;
  /** Dollars an hour for Linux. */
  readonly onDemandPrice: number;
  /** Of the default network card. */
  readonly maxEnis: number;
  readonly ipv4PerEni: number;
  /** Empty for bare metal. */
  readonly hypervisor: string;
  readonly cpuManufacturer: string;
  readonly clockMhz: number;
  readonly encryptsInTransit: boolean;
  readonly ebsMbps?: number;
  readonly networkMbps?: number;
  readonly localNvmeGB?: number;
  readonly podEnis?: number;
  readonly efas?: number;
  readonly gpuManufacturer?: string;
  readonly gpuName?: string;
  readonly gpuCount?: number;
  readonly gpuMemoryMiB?: number;
  readonly acceleratorName?: string;
  readonly acceleratorCount?: number;
  readonly neuronCores?: number;

  // The rest is known only in a catalog that came from the AWS APIs.
  readonly zones?: readonly string[];
  /** Dollars an hour, by zone. A zone that is left out sells no spot. */
  readonly spotPrices?: Readonly<Record<string, number>>;
  readonly ebsAttachments?: number;
  /** Whether `ebsAttachments` is for volumes alone, rather than shared with interfaces and local disks. */
  readonly ebsLimitIsDedicated?: boolean;
  readonly localDisks?: number;
  readonly networkCards?: number;
  readonly enclaves?: boolean;
  readonly nestedVirtualization?: boolean;
  readonly placementStrategies?: readonly string[];
}

export interface Catalog {
  readonly region: string;
  /** A date, `YYYY-MM-DD`. */
  readonly pricesAsOf: string;
  /** Its on-demand prices are those of another region. */
  readonly pricesAreEstimates?: boolean;
  readonly source: string;
  /** Zone IDs by zone name, where the region's real zones are known. */
  readonly zones?: Readonly<Record<string, string>>;
  readonly types: readonly MachineType[];
}

export const CATALOG_FORMAT = "tenon-catalog";
export const CATALOG_VERSION = 1;

/** A table: each row of `types` has a value for each of `columns`, and `null` or a short row means none. */
export interface CatalogFile extends Omit<Catalog, "types"> {
  readonly format: string;
  readonly version: number;
  readonly columns: readonly string[];
  readonly types: readonly (readonly unknown[])[];
}

/** Trusts the rows. A user's file goes through `parseCatalog`. */
export function decodeCatalog({ format: _format, version: _version, columns, types, ...header }: CatalogFile): Catalog {
  const decode = (row: readonly unknown[]): MachineType => {
    const type: Record<string, unknown> = {};
    for (const [index, column] of columns.entries()) if ((row[index] ?? null) !== null) type[column] = row[index];
    return type as unknown as MachineType;
  };
  return { ...header, types: types.map(decode) };
}

/** One type a line, so that a diff of two catalogs can be read. */
export function encodeCatalog({ types, ...header }: Catalog): string {
  const records = types.map((type) => new Map(Object.entries(type).filter(([, value]) => value !== undefined)));
  const columns = [...new Set(records.flatMap((record) => [...record.keys()]))];
  const rows = records.map((record) => {
    const row = columns.map((column) => record.get(column) ?? null);
    return JSON.stringify(row.slice(0, row.findLastIndex((value) => value !== null) + 1));
  });
  const fields = Object.entries({ format: CATALOG_FORMAT, version: CATALOG_VERSION, ...header, columns })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `"${key}": ${JSON.stringify(value)},\n`);
  return `{\n${fields.join("")}"types": [\n${rows.join(",\n")}\n]\n}\n`;
}

export function familyOf(typeName: string): string {
  return typeName.slice(0, typeName.indexOf("."));
}

export function sizeOf(typeName: string): string {
  return typeName.slice(typeName.indexOf(".") + 1);
}
