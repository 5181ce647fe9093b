import { readFileSync } from "node:fs";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { ACTIONS } from "../../src/cloud/aws/api/actions.ts";
import { noticesIn } from "../../src/cloud/aws/notices/messages.ts";
import { MINUTE } from "../support/world.ts";
import { CLUSTER, OWNED, readyAccount } from "./support/account.ts";
import { ec2Event, healthEvent, SPOT_WARNING } from "./support/events.ts";
import { QUEUE } from "./support/fake-aws.ts";
import { tagMap } from "./support/wire.ts";

const { Resources } = load(readFileSync(new URL("../../deploy/cloudformation.yaml", import.meta.url), "utf8"));
const VALUES = {
  ClusterName: CLUSTER,
  NodeRoleArns: "arn:aws:iam::1:role/test-node",
  InterruptionQueue: `arn:aws:sqs:us-east-1:1:${QUEUE}`,
  "AWS::Partition": "aws",
  "AWS::Region": "us-east-1",
  "AWS::AccountId": "1",
};
const STATEMENTS = JSON.parse(
  JSON.stringify(Resources.ControllerPolicy.Properties.PolicyDocument.Statement),
  (_, value) =>
    value["Fn::Sub"]?.replace(/\$\{(.+?)\}/g, (_, name) => VALUES[name]) ??
    VALUES[value.Ref ?? value["Fn::GetAtt"]?.[0]] ??
    value,
);

/** `tenon catalog refresh` alone makes this call, with its user's own credentials. */
const NOT_THE_CONTROLLERS = ["ec2:DescribeAvailabilityZones"];
const CONTROLLER_ACTIONS = Object.keys(ACTIONS).filter((action) => !NOT_THE_CONTROLLERS.includes(action));

const like = (patterns, text) =>
  [patterns].flat().some((each) => new RegExp(`^${each.replaceAll("*", ".*")}$`).test(text));
const OPERATORS = {
  StringEquals: (wanted, actual) => [wanted].flat().includes(actual),
  StringLike: (wanted, actual) => actual !== undefined && like(wanted, actual),
  "ForAllValues:StringEquals": (wanted, actual = []) => actual.every((each) => wanted.includes(each)),
};

/** As much of IAM's evaluation as this policy uses. */
function allows({ action, resource, context = {} }) {
  const keys = { "aws:RequestedRegion": "us-east-1", ...context };
  const holds = ([operator, tests]) =>
    Object.entries(tests).every(([key, wanted]) => OPERATORS[operator](wanted, keys[key]));
  return STATEMENTS.some(
    ({ Action, Resource, Condition = {} }) =>
      like(Action, action) && like(Resource, resource) && Object.entries(Condition).every(holds),
  );
}

