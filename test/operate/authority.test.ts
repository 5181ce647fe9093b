import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { LEASES } from "../../src/api/core/kinds.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { runElection } from "../../src/kube/election.ts";
import { Authority } from "../../src/operate/authority.ts";
import { guardCloud } from "../../src/operate/guard-cloud.ts";
import { karpenterLease } from "../../src/operate/rival.ts";
import { aborted, childController } from "../../src/runtime/signals.ts";
import { inMemory, overriding } from "../kube/support.ts";
import { NOW_MILLIS } from "../support/objects.ts";

const KARPENTER = { namespace: "karpenter", name: "karpenter-leader-election" };

function setUp(overrides = {}) {
  const world = inMemory({}, NOW_MILLIS);
  const authority = new Authority();
  const story = [];
  const seconds = () => (world.clock.nowMillis() - NOW_MILLIS) / 1000;
  function startTenon() {
    const cluster = connectCluster(overriding(world.server, overrides), world);
    const election = { api: world.server, lease: { namespace: "kube-system", name: "tenon" }, identity: "tenon" };
    const rivals = [karpenterLease(cluster, world.clock, KARPENTER.name)];
    return authority.run({ ...world, election, rivals }, async (signal) => {
      story.push(`acts at ${seconds()}`);
      await aborted(signal);
      story.push(`stops at ${seconds()}`);
    });
  }
  function startKarpenter(identity = "karpenter-0") {
    const stop = childController(world.signal);
    void runElection({ ...world, api: world.server, lease: KARPENTER, identity, signal: stop.signal }, (term) =>
      aborted(term.signal),
    );
    return stop;
  }
  function leaveLease(secondsAgo) {
    const spec = {
      holderIdentity: "gone",
      leaseDurationSeconds: 15,
      renewTime: new Date(NOW_MILLIS - secondsAgo * 1000).toISOString(),
    };
    world.server.apply({ apiVersion: LEASES.apiVersion, kind: "Lease", metadata: KARPENTER, spec });
  }
  return { ...world, authority, story, startTenon, startKarpenter, leaveLease };
}

test("nothing may be written before the first term or after the last", async () => {
  const { clock, stop, authority, startTenon } = setUp();
  expect(authority.objection()).toContain("not the leader");
  const done = startTenon();
  await clock.settle();
  expect(authority.objection()).toBeUndefined();
  stop.abort();
  expect(authority.objection()).toBeDefined();
  await clock.run(done);
});

test("Tenon waits out Karpenter, also through its restart, and yields the moment that it is back", async () => {
  const { clock, authority, story, startTenon, startKarpenter } = setUp();
  const first = startKarpenter();
  await clock.advance(1000);
  startTenon();
  await clock.advance(100_000);
  first.abort();
  await clock.advance(20_000);
  const second = startKarpenter("karpenter-1");
  await clock.advance(79_000);
  second.abort();
  await clock.advance(100_500);
  expect(story).toEqual(["acts at 230"]);

  startKarpenter();
  await clock.settle();
  expect(authority.objection()).toContain("karpenter/karpenter-leader-election");
  await clock.advance(5000);
  expect(story).toEqual(["acts at 230", "stops at 301"]);
});

test.each([
  { secondsAgo: 3600, story: ["acts at 0"] },
  { secondsAgo: 50, story: ["acts at 30"] },
  { secondsAgo: -3600, story: ["acts at 30"] },
])("a Lease that was abandoned, by its holder's clock $secondsAgo s ago: $story", async (row) => {
  const { clock, story, startTenon, leaveLease } = setUp();
  leaveLease(row.secondsAgo);
  startTenon();
  await clock.advance(100_000);
  expect(story).toEqual(row.story);
});

test("Tenon does not act while it cannot see whether Karpenter runs", async () => {
  const { clock, authority, story, startTenon } = setUp({ listPage: () => Promise.reject(new Error("forbidden")) });
  startTenon();
  await clock.advance(600_000);
  expect(story).toEqual([]);
  expect(authority.objection()).toBeDefined();
});

test("without authority, no change reaches the cloud", async () => {
  const calls = [];
  const cloud = new Proxy({}, { get: (_, name) => async () => calls.push(name) });
  const guarded = guardCloud(cloud, new Registry(), new Authority().objection);
  for (const change of ["launch", "terminate", "registered", "releaseNodeClass", "resolveNodeClass"]) {
    await expect(guarded[change]()).rejects.toMatchObject({ kind: "Transient" });
  }
  await guarded.list();
  expect(calls).toEqual(["list"]);
});
