import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { load, loadAll } from "js-yaml";
import { afterAll, expect, test } from "vitest";
import { FROM_STDIN, tenon } from "../cli/tenon.ts";
import { deployment, nodePool } from "../support/objects.ts";

const folder = mkdtempSync(join(tmpdir(), "tenon-advise-"));
afterAll(() => rmSync(folder, { recursive: true }));
const WORKLOADS = [deployment("web", 3, "1"), deployment("grafana", 1, "1")];
const advise = (args, input = WORKLOADS) => tenon(["advise", ...FROM_STDIN, ...args], input);

test("the table, JSON and YAML tell the same", () => {
  const json = JSON.parse(advise(["-o", "json"]).stdout);
  expect(load(advise(["-o", "yaml"]).stdout)).toEqual(json);
  const { stdout, stderr, status } = advise([]);
  expect({ stderr, status }).toEqual({ stderr: "", status: 0 });
  expect(stdout).toMatch(/Move first: 1 workload, 3 pods\n.*\n {2}default\/web +Deployment +3 +3\.00/);
  expect(stdout).toMatch(/Stay on a machine pool: 1 workload, 1 pod\n.*\n {2}default\/grafana .* Monitoring: /);
  expect(stdout).toMatch(
    new RegExp(`Floor and NodePools +\\d+ +0 +\\$${Math.round(json.estimates[1].hourlyCost * 730)} `),
  );
});

test("the manifests, with a class, pass `plan` without a warning", () => {
  const file = join(folder, "pools.yaml");
  const flags = ["--cluster-name", "shop", "--node-role", "nodes", "--image-alias", "al2023@v20260101"];
  expect(advise(["--manifests", file, ...flags]).status).toBe(0);
  const text = readFileSync(file, "utf8");
  expect(advise(["--manifests", "-", ...flags]).stdout).toBe(text);
  expect(loadAll(text)).toMatchObject([
    { kind: "EC2NodeClass", spec: { role: "nodes" } },
    { kind: "NodePool" },
    { kind: "NodePool" },
  ]);
  expect(tenon(["plan", ...FROM_STDIN, "-f", file], WORKLOADS)).toMatchObject({ status: 0, stderr: "" });
});

test("input without a workload gets its settings checked, and no floor", () => {
  const { stdout, status } = advise(["--html", join(folder, "advice.html")], [nodePool({ capacityTypes: null })]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Risky settings: 1\n {2}- SpotByOmission: NodePool\/default/);
  expect(stdout).not.toContain("floor");
  expect(readFileSync(join(folder, "advice.html"), "utf8")).toContain("SpotByOmission");
});

test("no file is written where nothing is missing", () => {
  const file = join(folder, "none.yaml");
  const { stderr } = advise(["--manifests", file], [nodePool({ capacityTypes: ["spot", "on-demand"] }), WORKLOADS[0]]);
  expect(stderr).toContain("no manifests are written");
  expect(existsSync(file)).toBe(false);
});

test("the input is never written over", () => {
  const file = join(folder, "web.json");
  writeFileSync(file, JSON.stringify(WORKLOADS));
  expect(tenon(["advise", folder, "--manifests", file])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("is part of the input"),
  });
  expect(JSON.parse(readFileSync(file, "utf8"))).toHaveLength(2);
});

test.each([
  [["--cluster-name", "shop"], "needs both --cluster-name and --node-role"],
  [["--node-role", "arn:aws:iam::1:role/x"], "not its ARN"],
  [["--profile", "rosa", "--cluster-name", "a", "--node-role", "b"], "ROSA provides the node class"],
  [["--manifests", join(folder, "missing", "x.yaml")], "cannot be written"],
])("%j is refused", (args, message) => {
  expect(advise(args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});
