import { expect, test } from "vitest";
import { durationMillis } from "../../src/api/duration.ts";
import { scaledQuantity } from "../../src/api/quantity.ts";

test.each([
  ["100m", 3, 100],
  [0.1, 3, 100],
  ["1.1", 3, 1100],
  ["0.0001", 3, 1],
  ["1.5Gi", 0, 1610612736],
  ["129e6", 0, 129000000],
  ["1E", 0, 1e18],
  ["1E2", 0, 100],
  [".5k", 0, 500],
  ["-1Ki", 0, -1024],
  ["512MB", 0, undefined],
  ["1K", 0, undefined],
  ["Gi", 0, undefined],
  ["", 0, undefined],
])("the quantity %s at scale %d is %s", (quantity, scale, expected) => {
  expect(scaledQuantity(quantity, scale)).toBe(expected);
});

test.each([
  ["1h30m", 5_400_000],
  ["1.5s", 1500],
  ["10ms", 10],
  ["Never", Number.POSITIVE_INFINITY],
  ["30d", undefined],
  ["1h 30m", undefined],
  ["5", undefined],
  ["", undefined],
])("the duration %s is %s ms", (text, expected) => {
  expect(durationMillis(text)).toBe(expected);
});
