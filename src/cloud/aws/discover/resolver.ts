import type { Condition } from "../../../api/core/meta.ts";
import type { Ec2NodeClassObject, Ec2NodeClassStatus } from "../../../api/ec2-node-class.ts";
import type { InstanceType } from "../../../model/offering.ts";
import type { Aws } from "../api/client.ts";
import { ignoring, isKind } from "../api/errors.ts";
import { Memory } from "../api/memory.ts";
import { digestOf } from "../digest.ts";
import { aliasOf } from "../family.ts";
import type { PlacementGroup } from "../instance-types.ts";
import type { Draft } from "../launch/draft.ts";
import { type Denial, sampleDraft } from "../launch/dry-run.ts";
import type { Room } from "../launch/room.ts";
import { nodeClassProblems, type Problem } from "../problems.ts";
import type { Spec } from "../spec.ts";
import type { ClusterFacts } from "./cluster.ts";
import { imageFinder } from "./images.ts";
import { findPlacementGroup, findSecurityGroups, findSubnets } from "./network.ts";
import { findReservations } from "./reservations.ts";

const PERMISSION_LASTS_MILLIS = 30 * 60_000;

export interface ResolverParts {
  readonly aws: Aws;
  readonly cluster: ClusterFacts;
  readonly room: Room;
  profileFor(nodeClass: Ec2NodeClassObject): Promise<string | undefined>;
  instanceTypes(nodeClass: Ec2NodeClassObject): readonly InstanceType[];
  findDenial(draft: Draft): Promise<Denial | undefined>;
}

interface Finding {
  readonly status?: Ec2NodeClassStatus;
  /** A condition's reason and message. */
  readonly fault?: readonly [string, string] | false;
  /** The message of a condition that holds. */
  readonly note?: string;
}

function conditionOf(type: string, fault: Finding["fault"], note = ""): Condition {
  return fault
    ? { type, status: "False", reason: fault[0], message: fault[1] }
    : { type, status: "True", reason: type, message: note };
}

/** An outage rejects, so that the status stays as it was. What a person has to mend becomes the condition. */
async function check(type: string, find: () => Promise<Finding>): Promise<Finding & { condition: Condition }> {
  const finding = await find().catch((error): Finding => {
    if (!isKind(error, "Unauthorized", "Invalid")) throw error;
    return { fault: [error.kind === "Unauthorized" ? "Unauthorized" : "LookupFailed", error.message] };
  });
  return { ...finding, condition: conditionOf(type, finding.fault, finding.note) };
}

function nothingMatches(spec: Spec, field: keyof Spec): string {
  return `spec.${field} matches nothing: ${JSON.stringify(spec[field])}`.slice(0, 1000);
}

function describeProblems(problems: readonly Problem[]): string {
  return problems.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ");
}

export class Resolver {
  readonly #parts: ResolverParts;
  readonly #findImages: ReturnType<typeof imageFinder>;
  readonly #permitted: Memory<true>;
  /** By selector. A status has no field for them. */
  readonly #placementGroups = new Map<string, PlacementGroup | undefined>();

  constructor(parts: ResolverParts) {
    this.#parts = parts;
    this.#findImages = imageFinder(parts.aws, parts.cluster.kubernetesVersion);
    this.#permitted = new Memory(parts.aws.clock, PERMISSION_LASTS_MILLIS);
  }

  placementGroupOf({ placementGroupSelector }: Spec): PlacementGroup | undefined {
    return placementGroupSelector && this.#placementGroups.get(JSON.stringify(placementGroupSelector));
  }

