import { parseJson } from "./transport.ts";

export interface ListReply<T> {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: Iterable<T> | null;
}

/** How a list of a built-in kind starts: its own fields, its first item, and that item's first key. */
const OPENING = /^([^[]*,"items":\[)(\{"\w+":)/;

/**
 * Parses each item only when it is read, where the text allows that. Most of an item is then garbage before the next
 * collection, whereas a whole page would outlive several and be copied each time.
 */
export function parseList<T>(text: string): ListReply<T> {
  const [, head, itemStart] = OPENING.exec(text) ?? [];
  const metadata = head && tryParse<Partial<ListReply<T>>>(`${head}]}`)?.metadata;
  if (!head || !itemStart || !metadata) return parseJson(text);
  return { metadata, items: itemsOf<T>(text, head.length, `},${itemStart}`) };
}

/** The seam between items can also occur within one. A piece that is cut there does not parse, so none is misread. */
function* itemsOf<T>(text: string, first: number, seam: string): Generator<T> {
  let count = 0;
  for (let from = first, isLast = false; !isLast; count++) {
    const next = text.indexOf(seam, from);
    isLast = next < 0;
    const end = isLast ? text.lastIndexOf("]}") : next + 1;
    const item = tryParse<T>(text.slice(from, end));
    if (item === undefined) return yield* (parseJson<{ items: T[] }>(text).items ?? []).slice(count);
    yield item;
    from = end + 1;
  }
}

function tryParse<T>(text: string): T | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
