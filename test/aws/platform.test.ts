import { describe, expect, test } from "vitest";
import { EKS } from "../../src/cloud/aws/distribution.ts";
import { ec2Platform, regionOfZone } from "../../src/cloud/aws/platform.ts";
import { formatResources } from "../../src/model/resources.ts";
import { nodeClaim, nodeClass, requirement, ZONE_A, ZONE_B } from "../support/objects.ts";

const platform = ec2Platform();
const alias = (name) => ({ amiSelectorTerms: [{ alias: `${name}@latest` }] });
const disk = (deviceName, volumeSize, rest = {}) => ({ deviceName, ebs: { volumeSize }, ...rest });
const withStatus = (status, spec = {}) => ({ ...nodeClass(spec), status });
const typeOf = (object, name = "m5.large", from = platform) => from.instanceTypes(object).find((t) => t.name === name)!;
const image = (id, arch, ...rules) => ({ id, requirements: [requirement("kubernetes.io/arch", "In", arch), ...rules] });

test.each([
  ["the defaults", {}, { cpu: "1930m", memory: "6903Mi", "ephemeral-storage": "17Gi", pods: "29" }],
  [
    "maxPods, which leaves AL2023's reservation alone",
    { kubelet: { maxPods: 110 } },
    { memory: "6903Mi", pods: "110" },
  ],
  ["maxPods on Bottlerocket", { ...alias("bottlerocket"), kubelet: { maxPods: 110 } }, { memory: "6012Mi" }],
  ["podsPerCore", { kubelet: { podsPerCore: 5 } }, { pods: "10" }],
  [
    "Windows",
    alias("windows2022"),
    { pods: "110", "ephemeral-storage": "44Gi", "vpc.amazonaws.com/PrivateIPv4Address": "9" },
  ],
  [
    "reservations, key by key",
    { kubelet: { kubeReserved: { cpu: "200m" }, systemReserved: { cpu: 1 } } },
    { cpu: "800m", memory: "6903Mi" },
  ],
  [
    "hard eviction",
    { kubelet: { evictionHard: { "memory.available": "1Gi", "nodefs.available": "100%" } } },
    { memory: "5979Mi", "ephemeral-storage": "19Gi" },
  ],
  [
    "soft eviction, which takes nothing",
    { kubelet: { evictionSoft: { "memory.available": "1Gi" } } },
    { memory: "6903Mi" },
  ],
  ["a reservation beyond the machine", { kubelet: { systemReserved: { memory: "1Ti" } } }, { memory: "0" }],
  ["a larger disk", { blockDeviceMappings: [disk("/dev/xvda", "100Gi")] }, { "ephemeral-storage": "89Gi" }],
  ["a disk on another device", { blockDeviceMappings: [disk("/dev/xvdf", "100Gi")] }, { "ephemeral-storage": "17Gi" }],
  [
    "rootVolume",
    { blockDeviceMappings: [disk("/dev/xvdf", "100Gi", { rootVolume: true }), disk("/dev/xvda", "10Gi")] },
    { "ephemeral-storage": "89Gi" },
  ],
  [
    "Custom's last disk",
    { amiFamily: "Custom", blockDeviceMappings: [disk("/dev/a", "10Gi"), disk("/dev/b", "50Gi")] },
    { "ephemeral-storage": "44Gi" },
  ],
])("an m5.large's allocatable follows %s", (_story, spec, expected) => {
  expect(formatResources(typeOf(nodeClass(spec)).allocatable)).toMatchObject(expected);
});

test("RAID0 gives pods the local disks of the types that have them", () => {
  const object = nodeClass({ instanceStorePolicy: "RAID0" });
  expect(typeOf(object, "m5d.large").capacity["ephemeral-storage"]).toBe(75e9);
  expect(typeOf(object, "m5.large").capacity["ephemeral-storage"]).toBe(20 * 1024 ** 3);
});

test("a distribution sets pod density and reservations", () => {
  const reserved = () => ({ kubeReserved: {}, systemReserved: { cpu: 500 } });
  const other = ec2Platform({ distribution: { ...EKS, defaultMaxPods: () => 250, reserved } });
  expect(typeOf(nodeClass(), "m5.large", other).allocatable).toMatchObject({ cpu: 1500, pods: 250 });
});

test.each([
  ["a1 under AL2023", nodeClass(), "a1.large"],
  ["Graviton under Windows", nodeClass(alias("windows2022")), "m6g.large"],
  ["an architecture without an image", withStatus({ amis: [image("ami-1", "amd64")] }), "m6g.large"],
  ["Xen with connection tracking", nodeClass({ connectionTracking: { udpTimeout: 30 } }), "m4.large"],
])("%s is not offered", (_story, object, name) => {
  expect(typeOf(object, name)).toBeUndefined();
  expect(typeOf(object, "m5.large")).toBeDefined();
});

