import { expect, test } from "vitest";
import { m5Platform } from "../drain/platform.ts";
import { elected } from "../limit/support.ts";
import { deployment, nodeClass } from "../support/objects.ts";
import { createWorld, MINUTE, SECOND } from "../support/world.ts";
import { allRunning, steadyPool } from "./support.ts";

test("a standby whose watch lags launches nothing for pods that the former leader launched for", async () => {
  const objects = [nodeClass(), steadyPool(), deployment("web", 0, "1")];
  const world = await createWorld(objects, { platform: m5Platform, behaviour: { bootMillis: MINUTE } });
  const leader = world.start(elected);
  await world.advance(5 * SECOND);
  const standby = world.start(elected);
  await world.advance(5 * SECOND);
  await world.scale("web", 1);
  standby.setFaults({ watchLagMillis: 5 * MINUTE });
  await world.until(() => world.launched.length === 1);

  await leader.stop();
  await world.advance(20 * SECOND);
  standby.setFaults();
  await world.until(allRunning(world));
  expect(world.launched).toHaveLength(1);
});
