import { Command } from "commander";
import { loadAll } from "js-yaml";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { settingsOf } from "../../src/cli/options.ts";
import { addRunOptions } from "../../src/cli/run-options.ts";
import { startControlPlane } from "./support/control-plane.ts";
import { programPath, ROOT, runProgram } from "./support/processes.ts";
import { describeWithControlPlane } from "./support/programs.ts";
import { renderChart } from "./support/tenon.ts";

const EKS = { cloud: "aws", settings: { clusterName: "prod" } };
const objectsOf = async (values) => loadAll(await renderChart(values)).filter(Boolean);
const ofKind = (objects, kind) => objects.filter((object) => object.kind === kind);

describeWithControlPlane("the Helm chart", () => {
  let plane;
  const helm = (...args) =>
    runProgram(programPath("helm"), [...args, `--kubeconfig=${plane.kubeconfig}`, "--namespace=autoscaler"], "", {
      HOME: plane.folder,
    });
  beforeAll(async () => {
    plane = await startControlPlane({ scheduler: false, controllerManager: false });
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await plane.apply([{ apiVersion: "v1", kind: "Namespace", metadata: { name: "autoscaler", labels } }]);
  });
  afterEach(() => vi.unstubAllEnvs());
  afterAll(() => plane?.stop());

  test("installs, and its pods meet the restricted Pod Security Standard", async () => {
    await helm(
      "install",
      "tenon",
      `${ROOT}/chart`,
      "--set=image.repository=registry.invalid/tenon,settings.clusterName=prod,monitoring.dashboard=true",
    );
    const objects = await objectsOf(EKS);
    const pods = [...ofKind(objects, "Deployment"), ...ofKind(objects, "Job")].map(({ metadata, spec }) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: metadata.name, namespace: "autoscaler" },
      spec: spec.template.spec,
    }));
    expect(pods.map(({ spec }) => spec.containers[0].securityContext.readOnlyRootFilesystem)).toEqual([true, true]);
    await plane.apply(pods);
  });

  test.each([
    ["yes", "patch nodes"],
    ["yes", "patch leases/tenon-leader-election --namespace=autoscaler"],
    ["no", "get secrets --namespace=autoscaler"],
    ["no", "create nodes"],
    ["no", "create pods --namespace=default"],
    ["no", "patch pods --subresource=status --namespace=default"],
    ["no", "get configmaps/aws-auth --namespace=kube-system"],
    ["no", "patch leases/karpenter-leader-election --namespace=autoscaler"],
  ])("may its account do this? %s: %s", async (answer, request) => {
    const asked = plane.kubectl([
      "auth",
      "can-i",
      ...request.split(" "),
      "--as=system:serviceaccount:autoscaler:tenon",
    ]);
    expect(
      await asked.then(
        () => "yes",
        ({ cause }) => cause.stdout.trim(),
      ),
    ).toBe(answer);
  });

  test("a dry run's roles can only read", async () => {
    const objects = await objectsOf({ ...EKS, dryRun: true, limitConfigMap: "limits/nodes", machinePools: "scale" });
    const verbs = objects.flatMap(({ rules = [] }) => rules.flatMap((rule) => rule.verbs));
    expect([...new Set(verbs)].sort()).toEqual(["get", "list", "watch"]);
  });

  test("its values reach tenon run", async () => {
    const settings = {
      clusterName: "123",
      vmMemoryOverheadPercent: 0,
      isolatedVPC: true,
      batchMaxDuration: "30s",
      featureGates: { nodeRepair: false },
    };
    const [{ spec }] = ofKind(
      await objectsOf({ cloud: "aws", settings, limitConfigMap: "limits/nodes", extraArgs: ["--no-steering"] }),
      "Deployment",
    );
    const [{ args, env }] = spec.template.spec.containers;
    for (const { name, value } of env) vi.stubEnv(name, value);
    const options = addRunOptions(new Command().exitOverride()).parse(args.slice(1), { from: "user" }).opts();
    expect(options).toMatchObject({
      cloud: "aws",
      clusterName: "123",
      vmMemoryOverheadPercent: 0,
      isolatedVpc: true,
      batchMaxDuration: 30_000,
    });
    expect(options.limitConfigmap).toEqual({ namespace: "limits", name: "nodes" });
    expect(settingsOf(options)).toMatchObject({ nodeRepair: false, steering: false });
  });

  test("the alerts and the dashboard come through as they are", async () => {
    const objects = await objectsOf({ monitoring: { serviceMonitor: true, alertRules: true, dashboard: true } });
    expect(JSON.stringify(ofKind(objects, "PrometheusRule")[0].spec.groups)).toContain("{{ $labels.nodepool }}");
    expect(JSON.parse(ofKind(objects, "ConfigMap")[0].data["tenon.json"]).title).toBe("Tenon");
    expect(ofKind(objects, "Service")[0].metadata.labels).toMatchObject(
      ofKind(objects, "ServiceMonitor")[0].spec.selector.matchLabels,
    );
  });

  test.each([
    [{ image: { repository: "" } }, "image.repository"],
    [{ cloud: "aws" }, "settings.clusterName"],
    [{ limitConfigMap: "nodes" }, "NAMESPACE/NAME"],
    [{ dryRun: "false" }, "dryRun"],
    [{ dryrun: true }, "dryrun"],
  ])("%j is refused", async (values, problem) => {
    await expect(renderChart(values)).rejects.toThrow(problem);
  });
});
