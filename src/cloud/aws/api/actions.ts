import * as ec2 from "@aws-sdk/client-ec2";
import * as eks from "@aws-sdk/client-eks";
import * as iam from "@aws-sdk/client-iam";
import * as pricing from "@aws-sdk/client-pricing";
import * as sqs from "@aws-sdk/client-sqs";
import * as ssm from "@aws-sdk/client-ssm";

export const CLIENTS = {
  ec2: ec2.EC2Client,
  eks: eks.EKSClient,
  iam: iam.IAMClient,
  pricing: pricing.PricingClient,
  sqs: sqs.SQSClient,
  ssm: ssm.SSMClient,
};

export interface Rate {
  readonly burst: number;
  readonly perSecond: number;
}

// EC2's are its default buckets, one an action. The other services publish no such figures, so theirs are modest.
const READ: Rate = { burst: 100, perSecond: 20 };
const WRITE: Rate = { burst: 50, perSecond: 5 };
const MODEST: Rate = { burst: 10, perSecond: 5 };
const QUEUE: Rate = { burst: 500, perSecond: 200 };

/** Every call that Tenon makes, by its IAM action. A test holds deploy/cloudformation.yaml against this table. */
export const ACTIONS = {
  "ec2:CreateFleet": [ec2.CreateFleetCommand, WRITE],
  "ec2:CreateLaunchTemplate": [ec2.CreateLaunchTemplateCommand, WRITE],
  "ec2:CreateTags": [ec2.CreateTagsCommand, { burst: 100, perSecond: 10 }],
  "ec2:DeleteLaunchTemplate": [ec2.DeleteLaunchTemplateCommand, WRITE],
  "ec2:DescribeAvailabilityZones": [ec2.DescribeAvailabilityZonesCommand, READ],
  "ec2:DescribeCapacityReservations": [ec2.DescribeCapacityReservationsCommand, READ],
  "ec2:DescribeImages": [ec2.DescribeImagesCommand, READ],
  "ec2:DescribeInstanceStatus": [ec2.DescribeInstanceStatusCommand, READ],
  "ec2:DescribeInstanceTypeOfferings": [ec2.DescribeInstanceTypeOfferingsCommand, READ],
  "ec2:DescribeInstanceTypes": [ec2.DescribeInstanceTypesCommand, READ],
  "ec2:DescribeInstances": [ec2.DescribeInstancesCommand, READ],
  "ec2:DescribeLaunchTemplates": [ec2.DescribeLaunchTemplatesCommand, READ],
  "ec2:DescribePlacementGroups": [ec2.DescribePlacementGroupsCommand, READ],
  "ec2:DescribeSecurityGroups": [ec2.DescribeSecurityGroupsCommand, READ],
  "ec2:DescribeSpotPriceHistory": [ec2.DescribeSpotPriceHistoryCommand, READ],
  "ec2:DescribeSubnets": [ec2.DescribeSubnetsCommand, READ],
  "ec2:RunInstances": [ec2.RunInstancesCommand, { burst: 5, perSecond: 2 }],
  "ec2:TerminateInstances": [ec2.TerminateInstancesCommand, { burst: 100, perSecond: 5 }],
  "eks:DescribeCluster": [eks.DescribeClusterCommand, MODEST],
  "iam:AddRoleToInstanceProfile": [iam.AddRoleToInstanceProfileCommand, MODEST],
  "iam:CreateInstanceProfile": [iam.CreateInstanceProfileCommand, MODEST],
  "iam:DeleteInstanceProfile": [iam.DeleteInstanceProfileCommand, MODEST],
  "iam:GetInstanceProfile": [iam.GetInstanceProfileCommand, MODEST],
  "iam:ListInstanceProfiles": [iam.ListInstanceProfilesCommand, MODEST],
  "iam:RemoveRoleFromInstanceProfile": [iam.RemoveRoleFromInstanceProfileCommand, MODEST],
  "pricing:GetProducts": [pricing.GetProductsCommand, MODEST],
  "sqs:DeleteMessage": [sqs.DeleteMessageCommand, QUEUE],
  "sqs:GetQueueUrl": [sqs.GetQueueUrlCommand, MODEST],
  "sqs:ReceiveMessage": [sqs.ReceiveMessageCommand, QUEUE],
  "ssm:GetParameter": [ssm.GetParameterCommand, { burst: 20, perSecond: 20 }],
} as const;

export type Action = keyof typeof ACTIONS;
type CommandOf<A extends Action> = InstanceType<(typeof ACTIONS)[A][0]>;
export type Input<A extends Action> = CommandOf<A>["input"];
export type Output<A extends Action> = Awaited<ReturnType<ReturnType<CommandOf<A>["resolveMiddleware"]>>>["output"];
