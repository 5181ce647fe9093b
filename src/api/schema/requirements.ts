import * as z from "zod";
import type { SelectorRequirement } from "../core/meta.ts";
import { CAPACITY_TYPE_LABEL, HOSTNAME_LABEL, NODE_POOL_LABEL } from "../names.ts";
import { labelKey } from "./fields.ts";
import { type Rule, withItemRules, withRules } from "./rules.ts";

export type PoolRequirement = SelectorRequirement & { minValues?: number };

const AWS_DOMAIN = "karpenter.k8s.aws";
const COMPARISONS = ["Gt", "Lt", "Gte", "Lte"];

export const AWS_LABEL_KEYS: readonly string[] = [
  "capacity-reservation-id",
  "capacity-reservation-interruptible",
  "capacity-reservation-type",
  "ec2nodeclass",
  "instance-accelerator-count",
  "instance-accelerator-manufacturer",
  "instance-accelerator-name",
  "instance-capability-flex",
  "instance-category",
  "instance-cpu",
  "instance-cpu-manufacturer",
  "instance-cpu-sustained-clock-speed-mhz",
  "instance-ebs-bandwidth",
  "instance-encryption-in-transit-supported",
  "instance-family",
  "instance-generation",
  "instance-gpu-count",
  "instance-gpu-manufacturer",
  "instance-gpu-memory",
  "instance-gpu-name",
  "instance-hypervisor",
  "instance-local-nvme",
  "instance-memory",
  "instance-network-bandwidth",
  "instance-size",
  "instance-tenancy",
  "nitro-sandbox",
  "placement-group-id",
  "placement-group-partition",
].map((name) => `${AWS_DOMAIN}/${name}`);

export const NOT_AN_AWS_LABEL = `is not one of the labels of ${AWS_DOMAIN}`;

function domainRule(
  subject: string,
  domain: string,
  known: readonly string[],
  message: string,
): Required<Rule<string>> {
  return {
    cel: `${subject} in ${JSON.stringify(known)} || !${subject}.find("^[^/]+").endsWith("${domain}")`,
    message,
    holds: (key) => known.includes(key) || !key.split("/", 1)[0]?.endsWith(domain),
  };
}

/** Rules against label keys that Tenon or the kubelet sets. `subject` is what the CEL calls the key. */
export function reservedKeyRules(subject: string, mayNamePool: boolean): Required<Rule<string>>[] {
  const ours = mayNamePool ? [CAPACITY_TYPE_LABEL, NODE_POOL_LABEL] : [CAPACITY_TYPE_LABEL];
  return [
    domainRule(subject, "karpenter.sh", ours, `is reserved: of karpenter.sh, only ${ours.join(" and ")} may be used`),
    domainRule(subject, AWS_DOMAIN, AWS_LABEL_KEYS, NOT_AN_AWS_LABEL),
    {
      cel: `${subject} != "${HOSTNAME_LABEL}"`,
      message: "is reserved: a node's hostname is not known before it starts",
      holds: (key) => key !== HOSTNAME_LABEL,
    },
  ];
}

function needsValues(operator: string): Required<Rule<PoolRequirement>> {
  return {
    cel: `x.operator != '${operator}' || (has(x.values) && x.values.size() > 0)`,
    message: `operator ${operator} needs at least one value`,
    holds: (each) => each.operator !== operator || Boolean(each.values?.length),
  };
}

const comparesWithOneInteger: Required<Rule<PoolRequirement>> = {
  cel: `!(x.operator in ${JSON.stringify(COMPARISONS)}) || (x.values.size() == 1 && int(x.values[0]) >= 0)`,
  message: "operators Gt, Lt, Gte and Lte need exactly one value, a whole number of 0 or more",
  holds: ({ operator, values = [] }) =>
    !COMPARISONS.includes(operator) || (values.length === 1 && /^\+?\d{1,18}$/.test(values[0] ?? "")),
};

const hasEnoughValues: Required<Rule<PoolRequirement>> = {
  cel: "x.operator != 'In' || !has(x.minValues) || x.values.size() >= x.minValues",
  message: "minValues is more than the number of values",
  holds: ({ operator, values = [], minValues = 0 }) => operator !== "In" || values.length >= minValues,
};

function requirement(mayNamePool: boolean): z.ZodObject<{
  key: z.ZodString;
  operator: z.ZodType<string, string>;
  values: z.ZodOptional<z.ZodArray<z.ZodString>>;
}> {
  return z.strictObject({
    key: withRules(labelKey, ...reservedKeyRules("self", mayNamePool)).describe("The node label to test."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist", ...COMPARISONS]),
    values: z.array(z.string()).optional().describe("What the operator compares the label with."),
  });
}

/** The requirements of a NodeClaim, which may name its pool, or of a NodePool, which may not. */
export function nodeRequirements(mayNamePool: boolean): z.ZodType<PoolRequirement[], PoolRequirement[]> {
  const minValues = z.int().min(1).max(50).optional();
  const item = requirement(mayNamePool).extend({
    minValues: minValues.describe("How many distinct values of the label a launch must be able to choose from."),
  });
  return withItemRules(z.array(item).max(100), [needsValues("In"), comparesWithOneInteger, hasEnoughValues]);
}

export const overlayRequirements: z.ZodType<SelectorRequirement[], SelectorRequirement[]> = withItemRules(
  z.array(requirement(true)).max(100),
  [needsValues("In"), needsValues("NotIn"), comparesWithOneInteger],
);
