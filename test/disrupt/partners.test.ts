import { expect, test } from "vitest";
import { settleFully } from "../../src/decide/settle.ts";
import { pods } from "../support/objects.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { pool } from "./support.ts";

const costOf = ({ nodes }) => nodes.reduce((sum, { pricePerHour }) => sum + pricePerHour, 0);

test("two fleets that are each at their best are repacked together, where one's pods could use the other's idle CPU", () => {
  const nodePool = pool({ types: ["c5.4xlarge", "m5.4xlarge", "r5.4xlarge"] });
  const caches = pods("cache", 24, { cpu: "100m", memory: "19Gi" });
  const workers = pods("worker", 24, { cpu: "2600m", memory: "100Mi" });
  const together = settleFully(snapshotOf([nodePool, ...caches, ...workers])).end;

  // The caches come first and fill their nodes' memory. The workers then need a little more of it than is left.
  const first = settleFully(snapshotOf([nodePool, ...caches])).end;
  const full = first.nodes.map((node) => ({
    ...node,
    allocatable: { ...node.allocatable, memory: node.requested.memory },
  }));
  const { pending } = snapshotOf([nodePool, ...workers]);
  const { plan, end } = settleFully({ ...first, nodes: full, pending });

  expect(plan.removals.map(({ node }) => node)).toContain(full[0].name);
  expect(costOf(end)).toBeLessThan(costOf(together) * 1.15);
});
