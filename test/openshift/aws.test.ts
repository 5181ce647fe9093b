import { expect, test } from "vitest";
import { instanceOf } from "../../src/cloud/aws/instances.ts";
import { ec2SpecOf } from "../../src/openshift/classes/convert.ts";
import { ROSA } from "../../src/openshift/rosa.ts";
import { openAccount } from "../aws/support/account.ts";
import { ignitionPointer } from "./hosting.ts";

test("a generated class launches with its Ignition as it is, and asks nothing of EKS", async () => {
  const account = await openAccount({ distribution: ROSA });
  const { aws, ec2 } = account;
  aws.refuse = (action) => (action.startsWith("eks:") ? "AccessDeniedException" : undefined);
  aws.profiles.push({ name: "shop-worker-profile", path: "/" });
  const userData = ignitionPointer("token", "1bde0acf");
  const own = { subnetSelectorTerms: [{ id: "subnet-a" }], securityGroupSelectorTerms: [{ id: "sg-1" }] };
  const cluster = { infraId: "shop", instanceProfile: "shop-worker-profile", tags: [] };
  const amiSelectorTerms = ec2.images.map(({ id }) => ({ id })).slice(0, 1);
  const status = await account.resolve({ role: undefined, ...ec2SpecOf(own, cluster, { userData, amiSelectorTerms }) });
  expect(status.conditions.at(-1)).toMatchObject({ type: "Ready", status: "True" });

  const { allocatable } = await account.launch("a", "m5.xlarge");
  expect(allocatable).toMatchObject({ cpu: 3500, pods: 250 });
  expect(atob(ec2.templates.at(-1).data.UserData)).toBe(userData);
});

test("a serving certificate may name any address of the instance's interfaces", () => {
  const PrivateIpAddresses = ["10.0.0.1", "10.0.0.2"].map((PrivateIpAddress) => ({ PrivateIpAddress }));
  const NetworkInterfaces = [{ PrivateIpAddresses, Ipv6Addresses: [{ Ipv6Address: "fd00::1" }] }];
  const { addresses } = instanceOf({ PrivateDnsName: "node", PrivateIpAddress: "10.0.0.1", NetworkInterfaces });
  expect(addresses).toEqual(["node", "10.0.0.1", "10.0.0.2", "fd00::1"]);
});
