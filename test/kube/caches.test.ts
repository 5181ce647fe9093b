import { expect, test } from "vitest";
import { CONFIG_MAPS, NODES, PODS } from "../../src/api/core/kinds.ts";
import { ApiError } from "../../src/kube/api-server.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { pick, randomInteger, seededRandom } from "../../src/runtime/random.ts";
import { childController } from "../../src/runtime/signals.ts";
import { node, pod, times } from "../support/objects.ts";
import { configMap, inMemory, overriding } from "./support.ts";

const ref = (name) => ({ name, namespace: "default" });

/** `lag` holds watch events back until `deliver`; `breakWatches` drops them and ends the streams. */
function setUp(options = {}) {
  const world = inMemory(options);
  const held = [];
  const streams = [];
  const state = { lag: false };
  const overrides = {
    watch(kind, scope, version, onEvent, signal) {
      const stream = childController(signal);
      streams.push(stream);
      const hear = (event) => (state.lag ? held.push(() => onEvent(event)) : onEvent(event));
      return world.server.watch(kind, scope, version, hear, stream.signal);
    },
  };
  const cluster = connectCluster(overriding(world.server, overrides), world);
  function follow(scope) {
    const cache = cluster.cache(CONFIG_MAPS, scope);
    const heard = [];
    cache.listen((after, before) =>
      heard.push(`${!after ? "-" : before ? "~" : "+"}${(after ?? before).metadata.name}`),
    );
    return { cache, heard };
  }
  function deliver(count = held.length) {
    for (const event of held.splice(0, count)) event();
  }
  function breakWatches() {
    held.length = 0;
    for (const stream of streams.splice(0)) stream.abort();
  }
  return { ...world, cluster, overrides, state, follow, deliver, breakWatches };
}

test("a cache holds every page of the first list, then follows changes", async () => {
  const { server, clock, follow } = setUp({ pageSize: 2 });
  for (const name of "abcde") server.apply(configMap(name));
  const { cache, heard } = follow();
  await clock.run(cache.synced);
  server.apply(configMap("a", { x: "1" }));
  await server.delete(CONFIG_MAPS, ref("b"));
  await clock.settle();
  expect(heard).toEqual(["+a", "+b", "+c", "+d", "+e", "~a", "-b"]);
});

test("after 410 Gone, listeners hear only of what changed meanwhile", async () => {
  const { server, clock, state, follow, breakWatches } = setUp();
  for (const name of ["same", "changed", "gone", "reborn"]) server.apply(configMap(name));
  const { heard } = follow();
  await clock.advance(5000);
  heard.length = 0;
  state.lag = true;
  server.apply(configMap("changed", { x: "1" }));
  await server.delete(CONFIG_MAPS, ref("gone"));
  await server.delete(CONFIG_MAPS, ref("reborn"));
  server.apply(configMap("reborn"));
  await clock.settle();
  server.compact();
  breakWatches();
  await clock.advance(5000);
  expect(heard).toEqual(["-gone", "~changed", "-reborn", "+reborn"]);
});

test("a watch resumes from the last bookmark", async () => {
  const { clock, overrides, follow } = setUp();
  const versions = [];
  overrides.watch = async (_kind, _scope, version, onEvent, signal) => {
    versions.push(version);
    onEvent({ type: "BOOKMARK", object: { metadata: { resourceVersion: "77" } } });
    await sleep(clock, 60_000, signal);
  };
  const { heard } = follow();
  await clock.advance(90_000);
  expect(versions.slice(1)).toEqual(["77"]);
  expect(heard).toEqual([]);
});

test("a loop reads its own writes while the watch lags, and late events change nothing", async () => {
  const { cluster, clock, state, follow, deliver } = setUp();
  const { cache, heard } = follow();
  await clock.settle();
  state.lag = true;
  await cluster.create(CONFIG_MAPS, configMap("a"));
  await cluster.patch(CONFIG_MAPS, ref("a"), { data: { x: "1" } });
  expect(cache.get(ref("a")).data).toEqual({ x: "1" });
  await cluster.delete(CONFIG_MAPS, ref("a"));
  await clock.settle();
  deliver();
  expect(heard).toEqual(["+a", "~a", "-a"]);
});

test("taking the last finalizer off removes the object at once", async () => {
  const { cluster, clock, state, follow } = setUp();
  const { cache } = follow();
  await clock.settle();
  state.lag = true;
  await cluster.create(CONFIG_MAPS, configMap("a", {}, { finalizers: ["example.com/hold"] }));
  await cluster.delete(CONFIG_MAPS, ref("a"));
  expect(cache.get(ref("a")).metadata.deletionTimestamp).toBeDefined();
  await cluster.patch(CONFIG_MAPS, ref("a"), { metadata: { finalizers: null } });
  expect(cache.get(ref("a"))).toBeUndefined();
});

test("a slow reply does not bring back what the watch saw deleted", async () => {
  const { cluster, server, clock, overrides, follow } = setUp();
  const { cache } = follow();
  await clock.settle();
  overrides.create = async (kind, object) => {
    const reply = await server.create(kind, object);
    await server.delete(kind, object.metadata);
    await clock.settle();
    return reply;
  };
  await cluster.create(CONFIG_MAPS, configMap("a"));
  expect([...cache.all()]).toEqual([]);
});

test("a list that was read before a write does not undo it", async () => {
  const { cluster, server, clock, signal, overrides, follow } = setUp();
  overrides.listPage = async (...call) => {
    const page = await server.listPage(...call);
    await sleep(clock, 1000, signal);
    return page;
  };
  const { heard } = follow();
  await clock.advance(500);
  await cluster.create(CONFIG_MAPS, configMap("a"));
  await clock.advance(5000);
  expect(heard).toEqual(["+a"]);
});

