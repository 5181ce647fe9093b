import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { LEASES, PODS } from "../../src/api/core/kinds.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { listAll } from "../../src/kube/list.ts";
import { apart, deployment, nodeClass, nodePool } from "../support/objects.ts";
import { nothingIsSpare } from "./fleet.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installChart, installTenon, metricValue, startTenon } from "./support/tenon.ts";

const SECRET = "join-token-0123456789";

// One story on one control plane: each test goes on from the last.
describeWithControlPlane("tenon run, with two replicas", () => {
  let plane;
  let leader;
  let standby;
  const everyTenon = [];
  beforeAll(async () => {
    plane = await startControlPlane();
  });
  afterEach(() => expect(forbiddenRequests(plane)).toEqual([]));
  afterAll(() => plane?.stop());

  const all = async (kind, scope) => (await listAll(plane.api, kind, scope)).items;
  const running = (count) =>
    eventually(
      `${count} pods run`,
      async () => (await all(PODS, { fieldSelector: "status.phase=Running" })).length === count,
      {
        seconds: 240,
        needs: [leader],
      },
    );

  async function start(options = {}) {
    everyTenon.push(
      await startTenon(plane, { env: { LOG_LEVEL: "debug", DISABLE_LEADER_ELECTION: "false" }, ...options }),
    );
    return everyTenon.at(-1);
  }

  test("is alive but not ready without the CRDs, says so, and goes on once they come", async () => {
    leader = await start({ kubeconfig: await installChart(plane), awaitReady: false });
    expect((await leader.logged("cannot start yet")).why).toContain("tenon crds | kubectl apply");
    expect([(await leader.probe("/healthz")).status, (await leader.probe("/readyz")).status]).toEqual([200, 503]);
    await installTenon(plane);
    await leader.logged("in sync with the cluster");
    expect((await leader.probe("/readyz")).status).toBe(200);
  });

  test("only the leader acts, and only it reports on the cluster", async () => {
    standby = await start();
    await plane.apply([nodeClass({ userData: `#!/bin/bash\necho ${SECRET}` }), nodePool(), deployment("web", 3, "1")]);
    await running(3);
    const [ofLeader, ofStandby] = [await leader.metrics(), await standby.metrics()];
    expect([ofLeader, ofStandby].map((text) => metricValue(text, "tenon_leader"))).toEqual([1, 0]);
    expect(metricValue(ofLeader, "tenon_cost_dollars_per_hour", { nodepool: "default" })).toBeCloseTo(0.192);
    expect(metricValue(ofLeader, "karpenter_pods_bound_duration_seconds_count")).toBe(3);
    expect(metricValue(ofStandby, "karpenter_cluster_state_node_count")).toBeUndefined();
    expect(metricValue(ofStandby, "tenon_api_requests_total", { method: "PATCH" })).toBeUndefined();
  });

  test("on SIGTERM the leader exits with 0 and gives up the Lease", async () => {
    const { identity } = await leader.logged("became the leader");
    expect(await leader.stop("SIGTERM")).toBe(0);
    expect(leader.logs().at(-1).message).toBe("stopped acting");
    const lease = await plane.api.get(LEASES, { namespace: "kube-system", name: "tenon-leader-election" });
    expect(lease.spec.holderIdentity).not.toBe(identity);
    await standby.logged("started acting");
    [leader, standby] = [standby, await start()];
  });

  test("a leader that stalls past its Lease writes nothing when it wakes", async () => {
    const writes = async (tenon) => {
      const text = await tenon.metrics();
      return ["POST", "DELETE"].map((method) => metricValue(text, "tenon_api_requests_total", { method }));
    };
    await setTimeout(3000);
    const before = await writes(leader);
    process.kill(leader.pid, "SIGSTOP");
    await plane.apply([deployment("late", 2, "3")]);
    await standby.logged("started acting");
    process.kill(leader.pid, "SIGCONT");
    await leader.logged("stopped acting");
    [leader, standby] = [standby, leader];
    await running(5);
    expect(await writes(standby)).toEqual(before);
  });

  test("a burst survives the leader's death and a restart of the API server, with nothing doubled or leaked", async () => {
    const before = (await all(NODE_CLAIMS)).length;
    await plane.apply([deployment("burst", 30, "1900m", apart("burst"))]);
    await eventually("launches have begun", async () => (await all(NODE_CLAIMS)).length > before, { everyMillis: 20 });
    await leader.stop("SIGKILL");
    leader = standby;
    await eventually(
      "the other replica acts",
      () => leader.logs().filter(({ message }) => message === "started acting").length === 2,
    );
    await plane.stopApiServer();
    await plane.startApiServer();
    await running(35);
    await nothingIsSpare(plane, leader);
  });

  test("all that was logged is JSON, without user data or the token", async () => {
    const { token } = JSON.parse(readFileSync(await installTenon(plane), "utf8")).users[0].user;
    const lines = everyTenon.flatMap((tenon) => tenon.output().trim().split("\n"));
    expect(lines.filter((line) => !/^\{"level":"(DEBUG|INFO|WARN|ERROR)","time":.*"message":/.test(line))).toEqual([]);
    // Every token of this account starts alike.
    expect(lines.filter((line) => line.includes(SECRET) || line.includes(token.slice(0, 40)))).toEqual([]);
  });
});
