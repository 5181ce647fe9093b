import fc from "fast-check";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { LimitSources } from "../../src/control/limit/sources.ts";
import { InputError, parseManifests } from "../../src/manifests/read.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { VirtualClock } from "../../src/simulate/virtual-clock.ts";
import { readClusterLimit } from "../../src/snapshot/read-limits.ts";
import { limitText } from "../limit/support.ts";
import { clusterLimit } from "../support/objects.ts";
import { check, damaged, soup, unlessRefused } from "./support.ts";

/** The limits that a controller holds after reading that file. */
async function limitsIn(text) {
  const observed = {};
  const view = { store: { observe: (news) => Object.assign(observed, news) } };
  const sources = new LimitSources({ view, log: silentLog, clock: new VirtualClock(), signal: AbortSignal.abort() });
  await sources.start({ limitFile: { path: "limit.yaml", read: async () => text } });
  return observed.outsideLimits;
}

const limit = fc
  .tuple(fc.nat(5000), fc.nat(3), fc.constantFrom("Wait", "DrainFirst"), fc.nat(999))
  .map(([rest, kept, whenFull, cpu]) =>
    clusterLimit(rest + kept, { replacementSlots: kept, whenFull, resources: { cpu } }),
  );
const inYaml = (limits) => limits.map((each) => dump(each)).join("---\n");

test("a limit file gives the limits that it holds", () =>
  check(
    fc.asyncProperty(fc.array(limit, { minLength: 1, maxLength: 3 }), async (limits) => {
      const expected = limits.map(({ spec }) => ({ ...spec, resources: { cpu: spec.resources.cpu * 1000 } }));
      expect(await limitsIn(inYaml(limits))).toMatchObject(expected);
      expect(await limitsIn(JSON.stringify(limits[0]))).toMatchObject(expected.slice(0, 1));
    }),
  ));

test("what Kubernetes reads as text is no number of nodes", async () => {
  expect(await limitsIn(limitText("5:00"))).toMatchObject([
    { maxNodes: 0, unreadable: expect.stringContaining("maxNodes") },
  ]);
});

test("a damaged limit file allows no node, or means what it does to `tenon plan`", () => {
  const oddNumbers = soup([..."0159:_.-+ex", ".inf", "~"], 4).map((number) => limitText(number));
  const texts = damaged(
    limit.map((each) => dump(each)),
    [..."\n :-#0.~x", "\n---\n"],
  );
  return check(
    fc.asyncProperty(fc.oneof(oddNumbers, texts), async (text) => {
      const limits = await limitsIn(text);
      expect(limits).not.toEqual([]);
      if (limits[0].unreadable) return void expect(limits).toMatchObject([{ maxNodes: 0 }]);
      const planned = unlessRefused(InputError, () => parseManifests([{ file: "limit.yaml", text }]));
      // The name is of no account in a file, so only there may `tenon plan` be the stricter.
      if (!planned && !text.includes("metadata:\n  name: default\n") && !text.includes("{name: default}")) return;
      expect(limits).toEqual(planned?.objects.map((object) => readClusterLimit(object, "file limit.yaml")));
    }),
  );
});
