import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { embeddedCatalog } from "../../src/cloud/aws/catalog/embedded.ts";
import { clientToken } from "../../src/cloud/aws/launch/draft.ts";
import { pick, seededRandom } from "../../src/runtime/random.ts";
import { NOW_MILLIS, times, ZONE_A, ZONE_B } from "../support/objects.ts";
import { HOUR, MINUTE, SECOND } from "../support/world.ts";
import { newClaim, OWNED, readyAccount, refuseNext } from "./support/account.ts";
import { tagMap } from "./support/wire.ts";

const FLEET = "ec2:CreateFleet";
const userDataOf = ({ data }) => Buffer.from(data.UserData, "base64").toString();
const failure = (promise) =>
  promise.then(
    () => expect.unreachable("it launched"),
    (error) => error,
  );

describe("an instance", () => {
  test("gets every field of its class", async () => {
    const ebs = {
      volumeSize: "100G",
      volumeType: "gp3",
      iops: 4000,
      throughput: 200,
      encrypted: true,
      kmsKeyID: "key",
      snapshotID: "snap-1",
      volumeInitializationRate: 100,
    };
    const spec = {
      tags: { team: "web" },
      blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs }],
      metadataOptions: { httpPutResponseHopLimit: 2 },
      placementGroupSelector: { name: "close" },
      connectionTracking: { udpTimeout: 40 },
      cpuOptions: { nestedVirtualization: "disabled" },
      ...{ detailedMonitoring: true, associatePublicIPAddress: false, ipPrefixCount: 2, context: "c-1" },
    };
    const { launch, ec2, aws, nodeClass } = await readyAccount(spec, {
      prepare: ({ ec2 }) => ec2.placementGroups.push({ id: "pg-1", name: "close" }),
    });
    const claim = newClaim("a", {
      labels: { "karpenter.k8s.aws/instance-tenancy": "dedicated" },
      startupTaints: [{ key: "cni", effect: "NoExecute" }],
    });
    const launched = await launch(claim, "m5.large b");
    const [instance] = ec2.instances;
    const tags = { ...OWNED, team: "web" };
    expect(instance).toMatchObject({
      image: "ami-x86standard",
      subnet: "subnet-b",
      volumeTags: tags,
      tags: { ...tags, "karpenter.sh/nodeclaim": "a" },
    });
    expect(
      tagMap(instance.data.TagSpecification.find((each) => each.ResourceType === "network-interface").Tag),
    ).toEqual(tags);
    expect(instance.data).toMatchObject({
      IamInstanceProfile: { Name: nodeClass.status.instanceProfile },
      BlockDeviceMapping: [
        {
          DeviceName: "/dev/xvda",
          Ebs: {
            VolumeSize: "94",
            Iops: "4000",
            Throughput: "200",
            KmsKeyId: "key",
            SnapshotId: "snap-1",
            DeleteOnTermination: "true",
            VolumeInitializationRate: "100",
          },
        },
      ],
      MetadataOptions: { HttpTokens: "required", HttpPutResponseHopLimit: "2" },
      Monitoring: { Enabled: "true" },
      CpuOptions: { NestedVirtualization: "disabled" },
      Placement: { Tenancy: "dedicated", GroupId: "pg-1" },
      NetworkInterface: [
        {
          SecurityGroupId: ["sg-1"],
          AssociatePublicIpAddress: "false",
          Ipv4PrefixCount: "2",
          ConnectionTrackingSpecification: { UdpTimeout: "40" },
        },
      ],
    });
    expect(aws.callsOf(FLEET)[0].request.Context).toBe("c-1");
    expect(userDataOf(instance)).toMatch(
      /apiServerEndpoint: https:\/\/api.test[\s\S]*cidr: 172.20.0.0\/16[\s\S]*key: cni/,
    );
    expect(launched).toMatchObject({
      instance: { providerId: instance.providerId, imageId: "ami-x86standard", zone: ZONE_B },
      labels: {
        "topology.k8s.aws/zone-id": "az-b",
        "karpenter.k8s.aws/placement-group-id": "pg-1",
        "karpenter.k8s.aws/instance-tenancy": "dedicated",
      },
    });
  });

  test("never starts outside its placement group, which a new process has yet to look up", async () => {
    const spec = { placementGroupSelector: { id: "pg-1" } };
    const account = await readyAccount(spec, { prepare: ({ ec2 }) => ec2.placementGroups.push({ id: "pg-1" }) });
    await account.restart();
    const request = account.request("a");
    expect(await failure(account.run(account.cloud.launch(request)))).toMatchObject({ kind: "Transient" });
    await account.resolve(spec);
    const { labels } = await account.run(account.cloud.launch(request));
    expect([labels["karpenter.k8s.aws/placement-group-id"], account.ec2.instances[0].data.Placement.GroupId]).toEqual([
      "pg-1",
      "pg-1",
    ]);
  });

  test("boots the image for its architecture and accelerator", async () => {
    const { launch, ec2 } = await readyAccount();
    for (const type of ["m6g.large", "g5.xlarge"]) await launch(type, type);
    expect(ec2.instances.map(({ image }) => image)).toEqual(["ami-armstandard", "ami-x86nvidia"]);
  });

  test("gets a fabric adapter only if a pod asked for one", async () => {
    const { launch, ec2 } = await readyAccount();
    const efa = "vpc.amazonaws.com/efa";
    const asked = await launch(newClaim("a", { resources: { requests: { [efa]: "1" } } }), "c5n.18xlarge");
    const plain = await launch("b", "c5n.18xlarge");
    expect(ec2.instances.map(({ data }) => data.NetworkInterface[0].InterfaceType)).toEqual(["efa", undefined]);
    expect([asked.capacity[efa], plain.capacity[efa]]).toEqual([1, undefined]);
  });

  test("gets an IPv6 address in an IPv6 cluster", async () => {
    const { launch, ec2 } = await readyAccount({}, { cluster: { name: "shop", serviceCidr: "fd00::/108" } });
    await launch("a");
    expect(ec2.instances[0].data.NetworkInterface[0]).toMatchObject({ PrimaryIpv6: "true", Ipv6AddressCount: "1" });
  });

  test.each([
    ["AL2023 would work out the same", {}, {}, undefined],
    ["interfaces are reserved", {}, { reservedEnis: 1 }, "20"],
    [
      "the user's own NodeConfig sets another",
      { userData: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {config: {maxPods: 9}}}" },
      {},
      "29",
    ],
  ])("is told its pod count unless %s", async (_story, spec, options, expected) => {
    const { launch, ec2 } = await readyAccount(spec, options);
    await launch("a");
    expect(/^ +maxPods: (\d+)$/m.exec(userDataOf(ec2.instances[0]))?.[1]).toBe(expected);
  });
});

