import fc from "fast-check";
import { expect, test } from "vitest";
import { Patience } from "../../src/control/disrupt/moves/patience.ts";

test("a saving never starts from a decision that was only a sketch", () => {
  const victims = fc.subarray(["a", "b", "c"], { minLength: 1 });
  const decisions = fc.array(fc.record({ afterSeconds: fc.integer({ min: 1, max: 30 }), victims }));
  let started = 0;
  fc.assert(
    fc.property(decisions, (all) => {
      const patience = new Patience();
      let nowMillis = 0;
      for (const { afterSeconds, victims } of all) {
        nowMillis += afterSeconds * 1000;
        const isSketch = !patience.mayConfirm(nowMillis);
        const move = { reason: "Underutilized", victims, laterVictims: [] };
        patience.notice({ moves: [move], leaving: [] }, nowMillis);
        if (patience.startAtMillis(move) > nowMillis) continue;
        started++;
        expect(isSketch).toBe(false);
      }
    }),
    { seed: 1 },
  );
  expect(started).toBeGreaterThan(0);
});
