import { expect, test } from "vitest";
import { LEASES, NODES, PODS } from "../../src/api/core/kinds.ts";
import { STOPS_IN_ANNOTATION } from "../../src/cloud/simulated/behaviour.ts";
import { SimulatedCloud } from "../../src/cloud/simulated/cloud.ts";
import { node, nodeClaim, nodeClass, pod, ZONE_A, ZONE_B } from "../support/objects.ts";
import { createWorld, HOUR, MINUTE, SECOND } from "../support/world.ts";

function request(cloud, name, { zones = [ZONE_A], capacityType = "on-demand", from = nodeClass(), ...spec } = {}) {
  const instanceType = cloud.instanceTypes(from).find((type) => type.name === "m5.large");
  const offerings = instanceType.offerings.filter(
    (each) => zones.includes(each.zone) && each.capacityType === capacityType,
  );
  const claim = nodeClaim(name, "m5.large", { ...spec, metadata: { uid: `uid-${name}` } });
  return { claim, nodeClass: from, choices: offerings.map((offering) => ({ instanceType, offering })) };
}

test("a node joins after the boot time, unregistered, with its claim's taints and only a loopback address", async () => {
  const world = await createWorld([], { behaviour: { allocatableShare: 0.5 } });
  const launched = await world.cloud.launch(
    request(world.cloud, "a", { taints: [{ key: "own", effect: "NoSchedule" }] }),
  );
  expect(await world.until(() => world.nodes().length === 1)).toBe(2 * SECOND);
  const [{ metadata, spec, status }] = world.nodes();
  expect(spec.taints.map(({ key }) => key)).toEqual(["own", "karpenter.sh/unregistered"]);
  expect(metadata.labels["beta.kubernetes.io/instance-type"]).toBe("m5.large");
  expect(status.addresses).toEqual([{ type: "InternalIP", address: "127.0.0.1" }]);
  expect(status.allocatable.memory).toBe(`${launched.allocatable.memory / 2 / 1024}Ki`);
});

test("a claim gets one instance, even when it is asked for again after that one has ended", async () => {
  const { cloud, ...world } = await createWorld();
  const [first, second] = await Promise.all([cloud.launch(request(cloud, "a")), cloud.launch(request(cloud, "a"))]);
  expect(second.instance).toEqual(first.instance);
  await cloud.terminate(first.instance.providerId);
  await world.clock.advance(MINUTE);
  await cloud.launch(request(cloud, "a"));
  expect([world.launched.length, await cloud.list(), world.nodes()]).toEqual([1, [], []]);
});

test("sold-out choices are passed over and reported", async () => {
  const { cloud } = await createWorld([], { behaviour: { soldOut: [{ zone: ZONE_A }] } });
  const { instance, soldOut } = await cloud.launch(request(cloud, "a", { zones: [ZONE_A, ZONE_B] }));
  expect([instance.zone, soldOut]).toEqual([
    ZONE_B,
    [{ instanceType: "m5.large", zone: ZONE_A, capacityType: "on-demand" }],
  ]);
  await expect(cloud.launch(request(cloud, "b"))).rejects.toMatchObject({ kind: "SoldOut" });
});

test("a reservation is not oversold to launches that come together", async () => {
  const reservations = [{ id: "cr-1", instanceType: "m5.large", zone: ZONE_A, count: 2 }];
  const { cloud } = await createWorld([], { behaviour: { reservations } });
  const from = nodeClass({ capacityReservationSelectorTerms: [{ id: "cr-1" }] });
  const requests = ["a", "b", "c"].map((name) => request(cloud, name, { from, capacityType: "reserved" }));
  const outcomes = await Promise.allSettled(requests.map((each) => cloud.launch(each)));
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected"]);
});

test("a notice comes again until it is handled, and the instance goes two minutes after it", async () => {
  const world = await createWorld([node("a", "m5.large")]);
  let notices = 0;
  world.start(({ cloud, signal }) =>
    cloud.run(async () => (++notices < 3 ? Promise.reject(new Error("busy")) : undefined), signal),
  );
  await world.cloud.interrupt(world.instances()[0].providerId);
  expect(await world.until(() => world.nodes().length === 0)).toBe(2 * MINUTE);
  expect(notices).toBe(3);
});

test("a pod that will not stop goes when its grace period ends", async () => {
  const stubborn = pod("web-0", "1", { nodeName: "a", annotations: { [STOPS_IN_ANNOTATION]: "Never" } });
  const world = await createWorld([node("a", "m5.large"), stubborn]);
  await world.api.delete(PODS, stubborn.metadata);
  expect(await world.until(() => world.pods().length === 0)).toBe(30 * SECOND);
});

test("inside a process, its instances outlive a kill, and the next process boots them and renews their Leases", async () => {
  const world = await createWorld();
  let cloud;
  const process = world.start(({ cluster, clock, log, platform, signal }) => {
    cloud = new SimulatedCloud({ cluster, clock, log, platform, namespace: "elsewhere" });
    return cloud.run(async () => undefined, signal);
  });
  await world.clock.run(cloud.launch(request(cloud, "a")));
  process.kill();
  await world.advance(HOUR);
  expect(world.all(NODES)).toEqual([]);
  process.restart();
  await world.advance(MINUTE);
  expect(await cloud.list()).toMatchObject([{ claimName: "a", state: "Running" }]);
  expect(world.all(LEASES)).toMatchObject([{ spec: { renewTime: "2026-03-02T01:01:00.000000Z" } }]);
});
