import { describe, expect, test } from "vitest";
import { NOW_MILLIS, times, ZONE_A } from "../support/objects.ts";
import { HOUR, MINUTE } from "../support/world.ts";
import { newClaim, OWNED, openAccount, readyAccount, refuseNext } from "./support/account.ts";

const WITHOUT_QUEUE = { interruptionQueue: undefined };
const without = (key) => Object.fromEntries(Object.entries(OWNED).filter(([each]) => each !== key));

test("an instance that Karpenter launched is ours: listed, named and ended", async () => {
  const { cloud, ec2, run } = await openAccount();
  const { providerId, tags } = ec2.addInstance({ tags: { ...OWNED, Name: "mine" }, market: "spot", image: "ami-1" });
  const expected = { providerId, nodePool: "default", capacityType: "spot", zone: ZONE_A, claimName: undefined };
  expect(await run(cloud.list())).toMatchObject([{ ...expected, addresses: [expect.stringMatching(/ec2.internal$/)] }]);
  await run(cloud.registered(providerId, "default-abc", "ip-1"));
  expect(tags).toMatchObject({ Name: "mine", "karpenter.sh/nodeclaim": "default-abc" });
  await run(cloud.terminate(providerId));
  expect(await run(cloud.get(providerId))).toMatchObject({ state: "Terminating" });
});

test.each([
  ["another cluster's", { ...OWNED, "eks:eks-cluster-name": "other" }],
  ["a managed node group's", { "eks:eks-cluster-name": "shop", "kubernetes.io/cluster/shop": "owned" }],
  ["one without a NodePool", without("karpenter.sh/nodepool")],
])("%s instance is never shown, tagged or ended", async (_story, tags) => {
  const { cloud, aws, ec2, run } = await openAccount();
  const { providerId } = ec2.addInstance({ tags });
  expect([await run(cloud.list()), await run(cloud.get(providerId))]).toEqual([[], undefined]);
  await run(cloud.registered(providerId, "a", "b"));
  await run(cloud.terminate(providerId));
  expect([...aws.callsOf("ec2:TerminateInstances"), ...aws.callsOf("ec2:CreateTags")]).toEqual([]);
});

test("an instance that EC2 does not show yet is never taken for gone, also after a restart", async () => {
  const account = await readyAccount();
  const { run, clock, ec2 } = account;
  ec2.lagMillis = 2 * MINUTE;
  const { providerId } = (await account.launch("a")).instance;
  expect(await run(account.cloud.get(providerId))).toMatchObject({ state: "Pending" });
  await expect(run(account.cloud.terminate(providerId))).rejects.toMatchObject({ kind: "Transient" });
  await account.restart();
  await expect(run(account.cloud.get(providerId))).rejects.toMatchObject({ kind: "Transient" });
  await expect(run(account.cloud.terminate(providerId))).rejects.toMatchObject({ kind: "Transient" });
  await clock.advance(2 * MINUTE);
  await run(account.cloud.terminate(providerId));
  expect(ec2.instances[0].endedAt).toBeDefined();
});

test("an instance that EC2 has forgotten is gone once it would have shown", async () => {
  const { cloud, run, clock } = await openAccount();
  await run(cloud.get("aws:///us-east-1a/i-0abc")).catch(() => undefined);
  await clock.advance(3 * MINUTE);
  expect(await run(cloud.get("aws:///us-east-1a/i-0abc"))).toBeUndefined();
});

test("a listing has every page, or fails", async () => {
  const { cloud, aws, ec2, run } = await openAccount();
  times(5, () => ec2.addInstance({ tags: OWNED }));
  ec2.pageSize = 2;
  expect(await run(cloud.list())).toHaveLength(5);
  aws.refuse = (_action, { NextToken }) => (NextToken === "4" ? "InternalError" : undefined);
  await expect(run(cloud.list())).rejects.toMatchObject({ kind: "Transient" });
});

test("terminations go in batches, and one protected instance holds up no other", async () => {
  const { cloud, aws, ec2, run } = await openAccount();
  const end = (instances) => run(Promise.allSettled(instances.map(({ providerId }) => cloud.terminate(providerId))));
  await end(times(300, () => ec2.addInstance({ tags: OWNED })));
  expect(aws.callsOf("ec2:TerminateInstances").length).toBeLessThanOrEqual(2);
  const outcomes = await end([true, false].map((locked) => ec2.addInstance({ tags: OWNED, protected: locked })));
  expect(outcomes).toMatchObject([{ reason: { kind: "Invalid" } }, { status: "fulfilled" }]);
  expect(ec2.instances.filter(({ endedAt }) => endedAt === undefined)).toMatchObject([{ protected: true }]);
});