test("a write reaches only the caches whose scope holds it", async () => {
  const { cluster, clock, state, follow, deliver } = setUp();
  const [red, elsewhere] = [follow({ labelSelector: "colour in (red, pink)" }), follow({ namespace: "other" })];
  await clock.settle();
  state.lag = true;
  await cluster.create(CONFIG_MAPS, configMap("a", {}, { labels: { colour: "red" } }));
  await cluster.patch(CONFIG_MAPS, ref("a"), { metadata: { labels: { colour: "blue" } } });
  await clock.settle();
  deliver();
  expect([red.heard, elsewhere.heard]).toEqual([["+a", "-a"], []]);
});

test("a kind that is not served is empty, is rarely asked for, and is found once it is", async () => {
  const { server, clock, overrides, follow } = setUp();
  server.setServed(CONFIG_MAPS, false);
  let asked = 0;
  overrides.serves = (kind) => {
    asked++;
    return server.serves(kind);
  };
  const { cache, heard } = follow();
  await clock.run(cache.synced);
  await clock.advance(3_600_000);
  expect(asked).toBeLessThan(40);
  server.setServed(CONFIG_MAPS, true);
  server.apply(configMap("a"));
  await clock.advance(120_000);
  expect(heard).toEqual(["+a"]);
});

test("a forbidden list is never taken for an empty one", async () => {
  const { clock, overrides, lines, follow } = setUp();
  overrides.listPage = () => Promise.reject(new ApiError(403, "Forbidden", "configmaps is forbidden"));
  await expect(clock.run(follow().cache.synced, 60_000)).rejects.toThrow("still waiting");
  expect(lines[0]).toMatchObject({ level: "warn", error: "configmaps is forbidden" });
  expect(lines.length).toBeLessThan(15);
});

test("watches that end at once are opened ever more slowly", async () => {
  const { clock, overrides, follow } = setUp();
  let opened = 0;
  overrides.watch = async () => void opened++;
  follow();
  await clock.advance(60_000);
  expect(opened).toBeGreaterThan(3);
  expect(opened).toBeLessThan(15);
});

test("a listener that throws stops neither the others nor the write", async () => {
  const { cluster, clock, lines, follow } = setUp();
  cluster.cache(CONFIG_MAPS).listen(() => {
    throw new Error("bug");
  });
  const { heard } = follow();
  await clock.settle();
  for (const name of "ab") await cluster.create(CONFIG_MAPS, configMap(name));
  expect(heard).toEqual(["+a", "+b"]);
  expect(lines).toMatchObject([{ object: "default/a", error: "bug" }, { object: "default/b" }]);
});

test("objects are trimmed to what decisions read", async () => {
  const { cluster, server, clock } = setUp();
  const long = "x".repeat(5000);
  const tolerations = [{ key: "a", operator: "Exists", futureField: true }];
  const annotations = { "example.com/blob": long, "tenon.sh/planned-pods": long, short: "kept" };
  const web = pod("web-0", "1", { tolerations, annotations, metadata: { managedFields: [{ manager: "x" }] } });
  web.spec.containers[0].env = [{ name: "PASSWORD", value: "secret" }];
  server.apply(web);
  server.apply(node("a", "m5.large", { status: { images: [{ names: ["pause"] }] } }));
  const [pods, nodes] = [cluster.cache(PODS), cluster.cache(NODES)];
  await clock.settle();
  const cached = pods.get(web.metadata);
  expect(cached.spec).toEqual(pod("web-0", "1", { tolerations }).spec);
  expect(cached.metadata.annotations).toEqual({ "tenon.sh/planned-pods": long, short: "kept" });
  expect(cached.metadata).not.toHaveProperty("managedFields");
  expect(nodes.get({ name: "a" }).status).toEqual(node("a", "m5.large").status);
});

test.each(times(60, (seed) => seed))(
  "under lag, slow replies and broken watches it converges (seed %i)",
  async (seed) => {
    const { cluster, server, clock, signal, overrides, state, deliver, breakWatches } = setUp({ pageSize: 2 });
    const random = seededRandom(seed);
    for (const method of ["create", "patch", "delete", "listPage"]) {
      overrides[method] = async (...call) => {
        const reply = await server[method](...call);
        await sleep(clock, randomInteger(random, 0, 900), signal);
        return reply;
      };
    }
    const cache = cluster.cache(CONFIG_MAPS);
    const mirror = new Map();
    const wentBack = [];
    cache.listen((after, before) => {
      if (after && before && Number(after.metadata.resourceVersion) <= Number(before.metadata.resourceVersion))
        wentBack.push(after);
      if (after) mirror.set(after.metadata.name, after);
      else mirror.delete(before.metadata.name);
    });
    state.lag = true;
    for (let step = 0; step < 120; step++) {
      const [writer, name] = [pick(random, [cluster, server]), pick(random, [..."abc"])];
      const action = pick(random, [
        () => writer.create(CONFIG_MAPS, configMap(name)),
        () => writer.patch(CONFIG_MAPS, ref(name), { data: { step: `${step}` } }),
        () => writer.delete(CONFIG_MAPS, ref(name)),
        async () => deliver(randomInteger(random, 1, 4)),
        async () => (random() < 0.5 ? server.compact() : breakWatches()),
      ]);
      action().catch(() => undefined);
      await clock.advance(randomInteger(random, 0, 300));
    }
    deliver();
    state.lag = false;
    await clock.advance(120_000);
    const byName = (objects) => Object.fromEntries([...objects].map((object) => [object.metadata.name, object]));
    expect(byName(cache.all())).toEqual(byName(server.store.all(CONFIG_MAPS)));
    expect(byName(mirror.values())).toEqual(byName(cache.all()));
    expect(wentBack).toEqual([]);
  },
);
