// The real control loops over the AWS cloud. No kubelet runs on the fake's instances, so these end at the launch.
import { expect, test } from "vitest";
import { runController } from "../../src/control/controller.ts";
import { apart, CAPACITY, deployment, nodeClass, nodePool } from "../support/objects.ts";
import { createWorld, MINUTE, SECOND } from "../support/world.ts";
import { OWNED, openAccount } from "./support/account.ts";

async function onAws(...objects) {
  const world = await createWorld([nodeClass(), ...objects]);
  const account = await openAccount({ clock: world.clock, interruptionQueue: undefined });
  const start = () => {
    const { cloud } = account;
    return world.start(runController, { cloud, platform: { ...world.platform, instanceTypes: cloud.instanceTypes } });
  };
  const launched = () => world.claims().filter(({ status }) => status?.providerID);
  return { world, account, start, launched };
}

test("a controller that is killed amid lost replies and lag ends with one instance for each NodeClaim", async () => {
  const { world, account, start, launched } = await onAws(nodePool(), deployment("web", 60, "1", apart("web")));
  const { aws, ec2 } = account;
  ec2.lagMillis = 30 * SECOND;
  aws.loseReply = (action) => action === "ec2:CreateFleet";
  const first = start();
  await world.until(() => ec2.instances.length >= 30);
  first.kill();
  expect(launched().length).toBeLessThan(ec2.instances.length);
  aws.loseReply = () => false;
  await account.restart();
  start();
  await world.until(() => launched().length === 60, 3 * MINUTE);
  expect(ec2.instances.map(({ providerId }) => providerId).sort()).toEqual(
    launched()
      .map(({ status }) => status.providerID)
      .sort(),
  );
});

test("a NodeClaim falls back from sold-out spot to on-demand, and a leaked instance is collected", async () => {
  const { world, account, start, launched } = await onAws(
    nodePool({ capacityTypes: ["spot", "on-demand"] }),
    deployment("web", 1, "1"),
  );
  const { ec2 } = account;
  ec2.capacityError = ({ market }) => (market === "spot" ? "InsufficientInstanceCapacity" : undefined);
  const [leaked, foreign] = [{ tags: OWNED }, { tags: { ...OWNED, "eks:eks-cluster-name": "other" } }].map((each) =>
    ec2.addInstance(each),
  );
  start();
  await world.until(() => launched().length === 1, MINUTE);
  expect(launched()[0].metadata.labels[CAPACITY]).toBe("on-demand");
  await world.until(() => leaked.endedAt !== undefined, 5 * MINUTE);
  expect(ec2.instances.filter(({ endedAt }) => endedAt === undefined)).toMatchObject([
    foreign,
    { market: "on-demand" },
  ]);
});
