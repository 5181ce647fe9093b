import type { LaunchTemplate } from "@aws-sdk/client-ec2";
import { NODE_CLASS_LABEL } from "../../../api/names.ts";
import { type Aws, listAll } from "../api/client.ts";
import { ignoring } from "../api/errors.ts";
import { Memory, recall } from "../api/memory.ts";
import { isOwned, ownershipFilters, tagOf } from "../tags.ts";
import { TEMPLATE_PREFIX, type Template } from "./template.ts";

/** A template is deleted once it has gone unused for this long. Instances do not need theirs. */
const IDLE_MILLIS = 30 * 60_000;

export class Templates {
  readonly #aws: Aws;
  readonly #clusterName: string;
  readonly #used: Memory<Promise<unknown>>;

  constructor(aws: Aws, clusterName: string) {
    this.#aws = aws;
    this.#clusterName = clusterName;
    this.#used = new Memory(aws.clock, IDLE_MILLIS);
  }

  async ensure(template: Template): Promise<void> {
    const name = template.LaunchTemplateName;
    const create = (): Promise<unknown> =>
      this.#aws.call("ec2:CreateLaunchTemplate", template).catch(ignoring(/^InvalidLaunchTemplateName\.AlreadyExists/));
    await this.#used.set(name, recall(this.#used, name, create));
  }

  /** For a template that somebody has deleted. */
  forget(template: Template): void {
    this.#used.delete(template.LaunchTemplateName);
  }

  sweep(): Promise<void> {
    const madeBy = this.#aws.clock.nowMillis() - IDLE_MILLIS;
    return this.#deleteWhere(
      ({ LaunchTemplateName: name = "", CreateTime }) =>
        name.startsWith(TEMPLATE_PREFIX) && !this.#used.get(name) && Number(CreateTime) <= madeBy,
    );
  }

  /** Also those that Karpenter made for the class. */
  release(className: string): Promise<void> {
    return this.#deleteWhere(
      ({ LaunchTemplateName: name = "", Tags }) =>
        tagOf(Tags, NODE_CLASS_LABEL) === className &&
        (name.startsWith(TEMPLATE_PREFIX) || name.startsWith("karpenter.k8s.aws/")),
    );
  }

  async #deleteWhere(doomed: (template: LaunchTemplate) => boolean): Promise<void> {
    const input = { Filters: ownershipFilters(this.#clusterName), MaxResults: 200 };
    for (const template of await listAll(
      this.#aws,
      "ec2:DescribeLaunchTemplates",
      input,
      (page) => page.LaunchTemplates,
    )) {
      if (!isOwned(template.Tags, this.#clusterName) || !doomed(template)) continue;
      const { LaunchTemplateId, LaunchTemplateName = "" } = template;
      await this.#aws.call("ec2:DeleteLaunchTemplate", { LaunchTemplateId }).catch(ignoring(/\.NotFound/));
      this.#used.delete(LaunchTemplateName);
      this.#aws.log.debug({ launchTemplate: LaunchTemplateName }, "deleted a launch template");
    }
  }
}
