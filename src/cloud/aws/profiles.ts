import type { InstanceProfile } from "@aws-sdk/client-iam";
import type { Ec2NodeClassObject } from "../../api/ec2-node-class.ts";
import { REGION_LABEL } from "../../api/names.ts";
import { type Aws, listAll } from "./api/client.ts";
import { ignoring, isKind } from "./api/errors.ts";
import { Memory, recall } from "./api/memory.ts";
import { digestOf } from "./digest.ts";
import { ownershipTags, tagList } from "./tags.ts";

const NO_SUCH_ENTITY = /^NoSuchEntity/;
/** IAM's rates are low, and shared by the whole account. */
const CHECK_LASTS_MILLIS = 15 * 60_000;
/** A replaced profile stays this long, for the launches that were under way. */
const GRACE_MILLIS = 3_600_000;

interface Current {
  readonly path: string;
  readonly name: string;
  readonly sinceMillis: number;
}

/** The instance profiles that Tenon keeps for classes with a `role`, under the paths that Karpenter uses. */
export class Profiles {
  readonly #aws: Aws;
  readonly #clusterName: string;
  readonly #checked: Memory<Promise<string>>;
  readonly #current = new Map<string, Current>();

  constructor(aws: Aws, clusterName: string) {
    this.#aws = aws;
    this.#clusterName = clusterName;
    this.#checked = new Memory(aws.clock, CHECK_LASTS_MILLIS);
  }

  /** The name of the profile to launch with, or `undefined` where `instanceProfile` names one that does not exist. */
  async resolve(nodeClass: Ec2NodeClassObject): Promise<string | undefined> {
    const { role, instanceProfile = "" } = nodeClass.spec;
    const path = this.#pathOf(nodeClass);
    const name = role
      ? await recall(this.#checked, path + role, () => this.#ensure(nodeClass, role.slice(role.lastIndexOf("/") + 1)))
      : await this.#existing(instanceProfile);
    if (name && this.#current.get(path)?.name !== name) {
      this.#current.set(path, { path, name, sinceMillis: this.#aws.clock.nowMillis() });
    }
    return name;
  }

  async release(nodeClass: Ec2NodeClassObject): Promise<void> {
    const path = this.#pathOf(nodeClass);
    const { role, instanceProfile } = nodeClass.spec;
    const profiles = await this.#under(path).catch((error) => {
      // Those who bring their own profile often grant no IAM permission at all.
      if (!role && isKind(error, "Unauthorized")) return [];
      throw error;
    });
    for (const profile of profiles) if (profile.InstanceProfileName !== instanceProfile) await this.#delete(profile);
    this.#current.delete(path);
    this.#checked.delete(path + role);
  }

  /** Deletes the profiles that a change of role left behind, once no instance has them. */
  async sweep(arnsInUse: ReadonlySet<string | undefined>): Promise<void> {
    const current = [...this.#current.values()];
    for (const { path, sinceMillis } of current) {
      if (this.#aws.clock.nowMillis() < sinceMillis + GRACE_MILLIS) continue;
      for (const profile of await this.#under(path)) {
        const wanted = [...this.#current.values()].some(({ name }) => name === profile.InstanceProfileName);
        if (!wanted && !arnsInUse.has(profile.Arn)) await this.#delete(profile);
      }
    }
  }

  #pathOf({ metadata }: Ec2NodeClassObject): string {
    return `/karpenter/${this.#aws.region}/${this.#clusterName}/${metadata.uid ?? metadata.name}/`;
  }

  async #get(InstanceProfileName: string): Promise<InstanceProfile | undefined> {
    const reply = await this.#aws
      .call("iam:GetInstanceProfile", { InstanceProfileName })
      .catch(ignoring(NO_SUCH_ENTITY));
    return reply?.InstanceProfile;
  }

  /** Where IAM cannot be asked, as in a private VPC, the user is believed. */
  async #existing(name: string): Promise<string | undefined> {
    if (this.#checked.get(name)) return name;
    if (!(await this.#get(name).catch(() => true))) return undefined;
    return this.#checked.set(name, Promise.resolve(name));
  }

  async #ensure(nodeClass: Ec2NodeClassObject, RoleName: string): Promise<string> {
    const Path = this.#pathOf(nodeClass);
    const hasRole = (profile: InstanceProfile | undefined): boolean => profile?.Roles?.[0]?.RoleName === RoleName;
    // A profile that Karpenter made for this class goes on being used.
    const before = nodeClass.status?.instanceProfile;
    if (before && hasRole(await this.#get(before))) return before;
    const InstanceProfileName = `${this.#clusterName}_${digestOf([Path, RoleName], 20)}`;
    const profile = await this.#get(InstanceProfileName);
    if (hasRole(profile)) return InstanceProfileName;
    if (profile) await this.#removeRoles(profile);
    else {
      const Tags = tagList({ ...ownershipTags(this.#clusterName, nodeClass), [REGION_LABEL]: this.#aws.region });
      await this.#aws
        .call("iam:CreateInstanceProfile", { InstanceProfileName, Path, Tags })
        .catch(ignoring(/^EntityAlreadyExists/));
    }
    await this.#aws.call("iam:AddRoleToInstanceProfile", { InstanceProfileName, RoleName });
    return InstanceProfileName;
  }

  async #under(PathPrefix: string): Promise<InstanceProfile[]> {
    const profiles = await listAll(
      this.#aws,
      "iam:ListInstanceProfiles",
      { PathPrefix },
      (page) => page.InstanceProfiles,
    );
    return profiles.filter((profile) => profile.Path === PathPrefix);
  }

  async #removeRoles({ InstanceProfileName, Roles = [] }: InstanceProfile): Promise<void> {
    for (const { RoleName } of Roles) {
      await this.#aws
        .call("iam:RemoveRoleFromInstanceProfile", { InstanceProfileName, RoleName })
        .catch(ignoring(NO_SUCH_ENTITY));
    }
  }

  async #delete(profile: InstanceProfile): Promise<void> {
    const { InstanceProfileName } = profile;
    await this.#removeRoles(profile);
    await this.#aws.call("iam:DeleteInstanceProfile", { InstanceProfileName }).catch(ignoring(NO_SUCH_ENTITY));
    this.#aws.log.info({ instanceProfile: InstanceProfileName }, "deleted an instance profile");
  }
}