describe("subnets", () => {
  const prepare = ({ ec2 }) => ec2.subnets.push({ ...ec2.subnets[0], id: "subnet-a2", free: 4040 });

  test("are filled emptiest first, counting the launches under way", async () => {
    const { launch, ec2 } = await readyAccount({}, { prepare });
    for (const name of ["a", "b", "c"]) await launch(name);
    expect(ec2.instances.map(({ subnet }) => subnet)).toEqual(["subnet-a2", "subnet-a2", "subnet-a"]);
  });

  test("that are full give way to the zone's next, and then take the zone out", async () => {
    const { launch, ec2 } = await readyAccount({}, { prepare });
    ec2.subnets.at(-1).free = 0;
    expect(await launch("a")).toMatchObject({ soldOut: [] });
    expect(ec2.instances[0].subnet).toBe("subnet-a");
    ec2.subnets[0].free = 0;
    expect(await failure(launch("b"))).toMatchObject({
      kind: "SoldOut",
      soldOut: expect.arrayContaining([{ zone: ZONE_A }]),
    });
  });
});

describe("a fleet's errors", () => {
  const large = { instanceType: "m5.large", zone: ZONE_A, capacityType: "spot" };

  test.each([
    ["InsufficientInstanceCapacity", "SoldOut", [large], /no m5.large/],
    ["MaxSpotInstanceCountExceeded", "SoldOut", [large], /Service Quotas/],
    [
      "AuthFailure.ServiceLinkedRoleCreationNotPermitted",
      "SoldOut",
      [{ capacityType: "spot" }],
      /create-service-linked-role/,
    ],
    ["UnauthorizedOperation", "Unauthorized", [], /UnauthorizedOperation/],
    ["RequestLimitExceeded", "Transient", [], /RequestLimitExceeded/],
    ["InvalidBlockDeviceMapping", "Invalid", [], /InvalidBlockDeviceMapping/],
  ])("%s in a reply of 200 is %s, and the next try starts afresh", async (code, kind, soldOut, message) => {
    const { launch, ec2 } = await readyAccount();
    ec2.capacityError = () => code;
    const error = await failure(launch("a", "m5.large a spot"));
    expect(error).toMatchObject({ kind, soldOut, message: expect.stringMatching(message) });
    ec2.capacityError = () => undefined;
    await launch("a", "m5.large a spot");
    expect(ec2.instances).toHaveLength(1);
  });

  test.each([
    ["UnauthorizedOperation", "Unauthorized"],
    ["RequestLimitExceeded", "Transient"],
    ["InternalError", "Transient"],
    ["VcpuLimitExceeded", "SoldOut"],
    ["InvalidParameterCombination", "Invalid"],
  ])("%s for the whole call is %s", async (code, kind) => {
    const { launch, aws } = await readyAccount();
    refuseNext(aws, FLEET, code, 9);
    expect(await failure(launch("a"))).toMatchObject({ kind, soldOut: kind === "SoldOut" ? [{ zone: ZONE_A }] : [] });
  });

  test("brief throttling is waited out", async () => {
    const { launch, aws, ec2 } = await readyAccount();
    refuseNext(aws, FLEET, "RequestLimitExceeded", 3);
    await launch("a");
    expect(ec2.instances).toHaveLength(1);
  });

  test("a launch that waited for its turn is not sent once the Lease is lost", async () => {
    let reason;
    const { cloud, request, run, aws } = await readyAccount({}, { objection: () => reason });
    const launches = times(50, (index) => cloud.launch(request(`claim-${index}`)).catch((error) => error.kind));
    await run(launches[0]);
    reason = "the Lease is lost";
    const held = (await run(Promise.all(launches))).filter((outcome) => outcome === "Transient");
    expect(held.length).toBeGreaterThan(0);
    expect(aws.callsOf(FLEET)).toHaveLength(50 - held.length);
  });

  test("a template that somebody deleted is made again", async () => {
    const { launch, ec2 } = await readyAccount();
    await launch("a");
    ec2.templates = [];
    await launch("b");
    expect(ec2.instances).toHaveLength(2);
  });
});

