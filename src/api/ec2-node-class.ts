import * as z from "zod";
import { clusterKind, type Kind } from "./kind.ts";
import { NODE_CLASS_LABEL, NODE_POOL_LABEL } from "./names.ts";
import { AGE_COLUMN, conditionColumn, type Definition } from "./schema/definition.ts";
import * as machine from "./schema/ec2-machine.ts";
import * as selectors from "./schema/ec2-selectors.ts";
import { conditions, nonEmptyString, objectFields, stringMap, timestamp } from "./schema/fields.ts";
import { countSet, type Rule, withKeyRules, withRules } from "./schema/rules.ts";

const KIND = clusterKind("karpenter.k8s.aws/v1", "EC2NodeClass", "ec2nodeclasses");
const OWNERSHIP_TAGS = ["eks:eks-cluster-name", NODE_POOL_LABEL, "karpenter.sh/nodeclaim", NODE_CLASS_LABEL];
const RESERVED_TAG = "is reserved: Tenon sets this tag itself, to find its own instances";

export const instanceTags = withKeyRules(
  stringMap,
  { cel: "x != ''", message: "a tag needs a key", holds: (key) => key !== "" },
  {
    cel: OWNERSHIP_TAGS.map((tag) => `x != '${tag}'`).join(" && "),
    message: RESERVED_TAG,
    holds: (key) => !OWNERSHIP_TAGS.includes(key),
  },
  {
    cel: "!x.startsWith('kubernetes.io/cluster')",
    message: RESERVED_TAG,
    holds: (key) => !key.startsWith("kubernetes.io/cluster"),
  },
);

const fields = z.strictObject({
  amiFamily: z
    .enum([...Object.values(selectors.FAMILY_OF_ALIAS), "Custom"])
    .optional()
    .describe("Decides the format of user data and the default disks. Alone, it means the family's latest image."),
  amiSelectorTerms: selectors.amiSelectorTerms.optional().describe("The images. Any one term has to match."),
  subnetSelectorTerms: selectors.subnetSelectorTerms.describe("The subnets. Any one term has to match."),
  securityGroupSelectorTerms: selectors.securityGroupSelectorTerms.describe("The groups. Any one term has to match."),
  capacityReservationSelectorTerms: selectors.capacityReservationSelectorTerms
    .optional()
    .describe("Capacity reservations and Capacity Blocks to launch into."),
  placementGroupSelector: selectors.placementGroupSelector.optional(),
  role: nonEmptyString.optional().describe("The nodes' IAM role. Tenon keeps an instance profile for it."),
  instanceProfile: nonEmptyString.optional().describe("An instance profile that exists already, in place of role."),
  userData: z.string().optional().describe("Merged with what the node needs to join, in the family's format."),
  tags: instanceTags.optional().describe("Tags for instances, volumes and network interfaces."),
  kubelet: machine.kubelet.optional().describe("Fields of the kubelet's configuration."),
  blockDeviceMappings: machine.blockDeviceMappings.optional().describe("Disks, in place of the family's defaults."),
  instanceStorePolicy: z.enum(["RAID0"]).optional().describe("Makes local NVMe disks the ephemeral storage."),
  metadataOptions: machine.metadataOptions.prefault({}).describe("Access to the instance metadata service."),
  networkInterfaces: machine.networkInterfaces.optional(),
  connectionTracking: machine.connectionTracking.optional().describe("Idle timeouts of connections, in seconds."),
  associatePublicIPAddress: z.boolean().optional(),
  ipPrefixCount: z.int().min(0).optional().describe("Address prefixes for the primary network interface."),
  cpuOptions: z.strictObject({ nestedVirtualization: machine.enabledOrDisabled.optional() }).optional(),
  detailedMonitoring: z.boolean().optional(),
  context: z.string().optional().describe("Passed to EC2 Fleet as it is."),
});

type Fields = z.output<typeof fields>;

