import type { KubeObject } from "../api/core/meta.ts";
import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { CAPACITY_TYPE_LABEL } from "../api/names.ts";
import { aliasOf } from "../cloud/aws/family.ts";
import { listingsOf } from "../decide/pack/listings.ts";
import { describeObject, ofKind } from "../manifests/kinds.ts";
import type { NodePool } from "../model/node-pool.ts";
import { allows, describeRequirement, equalTo, labelOf, type Requirement } from "../model/requirements.ts";
import { amountOf, formatAmount } from "../model/resources.ts";
import type { Choice } from "../model/schedule.ts";
import type { Settings } from "../model/settings.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { describeTaint } from "../model/taints.ts";
import type { Risk } from "./result.ts";

const nameOf = ({ name }: NodePool): string => `NodePool/${name}`;
const rulesOn = (pool: NodePool, key: string): Requirement[] =>
  [...pool.requirements, ...equalTo(pool.labels)].filter((rule) => rule.key === key);
const choicesOf = (pool: NodePool, settings: Settings): Choice[] =>
  listingsOf(pool, settings).listings.map(({ choice }) => choice);

function spotByOmission(pool: NodePool): Risk | undefined {
  const rules = rulesOn(pool, CAPACITY_TYPE_LABEL);
  const chose = (rule: Requirement): boolean =>
    rule.operator === "In" || !allows(rule, "spot") || !allows(rule, "on-demand");
  if (rules.some(chose)) return undefined;
  return {
    rule: "SpotByOmission",
    object: nameOf(pool),
    problem: "It names no capacity type, so its nodes are spot, which AWS can take back at two minutes' notice.",
    fix: `Require ${CAPACITY_TYPE_LABEL} In [on-demand], or name spot there if you mean it.`,
  };
}

function whyNothing(pool: NodePool, settings: Settings): Pick<Risk, "problem" | "fix"> | undefined {
  if (pool.unusable) return { problem: pool.unusable, fix: "Correct that, or delete the NodePool." };
  const choices = choicesOf(pool, settings);
  if (choices.length === 0) {
    const culprits = pool.requirements.filter(
      (rule) =>
        choicesOf({ ...pool, requirements: pool.requirements.filter((other) => other !== rule) }, settings).length > 0,
    );
    return {
      problem: "no instance type in its zones meets all its requirements",
      fix: culprits.length > 0 ? `Loosen ${culprits.map(describeRequirement).join(" or ")}.` : "Loosen them.",
    };
  }
  for (const [key, rules] of listingsOf(pool, settings).choiceRules) {
    const values = rules.find(({ operator }) => operator === "In")?.values;
    if (values && !values.some((value) => rules.every((rule) => allows(rule, value))))
      return { problem: `its requirements on ${key} contradict each other`, fix: "Remove one of them." };
  }
  for (const { key, minValues = 0 } of settings.minValuesPolicy === "Strict" ? pool.requirements : []) {
    const values = new Set(
      choices.map(({ instanceType, offering }) => labelOf(offering.labels, key) ?? labelOf(instanceType.labels, key)),
    );
    if (!values.has(undefined) && values.size < minValues)
      return {
        problem: `it needs ${minValues} values of ${key}, and its types have ${values.size}`,
        fix: "Lower minValues.",
      };
  }
  const limits = Object.entries(pool.limits);
  const fits = ({ instanceType }: Choice): boolean =>
    limits.every(([name, most]) => (name === "nodes" ? 1 : amountOf(instanceType.capacity, name)) <= most);
  if (choices.some(fits)) return undefined;
  const written = limits.map(([name, most]) => `${name}: ${formatAmount(name, most)}`).join(", ");
  return { problem: `its limits (${written}) are below its smallest node`, fix: "Raise spec.limits." };
}

function launchesNothing(pool: NodePool, settings: Settings): Risk | undefined {
  const why = whyNothing(pool, settings);
  return (
    why && {
      rule: "LaunchesNothing",
      object: nameOf(pool),
      problem: `It can launch nothing: ${why.problem}.`,
      fix: why.fix,
    }
  );
}

/** Whether the two give a label of the user's own different values, by which pods choose between them. */
function labelledApart(a: NodePool, b: NodePool): boolean {
  return [...a.requirements, ...equalTo(a.labels)].some(({ key, operator, values }) => {
    if (operator !== "In" || a.providerKeys.has(key) || /^karpenter\.(sh|k8s\.aws)\//.test(key)) return false;
    const others = rulesOn(b, key);
    return !values.some((value) => others.every((rule) => allows(rule, value)));
  });
}

function overlaps(pools: readonly NodePool[], settings: Settings): Risk[] {
  const taintsOf = ({ taints }: NodePool): string => taints.map(describeTaint).sort().join();
  const nameOfChoice = ({ instanceType, offering }: Choice): string =>
    `${offering.capacityType} ${instanceType.name} in ${offering.zone}`;
  const offers = new Map(pools.map((pool) => [pool, new Set(choicesOf(pool, settings).map(nameOfChoice))]));
  return pools.flatMap((pool, index) =>
    pools.slice(index + 1).flatMap((other) => {
      if (pool.weight !== other.weight || taintsOf(pool) !== taintsOf(other) || labelledApart(pool, other)) return [];
      const shared = [...(offers.get(pool) ?? [])].find((offer) => offers.get(other)?.has(offer));
      if (!shared) return [];
      return {
        rule: "OverlappingNodePools",
        object: nameOf(pool),
        problem: `It has the weight and taints of ${nameOf(other)}, and both can launch ${shared}, so a pod may get the settings of either.`,
        fix: "Give one a higher weight, or a taint.",
      };
    }),
  );
}

function followsLatest(nodeClass: Ec2NodeClassObject): Risk | undefined {
  const { spec } = nodeClass;
  const alias = aliasOf(spec);
  const terms = spec.amiSelectorTerms ?? [];
  const moving =
    (alias?.version === "latest" && (terms[0]?.alias ?? `amiFamily ${spec.amiFamily} without amiSelectorTerms`)) ||
    terms.find(({ name }) => name?.includes("*"))?.name ||
    terms.find(({ ssmParameter }) => /\/(recommended|latest)(\/|$)/.test(ssmParameter ?? ""))?.ssmParameter;
  if (!moving) return undefined;
  return {
    rule: "NodeImageFollowsLatest",
    object: describeObject(nodeClass),
    problem: `It selects its image by ${moving}, so each release replaces every node, untested.`,
    fix: "Name one release, as in an alias with a version or an id, and change it when you choose.",
  };
}

export function poolRisks(objects: readonly KubeObject[], { nodePools, settings }: Snapshot): Risk[] {
  const working = nodePools.filter((pool) => pool.replicas === undefined && !whyNothing(pool, settings));
  return [
    ...nodePools.flatMap((pool) => spotByOmission(pool) ?? []),
    ...nodePools.flatMap((pool) => launchesNothing(pool, settings) ?? []),
    ...overlaps(working, settings),
    ...ofKind(EC2_NODE_CLASSES, objects).flatMap((nodeClass) => followsLatest(nodeClass) ?? []),
  ];
}
