import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { CONFIG_MAPS } from "../../src/api/core/kinds.ts";
import { customResourceDefinitions } from "../../src/api/crds.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { httpApiServer, loadEndpoint } from "../../src/kube/http-api-server.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { apiServerContract } from "../kube/api-server-contract.ts";
import { configMap } from "../kube/support.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";

describeWithControlPlane("kube-apiserver over HTTP", () => {
  let plane;
  let api;
  beforeAll(async () => {
    plane = await startControlPlane({ scheduler: false, controllerManager: false });
    await plane.apply(customResourceDefinitions());
    api = httpApiServer(loadEndpoint({ kubeconfig: plane.kubeconfig }), { pageSize: 2 });
  });
  afterAll(() => plane?.stop());

  apiServerContract(() => api);

  test("a cache follows it through a restart, after which old versions are gone", async () => {
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const cache = connectCluster(api, { clock: systemClock, log: silentLog, signal: stop.signal }).cache(CONFIG_MAPS);
    const before = await api.create(CONFIG_MAPS, configMap("before-restart"));
    await eventually("the cache has it", () => cache.get(before.metadata));
    await api.create(CONFIG_MAPS, configMap("unseen", {}, { namespace: "kube-public" }));
    await plane.stopApiServer();
    await expect(api.get(CONFIG_MAPS, before.metadata)).rejects.toMatchObject({ status: 0 });
    await plane.startApiServer();

    const old = api.watch(CONFIG_MAPS, {}, before.metadata.resourceVersion, () => undefined, stop.signal);
    await expect(old).rejects.toMatchObject({ status: 410 });
    await api.delete(CONFIG_MAPS, before.metadata);
    const after = await api.create(CONFIG_MAPS, configMap("after-restart"));
    await eventually("the cache has caught up", () => cache.get(after.metadata) && !cache.get(before.metadata));
  });
});
