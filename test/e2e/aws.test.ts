// `tenon run --cloud aws` on a real control plane, with moto in place of AWS. The test plays the kubelet.
import { EC2 } from "@aws-sdk/client-ec2";
import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import { SQS } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { NODES, PODS } from "../../src/api/core/kinds.ts";
import { isTrue } from "../../src/api/core/meta.ts";
import { EC2_NODE_CLASSES } from "../../src/api/ec2-node-class.ts";
import { NODE_CLAIMS } from "../../src/api/node-claim.ts";
import { listAll } from "../../src/kube/list.ts";
import { ec2Event, SPOT_WARNING } from "../aws/support/events.ts";
import { tagMap } from "../aws/support/wire.ts";
import { deployment, nodeClass, nodePool } from "../support/objects.ts";
import { type ControlPlane, startControlPlane } from "./support/control-plane.ts";
import { eventually, freePorts, programPath, runProgram, startProcess } from "./support/processes.ts";
import { describeWith } from "./support/programs.ts";
import { forbiddenRequests, installTenon, startTenon, TENON, type Tenon } from "./support/tenon.ts";

const PROGRAMS = [
  "etcd",
  "kube-apiserver",
  "kube-scheduler",
  "kube-controller-manager",
  "kubectl",
  "helm",
  "moto_server",
];
const DISCOVERY = [{ Key: "karpenter.sh/discovery", Value: "test" }];

async function setUpAccount(endpoint: string) {
  const config = { endpoint, region: "us-east-1", credentials: { accessKeyId: "test", secretAccessKey: "test" } };
  const [ec2, iam, sqs] = [new EC2(config), new IAM(config), new SQS({ ...config, useQueueUrlAsEndpoint: false })];
  const VpcId = (await ec2.createVpc({ CidrBlock: "10.0.0.0/16" })).Vpc!.VpcId;
  const subnet = async (CidrBlock) =>
    (await ec2.createSubnet({ VpcId, CidrBlock, AvailabilityZone: "us-east-1a" })).Subnet!.SubnetId!;
  const [small, large] = [await subnet("10.0.0.0/26"), await subnet("10.0.1.0/24"), await subnet("10.0.16.0/20")];
  // moto's fleets always attach the VPC's default group, so with any other every node would drift.
  const { SecurityGroups } = await ec2.describeSecurityGroups({ Filters: [{ Name: "vpc-id", Values: [VpcId!] }] });
  const group = SecurityGroups![0]!.GroupId!;
  await ec2.createTags({ Resources: [small, large, group], Tags: DISCOVERY });
  // A copy, because moto's RegisterImage drops the architecture.
  const { Images } = await ec2.describeImages({ Filters: [{ Name: "architecture", Values: ["x86_64"] }] });
  const source = { SourceImageId: Images![0]!.ImageId, SourceRegion: "us-east-1" };
  const image = (await ec2.copyImage({ Name: "shop-node-1", ...source })).ImageId;
  const { Role } = await iam.createRole({ RoleName: "test-node", AssumeRolePolicyDocument: "{}" });
  const network = { kubernetesNetworkConfig: { serviceIpv4Cidr: "172.20.0.0/16" }, resourcesVpcConfig: {} };
  const { cluster } = await new EKS(config).createCluster({ name: "shop", roleArn: Role!.Arn, ...network });
  const { QueueUrl } = await sqs.createQueue({ QueueName: "interruptions" });
  return { ec2, iam, sqs, QueueUrl, large, group, image, apiServer: cluster!.endpoint };
}

