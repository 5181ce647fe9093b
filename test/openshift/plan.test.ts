import { describe, expect, test } from "vitest";
import { NODE_POOLS } from "../../src/api/node-pool.ts";
import { plan } from "../../src/index.ts";
import { ec2SpecOf } from "../../src/openshift/classes/convert.ts";
import { releaseImageOf } from "../../src/openshift/classes/setting.ts";
import { skewProblem } from "../../src/openshift/versions.ts";
import { condition } from "../control/support.ts";
import { hostedPool } from "../machine-pools/support.ts";
import { CAPACITY, NOW, nodePool, pod, pods, requirement, TYPE } from "../support/objects.ts";
import { MINUTE } from "../support/world.ts";
import { controlPlane, openshiftClass, poolOfClass } from "./hosting.ts";
import { hosted } from "./support.ts";

const planOf = (...manifests) => plan({ profile: "rosa", manifests: manifests.flat(), now: new Date(NOW) });
const typesOf = ({ launches }) => launches.map(({ instanceType }) => instanceType);

describe("the rosa profile", () => {
  test.each([
    ["no node has fewer than 4 vCPUs", [pod("web-0", "100m")], ["m5.xlarge"]],
    ["half a vCPU is reserved", [pod("web-0", "3501m")], ["m5.2xlarge"]],
    ["network interfaces do not limit pods", pods("web", 250, { cpu: "1m" }), ["m5.xlarge"]],
    ["a node holds 250 pods", pods("web", 251, { cpu: "1m" }), ["m5.xlarge", "m5.xlarge"]],
    ["the usual disk is 120 GiB", [pod("build-0", { "ephemeral-storage": "100Gi" })], ["m5.xlarge"]],
  ])("%s", async (_, given, types) => {
    expect(typesOf(await planOf(nodePool(), given))).toEqual(types);
  });

  test.each(["openshift-ingress", "openshift-image-registry", "openshift-monitoring"])(
    "%s gets no spot node",
    async (namespace) => {
      const open = nodePool({ capacityTypes: null });
      const { launches } = await planOf(
        open,
        pod("a-0", "3", { namespace }),
        pod("b-0", "3", { namespace, nodeSelector: { [TYPE]: "m5.xlarge" } }),
      );
      expect([...new Set(launches.map(({ capacityType }) => capacityType))]).toEqual(["on-demand"]);
      const insists = await planOf(open, pod("a-0", "1", { namespace, nodeSelector: { [CAPACITY]: "spot" } }));
      expect([insists.launches.length, insists.unschedulable.length]).toEqual([0, 1]);
    },
  );

  test.each([
    [true, { capacityTypes: null }],
    [true, { capacityTypes: null, requirements: [requirement(CAPACITY, "Exists")] }],
    [false, { capacityTypes: ["spot"] }],
    [false, { capacityTypes: null, requirements: [requirement(CAPACITY, "NotIn", "spot")] }],
  ])("warns of spot: %s for %j", async (warns, options) => {
    expect((await planOf(nodePool(options))).warnings.join().includes("capacity type open")).toBe(warns);
  });

  test.each([
    [[nodePool({ replicas: 2 })], /spec\.replicas.*machine pool/s],
    [[nodePool({ labels: { "node-role.kubernetes.io/infra": "" } })], /infra/],
    [[controlPlane("4.21.9")], /4\.21\.9.*4\.22/],
    [[controlPlane("4.22.3"), openshiftClass("a", { version: "4.19.0" })], /spec\.version.*behind/],
    [[openshiftClass("a", { version: "4.22" })], /spec\.version/],
    [[openshiftClass("a", { monitring: "Basic" })], /monitring.*monitoring/s],
    [[openshiftClass("a", { kubelet: { registerWithTaints: [] } })], /registerWithTaints/],
    [
      [
        openshiftClass("a", {
          kubelet: { evictionHard: { "memory.available": "1Gi" }, evictionSoft: { "memory.available": "900Mi" } },
        }),
      ],
      /below evictionHard/,
    ],
    [[openshiftClass("default", { version: "4.22.0" })], /default.*another name/s],
  ])("refuses bad input %#", async (objects, message) => {
    await expect(planOf(objects)).rejects.toThrow(message);
  });

  test("an OpenshiftEC2NodeClass shapes the nodes, and needs the profile", async () => {
    const manifests = [
      openshiftClass("dense", { kubelet: { maxPods: 10 } }),
      poolOfClass("dense"),
      ...pods("web", 25, "10m"),
    ];
    expect((await planOf(manifests)).launches).toHaveLength(3);
    await expect(plan({ manifests })).rejects.toThrow("--profile rosa");
  });

  test("a machine pool that Tenon scales gets no spot machine for a router either", async () => {
    const annotations = { "tenon.sh/min-replicas": "0", "tenon.sh/max-replicas": "5" };
    const pools = [
      hostedPool("spot", "m5.xlarge", { replicas: 0 }, annotations),
      hostedPool("steady", "m5.xlarge", { replicas: 0 }, annotations),
    ];
    pools[0].spec.platform.aws.placement = { marketType: "Spot" };
    const grown = async (namespace) => {
      const manifests = [...pools, pod("a-0", "1", { namespace })];
      const { scalings } = await plan({
        profile: "rosa",
        manifests,
        now: new Date(NOW),
        settings: { machinePools: "scale" },
      });
      return scalings.map(({ pool }) => pool);
    };
    expect([await grown("shop"), await grown("openshift-ingress")]).toEqual([["clusters/spot"], ["clusters/steady"]]);
  });

  test("the example plans without a warning", async () => {
    const { unschedulable, warnings } = await plan({ profile: "rosa", paths: ["examples/rosa"] });
    expect([unschedulable, warnings]).toEqual([[], []]);
  });

  test("in a cluster, a NodePool with replicas launches nothing and says why, until they are taken out", async () => {
    const { world } = await hosted([poolOfClass("default", { replicas: 2 })]);
    const ready = () => condition(world.all(NODE_POOLS)[0], "Ready");
    await world.advance(5 * MINUTE);
    expect([ready().message, world.launched]).toEqual([expect.stringContaining("machine pool"), []]);
    await world.apply(poolOfClass("default"));
    await world.until(() => ready().status === "True");
  });
});

