import { expect, test } from "vitest";
import { deployment, podBudget } from "../support/objects.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { metric, STILL, started } from "./support.ts";

async function oneSpotNode(more = []) {
  const { world, tenon } = await started([deployment("web", 2, "500m"), ...more], {
    pool: { ...STILL, capacityTypes: ["spot"] },
    behaviour: { bootMillis: 40 * SECOND },
  });
  await world.until(() => world.ready("web").length === 2);
  await world.advance(MINUTE);
  return { world, tenon, first: world.instances()[0] };
}

test("a spot warning starts the drain and the replacement at once, in another spot pool", async () => {
  const { world, tenon, first } = await oneSpotNode([podBudget("web", { maxUnavailable: 1 })]);
  await world.cloud.interrupt(first.providerId, "Spot");
  await world.until(() => world.evictions.length === 1 && world.launched.length === 2, 3 * SECOND);

  const second = world.launched[1];
  expect([second.instanceType, second.zone]).not.toEqual([first.instanceType, first.zone]);
  await world.until(() => world.evictions.length === 2 && world.ready("web").length === 2, MINUTE);
  expect(world.launched).toHaveLength(2);
  expect(world.events("SpotInterrupted")).toHaveLength(2);
  expect(await metric(tenon, "karpenter_nodeclaims_disrupted_total", { reason: "spot_interrupted" })).toBe(1);
});

test("a rebalance recommendation is only an event", async () => {
  const { world, first } = await oneSpotNode();
  await world.cloud.interrupt(first.providerId, "Rebalance");
  await world.advance(10 * MINUTE);
  expect(world.instances()).toEqual([first]);
  expect(world.events("SpotRebalanceRecommendation")).toHaveLength(2);
});

test("a node whose drain is blocked is let go once the cloud has taken its instance", async () => {
  const { world, first } = await oneSpotNode([podBudget("web", { maxUnavailable: 0 })]);
  await world.cloud.interrupt(first.providerId, "Spot");
  await world.until(() => !world.claims().some(({ metadata }) => metadata.name === first.claimName), 5 * MINUTE);
  expect(world.evictions).toEqual([]);
  await world.until(() => world.ready("web").length === 2 && world.nodes().length === 1);
});

test("an impaired instance does not wait for a PodDisruptionBudget", async () => {
  const { world, first } = await oneSpotNode([podBudget("web", { maxUnavailable: 0 })]);
  await world.cloud.interrupt(first.providerId, "Impaired");
  await world.until(() => !world.instances().some(({ providerId }) => providerId === first.providerId), 15 * SECOND);
  expect(world.events("Disrupted")).toHaveLength(2);
});

test("a notice that could not be acted on comes again", async () => {
  const { world, tenon, first } = await oneSpotNode();
  tenon.setFaults({ errorRate: 1 });
  await world.cloud.interrupt(first.providerId, "Maintenance");
  await world.advance(10 * SECOND);
  expect(world.evictions).toEqual([]);
  tenon.setFaults();
  await world.until(() => world.evictions.length === 2, 30 * SECOND);
});
