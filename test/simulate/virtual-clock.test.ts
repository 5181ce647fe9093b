import { expect, test } from "vitest";
import { sleep } from "../../src/runtime/clock.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";

const never = new AbortController().signal;

test("timers fire by time, then in the order in which they were set", async () => {
  const clock = new VirtualClock();
  const fired = [];
  for (const [index, at] of [30, 10, 20, 10, 50, 5].entries())
    clock.at(at, () => fired.push([index, clock.nowMillis()]));
  clock.at(15, () => fired.push("cancelled"))();
  await clock.advance(40);
  expect(fired.join(" ")).toBe("5,5 1,10 3,10 2,20 0,30");
  expect(clock.nowMillis()).toBe(40);
});

test("time stands still while promises make progress", async () => {
  const clock = new VirtualClock();
  const work = async () => {
    await sleep(clock, 10, never);
    for (let step = 0; step < 1000; step++) await Promise.resolve();
    return clock.nowMillis();
  };
  clock.at(11, () => undefined);
  expect(await clock.run(work())).toBe(10);
});

test("an abort ends an endless sleep", async () => {
  const clock = new VirtualClock();
  const stop = new AbortController();
  clock.at(7, () => stop.abort());
  await clock.run(clock.sleepUntil(Number.POSITIVE_INFINITY, stop.signal));
  expect(clock.nowMillis()).toBe(7);
});

test("a loop that never lets time pass is an error, not a hang", async () => {
  const clock = new VirtualClock();
  const spin = () => clock.at(0, spin);
  spin();
  await expect(clock.advance(1)).rejects.toThrow("time cannot pass");
});
