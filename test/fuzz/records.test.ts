// What Tenon stores in the cluster, and reads back after a restart.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Ledger } from "../../src/control/limit/ledger.ts";
import { joinPlannedPods, plannedPodsOf } from "../../src/control/steer/planned-pods.ts";
import { formatMovePart, parseMovePart } from "../../src/model/move-record.ts";
import { check, damaged } from "./support.ts";

const JSON_PIECES = [...'"{}[],:-0', "null", "1e999", "true"];
const name = fc.stringMatching(/^[a-z][a-z0-9.-]{0,6}$/);

describe("a node's part in a move", () => {
  const part = fc.record(
    {
      id: fc.string(),
      reason: fc.constantFrom("Empty", "Underutilized", "Drifted", "Expired", "MakeRoom", "Unhealthy"),
      order: fc.constantFrom("LaunchFirst", "DrainFirst", "Forced"),
      role: fc.constantFrom("Victim", "LaterVictim", "Replacement"),
      savingPerHour: fc.integer().map((amount) => amount / 9973),
      startedAtMillis: fc.maxSafeNat(),
      deadlineMillis: fc.maxSafeNat(),
      replacements: fc.array(name, { maxLength: 3 }),
      places: fc.array(fc.record({ key: fc.string(), node: name, count: fc.integer({ min: 1 }) }), { maxLength: 3 }),
    },
    { noNullPrototype: true },
  );

  test("reads back as it was written", () => {
    check(fc.property(part, (given) => void expect(parseMovePart(formatMovePart(given))).toEqual(given)));
  });

  test("that is damaged is passed over, or can be written again", () => {
    check(
      fc.property(damaged(part.map(formatMovePart), JSON_PIECES), (text) => {
        const read = parseMovePart(text);
        if (read) expect(formatMovePart(parseMovePart(formatMovePart(read)))).toBe(formatMovePart(read));
      }),
    );
  });
});

test("a list of planned pods reads back with each pod once", () => {
  const ids = fc.array(fc.tuple(fc.constantFrom("a", "b"), name).map((parts) => parts.join("/")));
  check(
    fc.property(ids, (given) => {
      const annotations = { "tenon.sh/planned-pods": joinPlannedPods([...given, ...given]) };
      expect(plannedPodsOf({ metadata: { annotations } })).toEqual([...new Set(given)]);
    }),
  );
});

describe("the ledger of slots", () => {
  const KEYS = ["karpenter.sh/nodepool", "constructor"];
  const slot = fc.record(
    {
      name,
      labels: fc.dictionary(fc.constantFrom(...KEYS), fc.constantFrom("a", "")),
      capacity: fc.dictionary(fc.constantFrom("cpu", "memory"), fc.constantFrom(2000, 2 ** 40)),
      replacement: fc.boolean(),
      replaces: name,
      providerId: fc.constant("aws:///us-east-1a/i-1"),
    },
    { requiredKeys: ["name", "labels", "capacity", "replacement"] },
  );
  const slots = fc.uniqueArray(slot, { selector: (each) => each.name, maxLength: 6 });
  const byName = (list) => Object.fromEntries(list.map((each) => [each.name, each]));
  const read = (text) =>
    new Ledger({ get: async () => ({ metadata: {}, data: { "slots.json": text } }) }, "tenon").read();

  async function written(given) {
    let stored;
    const create = async (_, object) => {
      stored = object;
      return object;
    };
    await new Ledger({ create }, "tenon").write(given, new Set(KEYS));
    return stored.data["slots.json"];
  }

  test("reads back as it was written", () =>
    check(
      fc.asyncProperty(slots, async (given) => {
        expect(byName(await read(await written(given)))).toEqual(byName(given));
      }),
    ));

  test("that is cut short is refused, and never read as fewer slots", () =>
    check(
      fc.asyncProperty(slots, fc.nat(), async (given, at) => {
        const text = await written(given);
        await expect(read(text.slice(0, at % text.length))).rejects.toThrow(
          "ConfigMap tenon/tenon-slots cannot be read",
        );
      }),
    ));
});