const arn = (type) => `arn:aws:ec2:us-east-1:${type === "image" ? "" : "1"}:${type}/x`;
const tagKeys = (kind, tags) =>
  Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:${kind}/${key}`, value]));
const on = (action, type, tags, more = {}) => ({
  action,
  resource: arn(type),
  context: { ...tagKeys("ResourceTag", tags), ...more },
});
const PASS_ROLE = {
  action: "iam:PassRole",
  resource: VALUES.NodeRoleArns,
  context: { "iam:PassedToService": "ec2.amazonaws.com" },
};

function creating(name, specifications) {
  return specifications.flatMap(({ ResourceType, Tag }) => {
    const context = { ...tagKeys("RequestTag", tagMap(Tag)), "ec2:CreateAction": name };
    return [`ec2:${name}`, "ec2:CreateTags"].map((action) => ({ action, resource: arn(ResourceType), context }));
  });
}

/** What AWS checks for a call, by the Service Authorization Reference as we read it. */
function needsOf({ action, request }, { ec2, profiles }) {
  const [service, name] = action.split(":");
  const instance = (id) => ec2.instances.find((each) => each.id === id).tags;
  const using = (each) =>
    ["image", "subnet", "security-group"].map((type) => ({ action: `ec2:${each}`, resource: arn(type) }));
  if (name === "CreateLaunchTemplate") return creating(name, request.TagSpecification);
  if (name === "RunInstances") return [...creating(name, request.TagSpecification), ...using(name), PASS_ROLE];
  if (name === "CreateFleet") {
    const { tags, data } = ec2.templates.find(
      (each) => each.name === request.LaunchTemplateConfigs[0].LaunchTemplateSpecification.LaunchTemplateName,
    );
    const made = [...creating(name, request.TagSpecification), ...creating("RunInstances", data.TagSpecification)];
    return [
      ...made,
      ...using(name),
      ...using("RunInstances"),
      on(action, "launch-template", tags),
      on("ec2:RunInstances", "launch-template", tags),
      PASS_ROLE,
    ];
  }
  if (name === "TerminateInstances") return request.InstanceId.map((id) => on(action, "instance", instance(id)));
  if (name === "CreateTags")
    return [
      on(action, "instance", instance(request.ResourceId[0]), { "aws:TagKeys": Object.keys(tagMap(request.Tag)) }),
    ];
  if (name === "DeleteLaunchTemplate")
    return [on(action, "launch-template", ec2.templates.find(({ id }) => id === request.LaunchTemplateId).tags)];
  const path =
    request.Path ??
    request.PathPrefix ??
    profiles.find((each) => each.name === request.InstanceProfileName)?.path ??
    "/";
  const resource =
    {
      iam: `arn:aws:iam::1:instance-profile${path}${request.InstanceProfileName ?? ""}`,
      ssm: `arn:aws:ssm:us-east-1::parameter${request.Name}`,
      eks: `arn:aws:eks:us-east-1:1:cluster/${CLUSTER}`,
      sqs: VALUES.InterruptionQueue,
    }[service] ?? "*";
  const implied = {
    CreateInstanceProfile: [{ action: "iam:TagInstanceProfile", resource }],
    AddRoleToInstanceProfile: [PASS_ROLE],
  };
  return [{ action, resource }, ...(implied[name] ?? [])];
}

test("the policy names the actions that the code calls, the two that AWS implies, and no other", () => {
  const granted = new Set(STATEMENTS.flatMap(({ Action }) => Action));
  expect(granted).toEqual(new Set([...CONTROLLER_ACTIONS, "iam:PassRole", "iam:TagInstanceProfile"]));
});

test("the policy allows each call of a node's whole life, which makes every kind of call", async () => {
  const denied = [];
  const prepare = (aws) => {
    aws.ec2.placementGroups.push({ id: "pg-1" });
    aws.refuse = (action, request) =>
      void denied.push(...needsOf({ action, request }, aws).filter((need) => !allows(need)));
  };
  const spec = { placementGroupSelector: { id: "pg-1" }, capacityReservationSelectorTerms: [{ tags: { a: "b" } }] };
  const { cloud, nodeClass, aws, ec2, clock, launch, lead, run } = await readyAccount(spec, { prepare });
  const { providerId } = (await launch("a", "m5.large a spot")).instance;
  await run(cloud.registered(providerId, "a", "node-a"));
  aws.send(ec2Event(SPOT_WARNING, ec2.instances[0].id));
  lead();
  await clock.advance(MINUTE / 6);
  await run(cloud.terminate(providerId));
  await run(cloud.releaseNodeClass(nodeClass));
  expect(denied).toEqual([]);
  expect(new Set(aws.calls.map(({ action }) => action))).toEqual(new Set(CONTROLLER_ACTIONS));
});

test.each([
  [
    "end another cluster's instance",
    on("ec2:TerminateInstances", "instance", { ...OWNED, "eks:eks-cluster-name": "other" }),
  ],
  [
    "end a managed node group's instance",
    on("ec2:TerminateInstances", "instance", { "eks:eks-cluster-name": CLUSTER }),
  ],
  ["claim an instance by tagging it", on("ec2:CreateTags", "instance", {}, tagKeys("RequestTag", OWNED))],
  ["retag its own instance", on("ec2:CreateTags", "instance", OWNED, { "aws:TagKeys": ["eks:eks-cluster-name"] })],
  ["launch without tags", { action: "ec2:RunInstances", resource: arn("instance") }],
  ["pass another role", { ...PASS_ROLE, resource: "arn:aws:iam::1:role/admin" }],
  [
    "change another's profile",
    { action: "iam:AddRoleToInstanceProfile", resource: "arn:aws:iam::1:instance-profile/web" },
  ],
  [
    "read the account's own parameters",
    { action: "ssm:GetParameter", resource: "arn:aws:ssm:us-east-1:1:parameter/secret" },
  ],
])("the policy does not let Tenon %s", (_story, need) => {
  expect(allows(need)).toBe(false);
});

test("the rules send the queue five kinds of event, each of which Tenon acts on", () => {
  const patterns = Object.values(Resources).flatMap(({ Properties }) => Properties.EventPattern ?? []);
  const events = patterns.flatMap(({ source: [source], "detail-type": types }) =>
    types.map((type) => ({
      ...(source === "aws.ec2" ? ec2Event(type, "i-1", { state: "stopped" }) : healthEvent("i-1", "scheduledChange")),
      source,
      "detail-type": type,
    })),
  );
  expect(new Set(events.flatMap((event) => noticesIn(JSON.stringify(event)).map(({ kind }) => kind))).size).toBe(5);
});
