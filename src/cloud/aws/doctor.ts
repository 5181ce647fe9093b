import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import type { InstanceType } from "../../model/offering.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Action, Input } from "./api/actions.ts";
import { type Aws, connect } from "./api/client.ts";
import { hasCode, ignoring, isKind } from "./api/errors.ts";
import { reachableParts } from "./catalog/refresh.ts";
import type { AwsCloudOptions } from "./cloud.ts";
import { clusterFacts } from "./discover/cluster.ts";
import { Resolver } from "./discover/resolver.ts";
import { findDenial } from "./launch/dry-run.ts";
import { Room } from "./launch/room.ts";
import { queueUrlOf } from "./notices/queue.ts";
import { ec2Platform } from "./platform.ts";
import { Profiles } from "./profiles.ts";

export interface Check {
  readonly name: string;
  readonly status: "ok" | "warning" | "failed";
  readonly message: string;
  readonly fix?: string;
}

const GRANT = "Attach the ControllerPolicy of deploy/cloudformation.yaml to Tenon's role.";
const SIGN_IN =
  "Give Tenon a role through EKS Pod Identity or IRSA. On a workstation, set AWS_PROFILE or sign in again.";
const BAD_CREDENTIALS =
  /^(CredentialsProviderError|AuthFailure|InvalidClientTokenId|ExpiredToken|SignatureDoesNotMatch)/;

const FIXES: Readonly<Record<string, string>> = {
  SubnetsNotFound: "Tag the subnets as the terms say, or name them by id.",
  SecurityGroupsNotFound: "Tag the nodes' security groups as the terms say, or name them by id.",
  AMINotFound: "Check the release, or the image's name, owner and region.",
  UnsupportedAlias: "Use a family that AWS publishes for this Kubernetes version, such as al2023@latest.",
  InstanceProfileNotFound: "Create the instance profile, or set spec.role and let Tenon keep one.",
  PlacementGroupNotFound: "Create the placement group, or correct the selector.",
};

/** The least call for each permission to read. */
function probesOf(aws: Aws, { cluster, isolatedVpc = false }: AwsCloudOptions): { [A in Action]?: Input<A> } {
  const few = { MaxResults: 5 };
  const canPrice = reachableParts(aws.region, isolatedVpc).includes("on-demand prices");
  return {
    "ec2:DescribeInstances": few,
    "ec2:DescribeInstanceStatus": few,
    "ec2:DescribeInstanceTypes": few,
    "ec2:DescribeInstanceTypeOfferings": few,
    "ec2:DescribeLaunchTemplates": few,
    "ec2:DescribeSpotPriceHistory": few,
    "iam:ListInstanceProfiles": { PathPrefix: `/karpenter/${aws.region}/${cluster.name}/` },
    ...(canPrice && { "pricing:GetProducts": { ServiceCode: "AmazonEC2", MaxResults: 1 } }),
  };
}

async function checkCredentials(aws: Aws): Promise<Check> {
  const name = "credentials";
  try {
    await aws.call("ec2:DescribeSubnets", { MaxResults: 5 }).catch(ignoring(/^UnauthorizedOperation/));
    return { name, status: "ok", message: `EC2 in ${aws.region} accepts them` };
  } catch (error) {
    const fix = hasCode(error, BAD_CREDENTIALS)
      ? SIGN_IN
      : "Check the region, and the route to EC2 or its VPC endpoint.";
    return { name, status: "failed", message: messageOf(error), fix };
  }
}

async function checkReading(aws: Aws, options: AwsCloudOptions): Promise<Check[]> {
  const name = "permissions";
  const probes = Object.entries(probesOf(aws, options)).map(async ([action, input]): Promise<Check[]> => {
    try {
      await aws.call(action as Action, input);
      return [];
    } catch (error) {
      // Tenon launches without these two: on estimated prices, or with an instance profile of the user's.
      const status = /^(pricing|iam):/.test(action) ? "warning" : "failed";
      return [{ name, status, message: messageOf(error), fix: isKind(error, "Unauthorized") ? GRANT : undefined }];
    }
  });
  const faults = (await Promise.all(probes)).flat();
  return faults.length > 0
    ? faults
    : [{ name, status: "ok", message: `${probes.length} kinds of listing are allowed` }];
}

async function checkQueue(aws: Aws, queue: string | undefined): Promise<Check> {
  const name = "interruption queue";
  const fix = "Deploy deploy/cloudformation.yaml, and give its InterruptionQueueName as --interruption-queue.";
  if (!queue)
    return { name, status: "warning", message: "none is set, so spot instances will end without a drain", fix };
  try {
    // Receiving would hide a real warning from the controller.
    return { name, status: "ok", message: `${await queueUrlOf(aws, queue.slice(queue.lastIndexOf("/") + 1))} exists` };
  } catch (error) {
    return { name, status: "failed", message: messageOf(error), fix: isKind(error, "Unauthorized") ? GRANT : fix };
  }
}

/** Resolves classes as the controller does, but makes neither profile nor template. */
function readOnlyResolver(aws: Aws, options: AwsCloudOptions): Resolver {
  const profiles = new Profiles(aws, options.cluster.name);
  const platform = ec2Platform({ ...options, region: aws.region });
  return new Resolver({
    aws,
    cluster: clusterFacts(aws, options.cluster),
    room: new Room(aws.clock),
    instanceTypes: (nodeClass): readonly InstanceType[] => platform.instanceTypes(nodeClass),
    profileFor: async (nodeClass) =>
      nodeClass.spec.role ? (nodeClass.status?.instanceProfile ?? "not-made-yet") : profiles.resolve(nodeClass),
    findDenial: async (draft) => (options.disableDryRun ? undefined : findDenial(aws, draft)),
  });
}

async function checkClass(resolver: Resolver, nodeClass: Ec2NodeClassObject): Promise<Check[]> {
  const name = `EC2NodeClass/${nodeClass.metadata.name}`;
  try {
    const { conditions = [], subnets = [], securityGroups = [], amis = [] } = await resolver.resolve(nodeClass);
    const faults = conditions.filter(
      ({ type, status, reason }) => status !== "True" && type !== "Ready" && reason !== "DependenciesNotReady",
    );
    const zones = [...new Set(subnets.map(({ zone }) => zone))].sort().join(", ");
    const found = `subnets: ${subnets.length} in ${zones}; security groups: ${securityGroups.length}; images: ${amis.length}`;
    if (faults.length === 0) return [{ name, status: "ok", message: found }];
    return faults.map(({ reason = "", message = "" }) => {
      const fix = /^Unauthorized|AuthCheckFailed$/.test(reason) ? GRANT : FIXES[reason];
      return { name, status: "failed", message, fix };
    });
  } catch (error) {
    return [{ name, status: "failed", message: messageOf(error) }];
  }
}

/** Changes nothing in AWS. */
export async function checkAws(options: AwsCloudOptions, nodeClasses: readonly Ec2NodeClassObject[]): Promise<Check[]> {
  const aws = connect(options);
  const credentials = await checkCredentials(aws);
  if (credentials.status === "failed") return [credentials];
  const resolver = readOnlyResolver(aws, options);
  const classes = nodeClasses.map((nodeClass) => checkClass(resolver, nodeClass));
  return [
    credentials,
    ...(await Promise.all([checkReading(aws, options), checkQueue(aws, options.interruptionQueue), ...classes])).flat(),
  ];
}
