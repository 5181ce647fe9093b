import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { durationMillis } from "../../src/api/duration.ts";
import { isQuantity, scaledQuantity } from "../../src/api/quantity.ts";
import { allows, requirementOf, selectorOf, selects } from "../../src/model/requirements.ts";
import { formatResources, parseResources } from "../../src/model/resources.ts";
import { check, soup } from "./support.ts";

describe("a quantity", () => {
  const decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].map((suffix, at) => [suffix, 1000n ** BigInt(at)]);
  const binary = [..."KMGTPE"].map((letter, at) => [`${letter}i`, 1024n ** BigInt(at + 1) * 10n ** 9n]);
  const powers = [-9, -2, 0, 3, 12].map((power) => [`e${power}`, 10n ** BigInt(power + 9)]);

  test("is its exact value, rounded up", () => {
    const unit = fc.constantFrom(...decimal, ...binary, ...powers);
    check(
      fc.property(
        fc.bigInt(0n, 10n ** 12n),
        fc.nat(6),
        unit,
        fc.constantFrom(0, 3),
        (digits, places, [suffix, nanos], scale) => {
          const padded = `${digits}`.padStart(places + 1, "0");
          const text = places === 0 ? padded : `${padded.slice(0, -places)}.${padded.slice(-places)}`;
          const [above, below] = [digits * nanos * 10n ** BigInt(scale), 10n ** BigInt(places + 9)];
          expect(scaledQuantity(text + suffix, scale)).toBe(Number(above / below + (above % below ? 1n : 0n)));
        },
      ),
    );
  });

  test("is read just where Kubernetes' grammar allows it", () => {
    const grammar = /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d\d?)?$/;
    check(
      fc.property(soup([..."017.+-eEimkKB,x", "Gi"], 5), (text) => {
        expect(isQuantity(text)).toBe(grammar.test(text));
      }),
    );
  });

  test("is written so that it reads back the same", () => {
    const name = fc.constantFrom("cpu", "memory", "hugepages-2Mi", "pods", "nvidia.com/gpu", "constructor");
    const round = fc.tuple(fc.nat(4000), fc.constantFrom(1000, 2 ** 10, 2 ** 20, 2 ** 40)).map(([a, b]) => a * b);
    check(
      fc.property(fc.dictionary(name, fc.oneof(fc.maxSafeNat(), round)), (resources) => {
        expect(parseResources(formatResources(resources))).toEqual({ ...resources });
      }),
    );
  });
});

describe("a duration", () => {
  const MILLIS = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, us: 1e-3, "\u00b5s": 1e-3, "\u03bcs": 1e-3, ns: 1e-6 };

  test("is the sum of its parts", () => {
    const part = fc.tuple(
      fc.nat(40_000).map((quarters) => quarters / 4),
      fc.constantFrom(...Object.keys(MILLIS)),
    );
    check(
      fc.property(fc.array(part, { minLength: 1, maxLength: 4 }), (parts) => {
        const sum = parts.reduce((total, [amount, unit]) => total + amount * MILLIS[unit], 0);
        expect(durationMillis(parts.flat().join(""))).toBeCloseTo(sum, 3);
      }),
    );
  });

  test("is read just where Go's grammar allows it, without a sign", () => {
    const grammar = /^(0|Never|((\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h))+)$/;
    check(
      fc.property(soup([..."015.-+ hmsdnu\n", "Never", "1h", "30m"], 5), (text) => {
        expect(durationMillis(text) !== undefined).toBe(grammar.test(text));
      }),
    );
  });
});

describe("a requirement", () => {
  const word = fc.constantFrom("a", "b", "", "constructor", "__proto__", "toString", "1");

  test("on sets selects the labels that a plain reading does", () => {
    const holds = {
      In: (has, listed) => has && listed,
      NotIn: (has, listed) => !(has && listed),
      Exists: (has) => has,
      DoesNotExist: (has) => !has,
    };
    const expression = fc.record({
      key: word,
      operator: fc.constantFrom(...Object.keys(holds)),
      values: fc.array(word),
    });
    const pairs = (maxLength) => fc.array(fc.tuple(word, word), { maxLength }).map((entries) => new Map(entries));
    check(
      fc.property(pairs(1), fc.array(expression, { maxLength: 2 }), pairs(6), (wanted, matchExpressions, labels) => {
        const expected =
          [...wanted].every(([key, value]) => labels.get(key) === value) &&
          matchExpressions.every(({ key, operator, values }) =>
            holds[operator](labels.has(key), values.includes(labels.get(key))),
          );
        const selector = selectorOf({ matchLabels: Object.fromEntries(wanted), matchExpressions });
        expect(selects(selector, Object.fromEntries(labels))).toBe(expected);
      }),
    );
  });

  test("on numbers compares 64-bit integers, and nothing else", () => {
    const holds = { Gt: (a, b) => a > b, Lt: (a, b) => a < b, Gte: (a, b) => a >= b, Lte: (a, b) => a <= b };
    const base = fc.oneof(fc.bigInt(-9n, 9n), fc.bigInt(-(2n ** 62n), 2n ** 62n));
    const junk = fc.constantFrom("", ".0", "e1", " ", "Gi");
    check(
      fc.property(
        fc.constantFrom(...Object.keys(holds)),
        base,
        fc.bigInt(-2n, 2n),
        junk,
        (operator, bound, step, tail) => {
          const requirement = requirementOf({ key: "size", operator, values: [`${bound}`] });
          expect(allows(requirement, `${bound + step}${tail}`)).toBe(
            tail === "" && holds[operator](bound + step, bound),
          );
        },
      ),
    );
  });
});