test.each([
  ["nothing changed", {}, undefined],
  ["its subnet is deselected", { subnetSelectorTerms: [{ id: "subnet-b" }] }, "SubnetDrift"],
  ["a group is added", { securityGroupSelectorTerms: [{ name: "*" }] }, "SecurityGroupDrift"],
  ["a placement group is added", { placementGroupSelector: { id: "pg-1" } }, "PlacementGroupDrift"],
  [
    "the selectors find nothing",
    {
      subnetSelectorTerms: [{ id: "subnet-9" }],
      securityGroupSelectorTerms: [{ id: "sg-9" }],
      placementGroupSelector: { id: "pg-9" },
    },
    undefined,
  ],
])("drift when %s", async (_story, spec, expected) => {
  const account = await readyAccount();
  account.ec2.groups.push({ id: "sg-2", name: "more", tags: {} });
  account.ec2.placementGroups.push({ id: "pg-1" });
  const claim = { ...newClaim("a"), status: { providerID: (await account.launch("a")).instance.providerId } };
  await account.resolve(spec);
  expect(await account.run(account.cloud.drift(claim, account.nodeClass))).toBe(expected);
});

describe("what is left over", () => {
  const strangers = [
    { id: "lt-a", name: "tenon.sh/other", tags: { ...OWNED, "eks:eks-cluster-name": "other" }, madeAt: 0 },
    { id: "lt-b", name: "by-hand", tags: OWNED, madeAt: 0 },
  ];

  test("a template goes once it is idle, and nobody else's does", async () => {
    const { launch, lead, ec2, clock } = await readyAccount({}, { ...WITHOUT_QUEUE, disableDryRun: true });
    ec2.templates.push(...strangers);
    await launch("a", "m5.large a spot");
    lead();
    await clock.advance(25 * MINUTE);
    await launch("b");
    expect(ec2.templates).toHaveLength(4);
    await clock.advance(20 * MINUTE);
    expect(ec2.templates).toMatchObject([...strangers, { data: ec2.instances[1].data }]);
  });

  test("a deleted class takes its templates and its profile along", async () => {
    const { cloud, nodeClass, aws, ec2, run } = await readyAccount();
    ec2.templates.push(...strangers, { id: "lt-c", name: "karpenter.k8s.aws/123", tags: OWNED, madeAt: 0 });
    aws.profiles.push({ name: "theirs", path: "/karpenter/us-east-1/shop/another-uid/" });
    await run(cloud.releaseNodeClass(nodeClass));
    expect(ec2.templates).toEqual(strangers);
    expect(aws.profiles).toMatchObject([{ name: "theirs" }]);
  });

  test("the profile of a former role stays while an instance has it, or while the listing is empty", async () => {
    const account = await readyAccount({ role: "old" }, WITHOUT_QUEUE);
    const { aws, ec2, clock } = account;
    const roles = () => aws.profiles.map(({ role }) => role);
    await account.launch("a");
    await account.resolve({ role: "new" });
    await clock.advance(HOUR);
    account.lead();
    await clock.advance(MINUTE);
    expect(roles()).toEqual(["old", "new"]);
    ec2.instances[0].endedAt = NOW_MILLIS;
    await clock.advance(30 * MINUTE);
    expect(roles()).toEqual(["old", "new"]);
    await account.launch("b");
    await clock.advance(30 * MINUTE);
    expect(roles()).toEqual(["new"]);
  });

  test("the profile that Karpenter made is kept in use, and a half-made one is finished", async () => {
    const account = await openAccount();
    account.aws.profiles.push({ name: "shop_123", path: "/karpenter/us-east-1/shop/class-uid/", role: "old" });
    account.nodeClass = { status: { instanceProfile: "shop_123" } };
    expect((await account.resolve({ role: "old" })).instanceProfile).toBe("shop_123");
    refuseNext(account.aws, "iam:AddRoleToInstanceProfile", "AccessDenied");
    await account.resolve({ role: "new" });
    await account.resolve({ role: "new" });
    expect(account.aws.profiles.map(({ role }) => role)).toEqual(["old", "new"]);
  });
});