describe("at most one instance", () => {
  const loseFleetReplies = (aws, lost = true) => {
    aws.loseReply = (action) => lost && action === FLEET;
  };

  test("rests on a token that no release may change", () => {
    expect(clientToken("shop", newClaim("a"), 2)).toMatchInlineSnapshot(
      `"tenon-b58e2cf7a3f877df169ca9b2069f98f555dd8a9285445155-2"`,
    );
  });

  test("starts when replies are lost and the choices change meanwhile", async () => {
    const { launch, aws, ec2 } = await readyAccount();
    ec2.lagMillis = MINUTE;
    loseFleetReplies(aws);
    expect(await failure(launch("a", "m5.large"))).toMatchObject({ kind: "Transient" });
    loseFleetReplies(aws, false);
    expect(await launch("a", "c5.xlarge b")).toMatchObject({
      instance: { instanceType: "m5.large" },
      allocatable: { cpu: 1930 },
    });
    expect(ec2.instances).toHaveLength(1);
  });

  test("is never denied because of a refusal that follows a lost reply", async () => {
    const { launch, aws, ec2 } = await readyAccount();
    ec2.lagMillis = MINUTE;
    loseFleetReplies(aws);
    aws.refuse = (action) => (action === FLEET && ec2.instances.length > 0 ? "UnauthorizedOperation" : undefined);
    expect(await failure(launch("a"))).toMatchObject({ kind: "Transient" });
    expect(await failure(launch("a"))).toMatchObject({ kind: "Transient" });
  });

  test("starts across a restart with other choices, while EC2 still hides the first", async () => {
    const account = await readyAccount();
    account.ec2.lagMillis = MINUTE;
    const first = await account.launch("a", "m5.large");
    await account.restart();
    expect(await failure(account.launch("a", "c5.xlarge"))).toMatchObject({ kind: "Transient" });
    await account.clock.advance(MINUTE);
    expect((await account.launch("a", "c5.xlarge")).instance.providerId).toBe(first.instance.providerId);
    expect(account.ec2.instances).toHaveLength(1);
  });

  test("gives up a NodeClaim whose earlier try cannot be accounted for", async () => {
    const account = await readyAccount();
    account.ec2.lagMillis = HOUR;
    await account.launch("a", "m5.large");
    await account.restart();
    await failure(account.launch("a", "c5.xlarge"));
    await account.clock.advance(3 * MINUTE);
    expect(await failure(account.launch("a", "c5.xlarge"))).toMatchObject({ kind: "SoldOut", soldOut: [] });
    expect(account.ec2.instances).toHaveLength(1);
  });

  test("starts under any mix of restarts, lost replies, refusals, sell-outs, lag and choices", async () => {
    const account = await readyAccount(
      {},
      {
        isolatedVpc: true,
        prepare: ({ ec2 }) =>
          ec2.types.splice(0, ec2.types.length, ...ec2.types.filter(({ name }) => name === "m5.large")),
      },
    );
    const { aws, ec2, clock } = account;
    const step = fc.record({
      restart: fc.boolean(),
      fault: fc.constantFrom("none", "none", "lost", "soldOut", "soldOut", "UnauthorizedOperation", "InternalError"),
      choice: fc.constantFrom("m5.large a", "m5.large a spot"),
      wait: fc.constantFrom(0, 10 * SECOND, 4 * MINUTE),
    });
    let claims = 0;
    const once = async (lagMillis, steps) => {
      const name = `claim-${claims++}`;
      const answers = new Set();
      Object.assign(ec2, { lagMillis, instances: [] });
      for (const { restart, fault, choice, wait } of steps) {
        if (restart) await account.restart();
        loseFleetReplies(aws, fault === "lost");
        ec2.capacityError = () => (fault === "soldOut" ? "InsufficientInstanceCapacity" : undefined);
        aws.refuse = (action) => (action === FLEET && /^[A-Z]/.test(fault) ? fault : undefined);
        await account.launch(name, choice).then(
          ({ instance }) => answers.add(instance.providerId),
          (error) => expect(error.kind).toBeDefined(),
        );
        await clock.advance(wait);
      }
      expect(ec2.instances.length).toBeLessThanOrEqual(1);
      expect(ec2.instances.map(({ providerId }) => providerId)).toEqual(expect.arrayContaining([...answers]));
    };
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(0, MINUTE, HOUR), fc.array(step, { minLength: 3, maxLength: 7 }), once),
      { seed: 6, numRuns: 30 },
    );
  });
});

