import { expect, test } from "vitest";
import { rateLimiter } from "../../src/runtime/rate-limit.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";
import { times } from "../support/objects.ts";

test("a burst passes at once, the rest at the rate, and idle time earns no more than one burst", async () => {
  const clock = new VirtualClock();
  const takeTurn = rateLimiter(clock, 10, 3);
  const turns = () =>
    clock.run(Promise.all(times(5, () => takeTurn(new AbortController().signal).then(() => clock.nowMillis()))));
  expect(await turns()).toEqual([0, 0, 0, 100, 200]);
  await clock.advance(9800);
  expect(await turns()).toEqual([10_000, 10_000, 10_000, 10_100, 10_200]);
});
