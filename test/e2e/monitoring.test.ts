import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { clusterLimit, daemonSet, deployment, nodeClass, nodePool } from "../support/objects.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { eventually, freePorts, programPath, ROOT, startProcess } from "./support/processes.ts";
import { CONTROL_PLANE, describeWith } from "./support/programs.ts";
import { forbiddenRequests, installTenon, startTenon } from "./support/tenon.ts";

const ALERTS = join(ROOT, "chart/files/alerts.yaml");
const dashboard = JSON.parse(readFileSync(join(ROOT, "chart/files/dashboard.json"), "utf8"));
const filled = (expr) => expr.replaceAll("$job", "tenon").replace(/\$__(rate_interval|range)/g, "5m");

describeWith(
  [...CONTROL_PLANE, "prometheus"],
  "the dashboard and the alerts, in a Prometheus that scrapes Tenon",
  () => {
    let plane;
    let tenon;
    let ask;
    const query = async (expr) => (await ask(`query?query=${encodeURIComponent(expr)}`)).result;
    const rules = async () => (await ask("rules")).groups.flatMap((group) => group.rules);
    const raised = async () => (await rules()).filter(({ state }) => state !== "inactive").map(({ name }) => name);

    beforeAll(async () => {
      plane = await startControlPlane();
      await installTenon(plane);
      tenon = await startTenon(plane);
      const [port] = await freePorts(1);
      const config = {
        global: { scrape_interval: "1s", evaluation_interval: "1s" },
        rule_files: [ALERTS],
        scrape_configs: [{ job_name: "tenon", static_configs: [{ targets: [tenon.metricsAddress] }] }],
      };
      writeFileSync(join(plane.folder, "prometheus.json"), JSON.stringify(config));
      const paths = [`--config.file=${plane.folder}/prometheus.json`, `--storage.tsdb.path=${plane.folder}/prometheus`];
      const prometheus = plane.adopt(
        startProcess(programPath("prometheus"), [...paths, `--web.listen-address=127.0.0.1:${port}`]),
      );
      ask = async (path) => {
        const { data, error } = await (await fetch(`http://127.0.0.1:${port}/api/v1/${path}`)).json();
        if (error) throw new Error(`${decodeURIComponent(path)}: ${error}`);
        return data;
      };
      await eventually("it has scraped a leader", async () => (await query("tenon_leader == 1")).length > 0, {
        needs: [prometheus, tenon],
      });
    });
    afterAll(() => plane?.stop());

    test("a healthy cluster raises no alert", async () => {
      const pool = nodePool({ types: ["m5.xlarge"], limits: { cpu: "100" } });
      await plane.apply([nodeClass(), pool, clusterLimit(10), daemonSet("agent", "10m"), deployment("web", 3, "3")]);
      await eventually(
        "three nodes are ready",
        async () => (await query('tenon_nodes{phase="Ready"} == 3')).length > 0,
        { needs: [tenon] },
      );
      await eventually("no alert is raised", async () => (await raised()).length === 0);
      expect((await rules()).filter(({ health }) => health !== "ok")).toEqual([]);
    });

    test("once a node has been consolidated away, every panel has data", async () => {
      await plane.kubectl(["scale", "deployment/web", "--replicas=2"]);
      const panels = dashboard.panels.flatMap(({ title, targets }) =>
        targets.map(({ expr }) => ({ title, expr: filled(expr) })),
      );
      await eventually(
        "each query has a series",
        async () => {
          const results = await Promise.all(panels.map(({ expr }) => query(expr)));
          expect(panels.filter((_, index) => results[index].length === 0)).toEqual([]);
          return true;
        },
        { needs: [tenon], everyMillis: 1000 },
      );
    });

    test("every metric that an alert reads exists", async () => {
      const names = new Set((await rules()).flatMap((rule) => rule.query.match(/\b(karpenter|tenon)_\w+/g)));
      expect(await ask("label/__name__/values")).toEqual(expect.arrayContaining([...names]));
    });

    test("limits that are nearly reached, a pool without its class and a dead leader raise theirs", async () => {
      const orphan = nodePool({
        name: "orphan",
        template: { nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "absent" } },
      });
      await plane.apply([clusterLimit(2), nodePool({ types: ["m5.xlarge"], limits: { cpu: "8" } }), orphan]);
      const expected = ["TenonNearClusterLimit", "TenonNearNodePoolLimit", "TenonNodePoolUnusable"];
      await eventually("three alerts are raised", async () => expect(await raised()).toEqual(expected) ?? true);
      expect(forbiddenRequests(plane)).toEqual([]);
      await tenon.stop();
      await eventually("its absence is noticed", async () => (await raised()).includes("TenonHasNoLeader"));
    });
  },
);
