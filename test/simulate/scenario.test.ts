import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SHOP_DAY } from "../../src/simulate/scenario/shop-day.ts";
import { deployment, podSpec } from "../support/objects.ts";
import { HOUR } from "../support/world.ts";
import { scenarioFromText, scenarioOf } from "./support/scenario.ts";

const web = deployment("web", 2, "1");
const HEAD = "apiVersion: tenon.sh/v1alpha1\nkind: Scenario\nmetadata: {name: day}\nspec:\n";

test("a curve is interpolated round the clock, and is lower at the weekend", async () => {
  const curves = [{ workload: "web", replicas: [10, 30], step: "6h", weekend: 0.5 }];
  const { changes } = await scenarioOf({ start: "2026-03-06T00:00:00Z", duration: "1d12h", curves }, [web]);
  expect(changes.map(({ atMillis, replicas }) => `${atMillis / HOUR}h ${replicas}`).join()).toBe(
    "0h 10,6h 20,12h 30,18h 20,24h 5,30h 10",
  );
});

test("a CronJob runs on its own schedule, in its own time zone", async () => {
  const spec = {
    schedule: "0 9 * * *",
    timeZone: "Europe/Berlin",
    jobTemplate: { spec: { template: { spec: podSpec("1") } } },
  };
  const report = { apiVersion: "batch/v1", kind: "CronJob", metadata: { name: "report" }, spec };
  const { changes, warnings } = await scenarioOf({ duration: "2d" }, [report]);
  expect(changes.map(({ atMillis }) => atMillis / HOUR)).toEqual([8, 32]);
  expect(warnings.join()).toContain("taken to run for 10 minutes");
});

test.each([
  "2026-03-04T00:00:00Z",
  "2026-03-04 00:00:00Z",
  "2026-03-04T00:00:00",
  "2026-03-04",
  "2026-03-04T01:00:00+01:00",
])("a start of %s is midnight in UTC", async (start) => {
  expect((await scenarioOf({ start }, [web])).startMillis).toBe(Date.UTC(2026, 2, 4));
});

test("the manual's scenario is the example, and reads without a warning", async () => {
  const text = readFileSync("examples/day.yaml", "utf8");
  expect(readFileSync("docs/simulate.md", "utf8")).toContain(text);
  expect(await scenarioFromText(text, {}, "examples/day.yaml")).toMatchObject({ name: "day", warnings: [] });
});

test("the built-in scenario reads without a warning", async () => {
  expect(await scenarioFromText(SHOP_DAY.text)).toMatchObject({
    name: "shop-day",
    durationMillis: 24 * HOUR,
    warnings: [],
  });
});

test.each([
  ["  duraton: 1h", "day.yaml:5: Scenario/day: spec.duraton: unknown field\n  Did you mean duration?"],
  ["  duration: 2 days", 'day.yaml:5: Scenario/day: spec.duration: "2 days" is not a duration'],
  ["  start: 2026-02-30", 'day.yaml:5: Scenario/day: spec.start: "2026-02-30" is not a time'],
  ["  duration: 4000d", "more than the limit of three years"],
  [
    "  curves:\n  - replicas: [1]\n    workload: wbe",
    "day.yaml:7: Scenario/day: spec.curves[0].workload: the manifests have no",
  ],
  [
    "  events:\n  - {at: 1h, upgrade: true, maxNodes: 3}",
    "day.yaml:6: Scenario/day: spec.events[0]: must have exactly one of",
  ],
  ["  events:\n  - {at: 1h, soldOut: {zone: us-east-1z}}", '"us-east-1z" is not one of us-east-1a'],
  ["  machinePools:\n  - {name: a, instanceType: m5.xlarg}", "Did you mean m5.xlarge?"],
  [
    "  seed: 1\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  replicas: many",
    "day.yaml:11: Deployment/a: spec.replicas",
  ],
  [`  seed: 1\n---\n${HEAD}`, "is a second Scenario"],
])("%j is refused at its place", async (rest, message) => {
  await expect(scenarioFromText(HEAD + rest)).rejects.toThrow(message);
});

test("a scenario of another version is refused", async () => {
  await expect(scenarioFromText(HEAD.replace("v1alpha1", "v2"))).rejects.toThrow(
    "day.yaml:1: Scenario/day: apiVersion",
  );
});