test("a class's words become the EC2NodeClass's", () => {
  const ebs = {
    volumeSizeGiB: 200,
    volumeType: "IO2",
    iops: 4000,
    encrypted: "Encrypted",
    deleteOnTermination: "Retain",
  };
  const spec = {
    blockDeviceMappings: [{ deviceName: "/dev/xvda", rootVolume: "RootVolume", ebs }],
    capacityReservationSelectorTerms: [{ tags: { a: "b" }, instanceMatchCriteria: "Targeted" }],
    ipAddressAssociation: "SubnetDefault",
    monitoring: "Detailed",
    metadataOptions: { access: "None", httpIPProtocol: "IPv6", httpTokens: "Optional" },
  };
  expect(ec2SpecOf(spec, { infraId: "shop", tags: [] }, {})).toMatchObject({
    blockDeviceMappings: [
      {
        rootVolume: true,
        ebs: { volumeSize: "200Gi", volumeType: "io2", iops: 4000, encrypted: true, deleteOnTermination: false },
      },
    ],
    capacityReservationSelectorTerms: [{ instanceMatchCriteria: "targeted" }],
    associatePublicIPAddress: false,
    detailedMonitoring: true,
    metadataOptions: { httpEndpoint: "disabled", httpProtocolIPv6: "enabled", httpTokens: "optional" },
  });
});

test.each([
  ["4.20.0", "4.22.3", true],
  ["4.19.9", "4.22.3", false],
  ["4.22.4", "4.22.3", false],
  ["4.21.0", "5.0.0", true],
  ["4.21.0", "5.1.0", false],
])("may %s run under %s? %s", (version, plane, allowed) => {
  expect(skewProblem(version, plane) === undefined).toBe(allowed);
});

test.each([
  "registry.invalid:5000/ocp@sha256:abc",
  "registry.invalid:5000/ocp:4.22.3",
  "registry.invalid:5000/ocp:4.22.3@sha256:abc",
])("a pinned release is looked for beside %s", (image) => {
  const setting = { version: "4.22.3", images: { "4.22.3": image }, tagSuffix: "multi" };
  expect(releaseImageOf("4.21.0", setting)).toBe("registry.invalid:5000/ocp:4.21.0-multi");
});
