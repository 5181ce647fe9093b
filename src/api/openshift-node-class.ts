import * as z from "zod";
import { instanceTags } from "./ec2-node-class.ts";
import { clusterKind, type Kind } from "./kind.ts";
import { AGE_COLUMN, conditionColumn, type Definition } from "./schema/definition.ts";
import * as selectors from "./schema/ec2-selectors.ts";
import { conditions, nonEmptyString, objectFields, stringMap, timestamp } from "./schema/fields.ts";
import { countSet, withRules } from "./schema/rules.ts";
import { openObject } from "./schema/spelling.ts";

const KIND = clusterKind("karpenter.hypershift.openshift.io/v1", "OpenshiftEC2NodeClass", "openshiftec2nodeclasses");
const VERSION = /^(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$/;

const ebs = withRules(
  z.strictObject({
    deleteOnTermination: z.enum(["Delete", "Retain"]).optional(),
    encrypted: z.enum(["Encrypted", "Unencrypted"]).optional(),
    iops: z.int().optional(),
    kmsKeyID: nonEmptyString.optional(),
    snapshotID: nonEmptyString.optional(),
    throughput: z.int().optional().describe("MiB/s, for GP3."),
    volumeSizeGiB: z.int().min(1).max(65_536).optional(),
    volumeType: z.enum(["Standard", "IO1", "IO2", "GP2", "SC1", "ST1", "GP3"]).optional(),
  }),
  {
    cel: "has(self.snapshotID) || has(self.volumeSizeGiB)",
    message: "needs volumeSizeGiB or snapshotID",
    holds: (volume) => countSet(volume, "snapshotID", "volumeSizeGiB") > 0,
  },
);

const disk = z.strictObject({
  deviceName: nonEmptyString.optional(),
  ebs: ebs.optional(),
  rootVolume: z.enum(["RootVolume", "NotRootVolume"]).optional(),
});

const disks = withRules(z.array(disk).min(1).max(50), {
  cel: "self.filter(x, has(x.rootVolume) && x.rootVolume == 'RootVolume').size() <= 1",
  message: "only one disk can be the RootVolume",
  holds: (all) => all.filter(({ rootVolume }) => rootVolume === "RootVolume").length <= 1,
});

const metadataOptions = z.strictObject({
  access: z.enum(["HTTPEndpoint", "None"]).optional(),
  httpIPProtocol: z.enum(["IPv4", "IPv6"]).optional(),
  httpPutResponseHopLimit: z.int().min(1).max(64).optional(),
  httpTokens: z.enum(["Required", "Optional"]).optional(),
});

const podCount = z.int().min(1).max(2500).optional();
const percentage = z.int().min(0).max(100).optional();

const typedKubelet = {
  cpuCFSQuota: z.boolean().optional(),
  evictionHard: stringMap.optional(),
  evictionMaxPodGracePeriod: z.int().optional(),
  evictionSoft: stringMap.optional(),
  evictionSoftGracePeriod: stringMap.optional(),
  imageGCHighThresholdPercent: percentage,
  imageGCLowThresholdPercent: percentage,
  kubeReserved: stringMap.optional(),
  maxPods: podCount,
  podsPerCore: podCount,
  systemReserved: stringMap.optional(),
};

/** The kubelet settings that the EC2NodeClass repeats. Others reach the node through Ignition alone. */
export const TYPED_KUBELET_FIELDS: readonly string[] = Object.keys(typedKubelet);

const kubelet = withRules(openObject(typedKubelet).meta({ "x-kubernetes-preserve-unknown-fields": true }), {
  cel: "!has(self.podsPerCore) || !has(self.maxPods) || self.podsPerCore <= self.maxPods",
  message: "podsPerCore cannot be above maxPods",
  holds: ({ podsPerCore = 0, maxPods = podsPerCore }) => podsPerCore <= maxPods,
});

const spec = z
  .strictObject({
    version: z
      .string()
      .max(64)
      .regex(VERSION, "is not a version such as 4.22.3")
      .optional()
      .describe("The OpenShift release of the nodes. Without it, they follow the control plane."),
    subnetSelectorTerms: selectors.subnetSelectorTerms.optional().describe("By default the cluster's private subnets."),
    securityGroupSelectorTerms: selectors.securityGroupSelectorTerms.optional().describe("By default the cluster's."),
    capacityReservationSelectorTerms: selectors.openshiftReservationSelectorTerms.optional(),
    ipAddressAssociation: z.enum(["Public", "SubnetDefault"]).optional(),
    monitoring: z.enum(["Detailed", "Basic"]).optional(),
    instanceStorePolicy: z.enum(["RAID0"]).optional(),
    tags: instanceTags.optional().describe("Added to the cluster's own tags, which win."),
    blockDeviceMappings: disks.optional().describe("By default one encrypted gp3 disk of 120 GiB."),
    metadataOptions: metadataOptions.optional(),
    kubelet: kubelet.optional().describe("Fields of the kubelet's configuration."),
  })
  .refine((given) => Object.keys(given).length > 0, "needs at least one field")
  .meta({ minProperties: 1 });

const reservation = z.object({
  id: z.string(),
  ownerID: z.string(),
  availabilityZone: z.string(),
  instanceType: z.string(),
  instanceMatchCriteria: selectors.openshiftMatchCriteria,
  reservationType: z.enum(["Default", "CapacityBlock"]).optional(),
  state: z.enum(["Active", "Expiring"]).optional(),
  endTime: timestamp.optional(),
});

const status = z.object({
  subnets: z.array(z.object({ id: z.string(), zone: z.string(), zoneID: z.string().optional() })).optional(),
  securityGroups: z.array(z.object({ id: z.string(), name: z.string().optional() })).optional(),
  capacityReservations: z.array(reservation).optional(),
  releaseImage: z.string().optional(),
  version: z.string().optional().describe("The release that new nodes get."),
  conditions: conditions.optional(),
});

export const openshiftNodeClassSchema = z
  .strictObject({ ...objectFields(KIND), spec, status: status.optional() })
  .describe("How OpenShift nodes are launched on EC2. NodePools refer to the EC2NodeClass of the same name.");

export type OpenshiftNodeClassSpec = z.input<typeof spec>;
export type OpenshiftNodeClassStatus = z.input<typeof status>;
export type OpenshiftNodeClassObject = z.input<typeof openshiftNodeClassSchema>;
export const OPENSHIFT_NODE_CLASSES = KIND as Kind<OpenshiftNodeClassObject>;

export const openshiftNodeClassDefinition: Definition = {
  kind: OPENSHIFT_NODE_CLASSES,
  schema: openshiftNodeClassSchema,
  shortNames: ["oec2nc", "oec2ncs"],
  columns: [conditionColumn("Ready"), { name: "Version", type: "string", jsonPath: ".status.version" }, AGE_COLUMN],
};
