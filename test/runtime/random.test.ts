import { expect, test } from "vitest";
import { randomInteger, seededRandom } from "../../src/runtime/random.ts";
import { times } from "../support/objects.ts";

test("a seed repeats, and neighbouring seeds share nothing", () => {
  expect(times(100, seededRandom(1))).toEqual(times(100, seededRandom(1)));
  expect(new Set([1, 2, 3].flatMap((seed) => times(100, seededRandom(seed)))).size).toBe(300);
});

test("whole numbers are spread evenly, over both ends", () => {
  const random = seededRandom("dice");
  const throws = times(6000, () => randomInteger(random, 1, 6));
  expect([...new Set(throws)].sort()).toEqual([1, 2, 3, 4, 5, 6]);
  for (let face = 1; face <= 6; face++) expect(throws.filter((each) => each === face).length).toBeGreaterThan(900);
});
