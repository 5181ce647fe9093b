import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { planStep } from "../../src/decide/plan.ts";
import { settle } from "../../src/decide/settle.ts";
import { planNodes } from "../../src/report/html/plan-nodes.ts";
import { planView } from "../../src/report/plan-view.ts";
import { sumOf } from "../../src/report/text.ts";
import { simulateOne } from "../../src/simulate/compare.ts";
import { FROM_STDIN, tenon } from "../cli/tenon.ts";
import { bounds, machine, machineSet, poolNode } from "../machine-pools/support.ts";
import { RUN, scenarioOf } from "../simulate/support/scenario.ts";
import { daemonSet, deployment, NOW, node, nodeClaim, nodeClass, nodePool, pods, times } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";

const sparse = times(6, (at) => [node(`n${at}`, "m5.2xlarge"), ...pods(`app${at}`, 2, "500m", { nodeName: `n${at}` })]);
const planned = { annotations: { "tenon.sh/planned-pods": "default/web-0" } };

describe.each([
  { story: "launches", given: [nodePool(), daemonSet("logs", "100m"), pods("web", 9, "1500m"), pods("big", 1, "99")] },
  { story: "consolidation", given: [nodePool(), ...sparse, pods("web", 2, "1")] },
  {
    story: "a starting node",
    given: [nodePool(), nodeClaim("c", "m5.xlarge", { metadata: planned }), pods("web", 3, "3")],
  },
  {
    story: "a node that is being deleted",
    given: [
      nodePool(),
      node("a", "m5.large", { metadata: { deletionTimestamp: NOW } }),
      pods("web", 2, "500m", { nodeName: "a" }),
    ],
  },
  {
    story: "a machine pool that grows",
    given: [machineSet("w", "m5.xlarge", 1, bounds(0, 5)), machine("w-0", "w"), pods("web", 3, "3")],
    machinePools: "scale",
  },
  {
    story: "a machine pool that shrinks",
    given: [
      machineSet("w", "m5.xlarge", 2, bounds(0, 5)),
      ...["a", "b"].flatMap((name) => [poolNode(name, "w", "m5.xlarge"), pods(name, 1, "100m", { nodeName: name })]),
    ],
    machinePools: "scale",
  },
])("the nodes drawn for $story", ({ given, machinePools = "coexist" }) => {
  test.each([planStep, settle])("agree with the plan's totals, and hold each pod once (%#)", (decide) => {
    const snapshot = snapshotOf([nodeClass(), ...given], { machinePools });
    const made = { snapshot, plan: decide(snapshot), warnings: [], solveMillis: 0 };
    const { before, after } = planNodes(made);
    const { summary, unschedulable, launches } = planView(made);
    expect([before.length, after.length]).toEqual([summary.nodesBefore, summary.nodesAfter]);
    expect(sumOf(after, ({ pricePerHour }) => pricePerHour)).toBeCloseTo(summary.hourlyCost, 9);

    const drawn = after.flatMap((each) => each.pods).flatMap(({ name, daemon }) => (daemon ? [] : name));
    const all = given.flat().flatMap(({ kind, metadata }) => (kind === "Pod" ? `default/${metadata.name}` : []));
    expect([...drawn, ...unschedulable.map(({ pod }) => pod)].sort()).toEqual(all.sort());
    const cpuOn = (name) => sumOf(after.find((each) => each.name === name).pods, ({ requests }) => requests.cpu);
    expect(launches.map(({ name }) => cpuOn(name))).toEqual(launches.map(({ requested }) => requested.cpu ?? 0));
  });
});

test("a simulation keeps its nodes as they were at the busiest, the warm-up aside", async () => {
  const events = [
    ["10m", 3],
    ["30m", 0],
  ].map(([at, replicas]) => ({ at, scale: { workload: "web", replicas } }));
  const objects = [nodeClass(), nodePool({ types: ["m5.xlarge"] }), deployment("web", 1, "3")];
  const { busiest, nodes } = await simulateOne(await scenarioOf({ duration: "1h", events }, objects), RUN);
  expect([busiest.nodes.map((each) => each.pods.length), nodes]).toEqual([[1, 1, 1], []]);
  expect(Math.floor(busiest.atSeconds / 60)).toBe(11);
});

describe("--html", () => {
  const folder = mkdtempSync(join(tmpdir(), "tenon-html-"));
  afterAll(() => rmSync(folder, { recursive: true }));

  test("changes nothing that is printed, and the same input gives the same page", () => {
    const run = (...flags) => tenon(["plan", ...FROM_STDIN, ...flags], [nodePool(), deployment("web", 2, "1")]);
    const [first, second] = ["a.html", "b.html"].map((name) => join(folder, name));
    expect(run("--html", first)).toMatchObject({ status: 0, stdout: run().stdout });
    run("--html", second);
    expect(readFileSync(first, "utf8")).toBe(readFileSync(second, "utf8"));
  });

  test("does not write over an input whose name took the page's place", () => {
    const input = join(folder, "day.yaml");
    writeFileSync(input, "kind: Scenario\n");
    expect(tenon(["simulate", "--html", input])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("report.html"),
    });
    expect(readFileSync(input, "utf8")).toBe("kind: Scenario\n");
  });

  test.each([
    [join(folder, "missing", "a.html"), "There is no folder"],
    [folder, "Give the name of the page"],
    ["--settle", "Give the name of the page"],
    [join(folder, "n".repeat(300)), "cannot be written"],
  ])("refuses a place that cannot take a page (%#)", (file, message) => {
    const run = tenon(["plan", ...FROM_STDIN, "--html", file], [nodePool()]);
    expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  });
});
