import { describe, expect, test } from "vitest";
import { embeddedCatalog } from "../../src/cloud/aws/catalog/embedded.ts";
import { parametersOf } from "../../src/cloud/aws/discover/aliases.ts";
import { aliasOf } from "../../src/cloud/aws/family.ts";
import { ZONE_A } from "../support/objects.ts";
import { HOUR, MINUTE } from "../support/world.ts";
import { openAccount, readyAccount, refuseNext } from "./support/account.ts";

const ids = (list) => list.map(({ id }) => id);
const faults = ({ conditions }) => conditions.filter((c) => c.status !== "True").map((c) => `${c.type} ${c.reason}`);
const ready = ({ conditions }) => conditions.find(({ type }) => type === "Ready");
const custom = (...amiSelectorTerms) => ({ amiFamily: "AL2023", amiSelectorTerms });

test("a class resolves to its subnets, groups, images and a profile of its own", async () => {
  const { nodeClass, aws } = await readyAccount({ role: "team/nodes", tags: { team: "web" } });
  expect(faults(nodeClass.status)).toEqual([]);
  expect(nodeClass.status).toMatchObject({
    subnets: [{ id: "subnet-a", zone: ZONE_A, zoneID: "az-a" }, { id: "subnet-b" }, { id: "subnet-c" }],
    securityGroups: [{ id: "sg-1", name: "nodes" }],
    instanceProfile: aws.profiles[0].name,
  });
  expect(ids(nodeClass.status.amis).sort()).toEqual(["ami-armstandard", "ami-x86nvidia", "ami-x86standard"]);
  expect(aws.profiles).toMatchObject([
    { role: "nodes", path: "/karpenter/us-east-1/shop/class-uid/", tags: { team: "web" } },
  ]);
});

test("terms are ORed and their fields ANDed, over every page, with the emptiest subnet first", async () => {
  const account = await openAccount();
  account.ec2.pageSize = 1;
  account.ec2.subnets = [
    { id: "subnet-1", zone: ZONE_A, free: 1, tags: { tier: "private-1", env: "x" } },
    { id: "subnet-2", zone: ZONE_A, free: 9, tags: { tier: "private-2", env: "y" } },
    { id: "subnet-3", zone: ZONE_A, free: 9, tags: { tier: "private-3" } },
    { id: "subnet-4", zone: ZONE_A, free: 5, tags: {} },
  ];
  const subnetSelectorTerms = [{ tags: { tier: "private-*", env: "*" } }, { id: "subnet-4" }, { id: "subnet-1" }, {}];
  const status = await account.resolve({ subnetSelectorTerms, securityGroupSelectorTerms: [{ name: "no*" }] });
  expect(ids(status.subnets)).toEqual(["subnet-2", "subnet-4", "subnet-1"]);
  expect(ids(status.securityGroups)).toEqual(["sg-1"]);
});

