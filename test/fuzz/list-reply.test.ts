import fc from "fast-check";
import { expect, test } from "vitest";
import { ApiError } from "../../src/kube/api-server.ts";
import { parseList } from "../../src/kube/http/list-reply.ts";
import { check, soup, unlessRefused } from "./support.ts";

const text = soup(['},{"metadata":', "]}", '"items":[', "\\", "é"], 3);
const part = fc.record({ metadata: text });
/** Some hold the seam between items, as a StatefulSet with two claim templates does. */
const item = fc.record({ metadata: text, parts: fc.array(part, { maxLength: 2 }) });
const reply = fc
  .tuple(
    fc.shuffledSubarray(["kind", "metadata", "items", "more"], { minLength: 4 }),
    fc.record({ kind: text, metadata: fc.record({ continue: text }), items: fc.array(item), more: fc.array(part) }),
    fc.boolean(),
  )
  .map(([order, fields, isUsual]) =>
    JSON.stringify(
      Object.fromEntries((isUsual ? ["kind", "metadata", "items"] : order).map((key) => [key, fields[key]])),
    ),
  );

function read(given) {
  const { metadata, items } = parseList(given);
  return { metadata, items: [...items] };
}

test("a page read item by item is the page read whole", () =>
  check(
    fc.property(reply, (given) => {
      const { metadata, items } = JSON.parse(given);
      expect(read(`${given}\n`)).toEqual({ metadata, items });
    }),
  ));

test("a page that is cut short is refused", () =>
  check(
    fc.property(reply, fc.nat(), (given, at) => {
      expect(unlessRefused(ApiError, () => read(given.slice(0, at % given.length)))).toBeUndefined();
    }),
  ));