describe("reservations", () => {
  const terms = { capacityReservationSelectorTerms: [{ tags: { use: "*" } }, { id: "cr-gone" }] };
  const holding = (fields) => ({
    prepare: ({ ec2 }) =>
      ec2.reservations.push({ id: "cr-1", type: "m5.large", zone: ZONE_A, free: 2, tags: { use: "x" }, ...fields }),
  });
  const offeringOf = (account) => account.request("any", "m5.large a reserved").choices[0].offering;

  test.each([
    [{}, "on-demand", undefined],
    [{ kind: "capacity-block", endsAt: NOW_MILLIS + 5 * HOUR }, "capacity-block", "capacity-block"],
    [{ interruptible: true }, "reserved-capacity", "interruptible-capacity-reservation"],
  ])("of the kind %j are bought as %s, and have a place fewer", async (fields, market, marketType) => {
    const account = await readyAccount(terms, holding(fields));
    const { instance, labels } = await account.launch("a", "m5.large a reserved");
    expect(account.ec2.instances[0]).toMatchObject({ market, reservation: "cr-1" });
    expect(account.ec2.instances[0].data.InstanceMarketOptions?.MarketType).toBe(marketType);
    expect(labels).toMatchObject({
      "karpenter.sh/capacity-type": "reserved",
      "karpenter.k8s.aws/capacity-reservation-id": "cr-1",
    });
    expect(await account.run(account.cloud.get(instance.providerId))).toMatchObject({
      capacityType: "reserved",
      reservationId: "cr-1",
    });
    expect(offeringOf(account).reservation.available).toBe(1);
  });

  test("that somebody else has filled are closed at once", async () => {
    const account = await readyAccount(terms, holding({}));
    account.ec2.reservations[0].free = 0;
    expect(await failure(account.launch("a", "m5.large a reserved"))).toMatchObject({
      kind: "SoldOut",
      soldOut: [{ reservationId: "cr-1" }],
    });
    expect(offeringOf(account).available).toBe(false);
  });

  test("that end leave an on-demand instance, which has not drifted; one that is deselected has", async () => {
    const account = await readyAccount(terms, holding({}));
    const { providerId } = (await account.launch("a", "m5.large a reserved")).instance;
    const drift = () =>
      account.run(account.cloud.drift({ ...newClaim("a"), status: { providerID: providerId } }, account.nodeClass));
    await account.resolve({});
    expect(await drift()).toBe("CapacityReservationDrift");
    account.ec2.instances[0].reservation = undefined;
    expect(await account.run(account.cloud.list())).toMatchObject([
      { capacityType: "on-demand", reservationId: undefined },
    ]);
    expect(await drift()).toBeUndefined();
  });

  test("a Capacity Block closes and is drained 40 minutes before its end", async () => {
    const account = await readyAccount(terms, {
      ...holding({ kind: "capacity-block", endsAt: NOW_MILLIS + HOUR }),
      interruptionQueue: undefined,
    });
    const { providerId } = (await account.launch("a", "m5.large a reserved")).instance;
    await account.launch("b");
    const notices = account.lead();
    await account.clock.advance(19 * MINUTE);
    expect(notices).toEqual([]);
    await account.clock.advance(1.5 * MINUTE);
    expect(notices).toMatchObject([{ providerId, kind: "ReservationEnding" }]);
    expect((await account.resolve(terms)).capacityReservations).toMatchObject([{ state: "expiring" }]);
    expect(offeringOf(account).available).toBe(false);
  });
});

