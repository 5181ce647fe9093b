import { describe, expect, test } from "vitest";
import { MINUTE } from "../support/world.ts";
import { app, DO_NOT_DISRUPT, machine, names, nodeNamed, started, taintsOf } from "./support.ts";

const SHUNNED = "tenon.sh/leaving:PreferNoSchedule";
/** The large node has been empty for a minute. The small one has room for one more `web` pod. */
async function withIdleNode({ consolidateAfter = "10m", annotations } = {}) {
  const objects = [
    ...machine("small", "m5.large"),
    ...machine("big", "m5.4xlarge", { annotations }),
    ...app("web", 1, "900m", "small"),
    ...app("job", 1, "14", "big"),
  ];
  const { world } = await started(objects, { pool: { disruption: { consolidateAfter } } });
  await world.scale("job", 0);
  await world.advance(MINUTE);
  return world;
}

describe("an empty node that waits out consolidateAfter", () => {
  test("gets no pod that has room elsewhere, and so can go", async () => {
    const world = await withIdleNode();
    expect(taintsOf(nodeNamed(world, "big"))).toEqual([SHUNNED]);
    await world.scale("web", 2);
    await world.advance(15 * MINUTE);

    expect(world.ready("web").map(({ spec }) => spec.nodeName)).toEqual(["small", "small"]);
    expect(names(world.nodes())).toEqual(["small"]);
    expect(world.evictions).toEqual([]);
  });

  test("takes a pod that has no other place, and loses the taint", async () => {
    const world = await withIdleNode();
    await world.scale("job", 1);
    await world.advance(MINUTE);

    expect(world.ready("job").map(({ spec }) => spec.nodeName)).toEqual(["big"]);
    expect(names(world.nodes())).toEqual(["big", "small"]);
    expect(world.nodes().flatMap(taintsOf)).toEqual([]);
  });

  test.each([
    ["consolidateAfter is Never", { consolidateAfter: "Never" }],
    ["it is protected", { annotations: { [DO_NOT_DISRUPT]: "true" } }],
  ])("is not tainted where %s", async (_, options) => {
    const world = await withIdleNode(options);
    expect(taintsOf(nodeNamed(world, "big"))).toEqual([]);
  });
});