  async resolve(nodeClass: Ec2NodeClassObject): Promise<Ec2NodeClassStatus> {
    const { spec } = nodeClass;
    const findings = await Promise.all([
      check("AMIsReady", () => this.#images(spec)),
      check("SubnetsReady", () => this.#subnets(spec)),
      check("SecurityGroupsReady", () => this.#securityGroups(spec)),
      check("InstanceProfileReady", () => this.#profile(nodeClass)),
      check("PlacementGroupReady", () => this.#placementGroup(spec)),
      check("CapacityReservationsReady", () => this.#reservations(spec)),
    ]);
    // What could not be looked up keeps its last value.
    const status: Ec2NodeClassStatus = Object.assign({}, nodeClass.status, ...findings.map((each) => each.status));
    const complete = findings.every(({ fault }) => !fault);
    const validation = await check("ValidationSucceeded", () => this.#validate({ ...nodeClass, status }, complete));
    const conditions = [...findings, validation].map(({ condition }) => condition);
    const faults = conditions.filter(({ status, reason }) => status !== "True" && reason !== "DependenciesNotReady");
    const summary = faults.map(({ type, message }) => `${type}=False: ${message}`).join("; ");
    return {
      ...status,
      conditions: [...conditions, conditionOf("Ready", faults.length > 0 && ["UnhealthyDependents", summary])],
    };
  }

  async #images(spec: Spec): Promise<Finding> {
    const amis = await this.#findImages(spec);
    if (amis.length > 0) return { status: { amis } };
    const alias = aliasOf(spec);
    if (!alias) return { status: { amis }, fault: ["AMINotFound", nothingMatches(spec, "amiSelectorTerms")] };
    const version = await this.#parts.cluster.kubernetesVersion();
    const message = `AWS publishes no ${alias.family.name} image at ${alias.version} for Kubernetes ${version}`;
    return { status: { amis }, fault: [alias.version === "latest" ? "UnsupportedAlias" : "AMINotFound", message] };
  }

  async #subnets(spec: Spec): Promise<Finding> {
    const found = await findSubnets(this.#parts.aws, spec);
    this.#parts.room.sawSubnets(found);
    const subnets = found.map(({ id, zone, zoneID }) => ({ id, zone, zoneID }));
    return {
      status: { subnets },
      fault: found.length === 0 && ["SubnetsNotFound", nothingMatches(spec, "subnetSelectorTerms")],
    };
  }

  async #securityGroups(spec: Spec): Promise<Finding> {
    const securityGroups = await findSecurityGroups(this.#parts.aws, spec);
    const fault = securityGroups.length === 0 && nothingMatches(spec, "securityGroupSelectorTerms");
    return { status: { securityGroups }, fault: fault !== false && ["SecurityGroupsNotFound", fault] };
  }

  async #profile(nodeClass: Ec2NodeClassObject): Promise<Finding> {
    const instanceProfile = await this.#parts.profileFor(nodeClass);
    return {
      status: { instanceProfile },
      fault: !instanceProfile && ["InstanceProfileNotFound", nothingMatches(nodeClass.spec, "instanceProfile")],
    };
  }

  async #placementGroup(spec: Spec): Promise<Finding> {
    if (!spec.placementGroupSelector) return {};
    const group = await findPlacementGroup(this.#parts.aws, spec).catch(ignoring(/^InvalidPlacementGroup/));
    this.#placementGroups.set(JSON.stringify(spec.placementGroupSelector), group);
    return { fault: !group && ["PlacementGroupNotFound", nothingMatches(spec, "placementGroupSelector")] };
  }

  async #reservations(spec: Spec): Promise<Finding> {
    const capacityReservations = await findReservations(this.#parts.aws, spec);
    this.#parts.room.sawReservations(capacityReservations);
    return { status: { capacityReservations } };
  }

  async #validate(nodeClass: Ec2NodeClassObject, complete: boolean): Promise<Finding> {
    const { cluster, instanceTypes, findDenial } = this.#parts;
    const identity = await cluster.identityFor(nodeClass.spec);
    const problems = nodeClassProblems(nodeClass, identity);
    const errors = problems.filter(({ severity }) => severity === "error");
    if (errors[0]) return { fault: [errors[0].reason ?? "Invalid", describeProblems(errors)] };
    const note = problems.length > 0 ? `Warning: ${describeProblems(problems)}` : "";
    if (!complete) return { fault: ["DependenciesNotReady", "waits for the other conditions"] };
    const draft = sampleDraft(identity, nodeClass, instanceTypes(nodeClass));
    if (!draft) return { fault: ["NoInstanceTypes", "no instance type suits this class's images, zones and settings"] };
    const key = digestOf([draft.templates, draft.options[0]?.imageId], 32);
    if (this.#permitted.get(key)) return { note };
    const denial = await findDenial(draft);
    if (denial) return { fault: [`${denial.action}AuthCheckFailed`, denial.message] };
    this.#permitted.set(key, true);
    return { note };
  }
}