test("500 launches of mixed types take under 120 s, are never throttled and share a few templates", async () => {
  const prepare = ({ ec2 }) =>
    Object.assign(ec2, { types: embeddedCatalog().types.filter((_, index) => index % 5 === 0) });
  const { cloud, nodeClass, aws, ec2, clock, run } = await readyAccount({}, { prepare });
  aws.latencyMillis = 2 * SECOND;
  const random = seededRandom(6);
  const types = cloud.instanceTypes(nodeClass);
  const requests = times(500, (index) => {
    const capacityType = pick(random, ["spot", "on-demand"]);
    const choices = times(12, () => pick(random, types)).map((instanceType) => ({
      instanceType,
      offering: pick(
        random,
        instanceType.offerings.filter((each) => each.capacityType === capacityType),
      ),
    }));
    return {
      claim: newClaim(`burst-${index}`, { labels: { "karpenter.sh/nodepool": `pool-${index % 3}` } }),
      nodeClass,
      choices,
    };
  });
  const start = clock.nowMillis();
  await run(Promise.all(requests.map((request) => cloud.launch(request))));
  expect(clock.nowMillis() - start).toBeLessThanOrEqual(120 * SECOND);
  expect(new Set(ec2.instances.map(({ tags }) => tags["karpenter.sh/nodeclaim"])).size).toBe(500);
  expect(ec2.instances).toHaveLength(500);
  expect(ec2.templates.length).toBeLessThanOrEqual(20);
  expect(aws.calls.filter(({ error }) => error === "RequestLimitExceeded")).toEqual([]);
});
