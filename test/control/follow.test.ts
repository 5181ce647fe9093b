import { expect, test } from "vitest";
import { PODS } from "../../src/api/core/kinds.ts";
import { follow } from "../../src/control/follow.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { MemoryApiServer } from "../../src/simulate/memory-api-server.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";
import { pods } from "../support/objects.ts";

test("reading a large cluster lets timers fire, survives a bad object, and misses no change made meanwhile", async () => {
  const clock = new VirtualClock();
  const api = new MemoryApiServer(clock);
  for (const pod of pods("web", 2500, "1m")) api.apply(pod);
  const ports = { clock, log: silentLog, signal: new AbortController().signal };
  const cluster = connectCluster(api, ports);
  await clock.run(cluster.cache(PODS).synced);
  const names = new Set();
  let readAtTimer = 0;
  clock.at(0, () => {
    readAtTimer = names.size;
    void api.delete(PODS, { namespace: "default", name: "web-0" });
  });
  const take = (_, after, before) => {
    if (after?.metadata.name === "web-1") throw new Error("unreadable");
    if (after) names.add(after.metadata.name);
    else names.delete(before.metadata.name);
  };
  await clock.run(follow({ ...ports, cluster }, [PODS], take));
  expect(readAtTimer).toBe(999);
  expect(names.size).toBe(2498);
  expect(names.has("web-0")).toBe(false);
});
