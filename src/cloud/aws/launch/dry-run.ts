import type { RunInstancesRequest } from "@aws-sdk/client-ec2";
import type { Ec2NodeClassObject } from "../../../api/ec2-node-class.ts";
import { NODE_CLASS_LABEL, NODE_POOL_LABEL } from "../../../api/names.ts";
import type { NodeClaimObject } from "../../../api/node-claim.ts";
import type { InstanceType } from "../../../model/offering.ts";
import type { Aws } from "../api/client.ts";
import { hasCode, isKind } from "../api/errors.ts";
import type { ClusterIdentity } from "../user-data/boot.ts";
import { type Draft, draftLaunch } from "./draft.ts";
import type { Templates } from "./templates.ts";

const NAME = "dry-run";

export interface Denial {
  readonly action: "CreateLaunchTemplate" | "CreateFleet" | "RunInstances";
  readonly message: string;
}

/** A launch of an ordinary type for a class that has found all it needs. */
export function sampleDraft(
  cluster: ClusterIdentity,
  nodeClass: Ec2NodeClassObject,
  types: readonly InstanceType[],
): Draft | undefined {
  const instanceType =
    types.find(({ name }) => name === "m5.large") ?? types.find(({ special }) => !special) ?? types[0];
  const offering = instanceType?.offerings.find(({ capacityType }) => capacityType === "on-demand");
  if (!instanceType || !offering) return undefined;
  const claim: NodeClaimObject = {
    apiVersion: "karpenter.sh/v1",
    kind: "NodeClaim",
    metadata: { name: NAME, labels: { [NODE_POOL_LABEL]: NAME, [NODE_CLASS_LABEL]: nodeClass.metadata.name } },
    spec: {
      nodeClassRef: { group: "karpenter.k8s.aws", kind: nodeClass.kind, name: nodeClass.metadata.name },
      requirements: [],
    },
  };
  const subnetIn = (zone: string): string | undefined =>
    nodeClass.status?.subnets?.find((each) => each.zone === zone)?.id;
  return draftLaunch(
    { claim, nodeClass, choices: [{ instanceType, offering }] },
    { cluster, usualPodCounts: true, subnetIn },
  );
}

/** A fleet starts its instance with the caller's own permissions, which its dry run does not try. This does. */
function runInstancesRequest({ templates, fleet, options }: Draft): RunInstancesRequest {
  const data = templates[0]?.LaunchTemplateData ?? {};
  const {
    BlockDeviceMappings,
    IamInstanceProfile,
    MetadataOptions,
    NetworkInterfaces = [],
    TagSpecifications = [],
  } = data;
  return {
    ...{ BlockDeviceMappings, IamInstanceProfile, MetadataOptions },
    DryRun: true,
    MinCount: 1,
    MaxCount: 1,
    ImageId: options[0]?.imageId,
    InstanceType: options[0]?.instanceType.name as RunInstancesRequest["InstanceType"],
    NetworkInterfaces: NetworkInterfaces.map((each) => ({ ...each, SubnetId: options[0]?.subnetId })),
    TagSpecifications: [
      ...(fleet.TagSpecifications ?? []).filter((each) => each.ResourceType !== "fleet"),
      ...TagSpecifications,
    ],
  };
}

/**
 * The first call of a launch that IAM would refuse. Any other complaint may be about the sample alone, so it counts for
 * nothing. Without `templates` nothing is created, and so CreateFleet, which needs a template, is not tried.
 */
export async function findDenial(aws: Aws, draft: Draft, templates?: Templates): Promise<Denial | undefined> {
  const [template] = draft.templates;
  if (!template) return undefined;
  const calls: [Denial["action"], (() => Promise<unknown>) | undefined][] = [
    [
      "CreateLaunchTemplate",
      () => templates?.ensure(template) ?? aws.call("ec2:CreateLaunchTemplate", { ...template, DryRun: true }),
    ],
    ["CreateFleet", templates && (() => aws.call("ec2:CreateFleet", { ...draft.fleet, DryRun: true }))],
    ["RunInstances", () => aws.call("ec2:RunInstances", runInstancesRequest(draft))],
  ];
  for (const [action, call] of calls) {
    try {
      await call?.();
    } catch (error) {
      if (isKind(error, "Unauthorized")) return { action, message: error.message };
      if (hasCode(error, /^DryRunOperation/)) continue;
      if (!isKind(error, "Invalid")) throw error;
      aws.log.debug({ error: error.message }, "a dry run said nothing of permissions");
      return undefined;
    }
  }
  return undefined;
}
