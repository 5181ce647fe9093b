import * as z from "zod";
import { nonEmptyString } from "./fields.ts";
import { countSet, maxEntries, type Rule, withItemRules, withRules } from "./rules.ts";

export const FAMILY_OF_ALIAS = {
  al2: "AL2",
  al2023: "AL2023",
  bottlerocket: "Bottlerocket",
  windows2019: "Windows2019",
  windows2022: "Windows2022",
  windows2025: "Windows2025",
} as const;

const ALIASES = Object.keys(FAMILY_OF_ALIAS);

export const accountId = z.string().regex(/^[0-9]{12}$/, "is not an AWS account ID of 12 digits");
export const reservationId = z.string().regex(/^cr-[0-9a-z]+$/, "is not an ID such as cr-0123abcd");
export const matchCriteria = z.enum(["open", "targeted"]);

const tags = withRules(maxEntries(z.record(z.string(), z.string()), 20), {
  cel: "self.all(key, key != '' && self[key] != '')",
  message: 'a tag needs a key and a value; "*" matches any value',
  holds: (given) => Object.entries(given).every(([key, value]) => key !== "" && value !== ""),
}).describe('Tags that must all match. The value "*" matches any.');

function needsOneOf<T extends object>(...fields: (keyof T & string)[]): Required<Rule<T>> {
  return {
    cel: fields.map((field) => `has(x.${field})`).join(" || "),
    message: `a term needs one of ${fields.join(", ")}`,
    holds: (term) => countSet(term, ...fields) > 0,
  };
}

function standsAlone<T extends object>(field: keyof T & string, ...others: (keyof T & string)[]): Required<Rule<T>> {
  return {
    cel: `!has(x.${field}) || !(${others.map((other) => `has(x.${other})`).join(" || ")})`,
    message: `a term with ${field} cannot also have ${others.join(" or ")}`,
    holds: (term) => term[field] === undefined || countSet(term, ...others) === 0,
  };
}

/** Karpenter's CRD refuses some mixed terms only where every term is one, and what it stores has to stay valid. */
function inSomeTerm<T>({ cel, message, holds }: Required<Rule<T>>): Rule<T[]> {
  return {
    cel: `self.size() == 0 || self.exists(x, ${cel})`,
    message,
    holds: (terms) => terms.length === 0 || terms.some(holds),
  };
}

const subnetTerm = z.strictObject({
  id: z
    .string()
    .regex(/subnet-[0-9a-z]+/, "is not an ID such as subnet-0123abcd")
    .optional(),
  tags: tags.optional(),
});

export const subnetSelectorTerms = withItemRules(
  z.array(subnetTerm).min(1).max(30),
  [needsOneOf("id", "tags")],
  inSomeTerm(standsAlone("id", "tags")),
);

const securityGroupTerm = z.strictObject({
  id: z
    .string()
    .regex(/sg-[0-9a-z]+/, "is not an ID such as sg-0123abcd")
    .optional(),
  name: z.string().optional(),
  tags: tags.optional(),
});

export const securityGroupSelectorTerms = withItemRules(
  z.array(securityGroupTerm).min(1).max(30),
  [needsOneOf("id", "name", "tags")],
  inSomeTerm(standsAlone("id", "name", "tags")),
  inSomeTerm(standsAlone("name", "id", "tags")),
);

const alias = withRules(
  z
    .string()
    .max(30)
    .regex(
      new RegExp(`^(${ALIASES.join("|")})@.+$`),
      `is not FAMILY@VERSION, such as al2023@latest; the families are ${ALIASES.join(", ")}`,
    ),
  {
    cel: "!self.startsWith('windows') || self.endsWith('@latest')",
    message: "names a version, but Windows images come only as @latest",
    holds: (given) => !given.startsWith("windows") || given.endsWith("@latest"),
  },
);

const imageTerm = z.strictObject({
  alias: alias.optional().describe("An EKS image as FAMILY@VERSION. With @latest, each release drifts the nodes."),
  id: z
    .string()
    .regex(/ami-[0-9a-z]+/, "is not an ID such as ami-0123abcd")
    .optional(),
  name: z.string().optional(),
  owner: z.string().optional().describe("An account ID, self or amazon."),
  ssmParameter: z.string().optional().describe("The name or ARN of a parameter that holds an image ID."),
  tags: tags.optional(),
});

export const amiSelectorTerms = withItemRules(
  z.array(imageTerm).min(1).max(30),
  [
    needsOneOf("alias", "id", "name", "ssmParameter", "tags"),
    standsAlone("id", "alias", "name", "owner", "tags"),
    standsAlone("alias", "name", "owner", "tags"),
  ],
  {
    cel: "self.size() == 1 || !self.exists(x, has(x.alias))",
    message: "a term with alias has to be the only term",
    holds: (terms) => terms.length === 1 || terms.every((term) => term.alias === undefined),
  },
);

const reservationTerm = z.strictObject({
  id: reservationId.optional(),
  ownerID: accountId.optional(),
  instanceMatchCriteria: matchCriteria.optional(),
  tags: tags.optional(),
});

export const capacityReservationSelectorTerms = withItemRules(
  z.array(reservationTerm).max(30),
  [needsOneOf("id", "instanceMatchCriteria", "tags")],
  inSomeTerm(standsAlone("id", "instanceMatchCriteria", "ownerID", "tags")),
);

export const openshiftMatchCriteria = z.enum(["Open", "Targeted"]);

export const openshiftReservationSelectorTerms = withItemRules(
  z
    .array(reservationTerm.extend({ instanceMatchCriteria: openshiftMatchCriteria.optional() }))
    .min(1)
    .max(30),
  [needsOneOf("id", "instanceMatchCriteria", "ownerID", "tags")],
  inSomeTerm(standsAlone("id", "instanceMatchCriteria", "ownerID", "tags")),
);

export const placementGroupSelector = withRules(
  z.strictObject({
    id: z
      .string()
      .regex(/^pg-[0-9a-z]+$/, "is not an ID such as pg-0123abcd")
      .optional(),
    name: nonEmptyString.optional(),
  }),
  {
    cel: "has(self.id) != has(self.name)",
    message: "set exactly one of id and name",
    holds: (selector) => countSet(selector, "id", "name") === 1,
  },
);