function aliasSuitsFamily([alias, family]: [string, string]): Rule<Fields> {
  const usesAlias = `self.amiSelectorTerms.exists(x, has(x.alias) && x.alias.startsWith('${alias}@'))`;
  return {
    cel: `!has(self.amiFamily) || !has(self.amiSelectorTerms) || self.amiFamily in ['${family}', 'Custom'] || !${usesAlias}`,
    message: `with the alias ${alias}, amiFamily has to be ${family} or Custom, or left out`,
    holds: ({ amiFamily = family, amiSelectorTerms = [] }) =>
      [family, "Custom"].includes(amiFamily) || !amiSelectorTerms.some((term) => term.alias?.startsWith(`${alias}@`)),
  };
}

const spec = withRules(
  fields,
  {
    // OpenShift's classes may have neither.
    cel: "has(self.role) != has(self.instanceProfile) || (!has(self.role) && has(self.amiFamily) && self.amiFamily == 'Custom')",
    message: "set exactly one of role and instanceProfile",
    holds: (given) =>
      countSet(given, "role", "instanceProfile") === 1 || (given.role === undefined && given.amiFamily === "Custom"),
  },
  {
    cel: "has(self.amiFamily) || (has(self.amiSelectorTerms) && self.amiSelectorTerms.exists(x, has(x.alias)))",
    message: "needs amiFamily, or an alias such as al2023@latest in amiSelectorTerms",
    holds: ({ amiFamily, amiSelectorTerms = [] }) =>
      amiFamily !== undefined || amiSelectorTerms.some((term) => term.alias !== undefined),
  },
  {
    cel: "has(self.amiSelectorTerms) || !has(self.amiFamily) || self.amiFamily != 'Custom'",
    message: "amiFamily Custom has no image of its own, so it needs amiSelectorTerms",
    holds: ({ amiFamily, amiSelectorTerms }) => amiSelectorTerms !== undefined || amiFamily !== "Custom",
  },
  ...Object.entries(selectors.FAMILY_OF_ALIAS).map(aliasSuitsFamily),
);

const image = z.object({
  id: z.string(),
  name: z.string().optional(),
  deprecated: z.boolean().optional(),
  requirements: z.array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() })),
});

const reservation = z.object({
  id: selectors.reservationId,
  ownerID: selectors.accountId,
  availabilityZone: z.string(),
  instanceType: z.string(),
  instanceMatchCriteria: selectors.matchCriteria,
  reservationType: z.enum(["default", "capacity-block"]).default("default"),
  state: z.enum(["active", "expiring"]).default("active"),
  interruptible: z.boolean().optional(),
  availableInstanceCount: z.int().min(0).optional().describe("Instances that can still start in it."),
  endTime: timestamp.optional(),
});

const status = z.object({
  subnets: z.array(z.object({ id: z.string(), zone: z.string(), zoneID: z.string().optional() })).optional(),
  securityGroups: z.array(z.object({ id: z.string(), name: z.string().optional() })).optional(),
  amis: z.array(image).optional(),
  capacityReservations: z.array(reservation).optional(),
  instanceProfile: z.string().optional(),
  conditions: conditions.optional(),
});

export const ec2NodeClassSchema = z
  .strictObject({ ...objectFields(KIND), spec, status: status.optional().describe("What the selectors found.") })
  .describe("How nodes are launched on EC2: image, network, identity and disks.");

export type Ec2NodeClassSpec = z.input<typeof spec>;
export type Ec2NodeClassStatus = z.input<typeof status>;
export type Ec2NodeClassObject = z.input<typeof ec2NodeClassSchema>;
export const EC2_NODE_CLASSES = KIND as Kind<Ec2NodeClassObject>;

export const ec2NodeClassDefinition: Definition = {
  kind: EC2_NODE_CLASSES,
  schema: ec2NodeClassSchema,
  shortNames: ["ec2nc", "ec2ncs"],
  categories: ["karpenter"],
  columns: [
    conditionColumn("Ready"),
    AGE_COLUMN,
    { name: "Role", type: "string", jsonPath: ".spec.role", priority: 1 },
  ],
};
