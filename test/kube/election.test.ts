import { expect, test } from "vitest";
import { CONFIG_MAPS, LEASES } from "../../src/api/core/kinds.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import { runElection } from "../../src/kube/election.ts";
import { guardWrites } from "../../src/kube/guard-writes.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { aborted, childController } from "../../src/runtime/signals.ts";
import { configMap, inMemory, overriding } from "./support.ts";

const lease = { namespace: "kube-system", name: "tenon" };
const unreachable = () => Promise.reject(new ApiError(0, "NoReply", "no reply"));

function setUp() {
  const world = inMemory();
  const story = [];
  function candidate(identity, { clock = world.clock, windDownMillis = 0 } = {}) {
    const stop = childController(world.signal);
    const self = { stop, overrides: {}, term: undefined };
    const api = overriding(world.server, self.overrides);
    self.done = runElection({ ...world, clock, api, lease, identity, signal: stop.signal }, async (term) => {
      self.term = term;
      story.push(`${identity} leads at ${world.clock.nowMillis() / 1000}`);
      await aborted(term.signal);
      await sleep(world.clock, windDownMillis, world.signal);
      story.push(`${identity} stops at ${world.clock.nowMillis() / 1000}`);
    });
    return self;
  }
  return { ...world, story, candidate };
}

test("of several candidates one leads, for as long as it renews", async () => {
  const { clock, story, candidate } = setUp();
  for (const identity of "abc") candidate(identity);
  await clock.advance(600_000);
  expect(story).toEqual(["a leads at 0"]);
});

test("a leader that shuts down hands over as soon as it has wound down, and no sooner", async () => {
  const { clock, server, story, candidate } = setUp();
  const first = candidate("a", { windDownMillis: 20_000 });
  candidate("b");
  await clock.advance(5000);
  first.stop.abort();
  await clock.advance(60_000);
  expect(story).toEqual(["a leads at 0", "a stops at 25", "b leads at 26"]);
  expect((await server.get(LEASES, lease)).spec).toMatchObject({ holderIdentity: "b", leaseTransitions: 1 });
});

test.each([
  { how: "fail", call: unreachable },
  { how: "hang", call: () => new Promise(() => undefined) },
])("a leader whose renewals $how stops before another starts", async ({ call }) => {
  const { clock, story, candidate } = setUp();
  const first = candidate("a");
  candidate("b");
  await clock.advance(5000);
  Object.assign(first.overrides, { get: call, patch: call });
  await clock.advance(60_000);
  expect(story.slice(0, 2)).toEqual(["a leads at 0", "a stops at 14"]);
  expect(story.slice(2)).toEqual([expect.stringMatching(/^b leads at 2[02]$/)]);
});

test("a lost reply does not cost the Lease, and a long outage only a term", async () => {
  const { clock, server, story, candidate } = setUp();
  const { overrides } = candidate("a");
  await clock.advance(1000);
  overrides.patch = (...call) => server.patch(...call).then(unreachable);
  await clock.advance(4000);
  delete overrides.patch;
  await clock.advance(56_000);
  overrides.patch = unreachable;
  await clock.advance(30_000);
  delete overrides.patch;
  await clock.advance(10_000);
  expect(story).toEqual(["a leads at 0", "a stops at 70", "a leads at 92"]);
});

test("a leader that wakes from a stall writes nothing, even before its timers fire", async () => {
  const { clock, server, candidate } = setUp();
  let stalledMillis = 0;
  const own = { nowMillis: () => clock.nowMillis() + stalledMillis, sleepUntil: clock.sleepUntil.bind(clock) };
  const leader = candidate("a", { clock: own });
  await clock.advance(1000);
  const api = guardWrites(server, () => (leader.term.holds() ? undefined : "not the leader"));
  await api.create(CONFIG_MAPS, configMap("before"));
  stalledMillis = 20_000;
  await expect(api.create(CONFIG_MAPS, configMap("after"))).rejects.toThrow("not the leader");
  expect(leader.term.signal.aborted).toBe(true);
});

test("deleting the Lease never makes two leaders", async () => {
  const { clock, server, story, candidate } = setUp();
  candidate("a");
  await clock.advance(1000);
  candidate("b");
  await clock.advance(3500);
  await server.delete(LEASES, lease);
  await clock.advance(60_000);
  expect(story).toEqual(["a leads at 0"]);
});

test("a leader that fails gives up the Lease, and the failure comes out", async () => {
  const world = inMemory();
  const election = runElection({ ...world, api: world.server, lease, identity: "a" }, () =>
    Promise.reject(new Error("bug")),
  );
  await expect(world.clock.run(election)).rejects.toThrow("bug");
  expect((await world.server.get(LEASES, lease)).spec.holderIdentity).toBeUndefined();
});