describe("images", () => {
  const prepare = ({ ec2, parameters }) => {
    ec2.images.push(
      { id: "ami-old", name: "base-1", createdAt: "2025-01-01", tags: { use: "nodes" }, owner: "self" },
      { id: "ami-new", name: "base-2", createdAt: "2025-02-01", owner: "self" },
      { id: "ami-arm", name: "base-arm", arch: "arm64", owner: "self" },
      { id: "ami-retired", name: "base-3", createdAt: "2025-03-01", deprecatedAt: "2025-04-01", owner: "self" },
      { id: "ami-stranger", name: "base-9", createdAt: "2026-02-01", owner: "999999999999" },
    );
    parameters.set("/mine", "ami-old");
  };

  test.each([
    ["a name gives the newest of our own for each architecture", [{ name: "base-*" }], ["ami-arm", "ami-new"]],
    ["an owner opens the search to that account", [{ name: "base-*", owner: "999999999999" }], ["ami-stranger"]],
    ["tags", [{ tags: { use: "nodes" } }], ["ami-old"]],
    ["a deprecated image serves where it is the only one", [{ id: "ami-retired" }], ["ami-retired"]],
    ["a parameter that is missing is passed over", [{ ssmParameter: "/mine" }, { ssmParameter: "/none" }], ["ami-old"]],
  ])("%s", async (_story, terms, expected) => {
    const { nodeClass } = await readyAccount(custom(...terms), { prepare });
    expect(ids(nodeClass.status.amis)).toEqual(expected);
  });

  test("a family without terms means its latest image, with a warning", async () => {
    const { nodeClass } = await readyAccount({ amiFamily: "AL2023", amiSelectorTerms: undefined });
    expect(nodeClass.status.amis).toHaveLength(3);
    const warning = {
      type: "ValidationSucceeded",
      status: "True",
      message: expect.stringMatching(/^Warning: .*drift/),
    };
    expect(nodeClass.status.conditions).toContainEqual(expect.objectContaining(warning));
  });

  test.each([
    [
      "al2023@v20240625",
      "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/neuron/amazon-eks-node-al2023-x86_64-neuron-1.32-v20240625/image_id",
    ],
    ["al2@latest", "/aws/service/eks/optimized-ami/1.32/amazon-linux-2-gpu/recommended/image_id"],
    [
      "al2@v20240625",
      "/aws/service/eks/optimized-ami/1.32/amazon-linux-2-arm64/amazon-eks-arm64-node-1.32-v20240625/image_id",
    ],
    ["bottlerocket@v1.20.4", "/aws/service/bottlerocket/aws-k8s-1.32-nvidia/arm64/1.20.4/image_id"],
    [
      "windows2022@latest",
      "/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32/image_id",
    ],
  ])("%s is looked up where AWS publishes it", (alias, path) => {
    expect(parametersOf(aliasOf({ amiSelectorTerms: [{ alias }] })!, "1.32").map(({ name }) => name)).toContain(path);
  });

  test("an outage of one variant's parameter rejects, since a missing image would drift its nodes", async () => {
    const account = await openAccount();
    account.aws.refuse = (_action, { Name }) => (Name?.includes("nvidia") ? "InternalServerError" : undefined);
    await expect(account.resolve()).rejects.toMatchObject({ kind: "Transient" });
  });
});

test.each([
  [{ subnetSelectorTerms: [{ id: "subnet-9" }] }, "SubnetsReady SubnetsNotFound", /subnet-9/],
  [{ securityGroupSelectorTerms: [{ name: "none" }] }, "SecurityGroupsReady SecurityGroupsNotFound", /none/],
  [custom({ id: "ami-9" }), "AMIsReady AMINotFound", /ami-9/],
  [
    { amiSelectorTerms: [{ alias: "al2@latest" }] },
    "AMIsReady UnsupportedAlias",
    /no AL2 image at latest for Kubernetes 1.34/,
  ],
  [{ role: "missing" }, "InstanceProfileReady LookupFailed", /role with name missing/],
  [{ role: undefined, instanceProfile: "none" }, "InstanceProfileReady InstanceProfileNotFound", /none/],
  [{ placementGroupSelector: { name: "none" } }, "PlacementGroupReady PlacementGroupNotFound", /none/],
  [{ userData: "<powershell>a</powershell>" }, "ValidationSucceeded InvalidUserData", /spec.userData: is PowerShell/],
  [{ userData: "#".repeat(17_000) }, "ValidationSucceeded UserDataSizeLimitExceeded", /16384/],
])("a class is not ready, and says why (%#)", async (spec, fault, message) => {
  const { status } = (await readyAccount(spec)).nodeClass;
  expect(faults(status)).toContain(fault);
  expect(ready(status)).toMatchObject({ status: "False", message: expect.stringMatching(message) });
});

test.each(["CreateLaunchTemplate", "CreateFleet", "RunInstances"])(
  "a missing %s shows before any launch",
  async (name) => {
    const account = await openAccount();
    refuseNext(account.aws, `ec2:${name}`, "UnauthorizedOperation");
    expect(faults(await account.resolve())).toContain(`ValidationSucceeded ${name}AuthCheckFailed`);
    expect(faults(await account.resolve())).toEqual([]);
    expect(account.ec2.instances).toEqual([]);
  },
);

