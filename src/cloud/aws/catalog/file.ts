import { readFileSync } from "node:fs";
import * as z from "zod";
import { messageOf } from "../../../runtime/log.ts";
import { CATALOG_FORMAT, CATALOG_VERSION, type Catalog, decodeCatalog, type MachineType } from "./catalog.ts";

/** A catalog file that cannot be used. The message names the file and the place. */
export class CatalogError extends Error {}

const count = z.int().nonnegative();
const price = z.number().positive();

const fileSchema = z.object({
  format: z.string(),
  version: z.number(),
  region: z.string().min(1),
  pricesAsOf: z.string(),
  pricesAreEstimates: z.boolean().optional(),
  source: z.string(),
  zones: z.record(z.string(), z.string()).optional(),
  columns: z.array(z.string().regex(/^[a-z]\w*$/i)),
  types: z.array(z.array(z.unknown())).min(1),
});

const typeSchema: z.ZodType<MachineType> = z.object({
  name: z.string().regex(/^[a-z][a-z0-9-]*\.[a-z0-9-]+$/, "must be a name such as m5.large"),
  arch: z.enum(["amd64", "arm64"]),
  vcpus: z.int().positive(),
  memoryMiB: z.int().positive(),
  onDemandPrice: price,
  maxEnis: count,
  ipv4PerEni: count,
  hypervisor: z.string(),
  cpuManufacturer: z.string(),
  clockMhz: count,
  encryptsInTransit: z.boolean(),
  ebsMbps: count.optional(),
  networkMbps: count.optional(),
  localNvmeGB: count.optional(),
  podEnis: count.optional(),
  efas: count.optional(),
  gpuManufacturer: z.string().optional(),
  gpuName: z.string().optional(),
  gpuCount: count.optional(),
  gpuMemoryMiB: count.optional(),
  acceleratorName: z.string().optional(),
  acceleratorCount: count.optional(),
  neuronCores: count.optional(),
  zones: z.array(z.string()).optional(),
  spotPrices: z.record(z.string(), price).optional(),
  ebsAttachments: count.optional(),
  ebsLimitIsDedicated: z.boolean().optional(),
  localDisks: count.optional(),
  networkCards: count.optional(),
  enclaves: z.boolean().optional(),
  nestedVirtualization: z.boolean().optional(),
  placementStrategies: z.array(z.string()).optional(),
});

function checked<T>(schema: z.ZodType<T>, value: unknown, place: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  throw new CatalogError(`${place}: ${issue?.path.join(".")}: ${issue?.message}`);
}

/** Columns that this version does not know are passed over. */
export function parseCatalog(text: string, fileName: string): Catalog {
  let json: { format?: unknown; version?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new CatalogError(`${fileName}: not JSON: ${messageOf(error)}`);
  }
  if (json?.format !== CATALOG_FORMAT) {
    throw new CatalogError(`${fileName}: not a Tenon catalog. Make one with "tenon catalog refresh".`);
  }
  if (json.version !== CATALOG_VERSION) {
    throw new CatalogError(`${fileName}: version: is ${json.version}, and this Tenon reads version ${CATALOG_VERSION}`);
  }
  const catalog = decodeCatalog(checked(fileSchema, json, fileName));
  const types = new Map<string, MachineType>();
  for (const [index, type] of catalog.types.entries()) {
    const place = `${fileName}: types[${index}] (${type.name})`;
    if (types.has(type.name)) throw new CatalogError(`${place}: is listed twice`);
    types.set(type.name, checked(typeSchema, type, place));
  }
  return { ...catalog, types: [...types.values()] };
}

export function readCatalog(path: string): Catalog {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new CatalogError(`${path}: cannot be read: ${messageOf(error)}`);
  }
  // Windows PowerShell writes redirected output as UTF-16.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
  return parseCatalog(new TextDecoder(encoding).decode(bytes), path);
}
