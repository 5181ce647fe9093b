import { afterEach, expect, test, vi } from "vitest";
import { SlotBook } from "../../src/control/limit/slot-book.ts";
import { simulateLimit } from "./simulation.ts";

// TENON_SEEDS=1000 runs the long form, and TENON_FIRST_SEED with TENON_SEEDS=1 replays a failure.
const SEEDS = Number(process.env.TENON_SEEDS ?? 60);
const FIRST_SEED = Number(process.env.TENON_FIRST_SEED ?? 1);

const sabotage = vi.hoisted(() => ({ countsOnlyNodes: false }));
vi.mock("../../src/decide/limit/allowances.ts", async (original) => {
  const real = await original();
  const joined = (snapshot) => ({ ...snapshot, nodes: snapshot.nodes.filter(({ registered }) => registered) });
  return {
    ...real,
    allowancesOf: (snapshot, options) =>
      real.allowancesOf(sabotage.countsOnlyNodes ? joined(snapshot) : snapshot, options),
  };
});

afterEach(() => {
  sabotage.countsOnlyNodes = false;
  vi.restoreAllMocks();
});

test(`no launch passes the limit in ${SEEDS} histories of faults, and pods get the room that there is`, {
  timeout: SEEDS * 5000 + 60_000,
}, async () => {
  const faults = [];
  let launches = 0;
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    const outcome = await simulateLimit(seed);
    faults.push(...outcome.faults);
    launches += outcome.launches;
  }
  expect(faults).toEqual([]);
  expect(launches).toBeGreaterThanOrEqual(SEEDS);
});

async function firstBreach() {
  for (let seed = 1; seed <= 60; seed++) {
    const breach = (await simulateLimit(seed)).faults.find((fault) => fault.includes("machines of"));
    if (breach) return breach;
  }
  return undefined;
}

test("the judge catches a gate that ignores launches in flight", async () => {
  sabotage.countsOnlyNodes = true;
  expect(await firstBreach()).toBeDefined();
});

test("the judge catches a gate that counts NodeClaims but keeps no ledger", async () => {
  vi.spyOn(SlotBook.prototype, "enter").mockImplementation(() => undefined);
  expect(await firstBreach()).toBeDefined();
});
