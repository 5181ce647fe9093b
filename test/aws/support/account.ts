// The AWS Cloud on a fake account and a virtual clock.
import { onTestFinished } from "vitest";
import { connect } from "../../../src/cloud/aws/api/client.ts";
import { createAwsCloud } from "../../../src/cloud/aws/cloud.ts";
import { systemClock } from "../../../src/runtime/clock.ts";
import { silentLog } from "../../../src/runtime/log.ts";
import { seededRandom } from "../../../src/runtime/random.ts";
import { VirtualClock } from "../../../src/simulate/virtual-clock.ts";
import { NOW_MILLIS, nodeClass } from "../../support/objects.ts";
import { FakeAws, QUEUE } from "./fake-aws.ts";

export const CLUSTER = "shop";
export const OWNED = {
  "eks:eks-cluster-name": CLUSTER,
  "kubernetes.io/cluster/shop": "owned",
  "karpenter.sh/nodepool": "default",
  "karpenter.k8s.aws/ec2nodeclass": "default",
};

/** The SDK reads files on its first calls, and virtual time does not wait for real I/O. */
async function warmUpSdk() {
  const { sdk } = new FakeAws(systemClock);
  const aws = connect({
    region: "us-east-1",
    clock: systemClock,
    log: silentLog,
    signal: new AbortController().signal,
    sdk,
  });
  await aws.call("ec2:DescribeSubnets", {});
  await aws.call("eks:DescribeCluster", { name: CLUSTER });
  await aws.call("iam:ListInstanceProfiles", { PathPrefix: "/" });
  await aws.call("pricing:GetProducts", { ServiceCode: "AmazonEC2", MaxResults: 1 });
  await aws.call("sqs:GetQueueUrl", { QueueName: QUEUE });
  await aws.call("ssm:GetParameter", { Name: "none" }).catch(() => undefined);
}
await warmUpSdk();

/** A NodeClaim as the controller hands it to a cloud. */
export function newClaim(name, { labels, uid = `uid-${name}`, ...spec } = {}) {
  const own = { "karpenter.sh/nodepool": "default", "karpenter.k8s.aws/ec2nodeclass": "default", ...labels };
  const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
  return {
    apiVersion: "karpenter.sh/v1",
    kind: "NodeClaim",
    metadata: { name, uid, labels: own },
    spec: { nodeClassRef, requirements: [], ...spec },
  };
}

/** Each choice is `"m5.large"`, `"m5.large b"` or `"m5.large b spot"`. */
export function choicesOf(cloud, object, ...wanted) {
  const types = cloud.instanceTypes(object);
  return wanted.map((text) => {
    const [name, letter = "a", capacityType = "on-demand"] = text.split(" ");
    const instanceType = types.find((type) => type.name === name);
    return {
      instanceType,
      offering: instanceType.offerings.find((each) => each.zone.endsWith(letter) && each.capacityType === capacityType),
    };
  });
}

/** `prepare` sets up the fake before the cloud's first call. The rest are the cloud's options. */
export async function openAccount({ prepare = (_aws) => {}, clock = new VirtualClock(NOW_MILLIS), ...options } = {}) {
  const aws = new FakeAws(clock, options.region);
  const warnings = [];
  const warn = (fields, message) => warnings.push(`${message}: ${fields.error ?? ""}`);
  const log = { ...silentLog, warn, error: warn };
  let process = new AbortController();
  onTestFinished(() => process.abort());
  prepare(aws);

  const account = {
    aws,
    ec2: aws.ec2,
    clock,
    warnings,
    cloud: undefined,
    nodeClass: undefined,
    run: (promise) => clock.run(promise),
    /** A new process, which remembers nothing. */
    async restart() {
      process.abort();
      process = new AbortController();
      const usual = {
        region: "us-east-1",
        cluster: { name: CLUSTER },
        interruptionQueue: QUEUE,
        random: seededRandom(1),
      };
      account.cloud = await clock.run(
        createAwsCloud({ ...usual, clock, log, signal: process.signal, sdk: aws.sdk, ...options }),
      );
    },
    /** Gives the class this spec, resolves it, and launches from it afterwards. */
    async resolve(spec = {}) {
      const object = {
        ...nodeClass(spec),
        metadata: { name: "default", uid: "class-uid" },
        status: account.nodeClass?.status,
      };
      account.nodeClass = { ...object, status: await clock.run(account.cloud.resolveNodeClass(object)) };
      return account.nodeClass.status;
    },
    request(claim, ...wanted) {
      const choices = choicesOf(account.cloud, account.nodeClass, ...(wanted.length > 0 ? wanted : ["m5.large"]));
      return { claim: typeof claim === "string" ? newClaim(claim) : claim, nodeClass: account.nodeClass, choices };
    },
    launch: (claim, ...wanted) => clock.run(account.cloud.launch(account.request(claim, ...wanted))),
    /** Starts the leader's background work, and gives the list to which it reports. */
    lead(handle = async (_notice) => {}) {
      const notices = [];
      account.cloud.run((notice) => handle(notice).then(() => void notices.push(notice)), process.signal);
      return notices;
    },
  };
  await account.restart();
  return account;
}

export async function readyAccount(spec = {}, options = {}) {
  const account = await openAccount(options);
  await account.resolve(spec);
  return account;
}

/** Refuses the next calls of an action, and then no more. */
export function refuseNext(aws, action, code, count = 1) {
  let left = count;
  aws.refuse = (each) => (each === action && left-- > 0 ? code : undefined);
}
