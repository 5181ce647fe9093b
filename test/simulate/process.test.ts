import { expect, test } from "vitest";
import { CONFIG_MAPS, NODES } from "../../src/api/core/kinds.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { node } from "../support/objects.ts";
import { createWorld, MINUTE, SECOND } from "../support/world.ts";

/** Creates a ConfigMap a second, and notes how each attempt ended. */
function writer(outcomes = []) {
  return async ({ cluster, clock, signal }) => {
    while (!signal.aborted) {
      const metadata = { namespace: "default", generateName: "note-" };
      const created = cluster.create(CONFIG_MAPS, { apiVersion: "v1", kind: "ConfigMap", metadata });
      outcomes.push(
        await created.then(
          () => "ok",
          (error) => error.status,
        ),
      );
      await sleep(clock, SECOND, signal);
    }
  };
}

test.each([
  { fault: "Error", stored: 2, outcomes: ["ok", 503, "ok"] },
  { fault: "LostReply", stored: 3, outcomes: ["ok", 0, "ok"] },
  { fault: "CrashBefore", stored: 1, outcomes: ["ok"] },
  { fault: "CrashAfter", stored: 2, outcomes: ["ok"] },
  { fault: "Stall", stored: 1, outcomes: ["ok"] },
])("$fault on the second call", async ({ fault, stored, outcomes }) => {
  const world = await createWorld();
  const seen = [];
  world.start(writer(seen), { faults: { inject: ({ index }) => (index === 2 ? fault : undefined) } });
  await world.advance(2 * SECOND);
  expect([world.all(CONFIG_MAPS).length, seen]).toEqual([stored, outcomes]);
});

test("the same seed gives the same faults, and another seed others", async () => {
  const run = async (seed) => {
    const world = await createWorld([], { seed });
    const seen = [];
    const faults = { errorRate: 0.2, lostReplyRate: 0.2, crashRate: 0.1, latencyMillis: 100 };
    const process = world.start(writer(seen), { faults, restartMillis: SECOND });
    await world.advance(MINUTE);
    expect(process.starts).toBeGreaterThan(1);
    return seen;
  };
  expect(await run(1)).toEqual(await run(1));
  expect(await run(1)).not.toEqual(await run(2));
});

test("a cache falls behind a stalled, lagging and breaking watch, then catches up", async () => {
  const world = await createWorld();
  let nodes;
  const follow = ({ cluster }) => {
    nodes = cluster.cache(NODES);
  };
  const process = world.start(follow, { faults: { watchLagMillis: 5 * SECOND, watchBreakRate: 0.2 } });
  await world.advance(0);
  process.stall(MINUTE);
  for (let index = 0; index < 20; index++) await world.apply(node(`n-${index}`, "m5.large"));
  await world.advance(59 * SECOND);
  expect([...nodes.all()]).toHaveLength(0);
  await world.advance(2 * MINUTE);
  expect([...nodes.all()]).toHaveLength(20);
});
