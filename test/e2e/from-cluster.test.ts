import { afterAll, beforeAll, expect, test } from "vitest";
import { customResourceDefinitions } from "../../src/api/crds.ts";
import { tenon } from "../cli/tenon.ts";
import { deployment, node, nodeClass, nodePool, pod } from "../support/objects.ts";
import { type ControlPlane, startControlPlane } from "./support/control-plane.ts";
import { describeWithControlPlane } from "./support/programs.ts";

const READER = "default:reader";

describeWithControlPlane("tenon plan --from-cluster, as a user who can only list", () => {
  let plane: ControlPlane;
  let kubeconfig: string;
  const plan = (objects?) => {
    const args = ["plan", "--from-cluster", "--kubeconfig", kubeconfig, "--settle", "-o", "json"];
    const { status, stdout, stderr } = tenon(objects ? [...args, "-f", "-"] : args, objects);
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout);
  };

  beforeAll(async () => {
    const apiServerArgs = ["--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"];
    plane = await startControlPlane({ scheduler: false, controllerManager: false, apiServerArgs });
    await plane.apply(customResourceDefinitions());
    const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["list"] }];
    const role = {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: { name: "reader" },
      rules,
    };
    const items = [role, nodeClass(), nodePool(), node("n1", "m5.large"), pod("web-a", "1800m", { nodeName: "n1" })];
    items.push(deployment("web", 1, "1800m"));
    await plane.kubectl(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await plane.kubectl(["create", "serviceaccount", "reader"]);
    await plane.kubectl([
      "create",
      "clusterrolebinding",
      "reader",
      "--clusterrole=reader",
      `--serviceaccount=${READER}`,
    ]);
    kubeconfig = await plane.kubeconfigFor("default", "reader");
  });
  afterAll(() => plane?.stop());

  test("leaves a cluster that is right alone", () => {
    expect(plan()).toMatchObject({ launches: [], removals: [], kept: [{ node: "n1" }], warnings: [] });
  });

  test("previews the drift that a changed NodePool would cause", () => {
    expect(plan([nodePool({ types: ["c5.xlarge"] })])).toMatchObject({
      launches: [{ instanceType: "c5.xlarge", pods: ["default/web-a"] }],
      removals: [{ node: "n1", reason: "Drifted", wave: 1 }],
      summary: { hourlyCostBefore: 0.096, hourlyCost: 0.17, evictions: 1 },
    });
  });

  test("takes a workload that is applied again for unchanged, whatever defaults the API server gave it", () => {
    expect(plan([deployment("web", 1, "1800m")])).toMatchObject({ launches: [], placements: [], warnings: [] });
  });

  test("plans a dump of the cluster as it plans the cluster", async () => {
    const dump = await plane.kubectl(["get", "all,nodes,namespaces,priorityclasses,karpenter", "-A", "-o", "yaml"]);
    const { stdout, stderr } = tenon(["plan", "-f", "-", "-o", "json"], dump);
    expect(stderr).toBe("");
    expect(JSON.parse(stdout)).toMatchObject({ launches: [], placements: [], kept: [{ node: "n1" }] });
  });
});