describeWith(PROGRAMS, "Tenon on moto", () => {
  let plane: ControlPlane;
  let tenon: Tenon;
  let account: Awaited<ReturnType<typeof setUpAccount>>;
  let env: NodeJS.ProcessEnv;

  const all = async (kind) => (await listAll(plane.api, kind)).items;
  const until = (what, check) => eventually(what, check, { needs: [tenon] });
  const instances = async (state) => {
    const { Reservations } = await account.ec2.describeInstances({
      Filters: [{ Name: "instance-state-name", Values: [state] }],
    });
    return Reservations!.flatMap((each) => each.Instances!);
  };

  /** Joins the node of the NodeClaim that has none, as its kubelet would, and waits for a pod to be bound to it. */
  async function boot(name: string) {
    const unjoined = ({ status }) => status?.providerID && !status.nodeName;
    const { status } = await until("a NodeClaim has an instance", async () => (await all(NODE_CLAIMS)).find(unjoined));
    const spec = { providerID: status.providerID, taints: [{ key: "karpenter.sh/unregistered", effect: "NoExecute" }] };
    const now = new Date().toISOString();
    const conditions = [{ type: "Ready", status: "True", lastHeartbeatTime: now, lastTransitionTime: now }];
    const metadata = { name, labels: { "kubernetes.io/hostname": name } };
    await plane.api.create(NODES, {
      apiVersion: "v1",
      kind: "Node",
      metadata,
      spec,
      status: { capacity: status.capacity, allocatable: status.allocatable, conditions },
    });
    await until(`a pod is bound to ${name}`, async () => (await all(PODS)).some((pod) => pod.spec.nodeName === name));
    return status.providerID.split("/").at(-1);
  }

  beforeAll(async () => {
    // Nothing renews the node's Lease, so the control plane must be patient with it.
    plane = await startControlPlane({ controllerManagerArgs: ["--node-monitor-grace-period=1h"] });
    const [port] = await freePorts(1);
    const endpoint = `http://127.0.0.1:${port}`;
    env = {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_EC2_METADATA_DISABLED: "true",
      HOME: plane.folder,
    };
    const moto = plane.adopt(startProcess(programPath("moto_server"), ["-H", "127.0.0.1", "-p", String(port)], env));
    await eventually("moto answers", async () => (await fetch(`${endpoint}/moto-api/`)).ok, { needs: [moto] });
    account = await setUpAccount(endpoint);
    await installTenon(plane);
    // moto has no Price List API.
    Object.assign(env, { CLUSTER_NAME: "shop", INTERRUPTION_QUEUE: "interruptions", ISOLATED_VPC: "true" });
    tenon = await startTenon(plane, { args: ["--cloud=aws"], env });
  });

  afterAll(() => plane?.stop());

  test("a pending pod becomes an instance, is moved off it on a spot warning, and leaves nothing behind", async () => {
    const { ec2, iam, sqs, QueueUrl } = account;
    const spec = {
      amiFamily: "AL2023",
      amiSelectorTerms: [{ name: "shop-node-*" }],
      tags: { team: "web" },
      userData: "#!/bin/sh\necho mine\n",
    };
    const pool = nodePool({
      types: ["m5.large"],
      disruption: { consolidateAfter: "0s", budgets: [{ nodes: "100%" }] },
    });
    await plane.apply([
      nodeClass(spec),
      pool,
      deployment("web", 1, "1", { terminationGracePeriodSeconds: 0, automountServiceAccountToken: false }),
    ]);
    const first = await boot("node-1");

    const [{ status }] = await all(EC2_NODE_CLASSES);
    expect(isTrue(status.conditions, "Ready")).toBe(true);
    const [claim] = await all(NODE_CLAIMS);
    const [instance, another] = await until("the instance is named", async () => {
      const running = await instances("running");
      return tagMap(running[0]?.Tags).Name && running;
    });
    expect(another).toBeUndefined();
    expect(instance).toMatchObject({
      InstanceId: first,
      InstanceType: "m5.large",
      ImageId: account.image,
      SubnetId: account.large,
    });
    expect(tagMap(instance.Tags)).toMatchObject({
      ...{ team: "web", Name: "node-1", "eks:eks-cluster-name": "shop", "kubernetes.io/cluster/shop": "owned" },
      ...{ "karpenter.sh/nodepool": "default", "karpenter.sh/nodeclaim": claim.metadata.name },
    });
    const { UserData } = await ec2.describeInstanceAttribute({ InstanceId: first, Attribute: "userData" });
    const userData = Buffer.from(UserData!.Value!, "base64").toString();
    for (const text of ["echo mine", account.apiServer, "cidr: 172.20.0.0/16", "karpenter.sh/nodepool=default"])
      expect(userData).toContain(text);

    // moto's fleets pass over a template's groups and profile, so those are read from the template with this user data.
    const { LaunchTemplates } = await ec2.describeLaunchTemplates({});
    const versions = await Promise.all(
      LaunchTemplates!.map(({ LaunchTemplateId }) => ec2.describeLaunchTemplateVersions({ LaunchTemplateId })),
    );
    const template = versions
      .map((each) => each.LaunchTemplateVersions![0]!.LaunchTemplateData!)
      .find((data) => data.UserData === UserData!.Value);
    expect(template).toMatchObject({
      NetworkInterfaces: [{ Groups: [account.group] }],
      IamInstanceProfile: { Name: status.instanceProfile },
    });
    const { InstanceProfile } = await iam.getInstanceProfile({ InstanceProfileName: status.instanceProfile });
    expect(InstanceProfile!.Roles).toMatchObject([{ RoleName: "test-node" }]);

    const report = await runProgram(
      process.execPath,
      [...TENON, "doctor", `--kubeconfig=${plane.kubeconfig}`],
      "",
      env,
    );
    expect(report.match(/^\w+/gm)).toEqual(["ok", "ok", "ok", "ok", "ok"]);

    await sqs.sendMessage({ QueueUrl, MessageBody: "not an event" });
    await sqs.sendMessage({ QueueUrl, MessageBody: JSON.stringify(ec2Event(SPOT_WARNING, first)) });
    const second = await boot("node-2");
    await until("the first instance is terminated", async () => (await instances("terminated")).length === 1);
    expect(await instances("running")).toMatchObject([{ InstanceId: second }]);

    await plane.kubectl(["delete", "deployment", "web"]);
    await until("the empty node's instance is terminated", async () => (await instances("terminated")).length === 2);
    await until(
      "no NodeClaim or Node is left",
      async () => [...(await all(NODE_CLAIMS)), ...(await all(NODES))].length === 0,
    );
    await plane.kubectl(["delete", "ec2nodeclass", "default", "--timeout=120s"]);
    expect(await instances("running")).toEqual([]);
    expect((await iam.listInstanceProfiles({})).InstanceProfiles).toEqual([]);
    expect((await ec2.describeLaunchTemplates({})).LaunchTemplates).toEqual([]);
    expect(forbiddenRequests(plane)).toEqual([]);
  });
});
