import { expect, onTestFinished, test, vi } from "vitest";
import { CONFIG_MAPS, DISRUPTION_BUDGETS, LEASES, NODES, PODS } from "../../src/api/core/kinds.ts";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { runElection } from "../../src/kube/election.ts";
import { listAll } from "../../src/kube/list.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { node, nodePool, pod, podBudget } from "../support/objects.ts";
import { configMap } from "./support.ts";

/** A kind whose CRD neither server may have. */
export const ABSENT_KIND = { apiVersion: "example.com/v1", kind: "Absent", plural: "absents", namespaced: false };

/** What every ApiServer does alike. The server pages by 2, and serves NodePools. */
export function apiServerContract(server) {
  const refused = (promise, status, reason) =>
    expect(promise).rejects.toMatchObject({ status, ...(reason && { reason }) });
  const until = (check) => vi.waitFor(check, { timeout: 20_000 });
  const HOLD = { finalizers: ["example.com/hold"] };

  function signal() {
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    return stop.signal;
  }

  async function runningPod(name) {
    const given = pod(name, "1", { nodeName: "somewhere", metadata: { ownerReferences: undefined } });
    await server().create(PODS, given);
    return server().patch(PODS, given.metadata, { status: given.status }, "status");
  }

  test("says which kinds it serves", async () => {
    expect(await Promise.all([PODS, NODE_POOLS, ABSENT_KIND].map((kind) => server().serves(kind)))).toEqual([
      true,
      true,
      false,
    ]);
    await refused(server().listPage(ABSENT_KIND, {}), 404);
  });

  test("creates an object once, with a UID and a version", async () => {
    const created = await server().create(CONFIG_MAPS, configMap("once", { a: "1" }));
    expect(created.metadata).toMatchObject({
      uid: expect.any(String),
      resourceVersion: expect.stringMatching(/^\d+$/),
    });
    expect(await server().get(CONFIG_MAPS, created.metadata)).toEqual(created);
    await refused(server().create(CONFIG_MAPS, configMap("once")), 409, "AlreadyExists");
    await refused(server().create(CONFIG_MAPS, configMap("Not_A_Name")), 422);
  });

  test("an absent object is undefined to get and delete, and 404 to patch and evict", async () => {
    const ref = { name: "absent", namespace: "default" };
    expect([await server().get(PODS, ref), await server().delete(PODS, ref)]).toEqual([undefined, undefined]);
    await refused(server().patch(PODS, ref, {}), 404);
    await refused(server().evict(ref), 404);
  });

  test("merges patches, keeps the version where nothing changes, and honours a version as a condition", async () => {
    const { metadata } = await server().create(CONFIG_MAPS, configMap("patched", { a: "1", b: "2" }));
    const patched = await server().patch(CONFIG_MAPS, metadata, { data: { a: null, c: "3" } });
    expect(patched.data).toEqual({ b: "2", c: "3" });
    expect(Number(patched.metadata.resourceVersion)).toBeGreaterThan(Number(metadata.resourceVersion));
    const again = await server().patch(CONFIG_MAPS, metadata, { data: { c: "3" } });
    expect(again.metadata.resourceVersion).toBe(patched.metadata.resourceVersion);
    const stale = { metadata: { resourceVersion: metadata.resourceVersion }, data: { d: "4" } };
    await refused(server().patch(CONFIG_MAPS, metadata, stale), 409, "Conflict");
  });

  test("a patch with another object's UID is refused", async () => {
    const { metadata } = await server().create(CONFIG_MAPS, configMap("renamed"));
    await refused(server().patch(CONFIG_MAPS, metadata, { metadata: { uid: "other" }, data: { a: "1" } }), 422);
  });

  test("status and spec are written apart, and only the spec counts as a generation", async () => {
    const { metadata } = await server().create(NODE_POOLS, nodePool({ name: "apart" }));
    const afterStatus = await server().patch(
      NODE_POOLS,
      metadata,
      { spec: { weight: 5 }, status: { nodes: 3 } },
      "status",
    );
    expect([afterStatus.spec.weight, afterStatus.status.nodes, afterStatus.metadata.generation]).toEqual([
      undefined,
      3,
      1,
    ]);
    const afterSpec = await server().patch(NODE_POOLS, metadata, { spec: { weight: 7 }, status: { nodes: 9 } });
    expect([afterSpec.spec.weight, afterSpec.status.nodes, afterSpec.metadata.generation]).toEqual([7, 3, 2]);
  });

  test("a pod may gain tolerations, but not lose them", async () => {
    const { metadata, spec } = await runningPod("tolerant-0");
    const tolerations = [...(spec.tolerations ?? []), { key: "a", operator: "Exists" }];
    expect((await server().patch(PODS, metadata, { spec: { tolerations } })).spec.tolerations).toEqual(tolerations);
    await refused(server().patch(PODS, metadata, { spec: { tolerations: [] } }), 422);
  });

  test("a Node is created with its status", async () => {
    const created = await server().create(NODES, node("with-status", "m5.large"));
    expect(created.status.allocatable.cpu).toBe("1930m");
  });

  test("a finalizer holds an object until it is taken off, and none can be added meanwhile", async () => {
    const { metadata } = await server().create(NODE_POOLS, { ...nodePool(), metadata: { name: "held", ...HOLD } });
    await refused(server().delete(NODE_POOLS, metadata, { uid: "other" }), 409);
    await refused(server().delete(NODE_POOLS, metadata, { resourceVersion: "1" }), 409);
    expect((await server().delete(NODE_POOLS, metadata)).metadata.deletionTimestamp).toBeDefined();
    await refused(server().patch(NODE_POOLS, metadata, { metadata: { finalizers: ["example.com/new"] } }), 422);
    const last = await server().patch(NODE_POOLS, metadata, { metadata: { finalizers: null } });
    expect([last.metadata.finalizers ?? [], typeof last.metadata.deletionTimestamp]).toEqual([[], "string"]);
    expect(await server().get(NODE_POOLS, metadata)).toBeUndefined();
  });

  test("a bound pod lingers for its grace period, which can be cut short; an unbound one goes at once", async () => {
    const { metadata } = await runningPod("graceful-0");
    expect((await server().delete(PODS, metadata)).metadata.deletionGracePeriodSeconds).toBe(30);
    expect((await server().delete(PODS, metadata, { gracePeriodSeconds: 5 })).metadata.deletionGracePeriodSeconds).toBe(
      5,
    );
    expect(await server().delete(PODS, metadata, { gracePeriodSeconds: 0 })).toBeUndefined();
    const unbound = await server().create(PODS, pod("unbound-0", "1"));
    expect(await server().delete(PODS, unbound.metadata)).toBeUndefined();
  });

  test("evictions use up a budget, then get 429", async () => {
    const [first, second] = [await runningPod("guarded-0"), await runningPod("guarded-1")];
    const budget = await server().create(DISRUPTION_BUDGETS, podBudget("guarded", { minAvailable: 1 }));
    const status = {
      observedGeneration: 1,
      disruptionsAllowed: 1,
      currentHealthy: 2,
      desiredHealthy: 1,
      expectedPods: 2,
    };
    await server().patch(DISRUPTION_BUDGETS, budget.metadata, { status }, "status");
    await server().evict(first.metadata);
    expect((await server().get(PODS, first.metadata)).metadata.deletionTimestamp).toBeDefined();
    await refused(server().evict(second.metadata), 429);
  });

  test("an eviction spares a new pod of the same name", async () => {
    const { metadata } = await runningPod("reborn-0");
    await refused(server().evict({ ...metadata, uid: "other" }), 409);
  });

  test("lists come in pages of one moment, by labels and by fields", async () => {
    const create = (name, size) =>
      server().create(CONFIG_MAPS, configMap(name, {}, { labels: { paged: "yes", size } }));
    for (const name of "abc") await create(`page-${name}`, name === "a" ? "s" : "l");
    const scope = { namespace: "default", labelSelector: "paged=yes" };
    const first = await server().listPage(CONFIG_MAPS, scope);
    await create("page-d", "l");
    const second = await server().listPage(CONFIG_MAPS, scope, first.continueToken);
    expect([...first.items, ...second.items].map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual(
      [..."abc"].map((name) => `ConfigMap page-${name}`),
    );
    expect([second.resourceVersion, second.continueToken]).toEqual([first.resourceVersion, undefined]);
    const narrow = { labelSelector: "paged,size notin (s),!absent", fieldSelector: "metadata.name!=page-c" };
    expect((await listAll(server(), CONFIG_MAPS, narrow)).items.map(({ metadata }) => metadata.name)).toEqual([
      "page-b",
      "page-d",
    ]);
  });

  test("a watch replays from its version, and shows leaving the scope as a deletion", async () => {
    const scope = { labelSelector: "watched=yes" };
    const { resourceVersion } = await server().listPage(CONFIG_MAPS, scope);
    const { metadata } = await server().create(CONFIG_MAPS, configMap("watched", {}, { labels: { watched: "yes" } }));
    const events = [];
    void server().watch(
      CONFIG_MAPS,
      scope,
      resourceVersion,
      (event) => event.type !== "BOOKMARK" && events.push(event),
      signal(),
    );
    await server().patch(CONFIG_MAPS, metadata, { data: { a: "1" } });
    for (const watched of ["no", "yes"])
      await server().patch(CONFIG_MAPS, metadata, { metadata: { labels: { watched } } });
    await server().delete(CONFIG_MAPS, metadata);
    await until(() =>
      expect(events.map(({ type }) => type)).toEqual(["ADDED", "MODIFIED", "DELETED", "ADDED", "DELETED"]),
    );
    const versions = events.map(({ object }) => Number(object.metadata.resourceVersion));
    expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
  });

  test("carries a cache", async () => {
    const cluster = connectCluster(server(), { clock: systemClock, log: silentLog, signal: signal() });
    const cache = cluster.cache(CONFIG_MAPS, { fieldSelector: "metadata.name=cached" });
    await cache.synced;
    const { metadata } = await server().create(CONFIG_MAPS, configMap("cached", {}, HOLD));
    await until(() => expect(cache.get(metadata)).toBeDefined());
    await cluster.delete(CONFIG_MAPS, metadata);
    await cluster.patch(CONFIG_MAPS, metadata, { metadata: { finalizers: null } });
    expect([...cache.all()]).toEqual([]);
  });

  test("carries an election", async () => {
    const lease = { namespace: "default", name: "contract" };
    const options = { api: server(), lease, identity: "me", clock: systemClock, log: silentLog, signal: signal() };
    const holder = async () => (await server().get(LEASES, lease)).spec.holderIdentity;
    await runElection(options, async () => expect(await holder()).toBe("me"));
    expect(await holder()).toBeUndefined();
  });
}
