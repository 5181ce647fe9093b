import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isSame } from "../../src/model/equal.ts";

test("isSame agrees with isDeepStrictEqual on data and Maps", () => {
  // So few choices that equal values are common. The second key is one that every object inherits.
  const key = fc.constantFrom("a", "toString");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(0, "0", null),
      fc.array(tie("value"), { maxLength: 1 }),
      fc.dictionary(key, tie("value"), { noNullPrototype: true }),
      fc.array(fc.tuple(key, tie("value")), { maxLength: 1 }).map((entries) => new Map(entries)),
    ),
  }));
  fc.assert(
    fc.property(value, value, (a, b) => {
      expect(isSame(a, b)).toBe(isDeepStrictEqual(a, b));
      expect(isSame(a, structuredClone(a))).toBe(true);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("a field that is undefined is absent", () => {
  expect(isSame({ a: undefined }, {}) && isSame({}, { a: undefined })).toBe(true);
  expect(isSame({ a: undefined }, { a: 0 })).toBe(false);
});
