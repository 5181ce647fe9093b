import { afterEach, expect, test, vi } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";

const DAY = 86_400_000;

afterEach(() => vi.useRealTimers());

test("a timer can be further off than Node.js allows, and can be cancelled on the way", () => {
  vi.useFakeTimers();
  const fired = [];
  systemClock.at(Date.now() + 30 * DAY, () => fired.push("kept"));
  const cancel = systemClock.at(Date.now() + 30 * DAY, () => fired.push("cancelled"));
  vi.advanceTimersByTime(30 * DAY - 1);
  expect(fired).toEqual([]);
  cancel();
  vi.advanceTimersByTime(1);
  expect(fired).toEqual(["kept"]);
});
