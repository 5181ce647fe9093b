import { afterAll, beforeAll, expect, test } from "vitest";
import { DEPLOYMENTS, NODES } from "../../src/api/core/kinds.ts";
import { listAll } from "../../src/kube/list.ts";
import { deployment, nodeClass, nodePool, podBudget } from "../support/objects.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { DisruptionJudge } from "./support/disruption-judge.ts";
import { eventually } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { forbiddenRequests, installTenon, metricValue, startTenon } from "./support/tenon.ts";

const APPS = ["web", "api", "queue"];

describeWithControlPlane("consolidation on a real control plane", () => {
  const watches = new AbortController();
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane();
  });
  afterAll(async () => {
    watches.abort();
    await plane?.stop();
  });

  test("half-empty nodes are merged within every budget, and no pod moves twice", async () => {
    await installTenon(plane);
    const pool = (disruption) => nodePool({ types: ["m5.xlarge"], disruption });
    await plane.apply([
      nodeClass(),
      pool({ consolidateAfter: "Never" }),
      ...APPS.flatMap((app) => [deployment(app, 8, "900m"), podBudget(app, { maxUnavailable: 1 })]),
    ]);
    const judge = new DisruptionJudge({ fewestReady: () => 7, mostLeaving: () => 2 });
    await judge.start(plane.api, watches.signal);
    const tenon = await startTenon(plane);
    await eventually("the pods run", () => judge.readyPods().length === 24, { needs: [tenon] });
    // The watches on pods and on NodeClaims are not in step.
    await eventually("their NodeClaims are seen", () => judge.claims.size >= 6, { needs: [tenon] });
    expect(judge.claims.size).toBe(6);

    // Smaller pods leave every node half empty, where fewer replicas might leave some of them quite empty.
    for (const name of APPS) {
      const { spec } = deployment(name, 8, "450m");
      await plane.api.patch(DEPLOYMENTS, { namespace: "default", name }, { spec });
    }
    const isSmall = ({ spec }) => spec.containers[0].resources.requests.cpu === "450m";
    await eventually("the rollouts end", () => judge.isStillFor(0) && judge.readyPods().every(isSmall), {
      needs: [tenon],
    });
    await plane.apply([pool({ consolidateAfter: "0s", budgets: [{ nodes: "2" }] })]);
    await eventually("three nodes are left", () => judge.claims.size === 3 && judge.isStillFor(0), {
      seconds: 240,
      needs: [tenon],
    });

    expect(judge.violations).toEqual([]);
    expect(judge.evictions).toBeGreaterThan(0);
    expect(judge.mostEvictions).toBe(1);
    expect(judge.readyPods()).toHaveLength(24);
    const taints = async () => (await listAll(plane.api, NODES, {})).items.flatMap(({ spec }) => spec.taints ?? []);
    await eventually("no taint is left", async () => (await taints()).length === 0, { seconds: 30 });
    expect(metricValue(await tenon.metrics(), "tenon_savings_dollars_per_hour_total")).toBeGreaterThanOrEqual(0.57);
    expect(forbiddenRequests(plane)).toEqual([]);
  });
});