test("disks cost money and attachment slots", () => {
  const two = nodeClass({ blockDeviceMappings: [disk("/dev/xvda", "100Gi"), disk("/dev/xvdb", "265Gi")] });
  expect(typeOf(two).diskCostPerHour).toBeCloseTo(0.04);
  expect(typeOf(nodeClass()).attachLimits).toEqual({ "ebs.csi.aws.com": 25 });
  expect(typeOf(two).attachLimits).toEqual({ "ebs.csi.aws.com": 24 });
  expect(typeOf(nodeClass(), "m7i.large").attachLimits).toEqual({ "ebs.csi.aws.com": 31 });
});

describe("offerings", () => {
  const summary = (type) => type.offerings.map((o) => `${o.zone} ${o.capacityType}${o.priceIsEstimate ? "~" : ""}`);

  test("are in the zones of the class's subnets, with spot marked as an estimate", () => {
    const type = typeOf(withStatus({ subnets: [{ id: "subnet-1", zone: "us-east-1f", zoneID: "use1-az5" }] }));
    expect(summary(type)).toEqual(["us-east-1f on-demand", "us-east-1f spot~"]);
    expect(type.offerings[0]!.labels["topology.k8s.aws/zone-id"]).toBe("use1-az5");
  });

  test("are all estimates in another region", () => {
    const type = typeOf(nodeClass(), "m5.large", ec2Platform({ zones: ["eu-west-1b"] }));
    expect(summary(type)).toEqual(["eu-west-1b on-demand~", "eu-west-1b spot~"]);
    expect(type.labels["topology.kubernetes.io/region"]).toBe("eu-west-1");
    expect(["us-west-2-lax-1a", "us-gov-east-1b", "zone-a"].map(regionOfZone)).toEqual([
      "us-west-2",
      "us-gov-east-1",
      undefined,
    ]);
  });

  test("include reservations, which are closed while they expire", () => {
    const common = { instanceType: "m5.large", availabilityZone: ZONE_B, availableInstanceCount: 2 };
    const capacityReservations = [
      { id: "cr-1", ...common },
      { id: "cr-2", ...common, state: "expiring" },
    ];
    expect(typeOf(withStatus({ capacityReservations })).offerings.slice(0, 2)).toMatchObject([
      { capacityType: "reserved", zone: ZONE_B, available: true, reservation: { id: "cr-1", available: 2 } },
      { capacityType: "reserved", available: false },
    ]);
  });

  test("stay the same array when only the order of subnets, an image's id or a condition changes", () => {
    const subnets = [ZONE_A, ZONE_B].map((zone) => ({ id: `subnet-${zone}`, zone }));
    const before = withStatus({ subnets, amis: [image("ami-1", "amd64")] });
    const conditions = [{ type: "Ready", status: "True" }];
    const after = withStatus({ subnets: subnets.toReversed(), amis: [image("ami-2", "amd64")], conditions });
    expect(platform.instanceTypes(after)).toBe(platform.instanceTypes(before));
  });
});

describe("the node class hash", () => {
  const hash = (spec) => platform.nodeClassHash(nodeClass(spec));
  const [a, b] = [disk("/dev/a", "1Gi"), disk("/dev/b", "2Gi")];

  test("is pinned, since a change would replace every node", () => {
    expect(hash({ tags: { team: "a" }, kubelet: { maxPods: 20 }, blockDeviceMappings: [a] })).toMatchInlineSnapshot(
      `"63c8e47bce2cd5a6"`,
    );
  });

  test.each([
    [{ subnetSelectorTerms: [{ id: "subnet-1" }], amiSelectorTerms: [{ alias: "al2023@v20250101" }] }, {}],
    [{ amiFamily: "AL2023", tags: {}, userData: "", detailedMonitoring: false, kubelet: {} }, {}],
    [{ metadataOptions: { httpTokens: "required" } }, {}],
    [{ blockDeviceMappings: [a, b] }, { blockDeviceMappings: [b, disk("/dev/a", "1024Mi")] }],
  ])("is the same for %j and %j", (one, other) => {
    expect(hash(one)).toBe(hash(other));
  });

  test.each([alias("bottlerocket"), { userData: "#!/bin/sh" }, { role: "other" }, { associatePublicIPAddress: false }])(
    "changes with %j",
    (spec) => {
      expect(hash(spec)).not.toBe(hash({}));
    },
  );
});

test("a node has drifted when its type would boot another image", () => {
  const gpus = "karpenter.k8s.aws/instance-gpu-count";
  const amis = [image("ami-gpu", "amd64", requirement(gpus, "Exists")), image("ami-new", "amd64")];
  const claim = (imageID) => nodeClaim("a", "m5.large", { labels: typeOf(nodeClass()).labels, status: { imageID } });
  expect(platform.drift(claim("ami-new"), withStatus({ amis }))).toBeUndefined();
  expect(platform.drift(claim("ami-gpu"), withStatus({ amis }))).toBe("AMIDrift");
  expect(platform.drift(claim("ami-old"), withStatus({ amis: [] }))).toBeUndefined();
});
