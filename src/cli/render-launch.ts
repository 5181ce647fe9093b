import { EC2_NODE_CLASSES, type Ec2NodeClassObject } from "../api/ec2-node-class.ts";
import { NODE_CLAIMS, type NodeClaimObject } from "../api/node-claim.ts";
import { NODE_POOLS } from "../api/node-pool.ts";
import { draftLaunch, type Site } from "../cloud/aws/launch/draft.ts";
import { EXAMPLE_CLUSTER } from "../cloud/aws/problems.ts";
import { CloudError } from "../cloud/cloud.ts";
import { InputError } from "../manifests/input-error.ts";
import { ofKind } from "../manifests/kinds.ts";
import type { NodePool } from "../model/node-pool.ts";
import { allows, labelOf, type Requirement } from "../model/requirements.ts";
import type { Choice } from "../model/schedule.ts";
import { printableLines } from "../report/text.ts";
import type { ClusterIdentityOptions } from "./aws-options.ts";
import { readInputs } from "./inputs.ts";
import type { InputOptions, OutputOptions } from "./options.ts";
import { formatData, print, warn } from "./output.ts";

export interface RenderOptions extends InputOptions, OutputOptions, ClusterIdentityOptions {
  readonly nodePool?: string;
  readonly instanceType?: string;
  readonly userData?: boolean;
}

const SHOWN_TYPES = 3;

function poolNamed(pools: readonly NodePool[], name: string | undefined): NodePool {
  const pool = name === undefined && pools.length === 1 ? pools[0] : pools.find((each) => each.name === name);
  if (pool) return pool;
  const message = name === undefined ? `the input has ${pools.length} NodePools` : `the input has no NodePool ${name}`;
  throw new InputError({ message, fix: `Give --node-pool with one of: ${pools.map((each) => each.name).join(", ")}.` });
}

/** The cheapest types that the pool allows, in the capacity type that it would try first. */
function choicesOf(pool: NodePool, typeName: string | undefined): Choice[] {
  const meets = ({ instanceType, offering }: Choice, rule: Requirement): boolean => {
    const value = labelOf(offering.labels, rule.key) ?? labelOf(instanceType.labels, rule.key);
    if (value === undefined && (!pool.providerKeys.has(rule.key) || instanceType.labelChoices?.[rule.key])) return true;
    return allows(rule, value);
  };
  const choices = pool.instanceTypes
    .filter(({ name }) => name === (typeName ?? name))
    .flatMap((instanceType) => instanceType.offerings.map((offering) => ({ instanceType, offering })))
    .filter((choice) => choice.offering.available && pool.requirements.every((rule) => meets(choice, rule)))
    .sort((a, b) => a.offering.pricePerHour - b.offering.pricePerHour);
  const shown = [...new Set(choices.map(({ instanceType }) => instanceType))].slice(0, SHOWN_TYPES);
  return choices.filter(({ instanceType }) => shown.includes(instanceType));
}

/** A plan picks a value wherever a requirement leaves the choice to the launch. The first stands in. */
function chosenLabels(pool: NodePool, [first]: readonly Choice[]): Record<string, string> {
  const open = pool.requirements.filter(
    ({ key }) => !pool.providerKeys.has(key) || first?.instanceType.labelChoices?.[key],
  );
  return Object.fromEntries(
    open.flatMap(({ key, operator, values }) => (operator === "In" && values[0] ? [[key, values[0]]] : [])),
  );
}

/** What only AWS knows stands in angle brackets, unless the class comes with its status. */
function withPlaceholders({ status, ...nodeClass }: Ec2NodeClassObject): Ec2NodeClassObject {
  const { role, instanceProfile } = nodeClass.spec;
  const placeholders = {
    amis: [{ id: "<image>", requirements: [] }],
    securityGroups: [{ id: "<security groups>" }],
    instanceProfile: instanceProfile ?? `<profile for ${role}>`,
  };
  return { ...nodeClass, status: { ...placeholders, ...status } };
}

function siteOf(options: RenderOptions, { spec, status }: Ec2NodeClassObject): Site {
  const cluster = {
    name: options.clusterName || EXAMPLE_CLUSTER.name,
    endpoint: options.clusterEndpoint || "https://api-server.invalid",
    caBundle: options.clusterCaBundle || "CERTIFICATE+AUTHORITY",
    serviceCidr: options.clusterCidr || EXAMPLE_CLUSTER.serviceCidr,
  };
  const subnetIn = (zone: string): string =>
    status?.subnets?.find((each) => each.zone === zone)?.id ?? `<subnet in ${zone}>`;
  const group = spec.placementGroupSelector;
  const placementGroupId = group && (group.id ?? `<placement group ${group.name}>`);
  return { cluster, subnetIn, placementGroupId, usualPodCounts: !options.reservedEnis };
}

export async function render(options: RenderOptions): Promise<void> {
  const { objects, snapshot, warnings } = await readInputs(options);
  const pool = poolNamed(snapshot.nodePools, options.nodePool);
  const object = `NodePool/${pool.name}`;
  const found = ofKind(EC2_NODE_CLASSES, objects).findLast(({ metadata }) => metadata.name === pool.nodeClass);
  const spec = ofKind(NODE_POOLS, objects).findLast(({ metadata }) => metadata.name === pool.name)?.spec.template.spec;
  if (!found || !spec)
    throw new InputError({ object, message: `its EC2NodeClass ${pool.nodeClass} is not in the input` });
  const nodeClass = withPlaceholders(found);
  const choices = choicesOf(pool, options.instanceType);
  const metadata = {
    name: `${pool.name}-example`,
    uid: "<uid>",
    labels: { ...chosenLabels(pool, choices), ...pool.labels },
  };
  const claim: NodeClaimObject = { apiVersion: NODE_CLAIMS.apiVersion, kind: NODE_CLAIMS.kind, metadata, spec };
  const draft = await Promise.resolve()
    .then(() => draftLaunch({ claim, nodeClass, choices }, siteOf(options, nodeClass)))
    .catch((error) =>
      Promise.reject(error instanceof CloudError ? new InputError({ object, message: error.message }) : error),
    );
  if (!draft) throw new InputError({ object, message: `cannot launch ${options.instanceType ?? "any instance type"}` });
  const unnamed = !options.clusterName || !options.clusterEndpoint || !options.clusterCaBundle;
  warn([
    ...warnings,
    ...(unnamed
      ? ["Examples stand in for what --cluster-name, --cluster-endpoint and --cluster-ca-bundle would give."]
      : []),
  ]);

  const userData = Buffer.from(draft.templates[0]?.LaunchTemplateData?.UserData ?? "", "base64").toString();
  const requests = { createLaunchTemplates: draft.templates, createFleet: draft.fleet };
  if (options.userData) return void process.stdout.write(process.stdout.isTTY ? printableLines(userData) : userData);
  const brief = JSON.parse(
    JSON.stringify(requests, (key, value) => (key === "UserData" ? "<user data, in base64>" : value)),
  );
  const text = `# User data\n${userData}\n# Requests\n${await formatData(brief, "yaml")}`;
  await print(
    options,
    () => ({ nodePool: pool.name, userData, ...requests }),
    () => printableLines(text),
  );
}
