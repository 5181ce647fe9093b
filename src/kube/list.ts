import type { KubeObject } from "../api/core/meta.ts";
import type { Kind } from "../api/kind.ts";
import { type ApiServer, hasStatus, type Page, type Scope } from "./api-server.ts";
import { trim } from "./trim.ts";

const MOST_RESTARTS = 2;

/** Reads every page, trimming as it goes. Starts over where the list outlives its continue token. */
export async function listAll<T extends KubeObject>(
  api: Pick<ApiServer, "listPage">,
  kind: Kind<T>,
  scope: Scope = {},
): Promise<{ items: T[]; resourceVersion: string }> {
  for (let restarts = 0; ; restarts++) {
    try {
      const items: T[] = [];
      let page: Page<T> | undefined;
      do {
        page = await api.listPage(kind, scope, page?.continueToken);
        for (const item of page.items) items.push(trim(item));
      } while (page.continueToken);
      return { items, resourceVersion: page.resourceVersion };
    } catch (error) {
      if (!hasStatus(error, 410) || restarts === MOST_RESTARTS) throw error;
    }
  }
}
