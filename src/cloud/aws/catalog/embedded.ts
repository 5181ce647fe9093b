import { type Catalog, decodeCatalog } from "./catalog.ts";
import file from "./us-east-1.generated.json" with { type: "json" };

let decoded: Catalog | undefined;

/** The catalog that ships with Tenon: on-demand prices of us-east-1, without zones or spot prices. */
export function embeddedCatalog(): Catalog {
  decoded ??= decodeCatalog(file);
  return decoded;
}
