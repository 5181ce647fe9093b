import { Command } from "commander";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { addRunOptions } from "../../src/cli/run-options.ts";
import { renderHostedChart } from "./hosted-support.ts";
import { describeWithControlPlane } from "./support/programs.ts";

const AWS = {
  cloud: "aws",
  settings: { region: "us-east-1" },
  hosted: { tokenMinterImage: "registry.invalid/minter" },
};
const objectsOf = async (values) => loadAll(await renderHostedChart(values)).filter(Boolean);

describeWithControlPlane("the Helm chart in hosted mode", () => {
  test("its pod runs hosted mode, and mounts only volumes that it has", async () => {
    const { spec } = (await objectsOf(AWS)).find(({ kind }) => kind === "Deployment").spec.template;
    const options = addRunOptions(new Command().exitOverride())
      .parse(spec.containers[0].args.slice(1), { from: "user" })
      .opts();
    expect(options).toMatchObject({ hostedCluster: { namespace: "clusters", name: "shop" }, profile: "rosa" });
    expect(options.kubeconfig).toBe(`${spec.containers[0].volumeMounts[0].mountPath}/kubeconfig`);
    for (const { volumeMounts } of [...spec.initContainers, ...spec.containers]) {
      expect(volumeMounts.map(({ name }) => name)).toEqual(spec.volumes.map(({ name }) => name));
    }
  });

  test("it grants nothing across the management cluster", async () => {
    const objects = await objectsOf({ ...AWS, machinePools: "scale" });
    expect([...new Set(objects.map(({ metadata }) => metadata.namespace))].sort()).toEqual([
      "clusters",
      "clusters-shop",
    ]);
  });

  test("a dry run can only read, and no Secret", async () => {
    const rules = (await objectsOf({ ...AWS, dryRun: true, machinePools: "scale" })).flatMap(({ rules = [] }) => rules);
    expect([...new Set(rules.flatMap(({ verbs }) => verbs))].sort()).toEqual(["get", "list", "watch"]);
    expect(rules.flatMap(({ resources }) => resources)).not.toContain("secrets");
  });

  test.each([
    [{ hosted: { cluster: "shop" } }, "NAMESPACE/NAME"],
    [{ hosted: { cluster: "clusters/other" } }, "clusters-other"],
    [{ ...AWS, hosted: {} }, "hosted.tokenMinterImage"],
    [{ ...AWS, settings: {} }, "settings.region"],
  ])("%j is refused", async (values, problem) => {
    await expect(renderHostedChart(values)).rejects.toThrow(problem);
  });
});
