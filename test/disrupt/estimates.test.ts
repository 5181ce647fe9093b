import fc from "fast-check";
import { expect, test } from "vitest";
import { gapsOn, podsBeyond } from "../../src/decide/disrupt/appraise.ts";
import { quoteFor } from "../../src/decide/disrupt/quote.ts";
import { costOfLaunches } from "../../src/decide/disrupt/rehome.ts";
import { schedule } from "../../src/decide/schedule.ts";
import { node, pod } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { pool } from "./support.ts";

const TYPES = ["c5.xlarge", "m5.large", "m5.2xlarge", "r5.xlarge"];
const requests = fc.record({
  cpu: fc.constantFrom("250m", "1", "1500m", "3"),
  memory: fc.constantFrom("512Mi", "2Gi", "12Gi"),
});

test("a quote is just below the plan, whatever was asked before", () => {
  const property = fc.property(fc.array(requests, { minLength: 2, maxLength: 6 }), (all) => {
    const objects = [pool({ types: TYPES }), ...all.map((each, at) => pod(`web-${at}`, each))];
    const [asked, fresh] = [snapshotOf(objects), snapshotOf(objects)];
    quoteFor(asked, asked.pending.slice(1).toReversed());
    const quote = quoteFor(asked, asked.pending.toReversed());
    expect(quote).toBe(quoteFor(fresh, fresh.pending));
    const cost = costOfLaunches(fresh.settings, schedule(fresh, { pods: fresh.pending, allowances: [] }).launches);
    expect(quote).toBeLessThan(cost);
    expect(quote).toBeGreaterThan(0.9 * cost);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a pod that no type holds gets no quote, so that the packer gives the reason", () => {
  const snapshot = snapshotOf([pool({ types: TYPES }), pod("huge-0", "64")]);
  expect(quoteFor(snapshot, snapshot.pending)).toBe(0);
});

test("spare room takes a pod only with the devices that it asks for", () => {
  const gpu = { cpu: "1", "nvidia.com/gpu": "1" };
  const withGpus = (name, count) => {
    const plain = node(name, "m5.2xlarge");
    return {
      ...plain,
      status: { ...plain.status, allocatable: { ...plain.status.allocatable, "nvidia.com/gpu": count } },
    };
  };
  const { nodes } = snapshotOf([
    pool(),
    withGpus("a", "2"),
    withGpus("b", "1"),
    node("c", "m5.4xlarge"),
    pod("train-0", gpu, { nodeName: "a" }),
    pod("train-1", gpu, { nodeName: "a" }),
    pod("web-0", "1", { nodeName: "a" }),
  ]);
  expect(podsBeyond(gapsOn(nodes), [nodes[0]]).map(({ name }) => name)).toEqual(["train-1"]);
});
