import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { exclusive, foreignNode, limitConfigMap, limitText } from "../limit/support.ts";
import { clusterLimit, nodeClass, nodePool, podBudget, times } from "../support/objects.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installTenon, startTenon } from "./support/tenon.ts";

const FOREIGN = 4;
const REVISION = "example.com/revision";

const pools = (revision) =>
  ["a", "b", "c"].map((name) =>
    nodePool({
      name,
      types: ["m5.large"],
      labels: { [REVISION]: revision },
      disruption: { consolidateAfter: "1h", budgets: [{ nodes: "3" }] },
    }),
  );

/** Replays every Node and NodeClaim event in the order of etcd's revisions, and gives the count after each arrival. */
function countsAtArrivals(events) {
  const objects = new Map();
  const counts = [];
  for (const { after, before } of events.toSorted((a, b) => a.revision - b.revision)) {
    const { kind, metadata } = after ?? before;
    if (after) objects.set(`${kind}/${metadata.name}`, after);
    else objects.delete(`${kind}/${metadata.name}`);
    const machines = [...objects.values()].map(
      (each) => each.spec.providerID ?? each.status?.providerID ?? each.metadata.name,
    );
    if (!before) counts.push(new Set(machines).size);
  }
  return counts;
}

describeWithControlPlane("the cluster's node limit", () => {
  const watching = new AbortController();
  const events = [];
  let plane;
  let tenon;
  let cluster;
  let limitFile;
  let evictions = 0;
  const all = (kind) => [...cluster.cache(kind).all()];
  const running = () =>
    all(PODS).filter((pod) => !pod.metadata.deletionTimestamp && isTrue(pod.status?.conditions, "Ready")).length;
  const until = (what, check, seconds = 300) => eventually(what, check, { seconds, everyMillis: 50, needs: [tenon] });
  const setLimit = {
    object: (most) => plane.apply([clusterLimit(most)]),
    file: async (most) => writeFileSync(limitFile, limitText(most)),
    configMap: (most) => plane.apply([limitConfigMap(limitText(most))]),
  };

  beforeAll(async () => {
    plane = await startControlPlane();
    limitFile = join(plane.folder, "limit.yaml");
    await installTenon(plane, { limitConfigMap: "kube-system/limit" });
    await Promise.all([setLimit.object(10), setLimit.file(11), setLimit.configMap(12)]);
    for (const foreign of times(FOREIGN, (index) => foreignNode(`foreign-${index}`)))
      await plane.api.create(NODES, foreign);
    for (const kind of [NODES, NODE_CLAIMS]) {
      const { items, resourceVersion } = await plane.api.listPage(kind, {});
      const last = new Map();
      const record = ({ type, object }) => {
        if (type === "BOOKMARK") return;
        const after = type === "DELETED" ? undefined : object;
        events.push({
          after,
          before: last.get(object.metadata.uid),
          revision: Number(object.metadata.resourceVersion),
        });
        last.set(object.metadata.uid, after);
      };
      for (const object of items) record({ type: "ADDED", object });
      const follow = async (version) => {
        const seen = (event) => {
          version = event.object.metadata.resourceVersion;
          record(event);
        };
        while (!watching.signal.aborted) await plane.api.watch(kind, {}, version, seen, watching.signal);
      };
      void follow(resourceVersion);
    }
    cluster = connectCluster(plane.api, { clock: systemClock, log: silentLog, signal: watching.signal });
    cluster.cache(PODS).listen((after, before) => {
      if (after?.metadata.deletionTimestamp && !before?.metadata.deletionTimestamp) evictions++;
    });
    await Promise.all([NODES, NODE_CLAIMS, PODS].map((kind) => cluster.cache(kind).synced));
    await plane.apply([nodeClass(), ...pools("one")]);
    tenon = await startTenon(plane, { args: [`--limit-file=${limitFile}`, "--limit-configmap=kube-system/limit"] });
  });

  afterAll(async () => {
    watching.abort();
    await plane?.stop();
  });

  test("50 pods that each need a node never make more than 10, and kubectl shows why", async () => {
    const full = exclusive(50);
    full.spec.template.spec.containers[0].resources.requests.cpu = "1900m";
    await plane.apply([full]);
    await until("six pods run", () => running() === 10 - FOREIGN);
    const row = /default\s+10\s+10\s+6\s+4\s+0\s+0\s+True\s+ClusterLimit\/default/;
    await until("the status is written", async () => row.test(await plane.kubectl(["get", "clusterlimits"])));
    await until("pods are told", async () =>
      /FailedScheduling.*ClusterLimit\/default/.test(await plane.kubectl(["get", "events"])),
    );
    expect(Math.max(...countsAtArrivals(events))).toBe(10);
  });

  test.each([
    ["object", 11],
    ["file", 12],
    ["configMap", 13],
  ])("raising the limit of the %s is acted on by the same process", async (source, nodes) => {
    await setLimit[source](13);
    const start = Date.now();
    await until("a NodeClaim is made", () => all(NODE_CLAIMS).length === nodes - FOREIGN);
    const millis = Date.now() - start;
    console.log(`raising the ${source} was acted on in ${millis} ms`);
    expect(millis).toBeLessThan(5000);
    await until("its pod runs", () => running() === nodes - FOREIGN);
    expect(Math.max(...countsAtArrivals(events))).toBe(nodes);
  });

  test("lowering it evicts nothing", async () => {
    await setLimit.object(6);
    const exceeded = [
      "get",
      "clusterlimit",
      "default",
      "-o",
      'jsonpath={.status.conditions[?(@.type=="Exceeded")].status}',
    ];
    await until("it is seen", async () => (await plane.kubectl(exceeded)) === "True");
    await new Promise((resolve) => setTimeout(resolve, 20_000));
    expect([evictions, all(NODES).length]).toEqual([0, 13]);
  });

  test("every node drifts at the limit, though they are full, a budget guards them and pods wait", async () => {
    await plane.apply([clusterLimit(13), podBudget("solo", { minAvailable: 6 }), ...pools("two")]);
    const current = () => all(NODES).filter(({ metadata }) => metadata.labels[REVISION] === "two").length;
    let fewest = running();
    await until(
      "all are replaced",
      () => {
        fewest = Math.min(fewest, running());
        return current() === 13 - FOREIGN && running() === 13 - FOREIGN;
      },
      500,
    );
    expect(fewest).toBeGreaterThanOrEqual(6);
    expect(Math.max(...countsAtArrivals(events))).toBe(13);
    expect(forbiddenRequests(plane)).toEqual([]);
  });

  test.each([
    ["negative", { maxNodes: -1 }],
    ["fractional", { maxNodes: 2.5 }],
    ["misspelt", { maxNode: 5 }],
    ["on a misspelt resource", { maxNodes: 5, resources: { cpus: 4 } }],
  ])("a limit that is %s is refused", async (_story, spec) => {
    const bad = JSON.stringify({ ...clusterLimit(0, {}, "bad"), spec });
    await expect(plane.kubectl(["create", "--validate=false", "-f", "-"], bad)).rejects.toThrow(/maxNodes|resource/);
  });
});
