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
    const pageAt = pagesOf(api, kind, scope);
    try {
      const items: T[] = [];
      let page: Page<T> | undefined;
      do {
        page = await pageAt(page?.continueToken);
        for (const item of page.items) items.push(trim(item));
      } while (page.continueToken);
      return { items, resourceVersion: page.resourceVersion };
    } catch (error) {
      if (!hasStatus(error, 410) || restarts === MOST_RESTARTS) throw error;
    }
  }
}

/** Asks for each page as soon as its token is known, so that the server prepares it while the one before is parsed. */
function pagesOf<T extends KubeObject>(
  api: Pick<ApiServer, "listPage">,
  kind: Kind<T>,
  scope: Scope,
): (continueToken: string | undefined) => Promise<Page<T>> {
  let early: { token: string; page: Promise<Page<T>> } | undefined;
  const askEarly = (token: string): void => {
    // Where the reader has failed or lags, no more pages pile up.
    if (early) return;
    const page = api.listPage(kind, scope, token, askEarly);
    page.catch(() => undefined);
    early = { token, page };
  };
  return (token) => {
    const page = early && early.token === token ? early.page : api.listPage(kind, scope, token, askEarly);
    early = undefined;
    return page;
  };
}
