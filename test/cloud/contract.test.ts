// What the control loops may assume of any Cloud.
import { describe, expect, onTestFinished, test } from "vitest";
import { SimulatedCloud } from "../../src/cloud/simulated/cloud.ts";
import { connectCluster } from "../../src/kube/connect.ts";
import { silentLog } from "../../src/runtime/log.ts";
import { choicesOf, newClaim, openAccount } from "../aws/support/account.ts";
import { ec2Event, SPOT_WARNING } from "../aws/support/events.ts";
import { nodeClass, ZONE_A, ZONE_B } from "../support/objects.ts";
import { createWorld, MINUTE } from "../support/world.ts";

function untilTestEnds() {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  return controller.signal;
}

async function simulated() {
  const world = await createWorld();
  const { api, clock, platform } = world;
  const subject = {
    clock,
    cloud: world.cloud,
    started: () => world.launched.length,
    sellOut: (instanceType) => world.cloud.configure({ soldOut: [{ instanceType }] }),
    warnOfSpot: (providerId) => clock.run(world.cloud.interrupt(providerId)),
    async restart() {
      const cluster = connectCluster(api, { clock, log: silentLog, signal: untilTestEnds() });
      subject.cloud = new SimulatedCloud({ cluster, clock, log: silentLog, platform, inMemory: true });
    },
  };
  return subject;
}

async function aws() {
  const account = await openAccount();
  const { ec2 } = account;
  return Object.assign(account, {
    started: () => ec2.instances.length,
    sellOut: (name) =>
      Object.assign(ec2, { capacityError: ({ type }) => (type === name ? "InsufficientInstanceCapacity" : undefined) }),
    warnOfSpot: (providerId) => account.aws.send(ec2Event(SPOT_WARNING, providerId.split("/").at(-1))),
  });
}

