import { expect, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { MemoryApiServer } from "../../src/simulate/memory-api-server.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";
import { NOW_MILLIS, node, nodeClaim, pod, podBudget, pods } from "../support/objects.ts";

const web = (index) => ({ namespace: "default", name: `web-${index}` });
const a = { name: "a" };

function server(objects = [], options = {}) {
  const clock = new VirtualClock(NOW_MILLIS);
  const api = new MemoryApiServer(clock, { freeze: true, ...options });
  for (const object of objects) api.apply(object);
  return { api, clock };
}

test("a patch with a stale version is refused, and one that changes nothing is no write", async () => {
  const { api } = server([node("a", "m5.large")]);
  const { resourceVersion } = api.store.get(NODES, a).metadata;
  const patch = { metadata: { resourceVersion }, spec: { unschedulable: true } };
  const patched = await api.patch(NODES, a, patch);
  expect(patched.metadata.generation).toBe(2);
  await expect(api.patch(NODES, a, patch)).rejects.toMatchObject({ status: 409 });
  expect(await api.patch(NODES, a, { spec: patch.spec })).toBe(patched);
});

test("status is written only through its subresource", async () => {
  const { api } = server();
  expect((await api.create(NODE_CLAIMS, nodeClaim("a", "m5.large"))).status).toBeUndefined();
  const patch = { metadata: { labels: { x: "y" } }, status: { nodeName: "n" } };
  expect((await api.patch(NODE_CLAIMS, a, patch, "status")).metadata.labels.x).toBeUndefined();
  expect((await api.patch(NODE_CLAIMS, a, { status: null })).status).toEqual({ nodeName: "n" });
});

test("a finalizer holds an object, and its dependents go after it", async () => {
  const { api } = server();
  const claim = api.apply(nodeClaim("a", "m5.large", { metadata: { finalizers: ["x/y"] } }));
  api.apply(node("a", "m5.large", { metadata: { ownerReferences: [{ uid: claim.metadata.uid }] } }));
  expect((await api.delete(NODE_CLAIMS, a)).metadata.deletionTimestamp).toBeDefined();
  await expect(api.patch(NODE_CLAIMS, a, { metadata: { finalizers: ["x/z"] } })).rejects.toMatchObject({ status: 422 });
  expect(api.store.count(NODES)).toBe(1);
  await api.patch(NODE_CLAIMS, a, { metadata: { finalizers: null } });
  expect([api.store.count(NODE_CLAIMS), api.store.count(NODES)]).toEqual([0, 0]);
});

test("only a bound pod gets a grace period", async () => {
  const { api } = server([pod("web-0", "1", { nodeName: "a" }), pod("web-1", "1")]);
  expect((await api.delete(PODS, web(0))).metadata.deletionTimestamp).toBe("2026-03-02T00:00:30Z");
  expect(await api.delete(PODS, web(1))).toBeUndefined();
  await api.delete(PODS, web(0), { gracePeriodSeconds: 0 });
  expect(api.store.count(PODS)).toBe(0);
});

test("evictions use up a budget", async () => {
  const budget = { ...podBudget("web", { maxUnavailable: 1 }), status: { disruptionsAllowed: 1 } };
  const { api } = server([...pods("web", 2, "1", { nodeName: "a" }), budget]);
  await api.evict(web(0));
  await expect(api.evict(web(1))).rejects.toMatchObject({ status: 429 });
});

test("a toleration can be added to a pod but not taken away", async () => {
  const { api } = server([pod("web-0", "1")]);
  await api.patch(PODS, web(0), { spec: { tolerations: [{ key: "a" }] } });
  await expect(api.patch(PODS, web(0), { spec: { tolerations: [] } })).rejects.toMatchObject({ status: 422 });
});

test("pages show one moment, and a watch carries on from it until the history is gone", async () => {
  const { api, clock } = server(pods("web", 3, "1"), { pageSize: 2 });
  const scope = { labelSelector: "app in (web, db)", fieldSelector: "spec.nodeName=" };
  const first = await api.listPage(PODS, scope);
  await api.delete(PODS, web(2));
  await api.patch(PODS, web(0), { metadata: { labels: { app: "other" } } });
  api.apply(pod("db-0", "1"));
  expect((await api.listPage(PODS, scope, first.continueToken)).items).toMatchObject([{ metadata: web(2) }]);

  const seen = [];
  const hear = ({ type, object }) => seen.push(`${type} ${object.metadata.name}`);
  const watch = () => api.watch(PODS, scope, first.resourceVersion, hear, new AbortController().signal);
  watch();
  await clock.settle();
  expect(seen).toEqual(["DELETED web-2", "DELETED web-0", "ADDED db-0"]);
  api.compact();
  await expect(watch()).rejects.toMatchObject({ status: 410 });
});
