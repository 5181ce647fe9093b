import { expect, test } from "vitest";
import { PODS } from "../../src/api/core/kinds.ts";
import { simulate } from "./simulate.ts";

const SEEDS = 10;

test(`seeds 1 to ${SEEDS} keep every promise under faults, and then converge`, { timeout: 300_000 }, async () => {
  const totals = {};
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { failures, counts } = await simulate(seed);
    expect(failures, `replay with: npm run soak -- --seed ${seed}`).toEqual([]);
    for (const [name, amount] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + amount;
  }
  for (const [name, total] of Object.entries(totals)) expect(total, name).toBeGreaterThan(0);
});

test.each([
  [918, "a StatefulSet's node is drained first at the limit"],
  [2632, "a NodeClaim is deleted before its launch is recorded, under a limit on CPU"],
])("seed %i, in which %s, keeps them too", async (seed) => {
  expect((await simulate(seed)).failures).toEqual([]);
});

test("a seed replays exactly", async () => {
  expect((await simulate(1)).story()).toEqual((await simulate(1)).story());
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
    finding: /has no NodeClaim|but .* allows|with no eviction/,
  },
  {
    story: "instances are never ended, though the controller keeps asking",
    sabotage: replacing("cloud", (cloud) => ({ terminate: (providerId) => cloud.registered(providerId) })),
    finding: "does not go still",
  },
])("a run fails when $story", async ({ sabotage, finding }) => {
  // Not every history gives a sabotage its chance.
  let failures = [];
  for (let seed = 1; seed <= SEEDS && failures.length === 0; seed++)
    ({ failures } = await simulate(seed, { sabotage }));
  expect(failures.join("\n")).toMatch(finding);
});
