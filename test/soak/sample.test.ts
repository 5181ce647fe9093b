import { expect, test } from "vitest";
import { PODS } from "../../src/api/core/kinds.ts";
import { simulate } from "./simulate.ts";

test.each([1, 2, 3, 4, 5, 6, 8])("seed %i keeps every promise under faults, and then converges", async (seed) => {
  const { failures, counts } = await simulate(seed);
  expect(failures, `replay with: npm run soak -- --seed ${seed}`).toEqual([]);
  expect(counts.launches).toBeGreaterThan(0);
});

test("a seed replays exactly", async () => {
  expect((await simulate(9)).story).toEqual((await simulate(9)).story);
});

/** The wrapped ports are plain objects. */
const replacing = (port, calls) => (given) => ({ ...given, [port]: { ...given[port], ...calls(given[port]) } });

test.each([
  {
    story: "pods are deleted instead of evicted",
    sabotage: replacing("api", (api) => ({ evict: (pod) => api.delete(PODS, pod) })),
    finding: "was deleted, not evicted",
  },
  {
    story: "instances are let go without being ended",
    sabotage: replacing("cloud", () => ({
      terminate: async () => {},
      get: async () => undefined,
      list: async () => [],
    })),
    finding: /has no NodeClaim|machines, but|does not go still/,
  },
  {
    story: "a launch starts two instances",
    sabotage: replacing("cloud", (cloud) => ({
      launch: async ({ claim, ...request }) => {
        await cloud.launch({ ...request, claim: { ...claim, metadata: { ...claim.metadata, uid: "another" } } });
        return cloud.launch({ ...request, claim });
      },
    })),
    finding: "got two instances",
  },
])("the judge notices when $story", async ({ sabotage, finding }) => {
  expect((await simulate(1, { sabotage })).failures.join("\n")).toMatch(finding);
});