describe.each([
  ["the simulated cloud", simulated],
  ["AWS", aws],
])("%s", (_name, open) => {
  async function ready() {
    const subject = await open();
    const run = (promise) => subject.clock.run(promise);
    const object = { ...nodeClass(), status: await run(subject.cloud.resolveNodeClass(nodeClass())) };
    const start = (claim, ...wanted) =>
      subject.cloud.launch({ claim, nodeClass: object, choices: choicesOf(subject.cloud, object, ...wanted) });
    return { subject, run, object, start, launch: (name, ...wanted) => run(start(newClaim(name), ...wanted)) };
  }

  test("resolves a class to a ready status without times, and keeps the array of its types", async () => {
    const { subject, object, run } = await ready();
    expect(object.status.conditions).toContainEqual(expect.objectContaining({ type: "Ready", status: "True" }));
    expect(object.status.conditions.filter((each) => each.lastTransitionTime)).toEqual([]);
    const again = { ...object, status: await run(subject.cloud.resolveNodeClass(object)) };
    expect(again.status).toEqual(object.status);
    expect(subject.cloud.instanceTypes(again)).toBe(subject.cloud.instanceTypes(object));
  });

  test("launches the first choice with one of the class's images, and shows it", async () => {
    const { subject, object, launch, run } = await ready();
    const { instance, labels, allocatable, soldOut } = await launch("a", "m5.xlarge b", "m5.large a");
    const expected = {
      claimName: "a",
      nodePool: "default",
      instanceType: "m5.xlarge",
      zone: ZONE_B,
      capacityType: "on-demand",
    };
    expect({ instance, soldOut }).toMatchObject({ instance: { ...expected, state: "Pending" }, soldOut: [] });
    expect(object.status.amis.map(({ id }) => id)).toContain(instance.imageId);
    expect(labels).toMatchObject({
      "node.kubernetes.io/instance-type": "m5.xlarge",
      "topology.kubernetes.io/zone": ZONE_B,
      "kubernetes.io/arch": "amd64",
    });
    expect(allocatable).toMatchObject({ cpu: 3920, pods: 58 });
    await subject.clock.advance(MINUTE);
    const running = { ...expected, providerId: instance.providerId, state: "Running" };
    expect(await run(subject.cloud.get(instance.providerId))).toMatchObject(running);
    expect(await run(subject.cloud.list())).toMatchObject([running]);
    const claim = {
      ...newClaim("a", { labels }),
      status: { providerID: instance.providerId, imageID: instance.imageId },
    };
    expect(await run(subject.cloud.drift(claim, object))).toBeUndefined();
  });

  test("passes over a sold-out choice, and reports it", async () => {
    const { subject, launch } = await ready();
    subject.sellOut("m5.large");
    expect(await launch("a", "m5.large", "m5.xlarge")).toMatchObject({
      instance: { instanceType: "m5.xlarge" },
      soldOut: [{ instanceType: "m5.large" }],
    });
  });

  test("starts nothing where all is sold out, and lets the NodeClaim try other choices", async () => {
    const { subject, launch } = await ready();
    subject.sellOut("m5.large");
    await expect(launch("a", "m5.large a spot")).rejects.toMatchObject({
      kind: "SoldOut",
      soldOut: [{ instanceType: "m5.large" }],
    });
    expect(subject.started()).toBe(0);
    expect((await launch("a", "c5.large")).instance).toMatchObject({ instanceType: "c5.large", zone: ZONE_A });
  });

  test("starts one instance for a NodeClaim: twice at once, with other choices, after a restart, and after its end", async () => {
    const { subject, start, launch, run } = await ready();
    const answers = await run(Promise.all([start(newClaim("a"), "m5.large"), start(newClaim("a"), "m5.large")]));
    answers.push(await launch("a", "c5.large"));
    await subject.restart();
    answers.push(await launch("a", "c5.xlarge b spot"));
    expect(
      new Set(
        answers.map(({ instance, labels }) => `${instance.providerId} ${labels["node.kubernetes.io/instance-type"]}`),
      ).size,
    ).toBe(1);
    await run(subject.cloud.terminate(answers[0].instance.providerId));
    await subject.clock.advance(MINUTE);
    await subject.restart();
    await launch("a", "m5.large").catch(() => undefined);
    expect(subject.started()).toBe(1);
  });

  test("gives a new NodeClaim of an old name its own instance", async () => {
    const { subject, start, run } = await ready();
    for (const uid of ["1", "2"]) await run(start(newClaim("a", { uid }), "m5.large"));
    expect(subject.started()).toBe(2);
  });

  test("shows an instance until its termination is over, and takes repeated calls calmly", async () => {
    const { subject, object, launch, run } = await ready();
    const { cloud, clock } = subject;
    const { providerId } = (await launch("a", "m5.large")).instance;
    for (const _ of [1, 2]) await run(cloud.registered(providerId, "a", "node-a"));
    for (const _ of [1, 2]) await run(cloud.terminate(providerId));
    expect(await run(cloud.get(providerId))).toMatchObject({ state: "Terminating" });
    await clock.advance(MINUTE);
    await run(cloud.terminate(providerId));
    expect([await run(cloud.get(providerId)), await run(cloud.list())]).toEqual([undefined, []]);
    for (const _ of [1, 2]) await run(cloud.releaseNodeClass(object));
  });

  test("reports an interruption until it is handled, and stops on abort", async () => {
    const { subject, launch, run } = await ready();
    const { providerId } = (await launch("a", "m5.large a spot")).instance;
    const leader = new AbortController();
    const notices = [];
    const done = subject.cloud.run(async (notice) => {
      if (notices.push(notice) === 1) throw new Error("the API server is down");
    }, leader.signal);
    await subject.warnOfSpot(providerId);
    await subject.clock.advance(MINUTE);
    expect(notices).toMatchObject([
      { providerId, kind: "Spot" },
      { providerId, kind: "Spot" },
    ]);
    leader.abort();
    await run(done);
  });
});