test("a lookup that is refused keeps what was found before, and one that is throttled changes nothing", async () => {
  const account = await readyAccount();
  refuseNext(account.aws, "ec2:DescribeSubnets", "UnauthorizedOperation");
  const status = await account.resolve();
  expect(faults(status)).toContain("SubnetsReady Unauthorized");
  expect(status.subnets).toHaveLength(3);
  refuseNext(account.aws, "ec2:DescribeSubnets", "RequestLimitExceeded", 9);
  await expect(account.resolve()).rejects.toMatchObject({ kind: "Transient" });
});

test("a cluster that is described in full, or a Custom class, needs no EKS", async () => {
  const cluster = {
    name: "shop",
    endpoint: "https://own.test",
    caBundle: "Q0E=",
    serviceCidr: "10.0.0.0/16",
    kubernetesVersion: "1.34",
  };
  const described = await readyAccount({}, { cluster });
  const own = await readyAccount({ amiFamily: "Custom", amiSelectorTerms: [{ id: "ami-x86standard" }] });
  for (const { aws, nodeClass } of [described, own]) {
    expect(faults(nodeClass.status)).toEqual([]);
    expect(aws.callsOf("eks:DescribeCluster")).toEqual([]);
  }
});

describe("types and prices", () => {
  const typeOf = ({ cloud, nodeClass }, name = "m5.large") =>
    cloud.instanceTypes(nodeClass).find((type) => type.name === name);
  const prices = (type) =>
    type.offerings.filter(({ zone }) => zone.endsWith("a")).map((o) => [o.pricePerHour, o.priceIsEstimate]);

  test("come from AWS, with its zones, and size a node as the embedded catalog does", async () => {
    const account = await readyAccount({}, { region: "eu-west-1" });
    expect(prices(typeOf(account))).toEqual([
      [0.1056, false],
      [0.024, false],
    ]);
    expect(typeOf(account, "r5.large")).toBeUndefined();
    const gpu = typeOf(account, "g5.xlarge");
    expect(new Set(gpu.offerings.map(({ zone }) => zone))).toEqual(new Set(["eu-west-1a"]));
    const offline = await readyAccount(
      {},
      { region: "eu-west-1", prepare: (aws) => refuseNext(aws, "ec2:DescribeInstanceTypes", "AccessDenied") },
    );
    expect(gpu.allocatable).toEqual(typeOf(offline, "g5.xlarge").allocatable);
    expect(gpu.labels).toMatchObject(typeOf(offline, "g5.xlarge").labels);
  });

  test("fall back to estimates while the Price List cannot be read, and are tried again", async () => {
    const prepare = (aws) => refuseNext(aws, "pricing:GetProducts", "AccessDeniedException");
    const account = await readyAccount({}, { region: "eu-west-1", prepare, interruptionQueue: undefined });
    expect(prices(typeOf(account))).toEqual([
      [0.096, true],
      [0.024, false],
    ]);
    expect(account.warnings).toEqual([expect.stringMatching(/could not refresh on-demand prices/)]);
    account.lead();
    await account.clock.advance(21 * MINUTE);
    expect(prices(typeOf(account))[0]).toEqual([0.1056, false]);
  });

  test("keep their array until a price changes, and through an empty listing", async () => {
    const account = await readyAccount({}, { interruptionQueue: undefined });
    const { cloud, nodeClass, ec2, clock } = account;
    const before = cloud.instanceTypes(nodeClass);
    account.lead();
    await clock.advance(1.2 * HOUR);
    ec2.types = [];
    await clock.advance(HOUR);
    expect(cloud.instanceTypes(nodeClass)).toBe(before);
    ec2.types = [{ ...embeddedCatalog().types.find(({ name }) => name === "m5.large"), onDemandPrice: 0.2 }];
    await clock.advance(0.5 * HOUR);
    expect(prices(typeOf(account))[1]).toEqual([0.05, false]);
  });

  test("leave the Price List alone in an isolated VPC", async () => {
    expect((await readyAccount({}, { isolatedVpc: true })).aws.callsOf("pricing:GetProducts")).toEqual([]);
  });
});
