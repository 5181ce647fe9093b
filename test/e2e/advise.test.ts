import { afterAll, beforeAll, expect, test } from "vitest";
import { customResourceDefinitions } from "../../src/api/crds.ts";
import { tenon } from "../cli/tenon.ts";
import { deployment, node, pod, podSpec } from "../support/objects.ts";
import { type ControlPlane, startControlPlane } from "./support/control-plane.ts";
import { describeWithControlPlane } from "./support/programs.ts";

describeWithControlPlane("tenon advise --from-cluster, as a user who can only list", () => {
  let plane: ControlPlane;
  let kubeconfig: string;
  const advise = (...args) => {
    const { status, stdout, stderr } = tenon(["advise", "--from-cluster", "--kubeconfig", kubeconfig, ...args]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    return stdout;
  };

  beforeAll(async () => {
    const apiServerArgs = ["--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"];
    plane = await startControlPlane({ scheduler: false, controllerManager: false, apiServerArgs });
    const jobTemplate = { spec: { backoffLimit: 0, template: { spec: podSpec("1", { restartPolicy: "Never" }) } } };
    const items = [
      node("n1", "m5.xlarge", { pool: null }),
      pod("web-a", "1", { nodeName: "n1", nodeSelector: { "kubernetes.io/os": "linux" } }),
      pod("grafana-a", "1", { nodeName: "n1" }),
      deployment("idle", 0, "1", { nodeSelector: { team: "a" }, tolerations: [{ key: "team", value: "a" }] }),
      {
        apiVersion: "batch/v1",
        kind: "CronJob",
        metadata: { name: "report" },
        spec: { schedule: "@daily", jobTemplate },
      },
      {
        apiVersion: "rbac.authorization.k8s.io/v1",
        kind: "ClusterRole",
        metadata: { name: "reader" },
        rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["list"] }],
      },
    ];
    await plane.kubectl(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await plane.kubectl(["create", "serviceaccount", "reader"]);
    await plane.kubectl([
      "create",
      "clusterrolebinding",
      "reader",
      "--clusterrole=reader",
      "--serviceaccount=default:reader",
    ]);
    kubeconfig = await plane.kubeconfigFor("default", "reader");
  });
  afterAll(() => plane?.stop());

  test("sorts the workloads of a cluster that has no CRDs yet, also those without a pod", () => {
    const { workloads, estimates } = JSON.parse(advise("-o", "json"));
    expect(workloads.map(({ workload, verdict }) => `${workload} ${verdict}`)).toEqual([
      "default/web MoveFirst",
      "default/idle MoveFirst",
      "default/report OnDemandOnly",
      "default/grafana Stay",
    ]);
    expect(estimates[0]).toMatchObject({ name: "today", hourlyCost: 0.192 });
  });

  test("writes manifests that the API server takes, after which none is missing", async () => {
    await plane.apply(customResourceDefinitions());
    await plane.kubectl(["apply", "--dry-run=server", "-f", "-"], advise("--profile", "rosa", "--manifests", "-"));
    const manifests = advise("--manifests", "-", "--cluster-name", "shop", "--node-role", "nodes");
    expect((await plane.kubectl(["apply", "-f", "-"], manifests)).match(/ created/g)).toHaveLength(5);
    expect(JSON.parse(advise("-o", "json")).manifests).toEqual([]);
  });
});
