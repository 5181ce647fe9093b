import type { Aws } from "../api/client.ts";
import type { Catalog } from "./catalog.ts";
import { type CatalogPart, refreshCatalog } from "./refresh.ts";

const HOUR_MILLIS = 3_600_000;
const RETRY_MILLIS = 15 * 60_000;

export interface LiveCatalog {
  current(): Catalog;
  /** Fetches the parts that are due, and never rejects. */
  refresh(): Promise<void>;
}

export function liveCatalog(aws: Aws, fallback: Catalog, parts: readonly CatalogPart[]): LiveCatalog {
  let catalog = fallback;
  const dueAtMillis = new Map<CatalogPart, number>();
  return {
    current: () => catalog,
    async refresh(): Promise<void> {
      const nowMillis = aws.clock.nowMillis();
      const due = parts.filter((part) => (dueAtMillis.get(part) ?? nowMillis) <= nowMillis);
      if (due.length === 0) return;
      // A type that had no price is not in the catalog, and only all the parts together can bring it in.
      const wanted = due.every((part) => part === "spot prices") ? due : parts;
      const refreshed = await refreshCatalog(aws, catalog, wanted);
      catalog = refreshed.catalog;
      for (const part of wanted) {
        const error = refreshed.failures.get(part);
        if (error && !aws.signal.aborted)
          aws.log.warn({ error }, `could not refresh ${part}, so the last known ones stay`);
        dueAtMillis.set(part, nowMillis + (error ? RETRY_MILLIS : (part === "spot prices" ? 1 : 12) * HOUR_MILLIS));
      }
    },
  };
}
