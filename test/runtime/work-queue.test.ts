import { expect, test } from "vitest";
import { sleep } from "../../src/runtime/clock.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { createWorkQueue } from "../../src/runtime/work-queue.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";

function setUp(work = async () => undefined, concurrency = 1) {
  const clock = new VirtualClock();
  const stop = new AbortController();
  const starts = [];
  const take = (millis) => sleep(clock, millis, new AbortController().signal);
  const queue = createWorkQueue({
    name: "test",
    clock,
    log: silentLog,
    signal: stop.signal,
    concurrency,
    backoff: { firstMillis: 100, longestMillis: 400 },
    reconcile: (key) => {
      starts.push(`${key}@${clock.nowMillis()}`);
      return work({ key, take, queue, call: starts.length });
    },
  });
  return { clock, stop, starts, queue };
}

test("a key that is added many times is worked on once, and not within the call", async () => {
  const { clock, starts, queue } = setUp();
  for (const key of ["a", "b", "a", "a"]) queue.add(key);
  expect(starts).toEqual([]);
  await clock.settle();
  expect(starts).toEqual(["a@0", "b@0"]);
});

test("no more keys than allowed are worked on at once", async () => {
  const { clock, starts, queue } = setUp(({ take }) => take(10), 2);
  for (const key of "abcde") queue.add(key);
  await clock.advance(100);
  expect(starts).toEqual(["a@0", "b@0", "c@10", "d@10", "e@20"]);
});

test("a key that is added during its own work waits for that to end", async () => {
  const { clock, starts, queue } = setUp(({ key, take, queue, call }) => {
    if (call === 1) queue.add(key);
    return take(10);
  }, 4);
  queue.add("a");
  await clock.advance(100);
  expect(starts).toEqual(["a@0", "a@10"]);
});

test("failures back off up to the longest wait, and a success forgets them", async () => {
  const { clock, starts, queue } = setUp(({ call }) => {
    if (call !== 5 && call !== 7) throw new Error("no");
    return Promise.resolve(call === 5 ? 2000 : undefined);
  });
  queue.add("a");
  await clock.advance(10_000);
  expect(starts).toEqual(["a@0", "a@100", "a@300", "a@700", "a@1100", "a@2000", "a@2100"]);
});

test("the earliest time asked for wins", async () => {
  const { clock, starts, queue } = setUp();
  for (const millis of [500, 200, 900, Number.POSITIVE_INFINITY, Number.NaN]) queue.addAt("a", millis);
  await clock.advance(10_000);
  expect(starts).toEqual(["a@200"]);
});

test("after the abort, work under way ends and nothing else starts", async () => {
  const { clock, stop, starts, queue } = setUp(({ take }) => take(10));
  queue.add("a");
  queue.add("b");
  queue.addAt("c", 5);
  await clock.advance(1);
  stop.abort();
  await clock.run(queue.done);
  expect(clock.nowMillis()).toBe(10);
  await clock.advance(100);
  expect(starts).toEqual(["a@0"]);
});
